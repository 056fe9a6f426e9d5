"""Made-up data: warped shapes, the ALSCAL paper's processes, and a meter export."""

from typing import Any

import numpy as np

from warpcluster.data.checks import check_choice, check_real, check_seed, check_whole

# A process is its AR coefficients, its MA coefficients, and how many times it is summed.
# The paper subtracts its MA terms, so their signs here are the opposite of its own.
_NOISE = ((), (), 0.0)
PROCESS_PAIRS: dict[str, tuple[tuple[tuple[float, ...], tuple[float, ...], float], ...]] = {
    "AR1-AR1": (((0.9,), (), 0), ((0.5,), (), 0)),
    "AR1-ARIMA": (((0.95,), (), 0), ((), (), 1)),
    "AR2-MA2": (((0.6, -0.3), (), 0), ((), (0.6, -0.3), 0)),
    "ARFIMA-noise": (((), (), 0.45), _NOISE),
    "ARMA-noise": (((0.95,), (-0.74,), 0), _NOISE),
}
_WARM_UP = 500
_BLOCK = 50_000
# Peaks of a day's load, as (hour, width in hours).
_HABITS = (((7, 1.0), (19, 1.8)), ((10, 2.0), (15, 2.0)), ((2, 2.0),), ((20, 2.2),))


def make_process_pair(
    pair: str, lengths: tuple[int, int] = (100, 100), count: int = 10, random_state: Any = None
) -> tuple[list[np.ndarray], np.ndarray]:
    """`count` series from each of two Gaussian processes, and which each came from.

    `pair` is "AR1-AR1", "AR1-ARIMA", "AR2-MA2", "ARFIMA-noise" or "ARMA-noise"; docs/methods.md has the coefficients.

    Examples
    --------
    >>> series, classes = make_process_pair("AR2-MA2", (100, 300), count=2, random_state=0)
    >>> [len(one) for one in series], classes.tolist()
    ([100, 100, 300, 300], [0, 0, 1, 1])
    """
    from scipy.signal import lfilter

    rng, count, series = check_seed(random_state), check_whole("count", count, 1), list[np.ndarray]()
    for (ar, ma, sums), length in zip(PROCESS_PAIRS[check_choice("pair", pair, PROCESS_PAIRS)], lengths, strict=True):
        total = check_whole("lengths", length, 1) + _WARM_UP * (sums < 1)  # a random walk never settles
        values = lfilter([1, *ma], [1, *np.negative(ar)], rng.normal(size=(count, total)))
        if sums:
            steps = np.arange(1, total)
            values = lfilter(np.append(1, np.cumprod((steps - 1 + sums) / steps)), [1], values)
        series += list(values[:, -length:])
    return series, np.repeat([0, 1], count)


def make_shapes(
    count: int = 300, length: int = 48, classes: int = 3, noise: float = 0.3, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Shape (count, length): a smooth random shape for each class, warped, shifted and noisy. Also their classes.

    Examples
    --------
    >>> X, y = make_shapes(100, 32, classes=4, random_state=0)
    >>> X.shape, int(y.max())
    ((100, 32), 3)
    """
    rng, noise = check_seed(random_state), check_real("noise", noise, 0)
    series = np.empty((check_whole("count", count, 1), check_whole("length", length, 2)))
    waves, fine, time = np.arange(1, 7), np.linspace(0, 1, 4096), np.linspace(0, 1, length)
    sizes, phases = rng.normal(size=(2, check_whole("classes", classes, 1), len(waves), 1))
    shapes = (sizes * np.sin(2 * np.pi * (waves[:, None] * fine + phases))).sum(axis=1)
    shapes /= shapes.std(axis=1, keepdims=True)
    kinds = rng.permutation(count) % classes
    for first in range(0, count, rows := max(_BLOCK * 48 // length, 1)):
        some = kinds[first : first + rows, None]
        bends = rng.uniform(-1, 1, (len(some), 3)) / [9, 18, 27] @ np.sin(np.pi * waves[:3, None] * time)
        warped = (time + bends + rng.normal(0, 0.04, some.shape)) % 1
        series[first : first + rows] = shapes[some, (warped * 4095).astype(int)] + rng.normal(0, noise, warped.shape)
    return series, kinds


def meter_export(month: int, meters: int = 24) -> str:
    """Hourly readings of one month of 2026, as a German utility's system writes them: with gaps and clock changes."""
    import polars as pl

    rng = np.random.default_rng(month)
    start = pl.datetime(2026, month, 1, time_zone="Europe/Berlin")
    stamps = pl.select(pl.datetime_range(start, start.dt.offset_by("1mo"), "1h", closed="left")).to_series()
    hours, days, lines = stamps.dt.hour().to_numpy(), stamps.dt.day().to_numpy(), ["meter;timestamp;kWh"]
    for meter in range(meters):
        load = 0.15 + rng.normal(0, 0.04, len(hours))
        for hour, width in _HABITS[meter % len(_HABITS)]:
            lateness, height = rng.normal(0, 0.4, 32)[days], rng.uniform(0.8, 1.2, 32)[days]
            load += height * np.exp(-(((hours - hour - lateness) / width) ** 2) / 2)
        is_read = (rng.random(len(hours)) > 0.004) & ~((meter == 6) & (days == 14) & (hours > 8))
        readings = zip(
            stamps.filter(is_read).dt.strftime("%d/%m/%Y %H:%M"), load[is_read] * (1 + meter / 8), strict=True
        )
        lines += [f"{meter + 1:03};{stamp};{abs(value):.3f}".replace(".", ",") for stamp, value in readings]
    return "\n".join(lines) + "\n"
