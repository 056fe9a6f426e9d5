"""The GPU against this machine's processor, with transfers counted. It needs the cuda extra, and no data."""

import numpy as np
from common import row, table
from timing import timed

import warpcluster as wc

if __name__ == "__main__":
    table("pairwise on 10,000 × 512, float32", "Measure", "Billion cells a second", "Largest relative gap from the CPU")
    series, _ = wc.make_shapes(10_000, 512, random_state=0)
    for metric in ("dtw", "msm"):
        wc.pairwise(series[:50], metric=metric, dtype="float32", device="cuda")
        found, seconds = timed(lambda m=metric: wc.pairwise(series, metric=m, dtype="float32", device="cuda"), 0)
        wanted = wc.pairwise(series[:100], series[100:], metric, dtype="float32")
        cells = len(series) * (len(series) + 1) / 2 * 512**2
        row(metric, f"{cells / seconds / 1e9:,.0f}", float(np.abs(found[:100, 100:] / wanted - 1).max()))

    table("DBA k-means on 300,000 × 48, one start", "CPU, s", "GPU, s", "Times faster", "Share of labels that agree")
    series, _ = wc.make_shapes(300_000, 48, classes=8, noise=0.55, random_state=0)
    runs = []
    for device in ("cpu", "cuda"):
        model = wc.KMeans(8, "dtw", n_init=1, random_state=0, device=device).fit(series[:5000])
        runs.append(timed(lambda model=model: model.fit_predict(series), 0))
    row(runs[0][1], runs[1][1], runs[0][1] / runs[1][1], float(np.mean(runs[0][0] == runs[1][0])))
