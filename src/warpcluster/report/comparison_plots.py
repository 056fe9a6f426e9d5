"""Plots of methods across data sets. Each takes `Comparison.standings()`, and returns its Matplotlib figure."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from warpcluster.evaluation.statistics import ALPHA, Standings
from warpcluster.report.drawing import GREY, INK, colour, own_axes, plain


def plot_critical_difference(ranked: Standings, *, ax: Any = None) -> Figure:
    """Mean ranks, best on the left. A bar joins methods of which no two differ significantly.

    See `Comparison` for an example.
    """
    count, places, cliques = len(ranked.methods), list(ranked.mean_ranks.values()), ranked.cliques()
    half, below_bars = (count + 1) // 2, 0.5 * len(cliques) + 1
    ax = own_axes(ax, 9, 0.9 + 0.24 * (below_bars + half))
    ax.set(xlim=(1 - 0.42 * count, count * 1.42), ylim=(below_bars + half, -1.5))
    ax.set_axis_off()
    ax.plot([1, count], [0, 0], color=INK, linewidth=1)
    for rank in range(1, count + 1, count // 16 + 1):
        ax.plot([rank, rank], [0, -0.25], color=INK, linewidth=1)
        ax.text(rank, -0.4, str(rank), ha="center", va="bottom")
    for at, (name, place) in enumerate(zip(ranked.methods, places, strict=True)):
        is_left = at < half
        depth, end = below_bars + (at if is_left else count - 1 - at), 1 - 0.02 * count if is_left else 1.02 * count
        ax.plot([place, place, end], [0, depth, depth], color=GREY, linewidth=0.9)
        ax.text(end, depth, f" {plain(name)} ({place:.2f}) ", ha="right" if is_left else "left", va="center", color=INK)
    for level, (first, last) in enumerate(cliques, 1):
        ax.plot([places[first], places[last]], [0.5 * level] * 2, color=colour(0), linewidth=3, solid_capstyle="round")
    return ax.figure


def plot_wins(ranked: Standings, one: str, other: str, *, ax: Any = None) -> Figure:
    """A dot for each data set: one method's score against another's. See `Comparison` for an example."""
    ax, (wins, ties, losses) = own_axes(ax, 4, 4), ranked.wins(one, other)
    first, second = (ranked.methods.index(name) for name in (one, other))
    lead = np.sign(ranked.ranks[:, second] - ranked.ranks[:, first])
    ax.axline((ranked.values.min(),) * 2, slope=1, color=GREY, linewidth=0.8)
    colours = [(GREY, colour(0), colour(1))[int(side)] for side in lead]
    ax.scatter(ranked.values[:, second], ranked.values[:, first], s=16, c=colours)
    title = f"{wins} wins, {ties} ties, {losses} losses; p = {ranked.p_values[first, second]:.2g}"
    ax.set(xlabel=plain(other), ylabel=plain(one))
    ax.set_title(title, fontsize="medium")
    return ax.figure


def plot_heat_map(ranked: Standings, *, ax: Any = None) -> Figure:
    """The mean score of each row's method less that of each column's; bold where they differ significantly.

    See `Comparison` for an example.
    """
    count, means, names = len(ranked.methods), ranked.values.mean(axis=0), list(map(plain, ranked.methods))
    ax, gaps = own_axes(ax, 2.5 + 0.5 * count, 2 + 0.35 * count), means[:, None] - means
    limit = 1.6 * np.abs(gaps).max() or 1
    ax.pcolormesh(np.arange(count), np.arange(count), gaps, cmap="RdBu", vmin=-limit, vmax=limit)
    for (row, column), gap in np.ndenumerate(gaps if count <= 24 else gaps[:0]):
        weight = "bold" if ranked.p_values[row, column] < ALPHA else "normal"
        ax.text(column, row, f"{gap:.2f}" * (row != column), ha="center", va="center", weight=weight, size="small")
    ax.set_xticks(range(count), names, rotation=40, ha="right")
    ax.set_yticks(range(count), names)
    ax.invert_yaxis()
    return ax.figure


def plot_violins(ranked: Standings, *, ax: Any = None) -> Figure:
    """Each method's scores over the data sets; times on a logarithmic scale. See `Comparison` for an example."""
    count, is_time = len(ranked.methods), ranked.score.endswith("seconds")
    ax = own_axes(ax, 6, 1 + 0.3 * count)
    values = np.log10(np.maximum(ranked.values, 1e-4)) if is_time else ranked.values
    for at, column in enumerate(values.T):
        if np.ptp(column) > 1e-9:
            violin = ax.violinplot(column, [at], orientation="horizontal", widths=0.85, showextrema=False, points=50)
            violin["bodies"][0].set(facecolor=colour(0), alpha=0.35)
    ax.scatter(np.median(values, axis=0), range(count), s=14, color=INK)
    ax.set_yticks(range(count), list(map(plain, ranked.methods)))
    ax.set(xlabel=ranked.score.replace("_", " "), ylim=(count - 0.4, -0.6))
    if is_time:
        ax.xaxis.set_major_formatter(lambda power, _: f"{10**power:.2g}")
    return ax.figure
