import sys

import numpy as np
import pytest


def shapes(count=30, length=24, channels=1, unequal=False, seed=0, noise=0.15):
    """Bumps, ramps and waves, each moved and stretched a little, with their classes."""
    rng = np.random.default_rng(seed)
    forms = [lambda t: 3 * np.exp(-((t - 0.5) ** 2) * 60), lambda t: 3 * t - 1.5, lambda t: np.sin(t * 19) * 1.5]
    classes, series = np.arange(count) % 3, []
    for kind in classes:
        t = np.linspace(0, 1, length + unequal * rng.integers(-4, 5)) ** rng.uniform(0.9, 1.1)
        series.append(forms[kind](t) + rng.normal(0, noise, (channels, len(t))))
    series = [one[0] for one in series] if channels == 1 else series
    return (series if unequal else np.array(series)), classes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
