"""The result of aligning two series."""

from dataclasses import dataclass

import numpy as np

from warpcluster.data.checks import InputError


@dataclass(eq=False, slots=True)
class Alignment:
    """Which points of x go with which points of y.

    Attributes
    ----------
    distance : float
    paths : list of (steps, 2) arrays, one for each channel
        Rows are (index in x, index in y), counted from 0; -1 marks a gap. Empty for the soft measures.
    expected : (n, m) array, or None
        For the soft measures, the chance that a path passes through each cell. With several
        independent channels the shape is (channels, n, m).

    Examples
    --------
    >>> import warpcluster as wc
    >>> wc.align([5, 1, 7], [5, 7], metric="erp").path.tolist()
    [[0, 0], [1, -1], [2, 1]]
    """

    distance: float
    paths: list[np.ndarray]
    expected: np.ndarray | None = None

    @property
    def path(self) -> np.ndarray:
        """The (steps, 2) path that all channels share."""
        if not self.paths:
            raise InputError("a soft measure weighs every path, so it has no single one; read .expected")
        if not all(np.array_equal(path, self.paths[0]) for path in self.paths[1:]):
            raise InputError("each channel has its own path; read .paths, or pass independent=False")
        return self.paths[0]
