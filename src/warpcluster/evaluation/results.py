"""The tidy table of a comparison, and the files that it comes from and goes to."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError, check_choice
from warpcluster.data.files import write_all
from warpcluster.evaluation.scores import SCORES, scores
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
# The upper limits of the review's groups.
GROUPS = {"classes": (2, 5, 10), "length": (200, 500, 1000), "series": (99, 299, 499)}
_SECONDS = {"SECONDS": 1, "MILLISECONDS": 1e-3, "MICROSECONDS": 1e-6, "NANOSECONDS": 1e-9}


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
    return at, f"over {limits[-1]}" if at == len(
        limits
    ) else f"{limits[at - 1] + 1} to {limits[at]}" if at else f"up to {limits[0]}"


def read_table(path: Path, only: list[str] | None) -> pl.DataFrame:
    """results.csv, a folder in tsml-eval's layout, or a CSV of published scores."""
    path = path / "results.csv" if (path / "results.csv").is_file() else path
    if not path.exists():
        raise InputError(f"{path}: there is no such file")
    try:
        table = _read_tsml(path) if path.is_dir() else _read_csv(path)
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
    text = {name: pl.col(name).str.replace(r"^'([-=+@])", "$1") for name in ("dataset", "method")}
    answers = {"yes": True, "true": True, "no": False, "false": False}
    normalised = (
        pl.col("normalised").str.to_lowercase().replace_strict(answers, default=None)
        if "normalised" in table.columns
        else None
    )
    table = table.with_columns(
        pl.col("protocol").str.to_lowercase().replace("combined", "merged"), **text, normalised=normalised
    )
    return table.select(
        (pl.col(name) if name in table.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in SCHEMA.items()
    )


def _read_tsml(folder: Path) -> pl.DataFrame:
    rows = []
    for file in sorted(folder.glob("**/Predictions/*/t*Resample*.csv")):
        try:
            names, _, figures, *lines = file.read_text(encoding="utf-8-sig").strip().splitlines()
            _, _, part, seed, unit, *remark = names.split(",")
            true, labels = np.array([line.split(",")[:2] for line in lines], float).astype(int).T
            fit, predict = (
                float(cell) * _SECONDS[unit.upper()] if float(cell) >= 0 else None for cell in figures.split(",")[1:3]
            )
        except (ValueError, KeyError) as error:
            raise InputError(f"{file} is not in tsml-eval's layout: {error}") from None
        is_alone = part.lower() == "train" and not file.with_name(file.name.replace("train", "test")).exists()
        row = {
            "dataset": file.parent.name,
            "method": file.parents[2].name,
            "protocol": "merged" if is_alone else part.lower(),
            "seed": int(seed),
        }
        row |= {
            "normalised": {"normalised": True, "raw": False}.get(remark[-1] if remark else ""),
            "classes": len(set(true)),
            "clusters": len(set(labels)),
        }
        rows.append(
            row
            | scores(true, labels)
            | {"fit_seconds": fit, "predict_seconds": predict, "true": true.tolist(), "labels": labels.tolist()}
        )
    return as_table(rows)


def write_tsml(table: pl.DataFrame, folder: Path) -> None:
    """A folder for each protocol and scaling, since the layout has no place for them."""
    for row in table.drop_nulls("labels").iter_rows(named=True):
        method, dataset = (re.sub(r"[^\w.()=-]|^[-=.]", "_", row[name]) for name in ("method", "dataset"))
        part, scaling = (
            "test" if row["protocol"] == "test" else "train",
            {True: "normalised", False: "raw", None: "unstated"}[row["normalised"]],
        )
        labels = np.unique(row["labels"], return_inverse=True)[1] if min(row["labels"]) < 0 else np.array(row["labels"])
        times = ",".join(
            str(-1 if row[name] is None else round(1000 * row[name])) for name in ("fit_seconds", "predict_seconds")
        )
        lines = [f"{dataset},{method},{part.upper()},{row['seed']},MILLISECONDS,Written by warpcluster,{scaling}", "{}"]
        lines.append(f"{row['accuracy']},{times},-1,-1,{row['classes']},{labels.max() + 1}")
        chances = [",".join(map(str, one)) for one in np.eye(labels.max() + 1)]
        lines += [f"{true},{label},,{chances[label]}" for true, label in zip(row["true"], labels, strict=True)]
        setting = f"{'merged' if row['protocol'] == 'merged' else 'split'}-{scaling}"
        file = folder / setting / method / "Predictions" / dataset / f"{part}Resample{row['seed']}.csv"
        write_all({file: "\n".join([*lines, ""]).encode()})
