"""One stopwatch for both sides."""

import math
import time


def timed(function, budget=0.5):
    """The result, and the best time of as many runs as fit in the budget. Compile before calling this."""
    best, spent = math.inf, 0.0
    while spent <= budget:
        start = time.perf_counter()
        result = function()
        took = time.perf_counter() - start
        best, spent = min(best, took), spent + took
    return result, best
