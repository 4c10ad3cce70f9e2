"""The picture of a classifier of two features."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from .. import _core
from .._data.targets import Floats
from .._io.model_file import is_unsaved
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .._util.extras import require
from ._model import fitted_of, names_of, numbers, read_rows, rounds_of
from ._style import axes, colour, label_axis, marker_style, plain, position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS = 300
#: Marker areas in square points: of all rows together, of a row of mean weight at most, and of any.
_TOTAL_AREA, _MEAN_AREA, _LARGEST_AREA = 5000, 130, 1000


def boundary(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    n_rounds: int | None = None,
    feature_names: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the predicted class over the plane, and the rows with areas that follow their weights.

    Parameters
    ----------
    model : fitted classifier of two numeric or date features
    X, y, sample_weight
        The training rows. Those with a missing or infinite value are not drawn. The areas follow
        `sample_weight` alone if the model is compact, or was loaded without its own loss.
    offset : array-like, optional
        Theirs, which counts in the areas. The regions are those of an offset of 0.
    n_rounds : int, optional
        After how many rounds: 0 is before the first. By default, after the last.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted = fitted_of(model, needs_classes=True, needs_rounds=True)
    kinds = [feature.kind for feature in fitted.features] or ["number"] * model.n_features_in_
    if len(kinds) != 2 or "category" in kinds:
        raise ValueError(
            f"boundary needs a model of two features that are not categories, but this one has "
            f"{len(kinds)}, with {kinds.count('category')} of categories. Fit one on two columns."
        )
    n_rounds = model.n_iter_ if n_rounds is None else n_rounds
    n_rounds, title = rounds_of(fitted, n_rounds)
    points, (_, codes, weights, _) = numbers(fitted, X), read_rows(fitted, X, y, sample_weight)
    if fitted.header.source_columns or is_unsaved(getattr(model, "loss", None)):
        weights = weights / weights.sum()
    else:
        weights = model.row_weights(X, y, sample_weight, offset=offset, n_rounds=n_rounds)
    is_drawn = np.isfinite(points).all(axis=1)
    if not is_drawn.any():
        raise ValueError("X has no row with two finite values, so there is nothing to draw.")
    ticks = [_span(column) for column in points[is_drawn].T]
    grid = np.column_stack([mesh.ravel() for mesh in np.meshgrid(*ticks)])
    regions = _predict(fitted, grid, X, n_rounds).reshape(_CELLS, _CELLS)

    ax = axes(ax, 6.0, 4.6)
    if n_rounds:
        colours = require("plot", "matplotlib.colors").to_rgba_array(
            [colour(index) for index in range(len(model.classes_))], alpha=0.2
        )
        places = list(map(position, kinds, ticks, strict=True))
        extent = (places[0][0], places[0][-1], places[1][0], places[1][-1])
        image = colours[regions.astype(np.intp)]
        ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
    areas = np.clip(weights * min(_TOTAL_AREA, _MEAN_AREA * len(weights)), 2, _LARGEST_AREA)
    for index, label in enumerate(model.classes_):
        rows = is_drawn & (codes == index)
        across, up = map(position, kinds, points[rows].T, strict=True)
        style: dict[str, Any] = marker_style(index) | {"edgecolors": "white", "linewidths": 0.4}
        ax.scatter(across, up, areas[rows], label=f"class {plain(label, 16)}", **style)
    ax.set_xlim(*position(kinds[0], ticks[0][[0, -1]]))
    ax.set_ylim(*position(kinds[1], ticks[1][[0, -1]]))
    for axis, name, kind in zip(
        (ax.xaxis, ax.yaxis), names_of(model, feature_names), kinds, strict=True
    ):
        label_axis(axis, name, kind)
    ax.set_title(f"after {title}")
    keys: Any = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False).legend_handles
    for key in keys:
        key.set_sizes([40])
    return ax


def _span(values: Floats) -> Floats:
    pad = np.ptp(values) / 10 or max(abs(values[0]) * 1e-6, 0.5)
    return np.linspace(values.min() - pad, values.max() + pad, _CELLS)


def _predict(fitted: FittedModel, grid: Any, X: Any, n_rounds: int) -> Floats:
    """Return the class of each point of the grid, which is in the model's own numbers."""
    if isinstance(fitted, NativeModel) or not n_rounds:
        stages = _core.Stages(fitted.core, len(grid))
        for _ in range(n_rounds):
            stages.add_trees(grid, None)
        return stages.evaluate("prediction")
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        columns = dict(zip(frame.columns, grid.T, strict=True))
        grid = nw.from_dict(columns, backend=frame.implementation).to_native()
    return next(islice(fitted.staged(grid, "prediction"), n_rounds - 1, None))
