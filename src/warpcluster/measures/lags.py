"""The kernels behind the sliding measures: spectra, and the best lag of a pair.

A group is the channels that move together. Each is scaled to norm 1, which neither measure notices.
"""

import math
from typing import NamedTuple

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine.jit import inner, kernel
from warpcluster.engine.vectors import dot, squared_residual

# Above the error of a float32 correlation of two unit vectors by FFT, which is about 2e-7.
_FFT_ERROR = 4e-6
_SCAN = 64  # lags tested at once


class Transformed(NamedTuple):
    units: np.ndarray  # laid out like the collection's values
    offsets: np.ndarray
    is_zero: np.ndarray  # (series, groups)
    spectra: np.ndarray  # (series, channels, frequencies)
    kept_norms: np.ndarray  # (series, groups, as x or as y, lags): of the part that overlaps. For ksc only.


def transformed(series: Collection, groups: int, size: int, fits_scale: bool) -> Transformed:
    def transform() -> Transformed:
        from scipy import fft

        padded = np.zeros((len(series), series.channels, series.longest), np.float32)
        units = _units(series.values, series.offsets, groups, padded)
        is_zero = np.count_nonzero(padded.reshape(len(series), groups, -1), axis=2) == 0
        kept_norms = np.ones((len(series), groups, 2 * fits_scale, size), np.float32)
        if fits_scale:
            _keep_norms(units.reshape(len(series), groups, -1, series.longest), kept_norms)
        return Transformed(units, series.offsets, is_zero, fft.rfft(padded, size), kept_norms)

    return series.derived(("spectra", groups, size, fits_scale), transform)


@kernel
def _keep_norms(units: np.ndarray, norms: np.ndarray) -> None:
    count, groups, depth, length = units.shape
    size = norms.shape[3]
    for index in range(count):
        for group in range(groups):
            head, tail = 1e-40, 1e-40  # never 0, since the norms divide
            for lag in range(length - 1, -1, -1):
                for channel in range(depth):
                    head += units[index, group, channel, length - 1 - lag] ** 2
                    tail += units[index, group, channel, lag] ** 2
                # Lags too long for this size are never tried, and their places belong to others.
                if lag <= size - length:
                    as_x, as_y = norms[index, group, 0], norms[index, group, 1]
                    as_x[lag] = as_y[-lag] = math.sqrt(tail)
                    as_y[lag] = as_x[-lag] = math.sqrt(head)


@inner
def _scale_to_unit(group: np.ndarray, unit: np.ndarray) -> None:
    peak = 0.0
    for value in group:
        peak = max(peak, abs(value))
    if peak > 0:
        for t in range(len(unit)):
            unit[t] = group[t] / peak  # so that tiny values do not square to 0
        norm = math.sqrt(dot(unit, unit))
        for t in range(len(unit)):
            unit[t] /= norm


@kernel
def _units(values: np.ndarray, offsets: np.ndarray, groups: int, padded: np.ndarray) -> np.ndarray:
    units = np.zeros(len(values))
    channels = padded.shape[1]
    for index in range(len(padded)):
        length = offsets[index + 1] - offsets[index]
        start, size = offsets[index] * channels, length * channels // groups
        for first in range(start, start + groups * size, size):
            _scale_to_unit(values[first : first + size], units[first : first + size])
        for channel in range(channels):
            for t in range(length):
                value = units[start + channel * length + t]
                padded[index, channel, t] = value if abs(value) > 1e-15 else 0  # subnormal numbers are slow
    return units


@kernel
def cross_spectra(xs: np.ndarray, ys: np.ndarray, i: np.ndarray, j: np.ndarray, groups: int) -> np.ndarray:
    _, channels, frequencies = xs.shape
    products = np.zeros((len(i), groups, frequencies), np.complex64)
    for pair in range(len(i)):
        for channel in range(channels):
            x, y, into = xs[i[pair], channel], ys[j[pair], channel], products[pair, channel % groups]
            for frequency in range(frequencies):
                into[frequency] += x[frequency] * y[frequency].conjugate()
    return products


@inner
def _distance_at(x: np.ndarray, y: np.ndarray, depth: int, lag: int, fits_scale: bool) -> float:
    """ksc, or sbd as half the squared gap between unit vectors, with y delayed by `lag`."""
    n, m = len(x) // depth, len(y) // depth
    first, end = max(lag, 0), min(n, m + lag)
    scale = 1.0
    if fits_scale:
        product, energy = 0.0, 0.0
        for channel in range(depth):
            kept = y[channel * m + first - lag : channel * m + end - lag]
            product += dot(x[channel * n + first : channel * n + end], kept)
            energy += dot(kept, kept)
        scale = product / energy if energy > 0 else 0.0
    overlap, x_rest, y_rest = 0.0, 0.0, 0.0
    for channel in range(depth):
        a, b = x[channel * n : (channel + 1) * n], y[channel * m : (channel + 1) * m]
        overlap += squared_residual(a[first:end], b[first - lag : end - lag], scale)
        x_rest += dot(a[:first], a[:first]) + dot(a[end:], a[end:])
        y_rest += dot(b[: first - lag], b[: first - lag]) + dot(b[end - lag :], b[end - lag :])
    if fits_scale:
        return min(math.sqrt(overlap + x_rest), 1.0)
    return min((overlap + (x_rest + y_rest)) / 2, 2.0)


