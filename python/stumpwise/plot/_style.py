"""What the pictures share: figures, colours, and the user's text."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._explain.text import value_text
from .._util.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's palette for colour-blind readers. Dashes and markers repeat what colour says.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#666666"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_DEFAULT_PANELS = 6
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}


def marker_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "marker": _MARKERS[index % len(_MARKERS)]}


def subplots(width: float, height: float, **grid: Any) -> Any:
    """Return the axes of a new figure."""
    pyplot = require("plot", "matplotlib.pyplot")
    return pyplot.subplots(figsize=(width, height), layout="constrained", **grid)[1]


def count_panels(ax: Any) -> int:
    """Return how many panels to fill where the caller has not said what to draw."""
    return _DEFAULT_PANELS if ax is None else np.size(ax)


def panels_for(ax: Any, count: int, subjects: str) -> NDArray[Any]:
    """Return the caller's axes, if there are enough, or so many panels of a new figure."""
    if ax is not None:
        if np.size(ax) < count:
            raise ValueError(f"ax has {np.size(ax)} axes, but {count} {subjects} need one each.")
        return np.ravel(ax)
    n_columns = 2 if count == 4 else min(count, 3)
    n_rows = -(-count // n_columns)
    shape = {"nrows": n_rows, "ncols": n_columns, "squeeze": False}
    panels = subplots(4.2 * n_columns, 3.2 * n_rows, **shape).ravel()
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def axes(ax: "Axes | None", width: float = 6.4, height: float = 4.2) -> "Axes":
    """Return the caller's axes, or new ones."""
    return subplots(width, height) if ax is None else ax


def shorten(text: object, width: int = 32) -> str:
    """Return one line of at most `width` characters. Long names often differ only at their ends."""
    line = " ".join(str(text).split())
    return line if len(line) <= width else f"{line[: width // 2]}…{line[1 - (width + 1) // 2 :]}"


def escape(text: str) -> str:
    """Keep matplotlib from reading dollar signs as mathematics."""
    return text.replace("$", r"\$")


def plain(text: object, width: int = 32) -> str:
    """Return the user's text as a label."""
    return escape(shorten(text, width))


def position(kind: str, values: Any) -> Any:
    """Return where a feature's numbers lie on an axis that `label_axis` has set up."""
    if not kind.startswith("datetime"):
        return values
    return values / 86400 + require("plot", "matplotlib.dates").date2num(np.datetime64(0, "s"))


def label_axis(axis: Axis, name: str, kind: str) -> None:
    """Name an axis after a feature, with ticks that read as its dates, times or numbers."""
    axis.set_label_text(plain(name) + " (UTC)" * (kind == "datetime_utc"))
    if kind.startswith("datetime"):
        dates = require("plot", "matplotlib.dates")
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif kind != "number":
        _tick_in_time_units(axis, kind)


def _tick_in_time_units(axis: Axis, kind: str) -> None:
    """Tick an axis of seconds at round numbers of the largest unit that suits its range."""
    low, high = axis.get_view_interval()
    suitable = (entry for entry in _UNITS.items() if high - low >= 2 * entry[1])
    unit, size = next(suitable, ("seconds", 1))
    ticker = require("plot", "matplotlib.ticker")
    locator = ticker.MaxNLocator(4, steps=[1, 2, 3, 5, 10])
    ticks = locator.tick_values(low / size, high / size) * size
    axis.set_major_locator(ticker.FixedLocator(ticks))
    if kind == "time":
        axis.set_major_formatter(lambda value, _: value_text(kind, round(float(value), 6)))
    else:
        axis.set_major_formatter(lambda value, _: f"{value / size:g}")
        axis.set_label_text(f"{axis.get_label_text()} ({unit})")
