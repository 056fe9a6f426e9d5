import naive
import numpy as np
import pytest
from conftest import shapes
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime, minimize

import warpcluster as wc
from warpcluster.averaging.base import Group
from warpcluster.averaging.soft_barycentre import SoftBarycentre
from warpcluster.data.arrays import as_collection
from warpcluster.engine.pulls import Aligner
from warpcluster.measures.lookup import get_measure


def cost(centre, members, metric, weights=1.0, **params):
    return (weights * wc.pairwise(members, [centre], metric, **params)[:, 0]).sum()


def aligned_sums(centre, member, metric, **params):
    """A and V of one member, point by point."""
    total, count = np.zeros_like(centre), np.zeros_like(centre)
    for channel, path in enumerate(wc.align(centre, member, metric, **params).paths):
        for i, j in path:
            longest = max(centre.shape[1], member.shape[1])
            weight = 1 / (1 + np.exp(-params["g"] * (abs(i - j) - longest / 2))) if metric == "wdtw" else 1
            total[channel, i] += weight * member[channel, j]
            count[channel, i] += weight
    return total, count


SETTINGS = [
    ("dtw", {}),
    ("dtw", {"radius": 2}),
    ("dtw", {"psi": 2}),
    ("dtw", {"independent": True}),
    ("wdtw", {"g": 0.3}),
    ("adtw", {}),
    ("msm", {"c": 0.1}),
    ("twe", {"window": 0.3}),
]


@pytest.mark.parametrize(("metric", "params"), SETTINGS)
@pytest.mark.parametrize("one_by_one", [False, True])
def test_pulls_are_the_sums_along_each_path(metric, params, one_by_one, rng):
    members, _ = shapes(19, 40, channels=2, unequal=True)
    weights, centre = rng.uniform(0.5, 2, 19), rng.normal(size=(2, 37))
    aligner = Aligner(get_measure(metric, params).problem, as_collection(members), weights, 37, one_by_one)
    distances, pull, mass = aligner.pulls(centre)
    sums = np.array([aligned_sums(centre, member, metric, **params) for member in members])
    total, count = np.tensordot(weights, sums, 1)
    assert_array_equal(distances, wc.pairwise([centre], members, metric, **params)[0])
    assert_allclose(mass, count)
    assert_allclose(pull, total - count * centre, atol=1e-11)


def test_a_subgradient_epoch_follows_its_formula(rng):
    members, _ = shapes(9, channels=2, unequal=True)
    weights, order, rates = rng.uniform(0.5, 1.5, 9), rng.permutation(9), np.linspace(0.02, 0.01, 9)
    expected = start = members[0] + 0.1
    for member, rate in zip(order, rates, strict=True):
        total, count = aligned_sums(expected, members[member], "msm")
        expected = expected - rate * weights[member] * (count * expected - total)
    aligner = Aligner(get_measure("msm").problem, as_collection(members), weights, start.shape[1], True)
    assert_allclose(aligner.drag(start, order, rates), expected)


@pytest.mark.parametrize("metric", ["soft_dtw", "soft_dtw_divergence"])
@pytest.mark.parametrize("params", [{}, {"gamma": 0.05}, {"radius": 2}, {"independent": True}])
def test_the_soft_gradient_matches_finite_differences(metric, params, rng):
    members, _ = shapes(11, 10, channels=2, unequal=True)
    weights, centre = rng.uniform(0.5, 2, 11), rng.normal(size=(2, 9))
    group = Group(as_collection(members), np.arange(len(members)), weights, None)
    found = SoftBarycentre(get_measure(metric, params)).pulls_on(group, 9)(centre)
    slopes = approx_fprime(centre.ravel(), lambda z: cost(z.reshape(2, 9), members, metric, weights, **params), 1e-7)
    assert_allclose(-2 * found.pull.ravel(), slopes, rtol=1e-4, atol=2e-3)
    assert_allclose(found.distances, wc.pairwise([centre], members, metric, **params)[0])


@pytest.mark.parametrize("metric", ["soft_dtw", "soft_dtw_divergence"])
def test_the_soft_barycentre_is_a_minimum(metric):
    members = shapes(24, 12)[0][::3]
    found = wc.average(members, metric)
    polished = minimize(cost, found, (members, metric), "L-BFGS-B")
    assert cost(found, members, metric) == pytest.approx(polished.fun, rel=1e-4)


