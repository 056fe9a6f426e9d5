"""The measures written plainly from their definitions, for the fast code to answer to.

Series have shape (channels, length).
"""

import math

import numpy as np

INF = math.inf
WARPING = ["dtw", "ddtw", "wdtw", "wddtw", "adtw", "dtw_symmetric2", "msm", "twe"]
GAPPED = ["lcss", "edr", "erp"]
SOFT = ["soft_dtw", "soft_dtw_divergence"]
ELASTIC = WARPING + GAPPED + SOFT
ALL = [*ELASTIC, "euclidean", "squared", "sbd", "ksc"]
CONSTRAINTS = ("window", "radius", "itakura_max_slope")


def norm(vector):
    return math.sqrt(float(vector @ vector))


def allowed(i, j, n, m, window=None, radius=None, itakura_max_slope=None, **_):
    if itakura_max_slope is not None:
        pairs = [(i - 1, j - 1), (j - 1, i - 1), (n - i, m - j), (m - j, n - i)]
        return all(a <= itakura_max_slope * b + 1e-9 for a, b in pairs)
    if window is not None:
        radius = math.floor(window * min(n, m) + 1e-9)
    if n > m:
        i, j, n, m = j, i, m, n
    return radius is None or abs(i - 1 - j * n // (m + 1)) <= radius


def derivative(x):
    return ((x[:, 1:-1] - x[:, :-2]) + (x[:, 2:] - x[:, :-2]) / 2) / 2


def step_costs(metric, x, y, i, j, params):
    """The costs of reaching cell (i, j) diagonally, from above and from the left."""
    zero = np.zeros(len(x))
    a, b = x[:, i - 1], y[:, j - 1]
    a_before, b_before = x[:, i - 2] if i > 1 else zero, y[:, j - 2] if j > 1 else zero
    gap = norm(a - b)
    if metric in ("dtw", "ddtw", "soft_dtw"):
        return gap**2, gap**2, gap**2
    if metric in ("wdtw", "wddtw"):
        weight = 1 / (1 + math.exp(-params.get("g", 0.05) * (abs(i - j) - max(x.shape[1], y.shape[1]) / 2)))
        return (weight * gap**2,) * 3
    if metric == "adtw":
        return gap**2, gap**2 + params.get("warp_penalty", 1), gap**2 + params.get("warp_penalty", 1)
    if metric == "dtw_symmetric2":
        return gap if i == j == 1 else 2 * gap, gap, gap
    if metric == "edr":
        return float(gap > params.get("epsilon", 0.25)), 1, 1
    if metric == "erp":
        return gap, norm(a - params.get("g", 0)), norm(b - params.get("g", 0))
    if metric == "twe":
        nu, penalty = params.get("nu", 0.001), params.get("nu", 0.001) + params.get("lmbda", 1)
        match = gap + norm(a_before - b_before) + 2 * nu * abs(i - j)
        return match, norm(a - a_before) + penalty, norm(b - b_before) + penalty

    def split(v, p, q):
        return params.get("c", 1) + (0 if (v - p) @ (v - q) <= 0 else min(norm(v - p), norm(v - q)))

    return gap, split(a, a_before, b), split(b, b_before, a)


def soft_minimum(values, gamma):
    low = min(values)
    if gamma == 0 or low == INF:
        return low
    return low - gamma * math.log(sum(math.exp((low - value) / gamma) for value in values))


def table(metric, x, y, params):
    n, m = x.shape[1], y.shape[1]
    cells = np.full((n + 1, m + 1), INF)
    cells[: min(params.get("psi", 0), n - 1) + 1, 0] = cells[0, : min(params.get("psi", 0), m - 1) + 1] = 0
    if metric in ("edr", "erp"):
        cells[1:, 0] = np.cumsum([step_costs(metric, x, y, i, 1, params)[1] for i in range(1, n + 1)])
        cells[0, 1:] = np.cumsum([step_costs(metric, x, y, 1, j, params)[2] for j in range(1, m + 1)])
    gamma = params.get("gamma", 1) if metric == "soft_dtw" else 0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            if allowed(i, j, n, m, **params):
                diagonal, up, left = step_costs(metric, x, y, i, j, params)
                ways = cells[i - 1, j - 1] + diagonal, cells[i - 1, j] + up, cells[i, j - 1] + left
                cells[i, j] = soft_minimum(ways, gamma)
    return cells


def is_match(x, y, i, j, params):
    close = norm(x[:, i - 1] - y[:, j - 1]) <= params.get("epsilon", 1)
    return close and allowed(i, j, x.shape[1], y.shape[1], **params)


def lcss(x, y, params):
    n, m = x.shape[1], y.shape[1]
    counts = np.zeros((n + 1, m + 1))
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            matched = is_match(x, y, i, j, params)
            counts[i, j] = counts[i - 1, j - 1] + 1 if matched else max(counts[i - 1, j], counts[i, j - 1])
    return 1 - counts[n, m] / min(n, m)


def delayed(y, lag, length):
    out = np.zeros((len(y), length))
    for t in range(length):
        if 0 <= t - lag < y.shape[1]:
            out[:, t] = y[:, t - lag]
    return out


def sliding(metric, x, y, params):
    """The distance and the lag that gives it."""
    n, m = x.shape[1], y.shape[1]
    if not x.any() or not y.any():
        return float(x.any() != y.any()), 0
    reach = params.get("max_shift", n + m)
    options = []
    for lag in range(max(1 - m, -reach), min(n - 1, reach) + 1):
        moved = delayed(y, lag, n)
        if metric == "sbd":
            options.append((1 - (x * moved).sum() / np.linalg.norm(x) / np.linalg.norm(y), lag))
        elif moved.any():
            scale = (x * moved).sum() / (moved * moved).sum()
            options.append((np.linalg.norm(x - scale * moved) / np.linalg.norm(x), lag))
    return min(options)


def divisor(metric, n, m, params):
    if metric == "dtw_symmetric2" and params.get("normalize", True):
        return n + m
    return max(n, m) if metric == "edr" else 1


def is_independent(metric, params):
    return params.get("independent", metric in ("msm", "sbd", "ksc"))


def distance(x, y, metric, **params):
    x, y = np.atleast_2d(x), np.atleast_2d(y)
    if len(x) > 1 and is_independent(metric, params):
        total = sum(distance(a, b, metric, **params) for a, b in zip(x, y, strict=True))
        return total / len(x) if metric == "sbd" else total
    if metric in ("squared", "euclidean"):
        return ((x - y) ** 2).sum() ** (1 if metric == "squared" else 0.5)
    if metric in ("sbd", "ksc"):
        return sliding(metric, x, y, params)[0]
    if metric == "lcss":
        return lcss(x, y, params)
    if metric == "soft_dtw_divergence":
        xy, xx, yy = (distance(a, b, "soft_dtw", **params) for a, b in ((x, y), (x, x), (y, y)))
        return xy - (xx + yy) / 2
    if metric in ("ddtw", "wddtw"):
        x, y = derivative(x), derivative(y)
    n, m, psi = x.shape[1], y.shape[1], params.get("psi", 0)
    cells = table(metric, x, y, params)
    return min(cells[max(n - psi, 1) :, m].min(), cells[n, max(m - psi, 1) :].min()) / divisor(metric, n, m, params)


def path_cost(x, y, path, metric, **params):
    """What a path is worth, after checking that it is one that the measure allows."""
    if metric in ("ddtw", "wddtw"):
        x, y = derivative(x), derivative(y)
    n, m, psi = x.shape[1], y.shape[1], params.get("psi", 0)
    if metric == "lcss":
        assert (np.diff(path, axis=0) > 0).all() and all(is_match(x, y, i + 1, j + 1, params) for i, j in path)
        return 1 - len(path) / min(n, m)
    if metric in GAPPED:
        assert path[path[:, 0] >= 0, 0].tolist() == list(range(n))
        assert path[path[:, 1] >= 0, 1].tolist() == list(range(m))
        cells = np.vstack([[0, 0], np.cumsum(path >= 0, axis=0)])
    else:
        assert path[0].min() == 0 and path[0].max() <= psi
        cells = np.vstack([path[0], path + 1])
    left_over = np.array([n, m]) - cells[-1]
    assert left_over.min() == 0 and left_over.max() <= psi
    total = 0
    for move, (i, j) in zip(np.diff(cells, axis=0).tolist(), cells[1:], strict=True):
        assert i == 0 or j == 0 or allowed(i, j, n, m, **params)
        total += step_costs(metric, x, y, max(i, 1), max(j, 1), params)[[[1, 1], [1, 0], [0, 1]].index(move)]
    return total / divisor(metric, n, m, params)


def every_path(n, m):
    if n == m == 1:
        yield [(0, 0)]
        return
    for i, j in ((n - 1, m - 1), (n - 1, m), (n, m - 1)):
        if i and j:
            for path in every_path(i, j):
                yield [*path, (n - 1, m - 1)]
