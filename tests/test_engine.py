"""The compile cache, threads, Ctrl-C, and limits."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_array_equal

import warpcluster as wc
from warpcluster.data import memory
from warpcluster.engine import threads, vectors
from warpcluster.engine.rounds import in_step

PAIR = "import numpy as np, warpcluster as wc; print(wc.distance(np.zeros(3), np.full(3, 2.), '{}'))"


def start(code, **environment):
    settings = {"env": os.environ | {name: str(value) for name, value in environment.items()}, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **settings)


def outcome(process):
    out, err = process.communicate()
    return out.strip() or err, "compiling" in err


def test_the_cache_is_shared_and_never_stale(tmp_path):
    shutil.copytree(Path(wc.__file__).parent, tmp_path / "warpcluster")
    job = {"code": PAIR.format("squared"), "NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONPATH": tmp_path}
    assert [outcome(process)[0] for process in [start(**job), start(**job)]] == ["12.0", "12.0"]
    assert outcome(start(**job)) == ("12.0", False)
    for file in (tmp_path / "cache" / "warpcluster").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert outcome(start(**job)) == ("12.0", True)
    imported = tmp_path / "warpcluster" / "data" / "arrays.py"  # not the kernel's own file
    imported.write_text(imported.read_text() + "\n# edited\n")
    assert outcome(start(**job)) == ("12.0", True)


def test_a_cache_that_cannot_be_written_and_a_plain_processor(tmp_path):
    (tmp_path / "file").touch()
    assert outcome(start(PAIR.format("dtw"), NUMBA_CACHE_DIR=tmp_path / "file", NUMBA_CPU_NAME="generic")) == (
        "12.0",
        True,
    )


JOBS = {
    "one long pair": "wc.distance(*np.random.rand(2, size * 3000))",
    "k-means": "wc.KMeans(3, 'soft_dtw').fit(np.random.rand(size * 9, size * 3))",
    "default": "wc.cluster(np.random.rand(size * 9, size * 8), coarsen=1)",
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_ctrl_c_stops_a_long_job(job):
    process = start(f"import numpy as np, warpcluster as wc\nfor size in (6, 400):\n print(flush=True); {job}")
    process.stdout.readline(), process.stdout.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=15)[1]  # the job would take minutes


def fit(seed):
    return wc.KMeans(3, "dtw", random_state=seed, n_jobs=2).fit_predict(shapes(200, noise=2)[0])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_workers_give_the_same_labels():
    wanted = [fit(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit, range(4))), wanted)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map(fit, range(4)), wanted)
    estimators = [wc.KMeans(3, "dtw", random_state=seed) for seed in range(4)]
    assert_array_equal(
        joblib.Parallel(2)(joblib.delayed(one.fit_predict)(shapes(200, noise=2)[0]) for one in estimators), wanted
    )


def test_a_workers_thread_limit_is_honoured(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threads.using(None):
        assert threads.count() == 1


def test_a_job_too_large_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2e9)
    series = np.random.default_rng(0).random((500_000, 4))
    for job in (wc.pairwise, wc.KMedoids(3, method="pam").fit, wc.RelationalKMeans(3, sample_size=None).fit):
        with pytest.raises(ValueError, match=r"needs [\d,.]+ GB of memory and 2.0 GB is free; .*(sample|CLARA)"):
            job(series)
    assert wc.KMedoids(3, "euclidean", n_init=1).fit(series).method_ == "clara"
    with pytest.raises(ValueError, match="narrower window"):
        wc.align(*np.zeros((2, 200_000)))


CAPPED = """
import resource, numpy as np, psutil, warpcluster as wc
series = np.random.default_rng(0).random((30_000, 8))
wc.GraphClustering(2, n_jobs=1).fit(series[:50])
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 4 * 10**8,) * 2)
whole = [kind(3, sample_size=None).fit for kind in (wc.MDSClustering, wc.Agglomerative, wc.GraphClustering)]
whole += [wc.pairwise, wc.GraphClustering(3, search="exact").fit]
for job in [*whole, lambda X: wc.align(*X.reshape(-1, 10_000)[:2], "soft_dtw")]:
    try:
        job(series)
    except wc.InputError as error:
        print(error)
"""


def test_sums_over_vectors_of_every_length(rng):
    both = numba.njit(lambda x, y: (vectors.dot(x, y), vectors.squared_residual(x, y, 0.5)))
    for length in range(70):
        x, y = rng.normal(size=(2, length))
        assert both(x, y) == pytest.approx((x @ y, ((x - y / 2) ** 2).sum()), abs=1e-12)


def test_a_cap_on_memory_is_seen():
    assert outcome(start(CAPPED))[0].count("GB is free; ") == 6


def test_searches_in_step_ask_together():
    batches = []

    def search(rounds, ask):
        return [ask(10 * rounds + done) for done in range(rounds)]

    def answer(questions):
        batches.append(sorted(questions))
        return [-question for question in questions]

    assert in_step(search, [2, 0, 1, 3], answer) == [[-20, -21], [], [-10], [-30, -31, -32]]
    assert sorted(batches) == [[10, 20], [21], [30], [31], [32]]


@pytest.mark.parametrize("error", [OSError, CancelledError])  # Dask raises the second when its cluster closes
def test_searches_in_step_end_when_no_answer_comes(error):
    def answer(questions):
        raise error

    with pytest.raises(error):
        in_step(lambda item, ask: ask(item), range(70), answer)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no series"),
        ([1, 2, 3], "one series x is"),
        ([[1, 2], []], "series 1 is empty"),
        ([[1, 2], [np.nan] * 2], "series 1 is empty"),
        ([[1, 2], [1, "x"]], "series 1 must be an array of numbers"),
        ([[1, 2], [[1, 2], [3, 4]]], "series 1 has 2 channel"),
        ([[1, 2], [1, 1e200]], "series 1 has 1e.200 at position 1"),
        ("meters.csv", "wc.read"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(wc.InputError, match=message):
        wc.pairwise(data)