@inner
def _largest(scores: np.ndarray) -> float:
    """Compares the bits, which vectorises. Gives 0 if every score is negative."""
    bits = scores.view(np.int32)
    top = np.int32(0)
    for at in range(len(bits)):
        top = max(top, bits[at])
    return np.int32(top).view(np.float32)  # type: ignore[return-value]


@inner
def _bound_cosines(scores: np.ndarray, x_norms: np.ndarray, y_norms: np.ndarray, spare: np.ndarray) -> float:
    """Turn correlations into upper bounds on ksc's cosine. Returns a value that the best cosine reaches."""
    error = np.float32(_FFT_ERROR)
    for at in range(len(scores)):
        product, inverse = abs(scores[at]), np.float32(1) / y_norms[at]
        scores[at] = min((product + error) * inverse, x_norms[at] + error)
        spare[at] = (product - error) * inverse
    return _largest(spare)


@inner
def _best_lag(
    x: np.ndarray, y: np.ndarray, depth: int, scores: np.ndarray, cut: float, reach: int, fits_scale: bool
) -> tuple[float, int]:
    """The least exact distance among the lags that score `cut` or more. Ties go to the shortest lag."""
    latest, earliest = min(len(x) // depth - 1, reach), min(len(y) // depth - 1, reach)
    best, best_lag = np.inf, 0
    for start in range(0, len(scores), _SCAN):
        block = scores[start : start + _SCAN]
        passing = 0
        for at in range(len(block)):
            passing += block[at] >= cut
        for at in range(start, start + len(block) if passing else 0):
            lag = at if at <= latest else at - len(scores)
            if scores[at] >= cut and lag >= -earliest:
                distance = _distance_at(x, y, depth, lag, fits_scale)
                if distance < best or (distance == best and abs(lag) < abs(best_lag)):
                    best, best_lag = distance, lag
    return best, best_lag


@kernel
def best_lags(
    xs: Transformed,
    ys: Transformed,
    i: np.ndarray,
    j: np.ndarray,
    correlations: np.ndarray,
    reach: int,
    distances: np.ndarray,
    lags: np.ndarray,
) -> None:
    """`correlations` is [pair, group, lag], with the negative lags at the end. It is overwritten."""
    _, groups, size = correlations.shape
    channels, fits_scale = xs.spectra.shape[1], xs.kept_norms.shape[2] > 0
    depth, spare = channels // groups, np.empty(size, np.float32)
    for pair in range(len(i)):
        one, other = i[pair], j[pair]
        n, m = xs.offsets[one + 1] - xs.offsets[one], ys.offsets[other + 1] - ys.offsets[other]
        total = 0.0
        for group in range(groups):
            x = xs.units[xs.offsets[one] * channels + group * depth * n :][: depth * n]
            y = ys.units[ys.offsets[other] * channels + group * depth * m :][: depth * m]
            scores = correlations[pair, group]
            if xs.is_zero[one, group] or ys.is_zero[other, group]:
                total += xs.is_zero[one, group] != ys.is_zero[other, group]
                lags[pair, group] = 0
                continue
            for unused in range(min(n - 1, reach) + 1, size - min(m - 1, reach)):
                scores[unused] = 0
            if fits_scale:
                reached = _bound_cosines(scores, xs.kept_norms[one, group, 0], ys.kept_norms[other, group, 1], spare)
            else:
                reached = _largest(scores) - _FFT_ERROR
            cut = reached - _FFT_ERROR if reached > _FFT_ERROR else -np.inf
            distance, lags[pair, group] = _best_lag(x, y, depth, scores, np.float32(cut), reach, fits_scale)
            total += distance
        distances[pair] = total if fits_scale else total / groups


@kernel
def of_one_pair(x: np.ndarray, y: np.ndarray, scores: np.ndarray, reach: int, fits_scale: bool) -> float:
    """`scores` has each lag's correlation, or zeros to try them all. NaN if a series is too large or small."""
    x_energy, y_energy = dot(x, x), dot(y, y)
    if not (1e-100 < x_energy < 1e100 and 1e-100 < y_energy < 1e100):
        return np.nan
    x_unit, y_unit = np.zeros(len(x)), np.zeros(len(y))
    _scale_to_unit(x, x_unit)
    _scale_to_unit(y, y_unit)
    cut = _largest(scores) - 2 * _FFT_ERROR
    return _best_lag(x_unit, y_unit, 1, scores, np.float32(cut if cut > 0 else -np.inf), reach, fits_scale)[0]
