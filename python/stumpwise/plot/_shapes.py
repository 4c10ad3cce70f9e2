"""Pictures of the step functions of a model of stumps, or of an additive one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.targets import Floats
from .._model.native import NativeModel
from .._util.extras import require
from ._model import class_index, class_score, fitted_of, names_of, score_name, whole
from ._style import (
    GREY,
    colour,
    count_panels,
    label_axis,
    line_style,
    marker_style,
    panels_for,
    plain,
    position,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS = 14
#: A threshold beyond this only separates an infinity from the numbers, and no axis reaches it.
_FARTHEST = 1e300
#: A level with this share of the rows is always drawn.
_COMMON_SHARE = 0.01
_ROWS, _ROWS_HEIGHT = {"color": GREY, "alpha": 0.2, "linewidth": 0, "zorder": 0}, 0.2


def shape_functions(
    model: Any,
    features: int | str | Iterable[int | str] | None = None,
    *,
    label: Any = None,
    feature_names: Any = None,
    ax: Any = None,
) -> Any:
    """Draw what each value of a feature adds to the score, in a panel for each feature.

    Parameters
    ----------
    model : fitted estimator of stumps, or additive model
        The curves stand over the training rows' density. An additive model's have a band of the
        folds' spread.
    features : name or index, or a list of them, optional
        By default the most important ones: six, or as many as `ax` has room for.
    label : optional
        The class whose score to draw. By default all or, of two, the second.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes or array of Axes, optional
        One for each feature.

    Returns
    -------
    Axes or ndarray of Axes
        `ax` if it is given, or else a flat array of the new panels.
    """
    fitted, table = fitted_of(model), model.shape_functions()
    names = names_of(model, feature_names)
    chosen = _choose(model, names, features, count_panels(ax))
    width, subject = len(fitted.header.intercept), score_name(fitted)
    steps = {name: column[::width] for name, column in table.items()}
    scores = table["score"].reshape(-1, width)
    spread = table.get("spread", np.nan * table["score"]).reshape(-1, width)
    ranges = NativeModel.require(fitted, "shape_functions").ranges()
    if label is not None:
        place = class_index(fitted, label)
        scores = class_score(scores, place)[:, None]
        spread = spread[:, [place]] if width > 1 else spread
        subject = score_name(fitted, place)

    panels = panels_for(ax, len(chosen), "features")
    for panel, index in zip(panels, chosen, strict=False):
        rows, kind = steps["feature"] == index, fitted.features[index].kind
        counts = steps["rows"][rows] if "rows" in steps and rows.any() else None
        if kind == "category":
            labels = steps["label"][rows] if rows.any() else np.array(["any level"])
            levels = scores[rows] if rows.any() else 0 * scores[:1]
            shown = _draw_levels(panel, labels, levels, fitted.features[index].ordered, counts)
            if counts is not None:
                _draw_level_rows(panel, levels[shown], spread[rows][shown], counts[shown])
            panel.set(xlabel=subject, ylabel=plain(names[index]))
        else:
            edges = _draw_steps(
                panel, steps["upper"][rows][:-1], scores[rows], kind, ranges.get(index)
            )
            if counts is not None and len(edges) == len(counts):
                _draw_step_rows(panel, edges, scores[rows][:-1], spread[rows][:-1], counts[:-1])
            label_axis(panel.xaxis, names[index], kind)
            panel.set_ylabel(subject)
    if scores.shape[1] > 1:
        _class_legend(panels[0], [f"class {plain(name, 16)}" for name in model.classes_])
    return panels if ax is None else ax


def _class_legend(ax: Axes, series: list[str]) -> None:
    """Show each class's dashes and marker together, so that one legend serves every panel."""
    line = require("plot", "matplotlib.lines").Line2D
    keys = [line([], [], **line_style(index) | marker_style(index)) for index in range(len(series))]
    ax.legend(keys, series, fontsize="x-small", ncols=1 + len(series) // 10, handlelength=3)


def _choose(model: Any, names: list[str], features: Any, room: int) -> list[int]:
    if features is None:
        used, importances = model._fitted.core.used_features(), model.feature_importances_
        return sorted(used, key=lambda index: -importances[index])[:room] or [0]
    is_one = isinstance(features, str) or not isinstance(features, Iterable)
    chosen = []
    for feature in [features] if is_one else features:
        if isinstance(feature, str) and feature not in names:
            raise ValueError(f"features names {feature!r}, which is not a column of the model.")
        index = names.index(feature) if isinstance(feature, str) else feature
        chosen.append(whole("each index in features", index, 0, len(names) - 1))
    if not chosen:
        raise ValueError("features is empty. Name at least one, or leave it at None.")
    return chosen


def _draw_levels(
    ax: Axes, labels: NDArray[Any], scores: Floats, is_ordered: bool, counts: Any
) -> list[int]:
    """Draw the levels that matter most, in their order or by score, and then the missing value."""
    largest = np.argsort(-np.abs(scores[:-1]).max(axis=1), kind="stable")[:_MOST_LEVELS]
    if counts is not None:
        n_common = np.count_nonzero(counts[:-1] >= _COMMON_SHARE * counts.sum())
        largest = np.argsort(-counts[:-1], kind="stable")[: max(n_common, _MOST_LEVELS)]
    shown = [*sorted(largest, key=lambda level: -scores[level, 0]), -1]
    if is_ordered and counts is not None:
        shown = [*sorted(largest), -1]
    elif is_ordered:
        shown = [*np.linspace(0, len(labels) - 2, len(largest)).round().astype(int), -1]
    for index, column in enumerate(scores[shown].T):
        ax.plot(column, range(len(shown)), linestyle="", **marker_style(index))
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set_yticks(
        range(len(shown)),
        [plain(text, 19) for text in labels[shown]],
        fontsize=min(8.3, 170 / len(shown)),
    )
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.grid(axis="y", alpha=0.3)
    if len(shown) < len(labels):
        ax.set_title(f"{len(largest)} of {len(labels) - 1} levels", fontsize="small", loc="right")
    return shown


def _draw_level_rows(ax: Axes, scores: Floats, spread: Floats, counts: Any) -> None:
    """Add each level's spread, and a bar for its rows."""
    places = np.arange(len(counts))
    for index, (own, margin) in enumerate(zip(scores.T, spread.T, strict=True)):
        ax.hlines(places, own - margin, own + margin, color=colour(index), alpha=0.4, linewidth=3)
    style: dict[str, Any] = _ROWS | {"transform": ax.get_yaxis_transform()}
    for place, length in enumerate(_ROWS_HEIGHT * counts / counts.max()):
        ax.fill_betweenx([place - 0.4, place + 0.4], 0, length, **style)


def _draw_step_rows(ax: Axes, edges: Floats, scores: Floats, spread: Floats, counts: Any) -> None:
    """Add the band, and the rows' density along the bottom."""
    ends = np.repeat(edges, 2)[1:-1]
    for index, (own, margin) in enumerate(zip(scores.T, spread.T, strict=True)):
        low, high = np.repeat(own - margin, 2), np.repeat(own + margin, 2)
        ax.fill_between(ends, low, high, color=colour(index), alpha=0.2, linewidth=0)
    even = np.unique(edges) if len(counts) <= 12 else np.linspace(edges[0], edges[-1], 41)
    heights = np.diff(np.interp(even, edges, np.cumsum([0, *counts]))) / np.diff(even)
    if len(even) == len(edges) and not np.isnan(spread).all():
        heights = counts  # So few steps are single values, so draw counts and not a density.
    heights = _ROWS_HEIGHT * heights / (heights.max(initial=0) or 1)
    style: dict[str, Any] = _ROWS | {"transform": ax.get_xaxis_transform()}
    ax.fill_between(np.repeat(even, 2)[1:-1], 0, np.repeat(heights, 2), **style)


def _draw_steps(ax: Axes, uppers: Floats, scores: Floats, kind: str, span: Any) -> Floats:
    """Draw each interval's score, and the last score, for missing values, on the right edge."""
    if not len(scores):
        scores = np.zeros((2, scores.shape[1]))
    cuts, first = uppers[np.abs(uppers) < _FARTHEST], (uppers <= -_FARTHEST).sum()
    low, high = (cuts[0], cuts[-1]) if len(cuts) else (0.0, 0.0)
    lone_pad = 86400 if kind.startswith("datetime") else max(abs(low) / 10, 0.5)
    pad = (high - low) / 8 or lone_pad
    ends = low - pad, high + pad
    if span and -_FARTHEST < span[0] < span[1] < _FARTHEST:
        ends = min([span[0], *cuts[:1]]), max([span[1], *cuts[-1:]])
    edges = position(kind, np.array([ends[0], *cuts, ends[1]]))
    edge: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "clip_on": False}
    for index, column in enumerate(scores.T):
        heights = column[first : first + len(cuts) + 1]
        ax.stairs(heights, edges, baseline=None, linewidth=1.6, **line_style(index))
        ax.plot([1.0], column[-1:], linestyle="", **edge, **marker_style(index))
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.set_xlim(edges[0], edges[-1])
    ax.set_title("on the right edge: missing", fontsize="small", loc="right", color=GREY)
    return edges
