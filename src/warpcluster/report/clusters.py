"""The page that shows one clustering."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpcluster import __version__
from warpcluster.clusterers.base import Assignment
from warpcluster.data.preparation import Prepared
from warpcluster.evaluation.choosing import Choice
from warpcluster.report.drawing import colour, fill_page, picture, plain
from warpcluster.report.plots import draw_cluster, plot_k, plot_map

# Limits that keep the page small at any size of data.
_MOST_PANELS = 60
_MOST_CHANNELS = 3
_MOST_LISTED = 200
_MOST_SET_ASIDE = 25
_EXAMPLES = 3


@dataclass
class Findings:
    name: str
    prepared: Prepared
    found: Assignment  # of the series that were used
    estimator: Any
    choice: Choice | None
    agreement: float | None
    channel_names: tuple[str, ...]
    is_normalised: bool
    notes: list[str]
    command: str


def render_report(findings: Findings) -> str:
    prepared, labels, measure = findings.prepared, findings.found.labels, findings.estimator.measure_
    sizes = np.bincount(labels)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_LISTED]
    channels = min(prepared.series.channels, _MOST_CHANNELS)
    values = prepared.series.values[:: len(prepared.series.values) // 100_003 * 2 + 1]
    limits = np.quantile(values, [0.001, 0.999]) if channels == 1 or findings.is_normalised else None
    cards = [
        _card(findings, number, channels * (rank < _MOST_PANELS // channels), limits)
        for rank, number in enumerate(largest)
    ]

    def draw_map(figure: Any) -> None:
        plot_map(prepared.series, labels, measure, ax=figure.add_axes((0, 0, 1, 1)))

    def draw_choice(figure: Any) -> None:
        plot_k(findings.choice, ax=figure.add_axes((0.12, 0.14, 0.86, 0.83)))

    return fill_page(
        "clusters.html",
        findings=findings,
        used=len(labels),
        k=len(sizes),
        cards=sorted(cards, key=lambda card: card["number"]),
        hidden_channels=prepared.series.channels - channels,
        map=picture(5.2, 3.4, draw_map),
        choice=findings.choice and picture(5.2, 3.4, draw_choice),
        set_aside=[(prepared.ids[at], prepared.reasons[at]) for at in sorted(prepared.reasons)[:_MOST_SET_ASIDE]],
        method=f"{type(findings.estimator).__name__}, with distances by {measure.name}",
        version=__version__,
    )


def _card(findings: Findings, number: int, channels: int, limits: np.ndarray | None) -> dict[str, Any]:
    prepared, (labels, distances, confidence) = findings.prepared, findings.found
    members = np.flatnonzero(labels == number)
    ranked = prepared.kept[members[np.argsort(distances[members], kind="stable")]]
    series = prepared.series.take(members[:: len(members) // 2000 + 1])
    centre = findings.estimator._centres()[number]
    if findings.estimator.measure_.name in ("sbd", "ksc") and centre.any():  # their centres have no scale of their own
        centre = centre * np.sqrt((series.values**2).mean() / (centre**2).mean())

    def draw(figure: Any) -> None:
        names = findings.channel_names
        axes = figure.subplots(channels, sharex=True, squeeze=False)[:, 0]
        figure.subplots_adjust(0.14, 0.42 / figure.get_figheight(), 0.97, 0.97)
        for channel, ax in enumerate(axes):
            draw_cluster(ax, series, centre, number, channel, prepared.axis)
            if limits is not None and limits[0] < limits[1]:  # one scale for all cards
                ax.set_ylim(min(limits[0], ax.get_ylim()[0]), max(limits[1], ax.get_ylim()[1]))
            name = plain(names[channel][:20]) if names else f"channel {channel}" * (channels > 1)
            ax.set_ylabel(", ".join(filter(None, [name, "normalised" * (findings.is_normalised and channels == 1)])))

    sources = Counter(() if prepared.sources is None else prepared.sources[ranked].tolist())
    return {
        "number": number,
        "colour": colour(number),
        "size": len(members),
        "share": len(members) / len(labels),
        "confidence": confidence[members].mean(),
        "picture": channels and picture(4.6, 1.1 + 1.2 * channels, draw),
        "typical": prepared.ids[ranked[:_EXAMPLES]],
        "odd": prepared.ids[ranked[_EXAMPLES:][::-1][:_EXAMPLES]],
        "sources": sources.most_common(_EXAMPLES),
        "source_count": len(sources),
    }
