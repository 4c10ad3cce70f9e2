"""A model of stumps, or an additive model's curves, as one table of steps."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.table import Feature
from .._model.native import NativeModel
from .._model.shapes import read_shapes
from .._model.terms import Term
from .text import DIGITS, feature_name, interval_texts, level_text

OTHER_LEVELS = "other levels"
_SHAPE_COLUMNS = {
    "feature": np.intp,
    "name": object,
    "kind": object,
    "lower": float,
    "upper": float,
    "level": object,
    "label": object,
}


def shape_table(model: NativeModel) -> dict[str, NDArray[Any]]:
    """Return what `shape_functions` describes."""
    curves = [term for term in model.terms if len(term.axes) == 1]
    steps = [(-1, "bias", "bias", np.nan, np.nan, None, "bias")]
    bias, scores = model.header.intercept, [curve.scores for curve in curves]
    counts: list[Any] = [curve.rows for curve in curves]
    for curve in curves:
        steps += curve_steps(model, curve)
    if not model.header.is_additive:
        bias, shapes = read_shapes(model.core)
        scores, counts = [shape.scores for shape in shapes], [shape.rows for shape in shapes]
        for index, thresholds, *_ in shapes:
            digits = model.threshold_digits.get(index, DIGITS)
            steps += _steps(index, model.features[index], thresholds, digits)
    columns = zip(*steps, strict=True)
    table: dict[str, NDArray[Any]] = {
        name: np.fromiter(column, dtype, len(steps)).repeat(len(bias))
        for column, (name, dtype) in zip(columns, _SHAPE_COLUMNS.items(), strict=True)
    }
    classes = [None] if model.classes is None or len(bias) == 1 else model.classes
    table["class"] = np.tile(np.fromiter(classes, object, len(bias)), len(steps))
    table["score"] = as_column(bias, scores)
    if all(own is not None for own in counts):
        table["rows"] = as_column([np.sum(counts[:1], dtype=int)], counts).repeat(len(bias))
    if model.header.is_additive:
        table["spread"] = as_column([np.nan] * len(bias), (curve.spread for curve in curves))
    return table


def as_column(of_bias: Sequence[Any], by_feature: Iterable[NDArray[Any]]) -> NDArray[Any]:
    # The core puts the missing step first, and a reader expects it last.
    return np.concatenate([of_bias, *(np.roll(own, -1, axis=0).ravel() for own in by_feature)])


def curve_steps(model: NativeModel, term: Term) -> list[Any]:
    """Return the rows of a curve, without their scores. A scorecard groups its levels."""
    axis = term.axes[0]
    steps = _steps(axis.feature, model.features[axis.feature], axis.thresholds.tolist(), DIGITS)
    if axis.has_others:
        steps.insert(-1, (*steps[-1][:2], "level", np.nan, np.nan, None, OTHER_LEVELS))
    if axis.range is not None or not len(term.event_rates):
        return steps
    groups = []
    for step in range(1, axis.n_steps):
        members = [steps[level] for level in np.flatnonzero(axis.level_steps == step)]
        *_, levels, labels = zip(*members, strict=True)
        groups.append((*members[0][:5], levels, ", ".join(labels)))
    return [*groups, steps[-1]]


def _steps(index: int, feature: Feature, thresholds: list[float], digits: int) -> list[Any]:
    """Return the rows of one shape function, without their scores."""
    name = feature_name(index, feature)
    steps: list[Any]
    if feature.kind == "category":
        steps = [
            (index, name, "level", np.nan, np.nan, level, level_text(feature, place))
            for place, level in enumerate(feature.levels)
        ]
    else:
        ends = [-np.inf, *thresholds], [*thresholds, np.inf]
        shared, labels = (index, name, "interval"), interval_texts(feature, thresholds, digits)
        steps = list(zip(*map(repeat, shared), *ends, repeat(None), labels, strict=False))
    return [*steps, (index, name, "missing", np.nan, np.nan, None, "missing")]
