"""A group's pull on a centre, summed on the GPU. The members stay there; the centre goes in and the sums come out."""

import numpy as np
from numba import cuda

from warpcluster.data.collection import Collection
from warpcluster.engine import threads
from warpcluster.engine.cuda.kernels import weighing_kernel
from warpcluster.engine.cuda.launcher import Launcher, launch, one_at_a_time
from warpcluster.engine.pulls import Pulls
from warpcluster.engine.sweeps import Problem

_LANES = 256


class DeviceAligner:
    def __init__(
        self, problem: Problem, series: Collection, members: np.ndarray, weights: np.ndarray, length: int
    ) -> None:
        self._series, self._members, self._weights = series, members, cuda.to_device(weights)
        record = "moves" if problem.recurrence.parts == 1 else "float32"
        like = Collection.of(np.zeros((1, series.channels, length)))
        with one_at_a_time:
            self._launcher = Launcher(problem, like, series, len(members), "float64", record)
            self._lanes = min(_LANES, self._launcher.threads)
            self._partial = cuda.device_array(2 * like.values.size * self._lanes)

    def pulls(self, centre: np.ndarray) -> Pulls:
        xs, count = Collection.of(centre[None]), len(self._members)
        distances, sums = np.empty(count), np.zeros((*centre.shape, 2))
        for span in threads.spans(count, -(-count // self._launcher.threads)):
            with one_at_a_time:
                distances[span] = self._launcher.run(xs, np.zeros(1, np.int64), self._series, self._members[span])[0]
                terms = self._launcher.arrays["sums"], self._weights[span], span.stop - span.start
                launch(weighing_kernel(), self._partial.size, *terms, self._lanes, self._partial)
                sums += self._partial.copy_to_host().reshape(*sums.shape, -1).sum(axis=-1)
        return Pulls(distances, sums[..., 0], sums[..., 1])
