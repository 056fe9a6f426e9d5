import io
import json
import os
import signal
import subprocess
import sys
import threading
import time
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.cluster import AgglomerativeClustering
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import warpcluster as wc
from warpcluster.cli import options
from warpcluster.cli.main import main
from warpcluster.evaluation.methods import as_methods
from warpcluster.evaluation.runs import Run
from warpcluster.evaluation.statistics import Standings, holm
from warpcluster.evaluation.studies import STUDIES
from warpcluster.measures.base import Measure


def ucr_text(seed, part):
    series, classes = wc.make_shapes(36, 16 + seed, noise=0.6, random_state=seed)
    text = io.StringIO()
    np.savetxt(
        text, np.column_stack([classes, series])[slice(18) if part == "TRAIN" else slice(18, None)], delimiter="\t"
    )
    return text.getvalue()


@pytest.fixture
def archive(tmp_path):
    for seed, name in enumerate("ABC"):
        (tmp_path / "ucr" / name).mkdir(parents=True)
        for part in ("TRAIN", "TEST"):
            (tmp_path / "ucr" / name / f"{name}_{part}.tsv").write_text(ucr_text(seed, part))
    return tmp_path / "ucr"


def stamps(folder):
    return {file.name: file.stat().st_mtime_ns for file in (folder / "runs").glob("*.json")}


def test_the_command_from_names_toml_and_published_scores(archive, tmp_path, capsys):
    (tmp_path / "m.toml").write_text('[narrow]\nmethod = "kmeans"\nmetric = "dtw"\nmetric_params = {window = 0.1}\n')
    published = "".join(
        f"paper,combined,yes,<b>,{name},ari,0.1\npaper,test,no,other,{name},ari,0.2\n" for name in "ABCD"
    )
    (tmp_path / "p.csv").write_text("source,protocol,normalised,method,dataset,metric,value\n" + published)
    line = f"compare {archive} --methods kshape,kmedoids-dtw {tmp_path}/m.toml --protocol both --seeds 2"
    with pytest.raises(SystemExit):
        main(f"{line} --join {tmp_path}/p.csv --tsml --json -o {tmp_path}/out".split())
    said, found = json.loads(capsys.readouterr().out), wc.read_results(tmp_path / "out")
    assert said["means"] == pytest.approx(found.standings().means)
    assert found.standings().methods[-1] == "paper:<b>"
    assert len(found.table) == 3 * 3 * 3 * 2 + 3
    data = wc.load_dataset("B", archive)
    train, test = np.split(wc.ZNormalise().transform(data.series.arrays()), 2)
    labels = wc.KMeans(3, "dtw", {"window": 0.1}, random_state=1).fit(train).predict(test)
    (row,) = found.table.filter(dataset="B", method="narrow", protocol="test", seed=1).to_dicts()
    assert wc.scores(data.classes[18:], labels).items() <= row.items()
    assert row["iterations"] >= 1 and row["fit_seconds"] > 0

    again = wc.read_results(tmp_path / "out" / "tsml")
    for protocol in ("merged", "test"):
        assert again.standings("ami", protocol).means == pytest.approx(found.standings("ami", protocol).means)
    lines = (tmp_path / "out/tsml/split-normalised/narrow/Predictions/B/testResample1.csv").read_text().splitlines()
    assert lines[0].startswith("B,narrow,TEST,1,MILLISECONDS,")
    assert lines[3] == f"{data.classes[18]},{labels[0]},,{','.join(map(str, np.eye(3)[labels[0]]))}"
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("Critical difference</h3>") == 3
    assert "<b>" not in page


class Unruly(BaseEstimator):
    """It misbehaves on set A alone."""

    def __init__(self, how):
        self.how = how

    def fit_predict(self, X):
        if X.shape[1] == 16:
            {"raises": lambda: 1 / 0, "hangs": lambda: time.sleep(600), "crashes": lambda: os._exit(1)}[self.how]()
        return np.arange(len(X)) % 2


def test_failures_cost_only_their_own_runs(archive, tmp_path):
    methods = {how: Unruly(how) for how in ("raises", "hangs", "crashes")}
    methods |= {
        "linkage": AgglomerativeClustering(),
        "mixture": make_pipeline(FunctionTransformer(lambda X: X[:, :9]), GaussianMixture()),
    }
    found = wc.compare(archive, methods, tmp_path, time_limit=5)
    errors = dict(found.table.drop_nulls("error").select("method", "error").rows())
    assert {method: error[:17] for method, error in errors.items()} == {
        "raises": "ZeroDivisionError",
        "hangs": "stopped at the ti",
        "crashes": "its process faile",
    }
    assert found.table.filter(pl.col("method").is_in(["linkage", "mixture"]))["clusters"].to_list() == [3] * 6
    assert found.standings().datasets == ["B", "C"]
    assert "3 missing runs" in found.report()
    assert "Left out for missing results: A" in found.report()


