"""How a group of series pulls on a centre through their alignments: the step that every barycentre takes.

The pull on point t of the centre z is the weighted sum of y_j - z_t over the points y_j aligned to it,
and its mass is the sum of their weights. Under a soft minimum, the gradient is -2 times the pull.
"""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from warpcluster.data.collection import Collection
from warpcluster.engine import placement, progress, threads
from warpcluster.engine.batch import LANES_PER_SINGLE_PAIR, by_length, cross, longest_of
from warpcluster.engine.jit import inner, kernel
from warpcluster.engine.paths import RECORD_LIMIT, check_record, new_record, record_size, trace
from warpcluster.engine.plan import fill
from warpcluster.engine.sweeps import Problem, lane_count
from warpcluster.engine.workspace import LAG_STRIDE, X_STRIDE, N, Workspace, new_workspace, put_x, put_ys

_LARGEST_LANE_RECORD = {"moves": 2**26, "float32": 2**30}
_CHUNK_SECONDS = 2e-4


class Pulls(NamedTuple):
    distances: np.ndarray  # (members,)
    pull: np.ndarray  # (channels, length)
    mass: np.ndarray  # (channels, length)


def aligner_of(problem: Problem, series: Collection, members: np.ndarray, weights: np.ndarray, length: int) -> Any:
    """For the series at positions `members`, on the device in use."""
    if placement.device() == "cuda":
        from warpcluster.engine.cuda.pulls import DeviceAligner

        return DeviceAligner(problem, series, members, weights, length)
    return Aligner(problem, series.take(members), weights, length)


