"""What the pictures read from a model, and their checks of its arguments."""

from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse

from .._data.names import read_names
from .._data.table import SparseColumn
from .._data.targets import Floats, as_floats
from .._estimators.base import BaseModel
from .._model.fitted import FittedModel
from .._model.native import NativeModel


def fitted_of(
    model: Any, *, needs_classes: bool = False, needs_rounds: bool = False
) -> FittedModel:
    """Return the fit of a stumpwise estimator."""
    if not isinstance(model, BaseModel):
        raise TypeError(
            f"model must be a stumpwise estimator, but is a {type(model).__module__}."
            f"{type(model).__name__}. stumpwise.from_sklearn converts scikit-learn's AdaBoost."
        )
    if needs_classes and model._fitted.classes is None:
        raise TypeError(f"This picture needs a classifier, but model is a {type(model).__name__}.")
    if needs_rounds and model._fitted.header.is_additive:
        raise TypeError("This picture needs a model of rounds. Try shape_functions or pairs.")
    return model._fitted


def additive_of(model: Any) -> NativeModel:
    """Return the fit of an estimator of terms."""
    if not (isinstance(fitted := fitted_of(model), NativeModel) and fitted.header.is_additive):
        raise TypeError(f"This picture needs an additive model, not a {type(model).__name__}.")
    return fitted


def whole(name: str, value: Any, low: int, high: float = np.inf) -> int:
    """Return an argument that must be a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {limits}, but is {value!r}.")
    return int(value)


def weights_of(sample_weight: Any, n_rows: int) -> Floats:
    """Return weights for judging rows. Unlike those of a fit, some may be negative."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_floats(sample_weight, "sample_weight")
    if weights.shape != (n_rows,) or not 0 < weights.sum() < np.inf:
        raise ValueError(f"sample_weight must be {n_rows} finite numbers with a positive sum.")
    return weights


def has_test_rows(X_test: Any, y_test: Any, sample_weight_test: Any) -> bool:
    if (X_test is None) != (y_test is None) or (X_test is None and sample_weight_test is not None):
        raise ValueError("X_test and y_test must be passed together, with any weights for them.")
    return X_test is not None


def names_of(model: Any, feature_names: Any) -> list[str]:
    """Return the names that are given, or else the columns' own, or ones such as "x3"."""
    if feature_names is not None:
        return list(map(str, read_names(feature_names, model.n_features_in_)))
    if hasattr(model, "feature_names_in_"):
        return list(model.feature_names_in_)
    return [f"x{index}" for index in range(model.n_features_in_)]


def class_index(fitted: FittedModel, label: Any) -> int:
    """Return the place of a class in `classes_`."""
    classes = [] if fitted.classes is None else list(fitted.classes)
    if label not in classes:
        raise ValueError(f"label must be one of the model's classes_, but is {label!r}.")
    return classes.index(label)


def score_name(fitted: FittedModel) -> str:
    """Return what the model's sum of votes is."""
    if fitted.classes is None:
        return "log of the prediction" if fitted.header.link == "Log" else "prediction"
    return "score" if len(fitted.classes) != 2 else f"score for class {fitted.classes[1]}"


def numbers(fitted: FittedModel, X: Any) -> Floats:
    """Return X as the model sees it, with categories as codes and dates as seconds."""
    X = X.toarray() if scipy.sparse.issparse(X) else X
    if not isinstance(fitted, NativeModel):
        return np.asarray(X, float)
    table: Any = fitted.read_whole(X)
    if isinstance(table, list):
        table = np.column_stack(
            [own.dense() if isinstance(own, SparseColumn) else own for own in table]
        )
    return np.asarray(table, float)
