"""The tidy table of a comparison, and the files that it comes from and goes to."""

import itertools
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError, check_choice
from warpcluster.evaluation import tsml
from warpcluster.evaluation.scores import SCORES
from warpcluster.evaluation.statistics import Standings

LOWER_IS_BETTER = ("davies_bouldin", "fit_seconds", "predict_seconds", "iterations")
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("dataset", "method", "protocol"), pl.String),
    "normalised": pl.Boolean,  # null where a source does not say
    "seed": pl.Int64,
    **dict.fromkeys((*SCORES, "davies_bouldin", "fit_seconds", "predict_seconds"), pl.Float64),
    **dict.fromkeys(("iterations", "clusters", "classes", "series", "length"), pl.Int64),
    **dict.fromkeys(("domain", "error"), pl.String),
    **dict.fromkeys(("diagonal_moves", "off_diagonal_moves", *(f"tenth_{at}" for at in range(1, 11))), pl.Float64),
    **dict.fromkeys(("true", "labels"), pl.List(pl.Int64)),
}
KEY = ["dataset", "method", "protocol", "normalised", "seed"]
# The upper limits of the review's groups.
GROUPS = {"classes": (2, 5, 10), "length": (200, 500, 1000), "series": (99, 299, 499)}


def as_table(rows: Iterable[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), SCHEMA)


def of_setting(table: pl.DataFrame, protocol: str, normalised: bool | None) -> pl.DataFrame:
    return table.filter(
        pl.col("protocol") == protocol, pl.col("normalised").is_null() | pl.col("normalised").eq_missing(normalised)
    )


def standings(table: pl.DataFrame, score: str) -> Standings:
    """A method that lacks most of the data sets is left out, so that it does not take them from the others."""
    score = check_choice("score", score, (*SCORES, *LOWER_IS_BETTER))
    means = table.drop_nulls(score).group_by("dataset", "method", maintain_order=True).agg(pl.col(score).mean())
    means = means.filter(2 * pl.len().over("method") > pl.col("dataset").n_unique())
    means = means.filter(pl.len().over("dataset") == pl.col("method").n_unique())
    if means.is_empty():
        raise InputError(f"no data set has a result for {score} from every method")
    methods, datasets = (means[name].unique(maintain_order=True).to_list() for name in ("method", "dataset"))
    found = {(dataset, method): value for dataset, method, value in means.rows()}
    values = np.array([[found[dataset, method] for method in methods] for dataset in datasets], float)
    return Standings.of(score, methods, datasets, values, score in LOWER_IS_BETTER)


def ranks_by(table: pl.DataFrame, ranked: Standings, by: str) -> dict[str, dict[str, float]]:
    """Mean ranks within groups of data sets, under names that give each group's size."""
    by = check_choice("by", by, (*GROUPS, "domain"))
    known = dict(table.drop_nulls(by).select("dataset", by).rows())
    groups: dict[tuple[Any, str], list[int]] = {}
    for at, dataset in enumerate(ranked.datasets):
        if dataset in known:
            groups.setdefault(_group(known[dataset], GROUPS.get(by)), []).append(at)
    return {
        f"{name} ({len(rows)})": dict(zip(ranked.methods, ranked.ranks[rows].mean(axis=0).tolist(), strict=True))
        for (_, name), rows in sorted(groups.items())
    }


def _group(value: Any, limits: tuple[int, ...] | None) -> tuple[Any, str]:
    if limits is None:
        return value, value
    at = int(np.searchsorted(limits, value))
    between = [f"{low + 1} to {high}" for low, high in itertools.pairwise(limits)]
    return at, [f"up to {limits[0]}", *between, f"over {limits[-1]}"][at]


def read_table(path: Path, only: list[str] | None) -> pl.DataFrame:
    """results.csv, a folder in tsml-eval's layout, or a CSV of published scores."""
    path = path / "results.csv" if (path / "results.csv").is_file() else path
    if not path.exists():
        raise InputError(f"{path}: there is no such file")
    try:
        table = as_table(tsml.read_rows(path)) if path.is_dir() else _read_csv(path)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is no table of results: {str(error).splitlines()[0]}") from None
    names = [name for name in table["method"].unique() if only is None or any(fnmatch(name, one) for one in only)]
    if not names:
        raise InputError(f"{path} holds no results" + (f" of {', '.join(only)}" if only else ""))
    return table.filter(pl.col("method").is_in(names))


def _read_csv(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, infer_schema=False, glob=False).rename(lambda name: name.strip().lower())
    if "metric" in table.columns:
        source = pl.col("source") + ":" if "source" in table.columns else pl.lit("")
        table = table.with_columns(
            pl.col("metric").str.to_lowercase().replace("clacc", "accuracy"), method=source + pl.col("method")
        )
        table = table.pivot("metric", values="value", aggregate_function="first")
    spelt = {name: pl.col(name).str.replace(r"^'([-=+@])", "$1") for name in ("dataset", "method")}
    spelt["protocol"] = pl.col("protocol").str.to_lowercase().replace("combined", "merged")
    if "normalised" in table.columns:
        answers = {"yes": True, "true": True, "no": False, "false": False}
        spelt["normalised"] = pl.col("normalised").str.to_lowercase().replace_strict(answers, default=None)
    absent = dict.fromkeys(SCHEMA.keys() - set(table.columns))
    return table.with_columns(**spelt, **absent).select(pl.col(name).cast(kind) for name, kind in SCHEMA.items())
