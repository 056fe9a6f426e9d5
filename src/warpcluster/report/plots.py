"""Plots for notebooks. Each returns its Matplotlib figure, and those of one panel take an `ax` to draw in."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warpcluster.clusterers import embedding
from warpcluster.clusterers.dissimilarities import Measured
from warpcluster.clusterers.labels import some_of_each
from warpcluster.clusterers.referenced import symmetric_matrix
from warpcluster.data import memory
from warpcluster.data.arrays import as_collection, as_pair
from warpcluster.data.checks import InputError
from warpcluster.data.collection import Collection
from warpcluster.data.readings import Times
from warpcluster.data.scaling import stretched
from warpcluster.engine import placement
from warpcluster.evaluation.choosing import Choice
from warpcluster.measures.distances import align
from warpcluster.measures.lookup import get_measure
from warpcluster.report.drawing import GREY, INK, colour, own_axes, plain, time_axis

_MOST_POINTS = 400
_MOST_MEMBERS = 2000
_MAPPED = (60, 700)  # the fewest and the most series on a map
_MAP_SECONDS = 4


def draw_cluster(
    ax: Any, members: Collection, centre: np.ndarray | None, number: int, channel: int, times: Times | None
) -> None:
    """The centre over bands that hold the middle half and the middle 80% of the members."""
    members = members.take(np.unique(np.linspace(0, len(members) - 1, _MOST_MEMBERS).astype(int)))
    length = int(np.median(members.lengths)) if centre is None else centre.shape[1]
    shown = np.unique(np.linspace(0, length - 1, _MOST_POINTS).round().astype(int))
    x = time_axis(own_axes(ax, 0, 0), times, length)[shown]
    low, lower, middle, upper, high = np.quantile(
        stretched(members, length)[:, channel, shown], [0.1, 0.25, 0.5, 0.75, 0.9], axis=0
    )
    for band in ((low, high), (lower, upper)):
        ax.fill_between(x, *band, color=colour(number), alpha=0.17, linewidth=0)
    ax.plot(x, middle if centre is None else centre[channel, shown], color=colour(number), linewidth=1.8)
    ax.margins(x=0)
    ax.yaxis.set_major_locator(MaxNLocator(4))


def _labelled(X: Any, labels: Any) -> tuple[Collection, np.ndarray]:
    """From series and labels, or from a result."""
    if hasattr(X, "prepared"):
        return X.prepared.series, X.labels[X.prepared.kept]
    series, labels = as_collection(X), np.asarray(labels)
    if labels.shape != (len(series),):
        raise InputError(f"labels must give the cluster of each of the {len(series)} series")
    return series, np.unique(labels, return_inverse=True)[1]


def plot_clusters(X: Any, labels: Any = None, centres: Any = None, channel: int = 0) -> Figure:
    """A panel for each cluster: its centre, or else its median, over its members' spread.

    `X` is the result of `cluster`, or series with their (n,) `labels` and any `centres`.

    Examples
    --------
    >>> len(plot_clusters([[0, 1, 2], [0, 1, 3], [5, 4, 3]], [0, 0, 1]).axes)
    2
    """
    from matplotlib import pyplot

    series, labels = _labelled(X, labels)
    centres = getattr(X, "centres", centres)
    known = None if centres is None else as_collection(centres, series.channels)
    count, times = labels.max() + 1, X.prepared.axis if hasattr(X, "prepared") else None
    rows, columns = math.ceil(count / 4), min(count, 4)
    figure = pyplot.figure(figsize=(3.2 * columns, 2.4 * rows), layout="constrained")
    for number in range(count):
        ax = figure.add_subplot(rows, columns, number + 1, sharey=figure.axes[0] if number else None)
        members = series.take(np.flatnonzero(labels == number))
        draw_cluster(ax, members, known[number] if known else None, number, channel, times)
        ax.set_title(f"Cluster {number}: {len(members):,} series")
    return figure


def plot_alignment(x: Any, y: Any, metric: Any = "dtw", *, channel: int = 0, ax: Any = None, **params: Any) -> Figure:
    """Two series, one above the other, with lines between the points that are paired.

    Examples
    --------
    >>> plot_alignment([0, 1, 2], [0, 1, 1, 2]).axes[0].get_title()
    'distance 0'
    """
    found, (upper, lower) = align(x, y, metric, **params), (one[channel] for one in as_pair(x, y))
    lower = lower - (lower.max() - upper.min()) - 0.3 * (np.ptp(upper) or 1)
    path = _pairs(found, channel)
    path = path[:: len(path) // 300 + 1]
    ax = own_axes(ax, 7, 3.5)
    ax.add_collection(LineCollection([[(i, upper[i]), (j, lower[j])] for i, j in path], color=GREY, linewidth=0.6))
    for number, values in enumerate((upper, lower)):
        ax.plot(values, color=colour(number), label="xy"[number])
    ax.set(yticks=[], title=f"distance {found.distance:.4g}")
    ax.legend(frameon=False)
    return ax.figure


def _pairs(found: Any, channel: int) -> np.ndarray:
    """Without gaps. A soft alignment gives each point's likeliest partner."""
    if found.paths:
        return found.paths[channel][(found.paths[channel] >= 0).all(axis=1)]
    expected = found.expected if found.expected.ndim == 2 else found.expected[channel]
    return np.column_stack((np.arange(len(expected)), expected.argmax(axis=1)))


