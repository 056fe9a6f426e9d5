"""What the plots share: colours, axes of time, and the way into a page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from warpcluster.data.readings import DAY, SECOND, Times

INK, GREY = "#1f2933", "#9aa5b1"
_COLOURS = (
    "#2563a8",
    "#d9730d",
    "#1a8a6a",
    "#b8336a",
    "#7452b0",
    "#8a6d1d",
    "#0e93b0",
    "#c0392b",
    "#5c7a1e",
    "#52606d",
)
_HOUR = 3600 * SECOND
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_PAGE_STYLE: Any = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "warpcluster"}


def colour(cluster: int) -> str:
    return _COLOURS[cluster % len(_COLOURS)]


def plain(text: Any) -> str:
    """A user's text, short enough to fit, in which Matplotlib will see no formula."""
    return "".join(filter(str.isprintable, str(text)))[:40].replace("\\", "/").replace("$", r"\$")


def own_axes(ax: Any, width: float, height: float) -> Any:
    """The caller's axes, or new ones that a notebook will show."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    return ax


def time_axis(ax: Any, times: Times | None, length: int) -> np.ndarray:
    """Label the axis, and give the place of each point on it."""
    if times is None or len(times.stamps) < length:
        return np.arange(length)
    stamps = times.stamps[:length]
    if not times.on_clock:
        return stamps
    if not times.are_durations:
        from matplotlib import dates

        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        return dates.date2num(stamps.astype("datetime64[us]"))
    hours = stamps[-1] / _HOUR
    if 4 <= hours <= 24:
        ax.xaxis.set(
            major_locator=MultipleLocator(6 if hours > 12 else 2),
            major_formatter=FuncFormatter(lambda hour, _: f"{hour:02.0f}:00"),
        )
    elif times.is_week:
        ax.xaxis.set(
            major_locator=MultipleLocator(24),
            major_formatter=FuncFormatter(lambda hour, _: _WEEKDAYS[int(hour // 24) % 7]),
        )
    else:
        units = (("d", DAY), ("h", _HOUR), ("min", 60 * SECOND))
        name, unit = next((one for one in units if stamps[-1] >= 3 * one[1]), ("s", SECOND))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g} {name}"))
        return stamps / unit
    return stamps / _HOUR


def picture(width: float, height: float, draw: Callable[[Figure], Any]) -> str:
    """An address that holds the whole picture. As an image, nothing in it can act on the page."""
    with mpl.rc_context(_PAGE_STYLE):
        figure, text = Figure((width, height)), io.BytesIO()
        draw(figure)
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(text.getvalue()).decode()


def fill_page(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("warpcluster.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters["count"] = "{:,}".format
    return pages.get_template(template).render(**values)
