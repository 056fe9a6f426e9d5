"""Jobs that no peer does, on inputs that nothing was tuned to, each beside our own matrix of their distances."""

import io
import tempfile
from contextlib import redirect_stdout, suppress

import numpy as np
import polars as pl
from common import row, table
from timing import timed
from width import walks

import warpcluster as wc
from warpcluster.cli.main import main


def _inputs():
    """The series, k and the measure's parameters."""
    uneven = [walks(1, length)[0] * (1 + at / 1e3) for at, length in enumerate(np.geomspace(8, 2000, 150).astype(int))]
    return {
        "10 × 100": (walks(10, 100), 2, {}),
        "50,000 × 8": (walks(50_000, 8), 3, {}),
        "12 × 10,000": (walks(12, 10_000), 2, {}),
        "200 × 30 channels × 60": (walks(200, 30, 60), 4, {}),
        "150 of lengths 8 to 2,000": (uneven, 4, {}),
        "2,000 × 48, k = 100": (walks(2000, 48), 100, {}),
        "500 × 500, 1% window": (walks(500, 500), 4, {"window": 0.01}),
    }


def _command(line):
    with redirect_stdout(io.StringIO()), suppress(SystemExit):
        main(line.split())


def _jobs(series, k, params, folder):
    shared = {"metric_params": params, "random_state": 0, "n_jobs": 1}
    models = {
        "Graph": wc.GraphClustering(k, **shared),
        "MDS": wc.MDSClustering(k, "msm", variance=0.9, **shared),
        "ALSCAL": wc.MDSClustering(k, "msm", "alscal", variance=0.6, **shared),
        "Relational": wc.RelationalKMeans(k, **shared),
        "Agglomerative": wc.Agglomerative(k, **shared),
        "k-medoids": wc.KMedoids(k, **shared),
        "Mini-batch, one start": wc.MiniBatchKMeans(k, n_init=1, **shared),
    }
    jobs = {"pairwise, of at most 5,000": lambda: wc.pairwise(series[:5000], metric="msm", n_jobs=1, **params)}
    jobs |= {name: lambda model=model: model.fit(series) for name, model in models.items()}
    jobs["silhouette"] = lambda: wc.silhouette(series, np.arange(len(series)) % k, n_jobs=1, **params)
    jobs["choose_k"] = lambda: wc.choose_k(series, **shared)
    channels = zip(*(np.atleast_2d(one) for one in series), strict=True)
    columns = {f"x{at}": [one.tolist() for one in each] for at, each in enumerate(channels)}
    pl.DataFrame(columns).write_parquet(f"{folder}/x.parquet")
    options = "".join(f" --param {name}={value}" for name, value in params.items())
    jobs["fit command"] = lambda: _command(f"fit {folder}/x.parquet -k {k} -j 1 -o {folder}{options}")
    jobs["predict command"] = lambda: _command(f"predict {folder} {folder}/x.parquet -j 1 -o {folder}")
    jobs["Graph, predict one"] = lambda: models["Graph"].predict(series[:1])
    return jobs


def corners(archive, peers):
    found = {}
    for series, k, params in _inputs().values():
        with tempfile.TemporaryDirectory() as folder:
            few = [one[..., :20] for one in series[:1600]]
            for job in _jobs(few, 2, params, folder).values():  # compiles
                job()
            for name, job in _jobs(series, k, params, folder).items():
                found.setdefault(name, []).append(timed(job, 0.3)[1])
    table("Jobs without a peer: seconds on one thread, under msm", "Job", *_inputs())
    for name, seconds in found.items():
        row(name, *seconds)
