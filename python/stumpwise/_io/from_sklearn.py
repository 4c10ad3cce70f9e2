"""Turns scikit-learn's fitted AdaBoost into a model of ours."""

import json
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._data.targets import Floats, plain_labels

_FLOAT32_DIGITS = 9
# Exact types, because a subclass may predict in some other way.
_BOOSTERS = (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)


def convert(fitted: Any, options: dict[str, Any]) -> _core.Model:
    """Return the core's model of an AdaBoost that has passed `check`."""
    labels = plain_labels(fitted.classes_) if hasattr(fitted, "classes_") else []
    rounds = [] if len(labels) == 1 else _rounds(fitted)
    names = getattr(fitted, "feature_names_in_", [None] * fitted.n_features_in_)
    ensemble = {
        "features": [{"name": name} for name in names],
        "classes": labels,
        "intercept": [0.0] * (len(labels) if len(labels) > 2 else 1),
        "combine": "sum" if labels else "median",
        "probability_scale": 1 / max(len(labels) - 1, 1),
        "options": options,
        "stop_reason": _stop_reason(fitted, rounds),
        "attempts": len(rounds),
        "rounds": rounds,
    }
    trees = [_flat_tree(learner) for learner in fitted.estimators_[: len(rounds)]]
    return _core.Model.from_flat_trees(json.dumps(ensemble), trees)


def check(fitted: Any) -> None:
    """Refuse what cannot be converted."""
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
        dict(attempt=index, weight=weight, decay=1.0, error=error, loss=loss, trees=[])
        for index, (weight, error, loss) in enumerate(zip(weights, errors, losses, strict=True))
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


def _flat_tree(learner: Any) -> dict[str, Any]:
    nodes = learner.tree_
    left, right, weights = nodes.children_left, nodes.children_right, nodes.weighted_n_node_samples
    impurities, values = np.maximum(nodes.impurity, 0.0), nodes.value[:, 0]
    thresholds, weighted = _float64_thresholds(nodes.threshold), weights * impurities
    are_safe = map(_prints_safely, nodes.threshold, thresholds, strict=True)
    nothing, is_variance = [None] * nodes.node_count, learner.criterion == "squared_error"
    return {
        "children": [None if pair[0] < 0 else pair for pair in zip(left, right, strict=True)],
        "feature": nodes.feature.clip(0),
        "threshold": thresholds,
        "digits": [None if is_safe else _FLOAT32_DIGITS for is_safe in are_safe],
        "missing_left": nodes.missing_go_to_left.astype(bool).tolist(),
        "gain": np.maximum(weighted - weighted[left] - weighted[right], 0.0),
        "weight": weights,
        "rows": nodes.n_node_samples,
        "values": values.tolist(),
        "voted_class": values.argmax(axis=1) if is_classifier(learner) else nothing,
        "variance": impurities if is_variance else nothing,
    }
