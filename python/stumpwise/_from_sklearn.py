"""Turns scikit-learn's fitted AdaBoost into a model of ours."""

import json
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from . import _core
from ._adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._fitting import core_options
from ._learners import CRITERIA, TREE_DEFAULTS
from ._loading import estimator_for
from ._targets import Floats, plain_labels

_FLOAT32_DIGITS = 9
# Exact types, because a subclass may predict in some other way.
_BOOSTERS = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)


def from_sklearn(fitted: Any) -> Any:
    """Convert scikit-learn's fitted AdaBoost of trees, keeping its predictions and scores.

    Parameters
    ----------
    fitted : sklearn.ensemble.AdaBoostClassifier or AdaBoostRegressor
        Its weak learners must be scikit-learn's decision trees or extra trees.

    Returns
    -------
    AdaBoostClassifier or AdaBoostRegressor
        A fitted estimator. The classifier has `calibration="sklearn"`.

    Raises
    ------
    TypeError
        If `fitted` or its weak learner is of another class.
    sklearn.exceptions.NotFittedError
        If it is not fitted.
    """
    _check(fitted)
    classes: Any = getattr(fitted, "classes_", None)
    labels = [] if classes is None else plain_labels(classes)
    rounds = [] if len(labels) == 1 else _rounds(fitted)
    names = getattr(fitted, "feature_names_in_", [None] * fitted.n_features_in_)
    model = {
        "features": [{"name": name} for name in names],
        "classes": labels,
        "intercept": [0.0] * (len(labels) if len(labels) > 2 else 1),
        "combine": "sum" if labels else "median",
        "probability_scale": 1 / max(len(labels) - 1, 1),
        "options": _options(fitted),
        "stop_reason": _stop_reason(fitted, rounds),
        "attempts": len(rounds),
        "rounds": rounds,
    }
    file = json.dumps({"format": "stumpwise", "version": 1, "model": model})
    booster = estimator_for(_core.Model(file.encode()))
    # A model file has the labels' values, but not their dtype.
    return booster._adopt(replace(booster._fitted, classes=classes.copy())) if labels else booster


def _check(fitted: Any) -> None:
    if type(fitted) not in _BOOSTERS:
        raise TypeError(
            "from_sklearn takes scikit-learn's AdaBoostClassifier or AdaBoostRegressor, but got "
            f"{type(fitted).__module__}.{type(fitted).__name__}. From a pipeline or a search, pass "
            "the booster itself: pipeline[-1] or search.best_estimator_."
        )
    check_is_fitted(fitted, "estimators_")
    if not fitted.estimators_:
        raise ValueError(
            "This AdaBoost has no weak learners, because its fit failed. Fit it again."
        )
    if type(fitted.estimator_) not in _TREES:
        raise TypeError(
            "from_sklearn converts AdaBoost of scikit-learn's decision trees, but this one's "
            f"estimator is {type(fitted.estimator_).__name__}. Pass that as estimator= to "
            "stumpwise's AdaBoost, and fit again."
        )
    if is_classifier(fitted) != is_classifier(fitted.estimator_):
        raise TypeError(
            f"from_sklearn cannot convert an {type(fitted).__name__} whose estimator is a "
            f"{type(fitted.estimator_).__name__}. Fit it with a tree of its own kind."
        )


def _options(fitted: Any) -> dict[str, Any]:
    params = {name: getattr(fitted.estimator_, name) for name in TREE_DEFAULTS}
    criterion = params.pop("criterion")
    params |= {
        "n_estimators": fitted.n_estimators,
        "learning_rate": fitted.learning_rate,
        "random_state": fitted.random_state if isinstance(fitted.random_state, Integral) else 0,
    }
    booster = (
        AdaBoostClassifier(criterion=CRITERIA[criterion], calibration="sklearn", **params)
        if hasattr(fitted, "classes_")
        else AdaBoostRegressor(loss=fitted.loss, **params)
    )
    return core_options(booster, booster.get_params(), None, has_validation=False)


