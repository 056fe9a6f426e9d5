"""Without a GPU the kernels are run on the simulator, which checks no types, and compiled, which runs nothing."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import warpcluster as wc
from warpcluster.engine import placement
from warpcluster.measures.lookup import get_measure

if find_spec("numba_cuda") is None:
    pytest.skip("needs the cuda extra", allow_module_level=True)

from numba import cuda, from_dtype, int64

from warpcluster.engine.cuda import kernels, launcher


def run_checks(**environment):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).with_name("on_gpu.py")]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]


def test_on_the_simulator():
    run_checks(NUMBA_ENABLE_CUDASIM="1")


@pytest.mark.gpu
@pytest.mark.skipif(not cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    run_checks()


RECURRENCES = ["dtw", "wdtw", "adtw", "dtw_symmetric2", "lcss", "edr", "erp", "msm", "twe", "soft_dtw"]
KERNELS = [(metric, {}, 1, "float32", None) for metric in RECURRENCES]
KERNELS += [(metric, {"window": 0.1, "independent": False}, 2, "float64", None) for metric in RECURRENCES]
KERNELS += [(metric, {}, 1, "float64", "moves") for metric in ("dtw", "wdtw", "adtw", "dtw_symmetric2", "msm", "twe")]
KERNELS += [
    ("soft_dtw", {}, 1, "float64", "float32"),
    ("dtw", {"radius": 1}, 2, "float64", "moves"),
    ("dtw", {}, 13, "float32", None),
]


def ptx(function, signature):
    return cuda.compile_ptx(function, tuple(signature), cc=(9, 0))[0]


@pytest.mark.parametrize(("metric", "params", "channels", "dtype", "record"), KERNELS)
def test_every_kernel_compiles(metric, params, channels, dtype, record):
    problem = get_measure(metric, params).problem
    source = kernels.source_of(problem.recurrence, launcher.variant_of(problem, channels, dtype, record))
    kinds = dict.fromkeys(kernels.WHOLE_ARRAYS, "int64") | dict.fromkeys(kernels.REAL_ARRAYS, dtype)
    kinds["record"] = "float32" if record == "float32" else "uint8"
    signature = (from_dtype(np.dtype(kinds[name]))[::1] if name in kinds else int64 for name in kernels.ARGUMENTS)
    code = ptx(kernels.python_function(source), signature)
    assert ".target sm_90" in code
    assert dtype == "float64" or not re.search(r"\.f64", code)  # one stray constant would halve the rate


def test_the_weighing_kernel_compiles():
    reals = from_dtype(np.dtype(float))[::1]
    assert "sm_90" in ptx(kernels.weigh, (reals, reals, int64, int64, reals))


def test_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(cuda, "is_available", lambda: False)
    with pytest.raises(wc.InputError, match="no NVIDIA GPU; install its driver"):
        wc.KMeans(1, device="cuda").fit([[1, 2]])
    monkeypatch.setattr(placement, "find_spec", lambda name: None)
    with pytest.raises(wc.InputError, match=r"pip install '.\[cuda\]'"):
        wc.pairwise([[1, 2]], device="cuda")


def test_the_cpu_path_imports_no_cuda():
    code = "import sys, warpcluster as wc; wc.KMeans(2).fit([[1, 2], [4, 3]]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in modules if name.startswith(("numba.cuda", "cuda.", "warpcluster.engine.cuda", "dask"))]
