"""Methods × data sets × seeds, in one call that can be resumed."""

import itertools
import json
import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from warpcluster.data.archive import Dataset, expand, load_dataset
from warpcluster.data.checks import InputError, check_choice, check_flag, check_real, check_whole
from warpcluster.data.files import check_outputs, write_all
from warpcluster.data.writing import as_csv
from warpcluster.engine import placement, progress
from warpcluster.evaluation import results, supervisor
from warpcluster.evaluation.methods import as_methods
from warpcluster.evaluation.runs import Record, Run
from warpcluster.evaluation.statistics import Standings
from warpcluster.evaluation.studies import STUDIES, Study

OUTPUTS = ("results.csv", "report.html")


@dataclass(frozen=True, eq=False)
class Comparison:
    """`table` is a Polars frame with a row for each data set, method, protocol, scaling and seed.

    Examples
    --------
    >>> import warpcluster as wc
    >>> sets = {f"set {seed}": wc.make_shapes(40, random_state=seed) for seed in range(3)}
    >>> ranked = wc.compare(sets, ["graph", "kmeans-euclidean"]).standings()
    >>> ranked.methods, ranked.values.shape
    (['graph', 'kmeans-euclidean'], (3, 2))
    >>> plots = wc.plot_critical_difference, wc.plot_heat_map, wc.plot_violins
    >>> figures = [plot(ranked) for plot in plots] + [wc.plot_wins(ranked, *ranked.methods)]
    """

    table: pl.DataFrame
    score: str = "ari"

    def settings(self) -> list[tuple[str, bool | None]]:
        """Each (protocol, normalised) that has results, TRAIN last."""
        found = self.table.select("protocol", "normalised").unique(maintain_order=True).rows()
        stated = {protocol for protocol, normalised in found if normalised is not None}
        return sorted(
            (one for one in found if one[1] is not None or one[0] not in stated), key=lambda one: one[0] == "train"
        )

    def standings(
        self, score: str | None = None, protocol: str | None = None, normalised: bool | None = None
    ) -> Standings:
        """With `.mean_ranks`, `.means`, `.p_values`, `.wins(a, b)` and `.cliques()`. By default the first setting's."""
        return results.standings(self._of_setting(protocol, normalised), score or self.score)

    def ranks_by(
        self, by: str, score: str | None = None, protocol: str | None = None, normalised: bool | None = None
    ) -> dict[str, dict[str, float]]:
        """Mean ranks within groups of data sets, by "classes", "length", "series" or "domain"."""
        return results.ranks_by(self._of_setting(protocol, normalised), self.standings(score, protocol, normalised), by)

    def joined(self, other: "Comparison") -> "Comparison":
        """With another's methods, on the data sets and settings of this one."""
        theirs = pl.concat(results.of_setting(other.table, *one) for one in self.settings())
        theirs = theirs.filter(pl.col("dataset").is_in(self.table["dataset"].implode())).unique(
            list(results.SCHEMA)[:5], maintain_order=True
        )
        if theirs.is_empty():
            raise InputError("the results to join share no data set and protocol with this comparison")
        name = (
            pl.when(pl.col("method").is_in(self.table["method"].implode()))
            .then("joined:" + pl.col("method"))
            .otherwise("method")
        )
        return Comparison(pl.concat([self.table, theirs.with_columns(method=name)]), self.score)

    def report(self) -> str:
        from warpcluster.report.comparison import render_comparison

        return render_comparison(self.table, self.settings(), self.score)

    def save(self, folder: str | os.PathLike[str], inputs: Any = ()) -> None:
        """Write results.csv and report.html, unless one of them is among `inputs`."""
        always = list(results.SCHEMA)[: list(results.SCHEMA).index("error") + 1]
        used = [
            name
            for name in results.SCHEMA
            if name in always or (name not in ("true", "labels") and self.table[name].is_not_null().any())
        ]
        contents = as_csv(self.table.select(used)), self.report().encode()
        write_all({Path(folder) / name: one for name, one in zip(OUTPUTS, contents, strict=True)}, inputs)

    def write_tsml(self, folder: str | os.PathLike[str]) -> None:
        """Each run's labels, in tsml-eval's layout."""
        results.write_tsml(self.table, Path(folder))

    def _of_setting(self, protocol: str | None, normalised: bool | None) -> pl.DataFrame:
        for setting in self.settings():
            if protocol in (None, setting[0]) and normalised in (None, setting[1]):
                return results.of_setting(self.table, *setting)
        raise InputError(f"there are results only for (protocol, normalised) in {self.settings()}")


