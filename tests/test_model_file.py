import json
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from test_every_estimator import ALL, EQUAL_LENGTHS_ONLY, make

import warpcluster as wc

STORED = Path(__file__).parent / "data" / "version_1"


@pytest.mark.parametrize("name", ALL)
def test_any_estimator_comes_back(name, tmp_path):
    series, new = (shapes(channels=2, unequal=name not in EQUAL_LENGTHS_ONLY, seed=seed)[0] for seed in (0, 1))
    estimator = make(name, 3).fit(series)
    wc.save(estimator, tmp_path / "m.wcm")
    found, wanted = wc.load(tmp_path / "m.wcm").assign(new), estimator.assign(new)
    assert_array_equal([found.labels, found.distances, found.confidence], wanted)


def test_a_model_of_a_matrix(tmp_path):
    matrix = wc.pairwise(shapes()[0])
    wc.save(estimator := wc.KMedoids(3, "precomputed").fit(matrix), tmp_path / "m.wcm")
    assert_array_equal(wc.load(tmp_path / "m.wcm").predict(matrix), estimator.labels_)


@pytest.mark.parametrize("name", json.loads((STORED / "expected.json").read_text()))
def test_version_1_files_keep_opening(name):
    wanted = json.loads((STORED / "expected.json").read_text())[name]
    found = wc.load(STORED / f"{name}.wcm").assign(STORED / "new.csv")
    assert found.labels.tolist() == wanted["labels"]
    assert_allclose([found.distances, found.confidence], [wanted["distances"], wanted["confidence"]], atol=1e-3)


def test_no_ids_and_a_bounded_number_of_series(tmp_path):
    series = wc.read(wc.make_shapes(1200, 12, random_state=0)[0])
    series.ids = np.array([f"secret{at}" for at in range(1200)])
    result = wc.cluster(series, 3)
    result.save(tmp_path / "m.wcm")
    assert b"secret" not in (tmp_path / "m.wcm").read_bytes()
    assert wc.load(tmp_path / "m.wcm").stored_series == 1000
    assert [wc.cluster(series, 3, method=method).model.stored_series for method in ("kasba", "kmedoids")] == [0, 3]


def rewritten(folder, change):
    with zipfile.ZipFile(STORED / "graph.wcm") as old, zipfile.ZipFile(folder / "m.wcm", "w") as new:
        head = json.loads(old.read("model.json"))
        change(head)
        for name in old.namelist():
            new.writestr(name, json.dumps(head) if name == "model.json" else old.read(name))
    return folder / "m.wcm"


def test_a_newer_or_foreign_file(tmp_path):
    with pytest.raises(wc.InputError, match=r"version 2, newer .* upgrade"):
        wc.load(rewritten(tmp_path, lambda head: head.update(version=2)))
    with pytest.raises(wc.InputError, match="damaged"):
        wc.load(rewritten(tmp_path, lambda head: head["estimator"].update({"class": "load"})))


def test_spoilt_bytes_give_a_clear_error_or_the_same_model(tmp_path, rng):
    whole, wanted = (STORED / "graph.wcm").read_bytes(), wc.load(STORED / "graph.wcm").estimator.cluster_centers_
    for _ in range(150):
        spoilt = bytearray(whole[: rng.integers(len(whole)) + 1] if rng.random() < 0.2 else whole)
        spoilt[-rng.integers(min(len(spoilt), rng.choice([600, 10**6])))] ^= rng.integers(1, 256)
        (tmp_path / "m.wcm").write_bytes(spoilt)
        try:
            assert_array_equal(wc.load(tmp_path / "m.wcm").estimator.cluster_centers_, wanted)
        except wc.InputError as error:
            assert "m.wcm" in str(error)


def test_spoilt_settings_give_a_clear_error_or_labels(tmp_path, rng):
    def spoil(head):
        part = [head, head["preparation"], head["reading"], head["estimator"]["state"], head["estimator"]["settings"]][
            rng.integers(5)
        ]
        part[rng.choice(list(part))] = [None, -1, 10**12, "x", [], [99], {"$array": 1}, {"$series": [1, 2, 3]}][
            rng.integers(8)
        ]

    outcomes = set()
    for _ in range(200):
        try:
            outcomes.add(wc.load(rewritten(tmp_path, spoil)).predict(STORED / "new.csv").dtype.kind)
        except wc.InputError:
            outcomes.add("refused")
    assert outcomes == {"i", "refused"}


def meters(zone="Europe/Berlin"):
    times = pl.datetime_range(
        datetime(2026, 6, 1), datetime(2026, 6, 12, 23), "1h", time_zone="Europe/Berlin", eager=True
    )
    values = shapes(12)[0].ravel()
    return pl.DataFrame({"meter": "a", "time": times.dt.convert_time_zone(zone), "kWh": values, "solar": values[::-1]})


def test_new_values_are_found_by_name():
    both, second = wc.cluster(meters(), 3, split="day"), wc.cluster(meters(), 3, split="day", value=4)
    for result in (both, second):
        assert_array_equal(result.predict(meters().select("solar", "kWh", "time", id="meter")), result.labels)
        with pytest.raises(wc.InputError, match="no value column 'solar'"):
            result.predict(meters().rename({"solar": "export"}))
    assert len(both.predict(meters().with_columns(solar=0.0))) == 12


def test_new_times_in_another_zone():
    result = wc.cluster(meters(), 3, split="day")
    with pytest.raises(wc.InputError, match=r"\+0 h from UTC, but the fitted ones were \+2 h.*--timezone"):
        result.predict(meters("UTC"))
    assert_array_equal(result.predict(meters("UTC"), timezone="Europe/Berlin"), result.labels)
    assert len(result.predict(meters().with_columns(pl.col("time").dt.offset_by("6mo")))) == 12


def test_the_names_of_series_in_columns_are_not_stored():
    names = [f"secret{at}" for at in range(6)]
    result = wc.cluster(pl.DataFrame(shapes(6)[0].T, names).with_row_index("time"), 3, value=names)
    assert b"secret" not in result.model.encoded()
