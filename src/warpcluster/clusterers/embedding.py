"""Coordinates whose squared distances come close to given squared dissimilarities Q."""

from typing import NamedTuple

import numpy as np

from warpcluster.data.checks import InputError
from warpcluster.engine import threads

_MOST_ALSCAL_STEPS = 2000
_ALSCAL_GAIN = 2e-4  # of the S-stress, over the last few steps
_ALSCAL_WINDOW = 4


class Classical(NamedTuple):
    coordinates: np.ndarray  # (n, dimensions), along the principal axes
    eigenvalues: np.ndarray  # all n, from the largest, with the constant's effect
    constant: float


def classical(squares: np.ndarray, add_constant: bool, dimensions: int | None, variance: float) -> Classical:
    """Torgerson's scaling. The constant, added to Q off the diagonal, is the least that makes Q Euclidean."""
    from scipy.linalg import eigh

    means = squares.mean(axis=0)
    values, vectors = eigh((means[:, None] + means - means.mean() - squares) / 2, overwrite_a=True, driver="evd")
    noise = np.abs(values).max() * len(values) * np.finfo(float).eps
    constant = -2 * values[0] if add_constant and values[0] < -noise else 0.0
    if constant:
        # It raises every eigenvalue but that of the vector of ones, which may be mixed with other zeros.
        zeros = np.flatnonzero(np.abs(values) <= noise)
        centred = vectors[:, zeros] - vectors[:, zeros].mean(axis=0)
        vectors[:, zeros] = np.linalg.svd(centred, full_matrices=False)[0]
        values += constant / 2
        values[zeros[-1]] = 0
    order = np.argsort(-values, kind="stable")
    values, positive = values[order], np.count_nonzero(values > noise)
    if dimensions is None:
        totals = np.cumsum(values[:positive])
        dimensions = int(np.searchsorted(totals, variance * totals[-1])) + 1 if positive else 0
    elif dimensions > positive:
        raise InputError(
            f"n_components is {dimensions}, but these dissimilarities span only {positive} dimensions "
            f"(n_samples={len(squares)})"
        )
    return Classical(_signed(vectors[:, order[:dimensions]] * np.sqrt(values[:dimensions])), values, float(constant))


def squared_distances(points: np.ndarray) -> np.ndarray:
    products = points @ points.T
    norms = products.diagonal().copy()
    products *= -2
    products += norms[:, None] + norms
    return products


def s_stress(squares: np.ndarray, points: np.ndarray) -> float:
    """The sum over pairs of (Q - squared distance)²."""
    residuals = squared_distances(points) - squares
    return float(np.vdot(residuals, residuals) / 2)


def alscal(squares: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The least S-stress (Takane, Young and de Leeuw 1977), by preconditioned conjugate gradients.

    Along a line the S-stress is a quartic, so each step's length is exact.
    """
    unit = np.sqrt(squares.mean()) or 1.0
    points = start / unit
    residuals = squared_distances(points) - squares / unit**2
    history = [np.vdot(residuals, residuals)]
    direction, last_gradient, last_slope = np.zeros_like(points), np.zeros_like(points), np.inf
    while len(history) <= _MOST_ALSCAL_STEPS and history[-1] > 1e-20 * squares.size and points.size:
        threads.check_stop()
        gradient = residuals.sum(axis=1)[:, None] * points - residuals @ points
        descent = _preconditioned(gradient, points, np.sqrt(history[-1] / len(points)) / 2)
        direction = max(np.vdot(descent, gradient - last_gradient) / last_slope, 0) * direction - descent
        last_gradient, last_slope = gradient, np.vdot(descent, gradient)
        if not last_slope > 0:
            break
        points += _best_step(residuals, points, direction) * direction
        history.append(np.vdot(residuals, residuals))
        if len(history) > _ALSCAL_WINDOW and history[-1 - _ALSCAL_WINDOW] - history[-1] < _ALSCAL_GAIN * history[-1]:
            break
    points -= points.mean(axis=0)
    return _signed(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]) * unit


def _preconditioned(gradient: np.ndarray, points: np.ndarray, damping: float) -> np.ndarray:
    """Each point's own Gauss-Newton step. Its stiff way is along its radius, which changes all its distances."""
    softness = 1 / ((points * points).sum(axis=0) + damping)
    step, radial = gradient * softness, points * softness
    share = (points * step).sum(axis=1) / (1 / len(points) + (points * radial).sum(axis=1))
    step -= share[:, None] * radial
    return step - step.mean(axis=0)


def _best_step(residuals: np.ndarray, points: np.ndarray, direction: np.ndarray) -> float:
    """Also moves the residuals by that step."""
    linear = points @ direction.T
    linear = linear.diagonal()[:, None] - linear
    linear = 2 * (linear + linear.T)
    square = squared_distances(direction)
    lower = [0, 2 * np.vdot(residuals, linear), np.vdot(linear, linear) + 2 * np.vdot(residuals, square)]
    quartic = np.polynomial.Polynomial([*lower, 2 * np.vdot(linear, square), np.vdot(square, square)])
    step = float(min(quartic.deriv().roots().real, key=quartic))
    square *= step
    square += linear
    square *= step
    residuals += square
    return step


def place_classically(squares: np.ndarray, points: np.ndarray, row_means: np.ndarray) -> np.ndarray:
    """Gower's formula for new series, from their (new, n) squared dissimilarities to the embedded ones."""
    return (row_means - squares) @ points / (2 * (points * points).sum(axis=0))


def place_by_stress(squares: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where each new series' own S-stress is least. `points` are centred, on their principal axes.

    The place is pull / (2 * spread + μ), for the one μ at which its squared norm is the mean excess + μ / n.
    """
    excess = squares - (points * points).sum(axis=1)
    pull, mean_excess = -excess @ points, excess.mean(axis=1)
    spreads = 2 * (points * points).sum(axis=0)
    if not spreads.any():
        return np.zeros_like(pull)
    least = spreads.min()
    # Bisect the logarithm of μ + least, which is above zero.
    low, high = np.full(len(pull), -40.0), np.full(len(pull), 60.0)
    for _ in range(48):
        middle = (low + high) / 2
        lift = spreads.max() * np.exp(middle)
        places = pull / (spreads - least + lift[:, None])
        is_too_far = (places * places).sum(axis=1) > mean_excess + (lift - least) / len(points)
        low, high = np.where(is_too_far, middle, low), np.where(is_too_far, high, middle)
    return places


def _signed(points: np.ndarray) -> np.ndarray:
    """An axis has no direction of its own, so let its farthest point be on the positive side."""
    return points * np.where(points.max(axis=0) >= -points.min(axis=0), 1, -1)