def plot_cost_matrix(x: Any, y: Any, metric: Any = "dtw", *, channel: int = 0, ax: Any = None, **params: Any) -> Figure:
    """The gap between every point of x and every point of y, with the measure's path through them.

    Examples
    --------
    >>> plot_cost_matrix([0, 1, 2], [0, 1, 1, 2]).axes[0].images[0].get_array().shape
    (3, 4)
    """
    rows, columns = (one[channel] for one in as_pair(x, y))
    memory.require(40 * len(rows) * len(columns), "the picture of this matrix", "shorten the series")
    path, ax = _pairs(align(x, y, metric, **params), channel), own_axes(ax, 5, 4.2)
    image = ax.imshow(np.abs(rows[:, None] - columns), origin="lower", aspect="auto", cmap="Blues")
    ax.plot(path[:, 1], path[:, 0], color=colour(1), linewidth=2)
    ax.set(xlabel="y", ylabel="x")
    ax.figure.colorbar(image, label="gap")
    return ax.figure


def plot_dendrogram(model: Any, ids: Any = None, *, ax: Any = None) -> Figure:
    """The tree of a fitted `Agglomerative`, coloured by cluster. Past 60 leaves, only its top.

    Examples
    --------
    >>> import warpcluster as wc
    >>> len(plot_dendrogram(wc.Agglomerative(2).fit([[0, 1], [0, 2], [9, 8]])).axes[0].get_xticklabels())
    3
    """
    from scipy.cluster.hierarchy import dendrogram

    tree: Any = getattr(getattr(model, "estimator", model), "linkage_matrix_", ())
    if not len(tree):
        raise InputError("a dendrogram needs an Agglomerative that was fitted on 2 or more series")
    count, ax = getattr(model, "estimator", model).n_clusters, own_axes(ax, 9, 4)
    names = None if ids is None else [plain(one) for one in ids]
    cut = tree[-count + 1, 2] if count > 1 else np.inf
    dendrogram(
        tree, 60, "lastp", color_threshold=cut, labels=names, above_threshold_color=GREY, leaf_rotation=90, ax=ax
    )
    return ax.figure


def plot_map(X: Any, labels: Any = None, metric: Any = None, *, ax: Any = None, **params: Any) -> Figure:
    """A dot for each of up to 700 series, near those that it is like, by classical scaling.

    `X` is the result of `cluster`, or series with their (n,) `labels`. The measure is the result's own, or msm.

    Examples
    --------
    >>> len(plot_map([[0, 1, 2], [0, 1, 3], [5, 4, 3]], [0, 0, 1]).axes[0].collections)
    2
    """
    series, labels = _labelled(X, labels)
    own_measure = X.estimator.measure_ if hasattr(X, "estimator") else "msm"
    measure = get_measure(metric or own_measure, params).never_negative()
    measure.check(series)
    affordable = math.sqrt(2 * _MAP_SECONDS / measure.pair_seconds(series, series))
    chosen = some_of_each(labels, int(np.clip(affordable, *_MAPPED)), np.random.default_rng(0))
    with placement.running(None):
        matrix = symmetric_matrix(Measured(measure, series.take(chosen)), copies=8)
    points = embedding.classical(measure.squared(matrix), False, None, 1.0).coordinates
    points, ax = np.pad(points[:, :2], ((0, 0), (0, 2)))[:, :2], own_axes(ax, 6, 4.5)
    for number in range(labels.max() + 1):
        own = points[labels[chosen] == number]
        ax.scatter(*own.T, s=14, color=colour(number), alpha=0.6, linewidth=0)
        box = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": colour(number), "alpha": 0.9}
        ax.text(*np.median(own, axis=0), str(number), color=INK, ha="center", va="center", weight="bold", bbox=box)
    ax.set_axis_off()
    return ax.figure


def plot_k(choice: Any, *, ax: Any = None) -> Figure:
    """The criteria of `choose_k`, or of a result whose k was chosen, each as a share of its best.

    Examples
    --------
    >>> import warpcluster as wc
    >>> len(plot_k(wc.choose_k(wc.make_shapes(30, random_state=0)[0])).axes[0].get_legend().texts)
    4
    """
    choice = getattr(choice, "choice", choice)
    if not isinstance(choice, Choice):
        raise InputError('there is no choice to plot; use choose_k, or cluster with k="auto"')
    ax, ks = own_axes(ax, 6, 3.5), choice.table["k"]
    shares = {name: column / (np.abs(column).max() or 1) for name, column in choice.table.items() if name != "k"}
    if len(shares) == 1:
        ax.bar(ks, *shares.values(), color=[colour(0) if k == choice.k else "#cbd2d9" for k in ks])
    else:
        ax.axvline(choice.k, color="#e4e7eb", linewidth=12)
        for number, (name, column) in enumerate(shares.items()):
            ax.plot(ks, column, "o-", markersize=3, color=colour(number), label=name)
        ax.legend(frameon=False)
    ax.set(xlabel="number of clusters", ylabel="score, as a share of the best", xticks=ks[:: len(ks) // 21 + 1])
    return ax.figure
