"""How much, and where, a measure warps series onto their centres."""

from typing import Any

import numpy as np

from warpcluster.data.arrays import as_collection
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection


def warping_statistics(model: Any, X: Any) -> dict[str, float]:
    """Mean moves on the path from each series of X to its centre in a fitted estimator.

    "diagonal_moves" and "off_diagonal_moves" are counts. "tenth_1" to "tenth_10" are the shares of the moves off
    the diagonal that fall in each tenth of the series.

    Examples
    --------
    >>> import warpcluster as wc
    >>> found = warping_statistics(wc.KMeans(1, "dtw").fit([[0, 5, 5, 9]]), [[0, 0, 5, 9]])
    >>> found["diagonal_moves"], found["off_diagonal_moves"]
    (2.0, 2.0)
    """
    labels, series = model.predict(X), model._prepared(as_collection(X, model.n_channels_))
    centres, diagonal, tenths, count = model._centres(), 0, np.zeros(10), 0
    for one, label in zip(series, labels, strict=True):
        paths = model.measure_.align(Collection.of([one, centres[label]])).paths
        if not paths or model.measure_.name == "lcss":
            raise InputError(f"{model.measure_.name} gives no whole path whose moves could be counted")
        for path in paths:
            cells = np.maximum.accumulate(path)  # a gap stays where it was
            is_diagonal = np.diff(cells, axis=0).all(axis=1)
            tenths += np.bincount(np.maximum(cells[1:, 0], 0)[~is_diagonal] * 10 // one.shape[1], minlength=10)
            diagonal, count = diagonal + int(is_diagonal.sum()), count + 1
    shares = {f"tenth_{at}": float(moves / max(tenths.sum(), 1)) for at, moves in enumerate(tenths, 1)}
    return {"diagonal_moves": diagonal / count, "off_diagonal_moves": float(tenths.sum() / count)} | shares
