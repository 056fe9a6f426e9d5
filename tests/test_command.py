"""From a meter export to a report, a model and next month's labels."""

import base64
import csv
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from conftest import shapes
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import warpcluster as wc
from warpcluster.cli import options
from warpcluster.cli.main import main
from warpcluster.clusterers.lookup import METHODS
from warpcluster.measures.base import MEASURES


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("shapes.tsv", np.column_stack(shapes()[::-1]), delimiter="\t")

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        out, err = capsys.readouterr()
        assert (ending.value.code or 0) == status, err
        return err if status else out

    return run


def rows(path):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_meter_story(run):
    run("example .")
    said = run("fit meters.csv --split day -o out")
    for phrase in (
        "long table (id: meter; time: timestamp; values: kWh)",
        "came again",
        "Z-normalised",
        "Chose k = 4",
        "743 raw series",
    ):
        assert phrase in said
    october = rows("out/labels.csv")
    assert (len(october), october[0]["id"]) == (24 * 31, "001/2026-10-01")
    (aside,) = (row for row in october if not row["cluster"])
    assert (aside["id"], aside["note"][:30]) == ("007/2026-10-14", "set aside: 15 of its 24 points")
    assert list(rows("out/centres.csv")[0])[:3] == ["cluster", "00:00", "01:00"]

    command = [sys.executable, "-m", "warpcluster", "predict", "out/model.wcm", "november.csv"]
    november = list(
        csv.DictReader(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    )
    both = [row for row in october + november if row["cluster"]]
    assert len(november) == 24 * 30
    assert adjusted_rand_score([int(row["series"]) % 4 for row in both], [row["cluster"] for row in both]) == 1

    result = wc.cluster("meters.csv", split="day")
    assert result.labels.tolist() == [int(row["cluster"] or -1) for row in october]
    assert result.predict("november.csv").tolist() == [int(row["cluster"] or -1) for row in november]

    # Only the model knows that 01/11/2026 has the day first; and predicting must not overwrite the fit's labels.
    with open("november.csv") as whole, open("first.csv", "w") as first:
        first.writelines(line for line in whole if "kWh" in line or ";01/11" in line)
    run("predict out/model.wcm first.csv -o out")
    assert (rows("out/predictions.csv")[0]["id"], rows("out/labels.csv")) == ("001/2026-11-01", october)


@pytest.mark.parametrize("method", METHODS)
def test_every_method(run, method):
    facts = json.loads(run(f"fit shapes.tsv --method {method} --json"))
    assert (facts["k"], facts["ari"]) == (3, 1)
    predicted = json.loads(run("predict out shapes.tsv --json"))["labels"]
    assert [row["cluster"] for row in predicted] == [int(row["cluster"]) for row in rows("out/labels.csv")]


def test_help_lists_everything_and_imports_nothing_heavy():
    assert options.METHODS.split(", ") == list(METHODS)
    assert set(options.MEASURES.split(", ")) == {
        name
        for name, kind in MEASURES.items()
        if kind.__module__.startswith("warpcluster.measures") and name != "frechet"
    }
    said = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "warpcluster", "fit", "--help"], capture_output=True, text=True
    )
    assert "--split" in said.stdout
    assert not re.search("numpy|polars", said.stderr)