def read_results(path: str | os.PathLike[str], only: str | list[str] | None = None) -> Comparison:
    """From results.csv, a folder in tsml-eval's layout, or a CSV of published scores; docs/formats.md has each.

    `only` picks methods by patterns such as "racer:*".

    Examples
    --------
    >>> read_results("out").standings().mean_ranks  # doctest: +SKIP
    {'graph': 1.2, 'kshape': 1.8}
    """
    return Comparison(results.read_table(Path(path), [only] if isinstance(only, str) else only))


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
    protocol, seeds = protocol or plan.protocol, plan.seeds if seeds is None else seeds
    normalise = plan.normalise if normalise is None else normalise
    protocols = {"merged": ["merged"], "split": ["split"], "both": ["merged", "split"]}
    settings = (
        protocols[check_choice("protocol", protocol, protocols)],
        [True, False] if normalise == "both" else [check_flag("normalise", normalise)],
        [check_whole("seeds", seed, 0) for seed in seeds]
        if hasattr(seeds, "__iter__")
        else range(check_whole("seeds", seeds, 1)),
    )
    limit, kinds = None if time_limit is None else check_real("time_limit", time_limit, 0), _domains(domains)
    folder = None if out is None else Path(out)
    check_outputs([folder / "runs" / "any"] if folder else [], [])
    sets = plan.datasets() if plan.datasets and not datasets else _datasets(datasets, archive)
    runs = [Run(*one) for one in itertools.product(sets, chosen, *settings)]
    with placement.running(n_jobs, client=client):
        records = _perform(runs, folder, limit)
    rows = (row | {"domain": kinds.get(run.dataset.name)} for run in runs for row in run.rows(records[run]))
    return Comparison(results.as_table(rows), plan.score)


def _perform(runs: list[Run], folder: Path | None, limit: float | None) -> dict[Run, Record]:
    records = {run: record for run in runs if folder and (record := run.stored(folder, limit))}
    families: dict[Any, list[Run]] = {}
    for run in runs:
        if run not in records:
            families.setdefault(run.family(), []).append(run)
    if not families:
        return records
    largest_first = sorted(
        families.values(), key=lambda family: -len(family[0].dataset.series.values) * family[0].dataset.series.longest
    )
    client, listener = placement.client(), progress.current()
    outcomes: Any = (
        supervisor.perform_here(largest_first, limit)
        if client is None
        else supervisor.perform_on(client, largest_first, limit)
    )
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
        names = [
            one
            for name in (given if isinstance(given, list | tuple) else [given] * bool(given))
            for one in expand(name)
        ]
        sets = [one if isinstance(one, Dataset) else load_dataset(one, archive) for one in names]
    if not sets or len({one.name for one in sets}) < len(sets):
        raise InputError(f"a comparison needs data sets with different names, not {[one.name for one in sets]}")
    return sets


def _domains(given: Any) -> Mapping[str, str]:
    if given is None or isinstance(given, Mapping):
        return given or {}
    try:
        return dict(
            pl.read_csv(given, infer_schema=False, glob=False)
            .rename(lambda name: name.strip().lower())
            .select("name", "type")
            .rows()
        )
    except pl.exceptions.PolarsError:
        raise InputError(f"{given} must be a CSV with columns Name and Type") from None
