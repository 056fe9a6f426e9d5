"""Results in tsml-eval's layout: a file of labels for each run."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from warpcluster.data.checks import InputError
from warpcluster.data.files import write_all
from warpcluster.evaluation.scores import scores

_SECONDS = {"SECONDS": 1, "MILLISECONDS": 1e-3, "MICROSECONDS": 1e-6, "NANOSECONDS": 1e-9}
_TIMES = ("fit_seconds", "predict_seconds")
_SCALINGS = {True: "normalised", False: "raw", None: "unstated"}


def read_rows(folder: Path) -> list[dict[str, Any]]:
    return [_row(file) for file in sorted(folder.glob("**/Predictions/*/t*Resample*.csv"))]


def _row(file: Path) -> dict[str, Any]:
    try:
        names, _, figures, *lines = file.read_text(encoding="utf-8-sig").strip().splitlines()
        _, _, part, seed, unit, *remark = names.split(",")
        true, labels = np.array([line.split(",")[:2] for line in lines], float).astype(int).T
        times = dict(zip(_TIMES, map(float, figures.split(",")[1:3]), strict=True))
        row: dict[str, Any] = {name: time * _SECONDS[unit.upper()] for name, time in times.items() if time >= 0}
        row["seed"] = int(seed)
    except (ValueError, KeyError) as error:
        raise InputError(f"{file} is not in tsml-eval's layout: {error}") from None
    is_alone = part.lower() == "train" and not file.with_name(file.name.replace("train", "test")).exists()
    return {
        "dataset": file.parent.name,
        "method": file.parents[2].name,
        "protocol": "merged" if is_alone else part.lower(),
        "normalised": next((flag for flag, name in _SCALINGS.items() if remark[-1:] == [name]), None),
        "classes": len(set(true)),
        "clusters": len(set(labels)),
        "true": true.tolist(),
        "labels": labels.tolist(),
        **row,
        **scores(true, labels),
    }


def write(table: pl.DataFrame, folder: Path) -> None:
    """A folder for each protocol and scaling, since the layout has no place for them."""
    for row in table.drop_nulls("labels").iter_rows(named=True):
        method, dataset = (re.sub(r"[^\w.()=-]|^[-=.]", "_", row[name]) for name in ("method", "dataset"))
        part, scaling = "test" if row["protocol"] == "test" else "train", _SCALINGS[row["normalised"]]
        labels = np.unique(row["labels"], return_inverse=True)[1] if min(row["labels"]) < 0 else np.array(row["labels"])
        times = ",".join(str(-1 if row[name] is None else round(1000 * row[name])) for name in _TIMES)
        lines = [f"{dataset},{method},{part.upper()},{row['seed']},MILLISECONDS,Written by warpcluster,{scaling}", "{}"]
        lines.append(f"{row['accuracy']},{times},-1,-1,{row['classes']},{labels.max() + 1}")
        chances = [",".join(map(str, one)) for one in np.eye(labels.max() + 1)]
        lines += [f"{true},{label},,{chances[label]}" for true, label in zip(row["true"], labels, strict=True)]
        setting = f"{'merged' if row['protocol'] == 'merged' else 'split'}-{scaling}"
        file = folder / setting / method / "Predictions" / dataset / f"{part}Resample{row['seed']}.csv"
        write_all({file: "\n".join([*lines, ""]).encode()})