class Aligner:
    """Aligns one group of series to a centre of one length, again and again in the same memory."""

    def __init__(
        self, problem: Problem, members: Collection, weights: np.ndarray, length: int, one_by_one: bool = False
    ) -> None:
        self._problem, self._members, self._weights, self._order = problem, members, weights, by_length(members)
        self._weigh_by_lag = problem.recurrence.lag_cost_is_weight
        record = "moves" if problem.recurrence.parts == 1 else "float32"
        by_diagonals, width = False, lane_count()
        too_large = record_size(problem, length, members, False, record, width) > _LARGEST_LANE_RECORD[record]
        if record == "moves":
            by_diagonals = one_by_one or too_large or len(members) * LANES_PER_SINGLE_PAIR < width
            width = problem.width(by_diagonals)
        elif too_large:
            width = 1
        self._record_size = record_size(problem, length, members, by_diagonals, record, width)
        check_record(self._record_size, length, members.longest)
        self._idle_records: list[np.ndarray] = []
        self._sweep = problem.sweep(members.channels, by_diagonals, record=record, width=width)

        # Sums are taken over chunks that do not depend on the number of threads, so neither do the results.
        pairs = 1 if by_diagonals else width
        each = 2 * problem.seconds(length, members.offsets[-1] / len(members), members.channels)
        self._member_seconds = each * max(lane_count() / width, LANES_PER_SINGLE_PAIR if by_diagonals else 1)
        self._chunk = pairs * max(int(_CHUNK_SECONDS / (self._member_seconds * pairs)), 1)

    def pulls(self, centre: np.ndarray) -> Pulls:
        count = len(self._members)
        distances = np.zeros(count)
        sums = np.zeros((-(-count // self._chunk), 2, *centre.shape))
        flat = centre.ravel().view()
        flat.setflags(write=False)  # as a collection's values are, or the kernel would compile again

        def task(span: slice) -> None:
            order = self._order[span.start * self._chunk : span.stop * self._chunk]
            self._call(_sum_pulls, flat, order, self._chunk, distances, sums[span])

        seconds = self._member_seconds * count
        most_threads = max(RECORD_LIMIT // self._record_size, 1)
        with threads.using(most_threads) if most_threads < threads.count() else nullcontext():
            threads.over(task, len(sums), seconds)
        return Pulls(distances, *(sums[0] if len(sums) == 1 else sums.sum(axis=0)))

    def distances(self, centre: np.ndarray) -> np.ndarray:
        """Without the paths, which is faster."""
        out = np.empty((1, len(self._members)))
        with progress.listening(None):
            cross(self._problem, Collection.of(centre[None]), self._members, out)
        return out[0]

    def drag(self, centre: np.ndarray, order: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """The centre after each member in turn has moved it by its rate times its pull. Needs `one_by_one`."""
        moved = centre.copy()
        view = Collection.of(moved[None]).values
        seconds = self._member_seconds * len(order)
        with threads.using(1):
            spans = threads.spans(len(order), threads.task_count(seconds))
            threads.run(lambda span: self._call(_drag, view, order[span], rates[span], moved), spans, seconds)
        return moved

    def _call(self, function: Any, *arguments: Any) -> None:
        """Run a kernel in a record that no other thread is using. Fresh memory is slow to touch."""
        try:
            record = self._idle_records.pop()
        except IndexError:
            record = new_record(self._record_size)
        members = (self._members.values, self._members.offsets, self._weights, self._weigh_by_lag)
        function(*self._sweep, threads.stop_flag(), record, *members, *arguments)
        self._idle_records.append(record)


@inner
def _lag_weight(setup: Any, work: Workspace, i: int, j: int, lane: int) -> float:
    """The cell's entry in the table of lag costs, as each sweep lays it out."""
    place = work.sizes[N] + j - i
    if setup.by_diagonals:
        place += setup.width - 1
        return work.lag_costs[(place & 1) * work.sizes[LAG_STRIDE] + (place + setup.width) // 2]
    return work.lag_costs[place * setup.width + lane]


@inner
def _add_pulls(
    setup: Any,
    work: Workspace,
    values: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    weigh_by_lag: bool,
    chosen: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
    distances: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Align the chosen members to the x in the workspace. `sums` is [pull or mass, channel, point]."""
    put_ys(setup, work, values, offsets, chosen)
    for channel_pass in range(setup.passes):
        fill(setup, work, channel_pass)
        if setup.parts == 1:
            trace(setup, work, len(chosen), steps, counts)
        for lane, member in enumerate(chosen):
            distances[member] += work.result[lane]
            length = offsets[member + 1] - offsets[member]
            for depth in range(setup.depth):
                channel = channel_pass * setup.depth + depth
                pull, mass, weight = sums[0, channel], sums[1, channel], weights[member]
                if setup.parts > 1:
                    stride = work.sizes[X_STRIDE]
                    for t in range(len(pull)):
                        pull[t] += weight * work.pulls[(depth * stride + t + 1) * setup.width + lane]
                        mass[t] += weight * work.pulls[(setup.depth * stride + t + 1) * setup.width + lane]
                    continue
                x = work.x[channel * work.sizes[X_STRIDE] :]
                y = values[offsets[member] * sums.shape[1] + channel * length :]
                for step in range(counts[lane]):
                    i, j = steps[step, lane, 0], steps[step, lane, 1]
                    share = weight * _lag_weight(setup, work, i, j, lane) if weigh_by_lag else weight
                    pull[np.uint64(i - 1)] += share * (y[np.uint64(j - 1)] - x[np.uint64(i)])
                    mass[np.uint64(i - 1)] += share


@kernel
def _sum_pulls(
    setups: np.ndarray,
    numbers: np.ndarray,
    stop: np.ndarray,
    record: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    weigh_by_lag: bool,
    centre: np.ndarray,
    order: np.ndarray,
    chunk: int,
    distances: np.ndarray,
    sums: np.ndarray,
) -> None:
    setup, length, longest = setups[0], sums.shape[3], longest_of(offsets, order)
    work = new_workspace(setup, numbers, stop, record, length, longest)
    steps, counts = np.empty((length + longest + 1, setup.pairs, 2), np.int64), np.empty(setup.pairs, np.int64)
    put_x(setup, work, centre, offsets[0], length)
    for first in range(0, len(order), setup.pairs):
        chosen, into = order[first : first + setup.pairs], sums[first // chunk]
        _add_pulls(setup, work, values, offsets, weights, weigh_by_lag, chosen, steps, counts, distances, into)


@kernel
def _drag(
    setups: np.ndarray,
    numbers: np.ndarray,
    stop: np.ndarray,
    record: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    weigh_by_lag: bool,
    centre_view: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    centre: np.ndarray,
) -> None:
    setup, (channels, length), longest = setups[0], centre.shape, longest_of(offsets, order)
    work = new_workspace(setup, numbers, stop, record, length, longest)
    steps, counts = np.empty((length + longest + 1, 1, 2), np.int64), np.empty(1, np.int64)
    distances, sums = np.zeros(len(weights)), np.zeros((2, channels, length))
    for visit in range(len(order)):
        put_x(setup, work, centre_view, offsets[0], length)
        chosen = order[visit : visit + 1]
        _add_pulls(setup, work, values, offsets, weights, weigh_by_lag, chosen, steps, counts, distances, sums)
        for channel in range(channels):
            for t in range(length):
                # A longer step would pass the mean of the aligned points, and could diverge.
                centre[channel, t] += sums[0, channel, t] * min(rates[visit], 1 / sums[1, channel, t])
                sums[0, channel, t], sums[1, channel, t] = 0, 0
