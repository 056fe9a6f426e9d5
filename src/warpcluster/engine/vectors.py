"""Sums over vectors for kernels. Unlike BLAS they start no threads, so they round alike everywhere."""

import numpy as np

from warpcluster.engine.jit import inner, summing


@summing
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for t in range(len(x)):
        total += x[t] * y[t]
    return total


@inner
def add_scaled(into: np.ndarray, scale: float, x: np.ndarray) -> None:
    for t in range(len(into)):
        into[t] += scale * x[t]