def _stop_reason(fitted: Any, rounds: list[dict[str, Any]]) -> str:
    if not rounds:
        return "one_class"
    if rounds[-1]["error"] == 0:
        return "perfect_fit"
    return "n_estimators" if len(rounds) == len(fitted.estimator_weights_) else "chance"


def _rounds(fitted: Any) -> list[dict[str, Any]]:
    count = len(fitted.estimators_)
    weights, errors = fitted.estimator_weights_[:count], fitted.estimator_errors_[:count]
    if hasattr(fitted, "classes_"):
        with np.errstate(divide="ignore"):
            log_z = np.logaddexp(np.log1p(-errors) - weights / 2, np.log(errors) + weights / 2)
        losses = np.exp(np.minimum(np.cumsum(log_z), np.log(np.finfo(float).max / 2)))
    else:
        # A first tree that is no better than chance stays, with weight 0, and predicts alone.
        weights, losses = np.where(weights > 0, weights, 1.0), errors
    return [
        {
            "attempt": index,
            "weight": weights[index],
            "decay": 1.0,
            "error": errors[index],
            "loss": losses[index],
            "trees": [{"output": 0, "nodes": _nodes(learner)}],
        }
        for index, learner in enumerate(fitted.estimators_)
    ]


def _float64_thresholds(thresholds: Floats) -> Floats:
    """Return the largest float64 values that are at most `thresholds` once rounded to float32."""
    nearest = thresholds.astype(np.float32)
    low = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    high = np.nextafter(low, np.float32(np.inf))
    middle = (low.astype(np.float64) + high) / 2
    # The midpoint itself rounds to whichever neighbour is even.
    return np.where(middle.astype(np.float32) == low, middle, np.nextafter(middle, -np.inf))


def _prints_safely(midpoint: float, threshold: float) -> bool:
    """Whether seven digits of `threshold` lie between any two float32 with this midpoint."""
    nearest = np.float32(midpoint)
    below, above = (np.nextafter(nearest, np.float32(end)) for end in (-np.inf, np.inf))
    low, high = nearest if nearest < midpoint else below, nearest if nearest > midpoint else above
    return float(low) <= float(f"{threshold:.7g}") < float(high)


def _nodes(learner: Any) -> list[dict[str, Any]]:
    arrays = learner.tree_
    rows, weights = arrays.n_node_samples.tolist(), arrays.weighted_n_node_samples
    impurities = np.maximum(arrays.impurity, 0.0)
    weighted = (weights * impurities).tolist()
    thresholds, values = _float64_thresholds(arrays.threshold), arrays.value[:, 0]
    features, missing_left = arrays.feature.tolist(), arrays.missing_go_to_left
    pairs = np.column_stack([arrays.children_left, arrays.children_right]).tolist()
    nodes = []
    for index, (left, right) in enumerate(pairs):
        role: dict[str, Any]
        if left < 0:
            role = {"leaf": _leaf(learner, values[index], impurities[index])}
        else:
            question = {
                "feature": features[index],
                "test": {"at_most": thresholds[index]},
                "missing_left": bool(missing_left[index]),
            }
            gain = max(weighted[index] - weighted[left] - weighted[right], 0.0)
            role = {"split": {"question": question, "gain": gain, "children": [left, right]}}
            if not _prints_safely(arrays.threshold[index], thresholds[index]):
                role["split"]["digits"] = _FLOAT32_DIGITS
        # scikit-learn keeps no starting weights, so row counts stand in for them.
        cover = rows[index] / rows[0]
        nodes.append({"cover": cover, "weight": weights[index], "rows": rows[index], "role": role})
    return nodes


def _leaf(learner: Any, value: Floats, impurity: float) -> dict[str, Any]:
    if hasattr(learner, "classes_"):
        shares = [[label, share] for label, share in enumerate(value.tolist()) if share > 0]
        return {"vote": {"class": int(value.argmax())}, "shares": shares}
    is_variance = learner.criterion == "squared_error"
    return {"vote": {"score": value[0]}, "variance": impurity if is_variance else None}
