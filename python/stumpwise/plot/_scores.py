"""Pictures of what a classifier says of some rows, against their true classes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.targets import Floats, encode_labels
from .._model.fitted import FittedModel
from ._model import class_index, fitted_of, has_test_rows, weights_of, whole
from ._style import GREY, axes, colour, marker_style, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def scores(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight_test: Any = None,
    label: Any = None,
    n_bins: int = 30,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how `decision_function` is spread in each class: filled for training, dots for test.

    Where the dots leave the filled shapes by more than their error bars, the model is overtrained.

    Parameters
    ----------
    model : fitted classifier
    X, y, sample_weight
        The training rows. Here a weight may be negative.
    X_test, y_test, sample_weight_test : optional
        The test rows.
    label : optional
        The class whose score to draw, against all other rows. By default the last.
    n_bins : int, default=30
        How many bins of equal width.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted, n_bins = fitted_of(model, needs_classes=True), whole("n_bins", n_bins, 1)
    place = _place(fitted, label)
    samples = {"training": (X, y, sample_weight)}
    if has_test_rows(X_test, y_test, sample_weight_test):
        samples["test"] = X_test, y_test, sample_weight_test
    rows = {}
    for name, (table, *truth) in samples.items():
        values = model.decision_function(table)
        values = values[:, place] if values.ndim == 2 else values * (1 if place else -1)
        rows[name] = values, *_truth(model, place, len(values), *truth)
    edges = np.histogram_bin_edges(np.concatenate([own[0] for own in rows.values()]), n_bins)

    ax, classes = axes(ax), model.classes_
    others = f"class {plain(classes[1 - place], 16)}" if len(classes) == 2 else "other classes"
    for index, group in enumerate([others, f"class {plain(classes[place], 16)}"]):
        for name, (values, is_own, weights) in rows.items():
            chosen = is_own == index
            if (total := weights[chosen].sum()) <= 0:
                continue
            shares = weights[chosen] / total / (edges[1] - edges[0])
            heights, variances = (
                np.histogram(values[chosen], edges, weights=own)[0] for own in (shares, shares**2)
            )
            if name == "training":
                style: dict[str, Any] = {"fill": True, "alpha": 0.35, "color": colour(index)}
                ax.stairs(heights, edges, label=f"{group}, {name}", **style)
            else:
                centres, style = (
                    (edges[1:] + edges[:-1]) / 2,
                    marker_style(index) | {"markersize": 4},
                )
                ax.errorbar(
                    centres,
                    heights,
                    variances**0.5,
                    linestyle="",
                    label=f"{group}, {name}",
                    **style,
                )
    ax.set(xlabel=f"score for class {plain(classes[place])}", ylabel="density within the class")
    ax.legend(fontsize="small")
    return ax


def calibration(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    label: Any = None,
    n_bins: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often a class occurs against its predicted probability. Use held-out rows.

    Parameters
    ----------
    model : fitted classifier
    X, y, sample_weight
        The rows. Here a weight may be negative.
    label : optional
        The class. By default the last.
    n_bins : int, default=10
        The most bins, of about equal weight. Rows of one probability stay together.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted, n_bins = fitted_of(model, needs_classes=True), whole("n_bins", n_bins, 1)
    place = _place(fitted, label)
    chances = model.predict_proba(X)[:, place]
    is_own, weights = _truth(model, place, len(chances), y, sample_weight)
    distinct = np.unique(chances, return_inverse=True)[1]
    sizes = np.bincount(distinct, np.abs(weights))
    bins = ((sizes.cumsum() - sizes / 2) / sizes.sum() * n_bins).astype(np.intp)[distinct]
    sums = np.array([np.bincount(bins, weights * own) for own in (1, chances, is_own, weights)])
    totals, *others = sums[:, sums[0] > 0]
    predicted, observed, squares = others / totals
    # The standard error that the rate would have if the probability were right.
    errors = np.sqrt(np.maximum(predicted * (1 - predicted), 0) * squares / totals)

    ax, top = axes(ax, 4.8, 4.6), min(1, 1.1 * max(predicted.max(), observed.max()))
    ax.errorbar(predicted, observed, errors, **marker_style(0))
    ax.plot([0, top], [0, top], color=GREY, linestyle=":")
    name = plain(model.classes_[place])
    ax.set(xlabel=f"predicted probability of class {name}", ylabel="its share of the rows")
    return ax


def _place(fitted: FittedModel, label: Any) -> int:
    return len(fitted.header.classes) - 1 if label is None else class_index(fitted, label)


def _truth(
    model: Any, place: int, n_rows: int, y: Any, sample_weight: Any
) -> tuple[NDArray[np.bool_], Floats]:
    """Return which rows are of the class in that place, and the rows' weights."""
    if len(codes := encode_labels(y, model.classes_)) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(codes)}.")
    return codes == place, weights_of(sample_weight, n_rows)
