"""The outcome of a comparison, and the files that it is saved in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from warpcluster.data.checks import InputError
from warpcluster.data.files import write_all
from warpcluster.data.writing import as_csv
from warpcluster.evaluation import results, tsml
from warpcluster.evaluation.statistics import Standings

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
        found = [one for one in found if one[1] is not None or one[0] not in stated]
        return sorted(found, key=lambda one: one[0] == "train")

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
        theirs = theirs.filter(pl.col("dataset").is_in(self.table["dataset"].implode()))
        theirs = theirs.unique(results.KEY, maintain_order=True)
        if theirs.is_empty():
            raise InputError("the results to join share no data set and protocol with this comparison")
        is_taken = pl.col("method").is_in(self.table["method"].implode())
        name = pl.when(is_taken).then("joined:" + pl.col("method")).otherwise("method")
        return Comparison(pl.concat([self.table, theirs.with_columns(method=name)]), self.score)

    def report(self) -> str:
        from warpcluster.report.comparison import render_comparison

        return render_comparison(self.table, self.settings(), self.score)

    def save(self, folder: str | os.PathLike[str], inputs: Any = ()) -> None:
        """Write results.csv and report.html, unless one of them is among `inputs`."""
        always = list(results.SCHEMA)[: list(results.SCHEMA).index("error") + 1]
        others = [name for name in results.SCHEMA if name not in (*always, "true", "labels")]
        used = always + [name for name in others if self.table[name].is_not_null().any()]
        contents = as_csv(self.table.select(used)), self.report().encode()
        write_all({Path(folder) / name: one for name, one in zip(OUTPUTS, contents, strict=True)}, inputs)

    def write_tsml(self, folder: str | os.PathLike[str]) -> None:
        """Each run's labels, in tsml-eval's layout."""
        tsml.write(self.table, Path(folder))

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
