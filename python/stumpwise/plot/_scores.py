"""Pictures of what a classifier says of some rows, against their true classes."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.targets import Floats
from .._model.fitted import FittedModel
from ._model import class_index, class_score, fitted_of, read_rows, read_samples, score_name, whole
from ._style import GREY, axes, colour, marker_style, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def scores(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight_test: Any = None,
    offset_test: Any = None,
    label: Any = None,
    n_bins: int = 30,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how `decision_function` is spread in each class: filled for training, dots for test.

    The error bars allow for chance in both samples. Dots that lie off the shapes by several bars,
    in neighbouring bins, show overtraining.

    Parameters
    ----------
    model : fitted classifier
    X, y, sample_weight, offset
        The training rows. Here a weight may be negative.
    X_test, y_test, sample_weight_test, offset_test : optional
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
    test = X_test, y_test, sample_weight_test, offset_test
    samples = read_samples(fitted, (X, y, sample_weight, offset), test)
    values = {
        name: class_score(model._evaluate(rows.X, "scores", rows.offset), place)
        for name, rows in samples.items()
    }
    counted = [values[name][rows.weights != 0] for name, rows in samples.items()]
    edges = np.histogram_bin_edges(np.concatenate(counted), n_bins)

    classes, densities = model.classes_, {}
    others = f"class {plain(classes[1 - place], 16)}" if len(classes) == 2 else "other classes"
    groups = others, f"class {plain(classes[place], 16)}"
    for (index, group), (name, rows) in product(enumerate(groups), samples.items()):
        chosen = (rows.truth == place) == index
        if rows.weights[chosen].any():
            densities[index, name] = _density(
                values[name][chosen], rows.weights[chosen], edges, group
            )

    ax = axes(ax)
    for (index, name), (heights, variances) in densities.items():
        text = f"{groups[index]}, {name}"
        if name == "training":
            ax.stairs(heights, edges, label=text, fill=True, alpha=0.35, color=colour(index))
            continue
        errors = np.sqrt(variances + densities.get((index, "training"), (0, 0))[1])
        centres, is_drawn = (edges[1:] + edges[:-1]) / 2, errors > 0
        style: dict[str, Any] = marker_style(index) | {"markersize": 4, "linestyle": ""}
        ax.errorbar(centres[is_drawn], heights[is_drawn], errors[is_drawn], label=text, **style)
    ax.set(xlabel=score_name(fitted, place), ylabel="density within the class")
    ax.legend(fontsize="small")
    return ax


def _density(values: Floats, weights: Floats, edges: Floats, group: str) -> tuple[Floats, Floats]:
    """Return each bin's height, and its variance."""
    if weights.sum() <= 0:
        raise ValueError(f"The weights of {group} must have a positive sum, or it has no density.")
    shares = weights / weights.sum() / (edges[1] - edges[0])
    heights, variances = (
        np.histogram(values, edges, weights=own)[0] for own in (shares, shares**2)
    )
    return heights, variances


def calibration(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    label: Any = None,
    n_bins: int = 10,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often a class occurs against its predicted probability. Use held-out rows.

    Parameters
    ----------
    model : fitted classifier
    X, y, sample_weight, offset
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
    _, truth, weights, _ = read_rows(fitted, X, y, sample_weight)
    chances = model.predict_proba(X, offset=offset)[:, place]
    distinct = np.unique(chances, return_inverse=True)[1]
    masses = np.bincount(distinct, np.abs(weights))
    bins = ((masses.cumsum() - masses / 2) / masses.sum() * n_bins).astype(np.intp)[distinct]
    totals = np.bincount(bins, weights)
    predicted, observed, mean_weight = (
        np.bincount(bins, weights * own)[totals > 0] / totals[totals > 0]
        for own in (chances, truth == place, weights)
    )
    # The standard error that the rate would have if the probability were right.
    n_effective = totals[totals > 0] / mean_weight
    errors = np.sqrt(np.maximum(predicted * (1 - predicted), 0) / n_effective)

    ax, both = axes(ax, 4.8, 4.6), np.concatenate([predicted, observed])
    ax.errorbar(predicted, observed, errors, **marker_style(0))
    margin = max(np.ptp(both), both.min() / 2) / 10
    ends = max(both.min() - margin, 0), min(both.max() + margin, 1)
    ax.plot(ends, ends, color=GREY, linestyle=":")
    name = plain(model.classes_[place])
    ax.set(xlabel=f"predicted probability of class {name}", ylabel="observed rate")
    return ax


def _place(fitted: FittedModel, label: Any) -> int:
    return len(fitted.header.classes) - 1 if label is None else class_index(fitted, label)