@pytest.mark.parametrize("method", ["barycentre", "ssg", "kasba"])
@pytest.mark.parametrize("metric", naive.WARPING)
def test_a_barycentre_improves_on_its_start(metric, method):
    members = shapes(45, unequal=True)[0][::3]
    found = wc.average(members, metric, method, init=members[0])
    assert found.shape == members[0].shape
    assert cost(found, members, metric) < cost(members[0], members, metric)
    again = wc.average(members, metric, method, init=found, random_state=1)
    assert cost(again, members, metric) <= cost(found, members, metric) * (1 + 1e-12)


def test_dba_starts_from_the_mean_or_the_medoid():
    members, _ = shapes(12)
    assert_array_equal(wc.average(members), wc.average(members, init=members.mean(axis=0)))
    ragged, _ = shapes(12, unequal=True)
    assert_array_equal(wc.average(ragged), wc.average(ragged, init=ragged[wc.pairwise(ragged).sum(axis=0).argmin()]))


def test_means(rng):
    members, weights = rng.normal(size=(7, 2, 9)), rng.uniform(size=7)
    assert_allclose(wc.average(members, "euclidean", sample_weight=weights), np.average(members, 0, weights))
    assert_allclose(wc.average([[0, 4], [0, 0, 0, 6]], "erp"), [0, 1, 5])
    with pytest.raises(ValueError, match=r"series 0 \(2 points\).*resampled_mean"):
        wc.average([[0, 4], [0, 0, 0, 6]], "dtw", "mean")


def z(values):
    return (values - values.mean()) / values.std()


def shifted_to(centre, member, metric):
    lag = naive.sliding(metric, centre[None], member[None], {})[1]
    return np.array([member[t - lag] if 0 <= t - lag < len(member) else 0 for t in range(len(centre))])


@pytest.mark.parametrize("structured", [True, False])  # noise has no clear leader, so it needs the full solver
@pytest.mark.parametrize("count", [8, 60])
def test_shape_extraction_and_the_spectral_centroid(structured, count, rng):
    members = shapes(3 * count)[0][::3] if structured else rng.normal(size=(count, 24)) * np.hanning(24)
    start = members[0] if structured else np.zeros(24)
    align = (lambda member, metric: shifted_to(start, member, metric)) if structured else (lambda member, _: member)

    rows = np.array([z(align(member, "sbd")) for member in members])
    leader = np.linalg.eigh(rows.T @ rows)[1][:, -1]
    leader = min(leader, -leader, key=lambda sign: np.linalg.norm(rows - sign, axis=1).sum())
    assert_allclose(wc.average(members, "sbd", init=start), z(leader), atol=1e-7)

    rows = np.array([align(member, "ksc") for member in members])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    leader = np.linalg.eigh(rows.T @ rows)[1][:, -1]
    assert_allclose(wc.average(members, "ksc", init=start), leader * np.sign(leader.sum()), atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "dtw", "msm", "ddtw", "soft_dtw", "sbd", "ksc", "erp"])
def test_a_weight_is_a_repeat(metric):
    members = shapes(18, channels=2)[0][::3]
    weighted = wc.average(members, metric, sample_weight=[3, 1, 1, 0, 1, 1], max_iter=5)
    assert weighted.shape == (2, 24)
    assert_allclose(weighted, wc.average(members[[0, 0, 0, 1, 2, 4, 5]], metric, max_iter=5), atol=1e-5)


@pytest.mark.parametrize(
    ("metric", "method"),
    [("erp", "dba"), ("lcss", "ssg"), ("sbd", "barycentre"), ("dtw", "soft_barycentre"), ("ksc", "shape_extraction")],
)
def test_a_pairing_that_makes_no_sense_is_refused(metric, method):
    with pytest.raises(ValueError, match=f"needs .*; with {metric} use"):
        wc.average(np.eye(4), metric, method)


def test_gamma_zero_is_dba():
    members, _ = shapes(9)
    assert_array_equal(wc.average(members, "soft_dtw", gamma=0), wc.average(members, "dtw"))
