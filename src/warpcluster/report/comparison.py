"""The page that shows a comparison."""

from collections.abc import Callable
from typing import Any

import polars as pl

from warpcluster import __version__
from warpcluster.data.checks import InputError
from warpcluster.evaluation import results
from warpcluster.evaluation.scores import SCORES
from warpcluster.evaluation.statistics import Standings
from warpcluster.report import comparison_plots as plots
from warpcluster.report.drawing import fill_page, picture

_PROTOCOLS = {
    "merged": "TRAIN and TEST merged",
    "test": "Fitted on TRAIN, scored on TEST",
    "train": "Fitted and scored on TRAIN",
}
_SCALINGS = {True: ", z-normalised", False: ", raw values", None: ""}
_MOST_SCATTERS = 6


def render_comparison(table: pl.DataFrame, settings: list[tuple[str, bool | None]], score: str) -> str:
    sections = [
        _section(results.of_setting(table, *setting), score)
        | {"title": _PROTOCOLS.get(setting[0], setting[0]) + _SCALINGS[setting[1]]}
        for setting in settings
    ]
    counts = {name: table[name].n_unique() for name in ("method", "dataset")}
    return fill_page("comparison.html", sections=sections, score=score, counts=counts, version=__version__)


def _standings(table: pl.DataFrame, score: str) -> Standings | None:
    try:
        return results.standings(table, score)
    except InputError:
        return None


def _drawn(width: float, height: float, plot: Callable[..., Any], *given: Any) -> str:
    def draw(figure: Any) -> None:
        figure.set_layout_engine("constrained")
        plot(*given, ax=figure.add_subplot())

    return picture(width, height, draw)


def _section(table: pl.DataFrame, score: str) -> dict[str, Any]:
    ranked = _standings(table, score)
    failed = table.drop_nulls("error").select("dataset", "method", "seed", "error").rows()
    if ranked is None:
        return {"ranked": None, "failed": failed}
    shown = [
        name
        for name in (*SCORES, *results.LOWER_IS_BETTER, "diagonal_moves", "off_diagonal_moves")
        if table[name].is_not_null().any()
    ]
    means = table.filter(pl.col("dataset").is_in(ranked.datasets)).group_by("method").agg(pl.col(shown).mean())
    count, times = len(ranked.methods), _standings(table, "fit_seconds")
    return {
        "ranked": ranked,
        "failed": failed,
        "left_out": sorted({*table["dataset"], *table["method"]} - {*ranked.datasets, *ranked.methods}),
        "columns": shown,
        "means": {method: values for method, *values in means.rows()},
        "diagram": count > 1
        and _drawn(10, 1 + 0.24 * (count / 2 + len(ranked.cliques()) / 2 + 1), plots.plot_critical_difference, ranked),
        "heat_map": count > 1 and _drawn(max(10, 0.5 * count), 1.6 + 0.3 * count, plots.plot_heat_map, ranked),
        "scatters": [
            _drawn(3.6, 3.4, plots.plot_wins, ranked, ranked.methods[0], other)
            for other in ranked.methods[1 : 1 + _MOST_SCATTERS]
        ],
        "violins": [_drawn(5.4, 0.9 + 0.3 * count, plots.plot_violins, one) for one in (ranked, times) if one],
        "groups": {
            by: groups for by in (*results.GROUPS, "domain") if len(groups := results.ranks_by(table, ranked, by)) > 1
        },
    }