def test_distances(run):
    wanted = wc.pairwise(shapes()[0], metric="msm", c=0.5, window=0.2)
    line = "distances shapes.tsv --metric msm -p c=0.5 -p window=0.2 --no-normalise"
    assert_allclose(pl.read_csv(run(line).encode()).drop("id"), wanted)
    run(line + " -o d.npy")
    assert_allclose(np.load("d.npy"), wanted)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nowhere.csv", "no such file"),
        ("fit shapes.tsv -k 31", "31 clusters from 30 series"),
        ("fit shapes.tsv -k many", "k must be a whole number"),
        ("fit shapes.tsv --method best", "choose from graph, kmeans"),
        ("fit shapes.tsv --metric dtw -p c=1", "dtw has no parameter 'c'"),
        ("fit shapes.tsv --set n_iter=1", "has no setting 'n_iter'"),
        ("fit shapes.tsv --split day", "needs dates"),
        ("fit shapes.tsv -o shapes.tsv", "is a file, where a folder is needed"),
        ("fit labels.csv -o .", "is an input"),
        ("distances labels.csv -o labels.csv", "is an input"),
        ("predict shapes.tsv shapes.tsv", "no warpcluster model"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, line, message):
    shutil.copy("shapes.tsv", "labels.csv")
    assert re.fullmatch(f"error: .*{message}.*\n", run(line, status=1))
    assert sorted(os.listdir()) == ["labels.csv", "shapes.tsv"]


def test_a_full_disk_leaves_the_old_results_whole(run, monkeypatch):
    run("fit shapes.tsv -k 3")
    before = rows("out/labels.csv")
    monkeypatch.setattr(os, "fsync", lambda _: os.write(os.open("/dev/full", os.O_WRONLY), b"x"))
    assert "error: " in run("fit shapes.tsv -k 2", status=1)
    assert (rows("out/labels.csv"), len(os.listdir("out"))) == (before, 4)


HOSTILE = [
    "=1+1",
    "@SUM(A1)",
    "-2+3",
    "<script>document.title='hit'</script>",
    "<img src=x onerror=alert(1)>",
    "$\\frac{$",
]


@pytest.fixture
def hostile(tmp_path):
    frame = pl.DataFrame({"id": np.repeat(HOSTILE, 24), "t": np.tile(np.arange(24), 6), "$<b>^$": shapes(6)[0].ravel()})
    wc.cluster(frame, 3).save(tmp_path)
    return tmp_path


def test_ids_stay_text(hostile):
    assert {row["id"] for row in rows(hostile / "labels.csv")} == {"'" + one for one in HOSTILE[:3]} | set(HOSTILE[3:])
    page = (hostile / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<img src=x|<b>|https?:", page)
    assert all(b"<b>" not in base64.b64decode(picture) for picture in re.findall(r"base64,([^\"]+)", page))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(hostile):
    from matplotlib.image import imread

    flags = "--headless --disable-gpu --disable-quic --no-first-run"
    flags += " --disable-background-networking --disable-component-update --disable-sync"
    flags += " --window-size=1150,1000 --dump-dom" + " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    places = [
        f"--user-data-dir={hostile}/browser",
        f"--screenshot={hostile}/page.png",
        (hostile / "report.html").as_uri(),
    ]
    page = subprocess.run(["chromium", *flags.split(), *places], capture_output=True, text=True, timeout=120).stdout
    assert "<title>Clusters in the data</title>" in page
    assert page.count("<h3>Cluster ") == 3
    first_chart = imread(hostile / "page.png")[330:520, 120:540, :3]
    assert (np.abs(first_chart - np.array([0x25, 0x63, 0xA8]) / 255).max(axis=2) < 0.05).sum() > 200


def test_the_report_stays_small_for_many_series():
    series, _ = wc.make_shapes(100_000, 16, random_state=0)
    result = wc.cluster(series, 70, method=wc.KMeans(metric="euclidean", n_init=1, max_iter=2))
    assert len(result.report()) < 3e6


def test_plots_take_a_result():
    result = wc.cluster(shapes(channels=2, unequal=True)[0], method="agglomerative")
    figures = [wc.plot_clusters(result), wc.plot_map(result), wc.plot_k(result), wc.plot_dendrogram(result, result.ids)]
    assert [len(figure.axes) for figure in figures] == [3, 1, 1, 1]
    for metric in ("erp", "soft_dtw", "sbd"):
        assert len(wc.plot_alignment([0, 1, 2], [0, 1, 1, 2], metric).axes[0].collections[0].get_segments()) == 3
