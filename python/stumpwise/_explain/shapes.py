"""A model of stumps as one table of steps."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.table import Feature
from .._model.native import NativeModel
from .text import DIGITS, feature_name, interval_texts, level_text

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
    bias, shapes = _core.shape_functions(model.core)
    steps = [(-1, "bias", "bias", np.nan, np.nan, None, "bias")]
    for index, thresholds, _ in shapes:
        digits = model.threshold_digits.get(index, DIGITS)
        steps += _steps(index, model.features[index], thresholds, digits)
    table = {
        name: np.fromiter((step[place] for step in steps), dtype, len(steps)).repeat(len(bias))
        for place, (name, dtype) in enumerate(_SHAPE_COLUMNS.items())
    }
    classes = [None] if model.classes is None or len(bias) == 1 else model.classes
    table["class"] = np.tile(np.fromiter(classes, object, len(bias)), len(steps))
    # The core puts the missing step first, and a reader expects it last.
    in_order = (np.roll(scores, -1, axis=0) for _, _, scores in shapes)
    table["score"] = np.concatenate([bias, *(scores.ravel() for scores in in_order)])
    return table


def _steps(index: int, feature: Feature, thresholds: list[float], digits: int) -> list[Any]:
    """Return the rows of one shape function, without their scores."""
    name = feature_name(index, feature)
    steps: list[tuple[str, float, float, Any, str]]
    if feature.kind == "category":
        steps = [
            ("level", np.nan, np.nan, level, level_text(feature, index))
            for index, level in enumerate(feature.levels)
        ]
    else:
        bounds = pairwise([-np.inf, *thresholds, np.inf])
        labels = interval_texts(feature, thresholds, digits)
        steps = [("interval", *pair, None, text) for pair, text in zip(bounds, labels, strict=True)]
    steps.append(("missing", np.nan, np.nan, None, "missing"))
    return [(index, name, *step) for step in steps]
