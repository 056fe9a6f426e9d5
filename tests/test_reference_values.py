import json
from pathlib import Path

import numpy as np
import pytest

import warpcluster as wc

CASES = json.loads((Path(__file__).parent / "data" / "reference_values.json").read_text())
NAMES = sorted({case["measure"] for case in CASES})


def cases_of(metric):
    for case in CASES:
        if case["measure"] == metric:
            expected = pytest.approx(case["value"], rel=1e-11, abs=1e-12)
            yield np.array(case["x"]), np.array(case["y"]), case["params"], expected


def test_every_case_is_here():
    assert (len(CASES), len(NAMES)) == (399, 17)


@pytest.mark.parametrize("metric", NAMES)
def test_singly(metric):
    for x, y, params, expected in cases_of(metric):
        assert wc.distance(x, y, metric, **params) == expected, params
        assert wc.align(x, y, metric, **params).distance == expected, params
        if len(x) == 1:
            assert wc.distance(x[0], y[0], metric, **params) == expected, params


@pytest.mark.parametrize("metric", NAMES)
def test_inside_a_batch(metric):
    rng = np.random.default_rng(0)
    for x, y, params, expected in cases_of(metric):
        lengths = [x.shape[1]] * 11 if metric in ("euclidean", "squared", "ksc") else rng.integers(3, 30, 11)
        others = [rng.normal(size=(len(x), length)) for length in lengths]
        batch = [*others[:4], x, *others[4:], y]
        assert wc.pairwise(batch, metric=metric, **params)[4, -1] == expected, params
        assert wc.pairwise([x], batch, metric, **params)[0, -1] == expected, params
        assert wc.pairwise(batch, [y], metric, **params)[4, 0] == expected, params
