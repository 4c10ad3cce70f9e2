"""Bar charts of what each feature counts for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.requests import count_any_rows, take_row
from .._data.table import Feature
from .._data.targets import Floats, read_offset
from .._explain.text import level_text, value_text
from .._model.custom import as_given
from ._model import (
    additive_of,
    class_index,
    class_score,
    fitted_of,
    names_of,
    numbers,
    score_name,
    whole,
)
from ._style import BLUE, GREY, ORANGE, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def importances(
    model: Any, *, max_features: int = 15, feature_names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw `feature_importances_`, largest first.

    Parameters
    ----------
    model : fitted estimator
    max_features : int, default=15
        The most features to name. The others share one bar.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    is_additive = fitted_of(model).header.is_additive
    names = names_of(model, feature_names)
    ax = _bars(ax, model.feature_importances_, lambda index: plain(names[index]), max_features)
    ax.set(
        xlabel="share of the scores' size" if is_additive else "share of the gain", xlim=(0, None)
    )
    return ax


def terms(
    model: Any, *, max_terms: int = 15, feature_names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw `term_importances_`, largest first.

    Parameters
    ----------
    model : fitted additive model
    max_terms : int, default=15
        The most terms to name. The others share one bar.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted, names = additive_of(model), names_of(model, feature_names)
    if not fitted.terms:
        raise ValueError("The model has no terms, so there is nothing to draw.")

    def name(index: int) -> str:
        return " & ".join(plain(names[axis.feature], 24) for axis in fitted.terms[index].axes)

    ax = _bars(ax, model.term_importances_, name, max_terms, "term")
    ax.set(xlabel="mean size of its scores", xlim=(0, None))
    return ax


def contributions(
    model: Any,
    X: Any,
    row: int = 0,
    *,
    offset: Any = None,
    label: Any = None,
    max_features: int = 15,
    feature_names: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw what each feature adds to one row's score, largest first.

    Parameters
    ----------
    model : fitted estimator
    X : array, data frame or sparse matrix
    row : int, default=0
        The row's position in X.
    offset : array-like, optional
        That of all of X, as in `predict`.
    label : optional
        The class whose score to explain. By default the predicted one or, of two, the second.
    max_features : int, default=15
        The most features to name. The others share one bar.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted, X = fitted_of(model), as_given(X)
    n_rows = count_any_rows(X)
    row = whole("row", row, -n_rows, n_rows - 1) % n_rows
    X = take_row(X, row)
    if (start := read_offset(offset, n_rows, width=len(fitted.header.intercept))) is not None:
        offset = start.reshape(n_rows, -1)[row : row + 1]
    parts, subject = model.contributions(X, offset=offset)[0], score_name(fitted)
    if label is not None or parts.ndim == 2:
        place = parts.sum(axis=0).argmax() if label is None else class_index(fitted, label)
        parts, subject = (
            class_score(parts.reshape(len(parts), -1), place),
            score_name(fitted, place),
        )
    names, values = names_of(model, feature_names), numbers(fitted, X)[0].tolist()

    def describe(index: int) -> str:
        value = _value(fitted.features[index], values[index])
        return f"{plain(names[index], 28)} = {plain(value, 26)}"

    ax = _bars(ax, parts[:-1], describe, max_features)
    ax.set_xlabel(f"contribution to the {subject}")
    ax.set_title(f"row {row}: {parts.sum():.4g}, from a bias of {parts[-1]:.4g}")
    return ax


def _value(feature: Feature, value: float) -> str:
    if feature.kind == "category":
        return level_text(feature, int(value)) if value >= 0 else "missing or unknown"
    return "missing" if np.isnan(value) else value_text(feature.kind, value, digits=4)


def _bars(
    ax: "Axes | None", parts: Floats, name: Callable[[int], str], most: int, noun: str = "feature"
) -> "Axes":
    """Draw the parts that are largest in size, and one bar for the sum of the others."""
    most = whole(f"max_{noun}s", most, 1)
    order = np.argsort(-np.abs(parts), kind="stable")
    shown, others = order[:most], order[most:]
    lengths, labels = list(parts[shown]), [name(index) for index in shown]
    colours = [BLUE if length >= 0 else ORANGE for length in lengths]
    if len(others):
        lengths.append(parts[others].sum())
        labels.append(f"{len(others)} other {noun}" + "s" * (len(others) > 1))
        colours.append(GREY)

    ax = axes(ax, 4.8 + 0.08 * max(map(len, labels)), 1.2 + 0.26 * len(labels))
    bars = ax.barh(range(len(labels)), lengths, color=colours)
    ax.bar_label(bars, [f"{length + 0.0:.3g}" for length in lengths], padding=3, fontsize="small")
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(ylabel=noun, ylim=(len(labels) - 0.4, -0.6))
    return ax
