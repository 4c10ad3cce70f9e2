"""Writes a model in LightGBM's text format."""

import json
import re
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from .._data.cells import read_level
from .._data.table import Feature
from .._explain.text import feature_name
from .._model.native import NativeModel
from .lightgbm_trees import constant_tree, from_flat, from_lookup, has_tiny_threshold
from .parts import Parts, read_parts

#: As pandas.cut makes them.
_INTERVAL = re.compile(r"[(\[].+, .+[)\]]")


def to_lightgbm(model: NativeModel) -> str:
    """Return what the estimators' `to_lightgbm` describes."""
    header, parts, features = model.header, read_parts(model), model.features
    if parts.is_median:
        raise ValueError(
            "LightGBM can only sum trees, and AdaBoost.R2 takes their weighted median. Use to_c, "
            "to_sql or to_onnx, or fit a GradientBoostingRegressor."
        )
    if len(header.classes) == 1:
        raise ValueError("LightGBM has no model of one class. Fit on rows of two or more.")
    width = len(header.intercept)
    trees = [
        *map(from_lookup, parts.lookups),
        *(from_flat(t, features, width) for t in parts.trees),
    ]
    for split in filter(has_tiny_threshold, chain.from_iterable(tree.splits for tree in trees)):
        raise ValueError(
            f"{feature_name(split.feature, features[split.feature])!r} is split at {split.rule}, "
            "but LightGBM reads numbers within 1e-35 of 0 as 0. Rescale the column, and fit again."
        )
    objective = {
        "Identity": "regression",
        "Log": "poisson",
        "Logistic": f"binary sigmoid:{header.probability_scale!r}",
        "Softmax": f"multiclass num_class:{width}",
    }[header.link]
    # Only two classes have a setting for the scale.
    scale = header.probability_scale if header.link == "Softmax" else 1
    start = constant_tree(parts.constant * header.score_factor + header.intercept)
    by_score = [
        [start.text(score, scale)]
        + [t.text(score, scale * header.score_factor) for t in trees if t.scores[:, score].any()]
        for score in range(width)
    ]
    rounds = zip_longest(*by_score, fillvalue=constant_tree(np.zeros(1)).text(0, 1))
    lines = [
        "tree",
        "version=v4",
        f"num_class={width}",
        f"num_tree_per_iteration={width}",
        "label_index=0",
        f"max_feature_idx={len(features) - 1}",
        f"objective={objective}",
        f"feature_names={' '.join(_names(features))}",
        f"feature_infos={' '.join(map(_info, features))}\n",
        *(f"Tree={index}\n{text}\n" for index, text in enumerate(chain.from_iterable(rounds))),
        "end of trees\n",
        "parameters:",
        "[boosting: gbdt]",
        f"[objective: {objective.split()[0]}]",
        f"[num_class: {width}]",
        "end of parameters\n",
        # Other readers split every line at "=".
        "pandas_categorical:" + json.dumps(_frame_levels(features, parts)).replace("=", "\\u003d"),
    ]
    return "\n".join(lines) + "\n"


def _frame_levels(features: list[Feature], parts: Parts) -> list[Any]:
    """Return `pandas_categorical`: the levels by which LightGBM codes a frame.

    LightGBM takes a new level for a missing value, and cannot match dates or intervals. Where that
    would change a prediction, there is one list too many, so that it refuses frames.
    """
    levels = [feature.levels for feature in features if feature.kind == "category"]
    texts = (level for own in levels for level in own if isinstance(level, str))
    would_err = any(read_level(text)[0] != "text" or _INTERVAL.fullmatch(text) for text in texts)
    for lookup in parts.lookups:
        for side, axis in enumerate(lookup.axes):
            if axis.range is None:
                missing, other = (lookup.scores.take(at, side) for at in (0, axis.level_steps[-1]))
                would_err |= bool((missing != other).any())
    return [[]] * (len(features) + 1) if would_err else levels


def _names(features: list[Feature]) -> list[str]:
    """LightGBM parts the names by spaces, and copies them into JSON as they are."""
    names: dict[str, None] = {}
    for index, feature in enumerate(features):
        name = re.sub(r'[\s\x00-\x1f",:=\[\]{}\\]', "_", feature.name or f"Column_{index}")
        while name in names:
            name += f"_{index}"
        names[name] = None
    return list(names)


def _info(feature: Feature) -> str:
    is_category = feature.kind == "category"
    return ":".join(map(str, range(-1, len(feature.levels)))) if is_category else "[-inf:inf]"
