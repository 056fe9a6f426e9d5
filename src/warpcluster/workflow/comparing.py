"""Methods × data sets × seeds, in one call that can be resumed."""

import itertools
import json
import os
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from warpcluster.data.archive import Dataset, expand, load_dataset
from warpcluster.data.checks import InputError, check_choice, check_flag, check_real, check_whole
from warpcluster.data.files import check_outputs, write_all
from warpcluster.engine import placement, progress
from warpcluster.evaluation import results, supervisor
from warpcluster.evaluation.methods import as_methods
from warpcluster.evaluation.runs import Record, Run
from warpcluster.evaluation.studies import STUDIES, Study
from warpcluster.workflow.comparison import Comparison


def compare(
    datasets: Any = None,
    methods: Any = None,
    out: str | os.PathLike[str] | None = None,
    *,
    study: str | None = None,
    protocol: str | None = None,
    normalise: Any = None,
    seeds: Any = None,
    archive: Any = None,
    domains: Any = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    client: Any = None,
) -> Comparison:
    """Run every method on every data set, with k set to the number of classes, and score it.

    Parameters
    ----------
    datasets : names, folders or files as `load_dataset` takes them, or a dict of (series, classes) by name
    methods : names such as "kshape" or "kmedoids-dtw", TOML files or estimators; or a dict of them by name
    out : folder, optional
        Finished runs are kept there, so the same call resumes. `save` adds the table and the report.
    study : str, optional
        A paper's methods and settings, from docs/comparing.md. Further `methods` join them.
    protocol : "merged" (the default), "split" to fit on TRAIN and score on both parts, or "both"
    normalise : True (the default), False or "both"
    seeds : a count, or a list
    archive : folder in which to look for names
    domains : dict by data set, or a CSV with columns Name and Type, optional
    time_limit : seconds for each run, optional
    n_jobs, client
        As in `KMeans`. Each core takes a process of its own.

    Returns
    -------
    Comparison
        See there for an example. A run that failed has its reason in the column "error".
    """
    plan = Study({}, "merged") if study is None else STUDIES[check_choice("study", study, STUDIES)]
    chosen = as_methods(plan.methods | {one.name: one for one in as_methods(methods)} if methods else plan.methods)
    scalings = plan.normalise if normalise is None else normalise
    settings = _settings(protocol or plan.protocol, scalings, plan.seeds if seeds is None else seeds)
    limit, kinds = None if time_limit is None else check_real("time_limit", time_limit, 0), _domains(domains)
    folder = None if out is None else Path(out)
    check_outputs([folder / "runs" / "any"] if folder else [], [])
    sets = plan.datasets() if plan.datasets and not datasets else _datasets(datasets, archive)
    runs = [Run(*one) for one in itertools.product(sets, chosen, *settings)]
    with placement.running(n_jobs, client=client):
        records = _perform(runs, folder, limit)
    rows = (row | {"domain": kinds.get(run.dataset.name)} for run in runs for row in run.rows(records[run]))
    return Comparison(results.as_table(rows), plan.score)


def _settings(protocol: str, normalise: Any, seeds: Any) -> tuple[list[str], list[bool], list[int]]:
    protocol = check_choice("protocol", protocol, ("merged", "split", "both"))
    seeds = seeds if hasattr(seeds, "__iter__") else range(check_whole("seeds", seeds, 1))
    return (
        ["merged", "split"] if protocol == "both" else [protocol],
        [True, False] if normalise == "both" else [check_flag("normalise", normalise)],
        [check_whole("seeds", seed, 0) for seed in seeds],
    )


def _perform(runs: list[Run], folder: Path | None, limit: float | None) -> dict[Run, Record]:
    records = {run: record for run in runs if folder and (record := run.stored(folder, limit))}
    families: dict[Any, list[Run]] = {}
    for run in runs:
        if run not in records:
            families.setdefault(run.family(), []).append(run)
    if not families:
        return records
    largest_first = sorted(families.values(), key=lambda family: -family[0].size())
    client, listener = placement.client(), progress.current()
    perform: Any = supervisor.perform_here if client is None else partial(supervisor.perform_on, client)
    outcomes = perform(largest_first, limit)
    with closing(outcomes), progress.listening(None):
        for run, records[run] in outcomes:
            if folder:
                write_all({run.file(folder): json.dumps(records[run]).encode()})
            if listener:
                listener("runs", len(records), len(runs))
    return records


def _datasets(given: Any, archive: Any) -> list[Dataset]:
    if isinstance(given, Mapping):
        sets = [Dataset.of(str(name), pair) for name, pair in given.items()]
    else:
        listed = given if isinstance(given, list | tuple) else [given] * bool(given)
        names = [one for name in listed for one in expand(name)]
        sets = [one if isinstance(one, Dataset) else load_dataset(one, archive) for one in names]
    if not sets or len({one.name for one in sets}) < len(sets):
        raise InputError(f"a comparison needs data sets with different names, not {[one.name for one in sets]}")
    return sets


def _domains(given: Any) -> Mapping[str, str]:
    if given is None or isinstance(given, Mapping):
        return given or {}
    try:
        table = pl.read_csv(given, infer_schema=False, glob=False).rename(lambda name: name.strip().lower())
        return dict(table.select("name", "type").rows())
    except pl.exceptions.PolarsError:
        raise InputError(f"{given} must be a CSV with columns Name and Type") from None
