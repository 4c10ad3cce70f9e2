"""The picture of one tree."""

import re
import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._explain.rules import leaf_text
from .._explain.text import condition_text
from .._model.flat import FlatTree, flat_trees
from .._model.native import NativeModel
from ._model import class_index, fitted_of, whole
from ._style import GREY, axes, escape, plain, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_WIDTH = 20
_LEAF_FILL = "#CCE3F0"


def tree(
    model: Any,
    index: int = 0,
    *,
    label: Any = None,
    max_depth: int = 3,
    feature_names: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one tree: its split rules, its leaves' values, and each node's share of the rows.

    Parameters
    ----------
    model : fitted estimator
    index : int, default=0
        The round's position in `estimators_`.
    label : optional
        The class whose tree to draw, where a round has one for each. By default the first.
    max_depth : int, default=3
        Deeper branches are cut short.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted = NativeModel.require(fitted_of(model, needs_rounds=True), "plot.tree").renamed(
        feature_names
    )
    if not (total := model.n_iter_):
        raise ValueError("This model has no rounds, so it has no tree to draw.")
    index = whole("index", index, -total, total - 1) % total
    max_depth = whole("max_depth", max_depth, 1)
    trees, title = flat_trees(fitted.core, index), f"round {index + 1}"
    output = 0 if label is None else class_index(fitted, label)
    if len(trees) > 1:
        title += f", class {plain(model.classes_[output])}"
    shown = trees[output if len(trees) > 1 else 0]
    places, links = _lay_out(shown, max_depth)

    def text(node: int) -> str:
        if shown.left[node] < 0:
            return leaf_text(fitted, shown, node)
        if places[node][1] == max_depth:
            return "more splits"
        feature = fitted.features[shown.feature[node]]
        feature = replace(feature, name=feature.name and shorten(feature.name, 38))
        return condition_text(feature, shown, node, fitted.threshold_digits)

    boxes = {node: [*_wrap(text(node)), f"{shown.cover[node]:.1%} of rows"] for node in places}
    level_height = 0.75 + 0.14 * max(map(len, boxes.values()))
    width, depth = (max(place[axis] for place in places.values()) + 1 for axis in (0, 1))
    ax = axes(ax, max(1.55 * width, 3.5), 0.3 + level_height * depth)
    for parent, child, answer in links:
        across, down = zip(places[parent], places[child], strict=True)
        ax.plot(across, down, color=GREY, linewidth=0.8)
        _box(ax, (sum(across) / 2, sum(down) / 2), answer, "white", "none")
    for node, place in places.items():
        fill = _LEAF_FILL if shown.left[node] < 0 else "white"
        _box(ax, place, escape("\n".join(boxes[node])), fill, GREY)
    ax.set(title=title, xlim=(-0.5, width - 0.5), ylim=(depth - 0.6, -0.4))
    ax.set_axis_off()
    return ax


def _wrap(text: str) -> list[str]:
    """Break a box's text into lines, starting one at each class's signed value."""
    parts = re.split(r", (?=[+-]\S+ for )", text)
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, max_lines=5, placeholder="…")
    return [line for part in parts for line in wrapper.wrap(part)]


def _box(ax: Axes, place: tuple[float, float], text: str, fill: str, edge: str) -> None:
    frame = {"boxstyle": "round,pad=0.25", "facecolor": fill, "edgecolor": edge}
    ax.text(*place, text, ha="center", va="center", fontsize=8, bbox=frame, in_layout=False)


def _lay_out(
    tree: FlatTree, max_depth: int
) -> tuple[dict[int, tuple[float, int]], list[tuple[int, int, str]]]:
    """Give the ends of the branches a column each, and put each split between its children."""
    depths, children, ends = {0: 0}, {}, []
    pending = [0]
    while pending:
        node = pending.pop()
        if tree.left[node] >= 0 and depths[node] < max_depth:
            children[node] = int(tree.left[node]), int(tree.right[node])
            depths |= dict.fromkeys(children[node], depths[node] + 1)
            pending += reversed(children[node])
        else:
            ends.append(node)
    columns = {node: float(column) for column, node in enumerate(ends)}
    for node, (left, right) in reversed(children.items()):
        columns[node] = (columns[left] + columns[right]) / 2
    links = [
        (node, child, answer)
        for node, pair in children.items()
        for child, answer in zip(pair, ("yes", "no"), strict=True)
    ]
    return {node: (column, depths[node]) for node, column in columns.items()}, links