def test_resuming_after_a_kill_and_after_a_change(archive, tmp_path):
    command = [
        sys.executable,
        "-m",
        "warpcluster",
        "compare",
        archive,
        "-m",
        "kshape,graph",
        "--seeds",
        "12",
        "-o",
        tmp_path,
    ]
    process = subprocess.Popen(command, start_new_session=True)
    while not stamps(tmp_path) and process.poll() is None:
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    before = stamps(tmp_path)
    found = wc.compare(archive, ["kshape", "graph"], tmp_path, seeds=12)
    assert 0 < len(before) < len(found.table) == len(stamps(tmp_path)) == 72
    assert before.items() <= stamps(tmp_path).items()

    def file(method, normalised=True):
        return Run(wc.load_dataset("A", archive), as_methods({"kshape": method})[0], "merged", normalised, 0).file(
            tmp_path
        )

    assert file("kshape").exists()
    assert not file({"method": "kshape", "n_init": 9}).exists() and not file("kshape", False).exists()
    (archive / "A" / "A_TEST.tsv").write_text(ucr_text(0, "TRAIN"))
    assert not file("kshape").exists()


def test_methods_share_a_matrix(archive, monkeypatch):
    calls, plain, data = [], Measure.matrix, wc.load_dataset(archive / "A")
    monkeypatch.setattr(
        Measure, "matrix", lambda self, xs, ys=None, *rest: calls.append(ys) or plain(self, xs, ys, *rest)
    )
    runs = [
        Run(data, method, "merged", True, seed)
        for method in as_methods(["pam", "relational", "mds-msm"])
        for seed in (0, 1)
    ]
    assert len({run.family() for run in runs}) == 1
    assert all("parts" in run.perform(1) for run in runs)
    assert calls == [None]


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_runs(name, archive):
    assert name in options.STUDIES.split(", ")
    study, data = STUDIES[name], wc.load_dataset(archive / "A")
    for method in as_methods(study.methods):
        record = Run(data, method, "split", study.normalise, 0).perform(1)
        assert record.get("error") is None
        assert record["parts"][1][study.score] is not None


def test_holm_steps_down():
    # Alone, 0.04 would pass at 5%; but 0.03 fails first.
    assert_allclose(holm(np.array([0.04, 0.001, 0.03, 0.01])), [0.06, 0.004, 0.06, 0.03])


def test_ranks_tests_and_cliques(rng):
    values = rng.normal(0, 0.01, (20, 4)) + rng.normal(size=(20, 1)) + [0, 1, 0, 1]
    ranked = Standings.of("ari", list("abcd"), list(range(20)), values, lower_is_better=False)
    assert (set(ranked.methods[:2]), sum(ranked.mean_ranks.values())) == ({"b", "d"}, 10)
    assert (ranked.cliques(), ranked.wins("b", "a")) == ([(0, 1), (2, 3)], (20, 0, 0))
    assert ranked.p_values[0, 3] == pytest.approx(6 * 2 / 2**20)


def test_ranks_by_group():
    rows = [
        (name, method, "merged", True, score, classes)
        for name, classes, scores in (("x", 2, (1.0, 0.0)), ("y", 12, (0.0, 1.0)))
        for method, score in zip("ab", scores, strict=True)
    ]
    table = pl.DataFrame(rows, ["dataset", "method", "protocol", "normalised", "ari", "classes"], orient="row")
    assert wc.Comparison(table).ranks_by("classes") == {
        "up to 2 (1)": {"a": 1, "b": 2},
        "over 10 (1)": {"a": 2, "b": 1},
    }


def test_tuning_keeps_the_least_davies_bouldin():
    series, _ = wc.make_shapes(60, random_state=0)
    model = wc.Tuned(wc.KMedoids(3, "dtw", random_state=0)).fit(series)
    assert len(model.scores_) == 20
    assert wc.davies_bouldin(series, model.predict(series)) == min(score for _, score in model.scores_)


def test_warping_statistics():
    steps = [[0] * 18 + [5, 9], [0] * 17 + [5, 5, 9]]
    found = wc.warping_statistics(wc.KMeans(1, "dtw").fit(steps[:1]), steps)
    assert (found["diagonal_moves"], found["off_diagonal_moves"], found["tenth_1"], found["tenth_10"]) == (
        18.5,
        1,
        0.5,
        0.5,
    )


def test_a_download_is_cached_and_cannot_escape(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with zipfile.ZipFile(tmp_path / "Set.zip", "w") as packed:
        packed.writestr("../../Set_TRAIN.tsv", ucr_text(0, "TRAIN"))
        packed.writestr("Set/Set_TEST.tsv", ucr_text(0, "TEST"))
        packed.writestr("../../escaped.txt", "x")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        load = partial(wc.load_dataset, cache=tmp_path / "cache", url=f"http://127.0.0.1:{server.server_port}")
        try:
            assert (len(load("Set").series), load("Set").train_size) == (36, 18)
            with pytest.raises(wc.InputError, match="404"):
                load("Other")
        finally:
            server.shutdown()
    assert len(load("Set").series) == 36
    assert {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.*")} == {
        "Set.zip",
        "cache/Set/Set_TRAIN.tsv",
        "cache/Set/Set_TEST.tsv",
    }
    with pytest.raises(wc.InputError, match="no such file or data set"):
        load("../Set")
