"""Distances of many pairs on the GPU, in tiles."""

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine import batch, progress, threads
from warpcluster.engine.cuda.launcher import Launcher, one_at_a_time
from warpcluster.engine.sweeps import Problem

LEAST_PAIRS_FOR_A_LAUNCH = 256


def cross(problem: Problem, xs: Collection, ys: Collection, out: np.ndarray, mirrored: bool = False) -> None:
    """Neighbouring threads share an x, and take ys of like lengths."""
    rows, columns, listener = batch.by_length(xs), batch.by_length(ys), progress.current()
    with one_at_a_time:
        launcher, top = Launcher(problem, xs, ys, out.size, out.dtype.name), 0
        while top < len(xs):
            left = top * mirrored
            width = min(len(ys) - left, launcher.threads)
            height = min(launcher.threads // width, len(xs) - top, width if mirrored else len(xs))
            if not xs.equal_lengths:
                height = min(height, max(launcher.most_kinds() // min(width, ys.longest - ys.shortest + 1), 1))
            for first in range(left, len(ys), width):
                some, others = rows[top : top + height], columns[first : first + width]
                block = launcher.run(xs, some, ys, others)
                if mirrored and first == top:  # its square holds each pair twice, perhaps rounded apart
                    block[:, :height] = np.triu(block[:, :height]) + np.triu(block[:, :height], 1).T
                out[np.ix_(some, others)] = block
                if mirrored:
                    out[np.ix_(others, some)] = block.T
            top += height
            if listener:
                listener("distances", top, len(xs))


def triangle(problem: Problem, xs: Collection, out: np.ndarray) -> None:
    cross(problem, xs, xs, out, mirrored=True)


def listed(problem: Problem, xs: Collection, ys: Collection, i: np.ndarray, j: np.ndarray, out: np.ndarray) -> None:
    """A launch for each x. Pairs that share too few, such as each centre with its last place, stay on the CPU."""
    counts = np.bincount(i)
    if len(i) < LEAST_PAIRS_FOR_A_LAUNCH * np.count_nonzero(counts):
        return batch.listed(problem, xs, ys, i, j, out)
    with one_at_a_time:
        launcher = Launcher(problem, xs, ys, int(counts.max()), out.dtype.name)
        for x in counts.nonzero()[0]:
            pairs = np.flatnonzero(i == x)
            for span in threads.spans(len(pairs), -(-len(pairs) // launcher.threads)):
                out[pairs[span]] = launcher.run(xs, np.array([x]), ys, j[pairs[span]])[0]
