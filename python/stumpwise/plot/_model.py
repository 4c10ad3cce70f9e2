"""What the pictures read from a model, and their checks of its arguments."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.names import read_names
from .._data.requests import count_any_rows
from .._data.targets import Floats
from .._estimators.base import BaseModel
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from ._style import plain


def fitted_of(
    model: Any, *, needs_classes: bool = False, needs_rounds: bool = False
) -> FittedModel:
    """Return the fit of a stumpwise estimator."""
    if not isinstance(model, BaseModel):
        raise TypeError(
            f"model must be a stumpwise estimator, but is a {type(model).__module__}."
            f"{type(model).__name__}. stumpwise.from_sklearn converts scikit-learn's AdaBoost. "
            "From a pipeline, pass its last step and the transformed rows; from a search, its "
            "best_estimator_."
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


def rounds_of(fitted: FittedModel, n_rounds: Any) -> tuple[int, str]:
    """Return a checked number of rounds, and how to write it."""
    count = whole("n_rounds", n_rounds, 0, fitted.header.n_rounds)
    if not fitted.header.source_columns:
        return count, f"{count} round" + "s" * (count != 1)
    if count < fitted.header.n_rounds:
        raise ValueError("A compact model's rounds are not those of its fit. Leave n_rounds out.")
    return count, "all rounds"


class Rows(NamedTuple):
    """Rows to judge a model on."""

    X: Any
    #: Each row's value, or the place of its class.
    truth: NDArray[Any]
    #: Unlike those of a fit, some may be negative.
    weights: Floats
    offset: Any


def read_rows(
    fitted: FittedModel, X: Any, y: Any, sample_weight: Any, offset: Any = None, suffix: str = ""
) -> Rows:
    """Messages add `suffix` to the arguments' names."""
    data = Dataset.read(y, sample_weight, fitted.classes, suffix=suffix)
    if (n_rows := count_any_rows(X)) != len(data.target):
        raise ValueError(f"X{suffix} has {n_rows} rows but y{suffix} has {len(data.target)}.")
    weights = np.ones(len(data.target)) if data.weights is None else data.weights
    if not 0 < weights.sum() < np.inf:
        raise ValueError(f"sample_weight{suffix} must be finite numbers with a positive sum.")
    if not np.isfinite(data.target).all():
        raise ValueError(f"y{suffix} holds NaN or infinity. Drop those rows.")
    return Rows(X, data.target, weights, offset)


def read_samples(
    fitted: FittedModel, training: tuple[Any, ...], test: tuple[Any, ...]
) -> dict[str, Rows]:
    """Each is (X, y, sample_weight, offset). There need be no test rows."""
    samples = {"training": read_rows(fitted, *training)}
    if any(part is not None for part in test):
        X, y, sample_weight, offset = test
        if X is None or y is None:
            raise ValueError("X_test and y_test must be passed together, with any weights.")
        samples["test"] = read_rows(fitted, X, y, sample_weight, offset, "_test")
    return samples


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


def class_score(scores: Floats, place: int) -> Floats:
    """Return a class's score, from an array whose last axis has the model's scores."""
    return scores[..., place] if scores.shape[-1] > 1 else scores[..., 0] * (1 if place else -1)


def score_name(fitted: FittedModel, place: int | None = None) -> str:
    """Return what the model's sum of votes is, or that for the class in a `place`."""
    if fitted.classes is None:
        return "log of the prediction" if fitted.header.link == "Log" else "prediction"
    if place is None and len(fitted.classes) != 2:
        return "score"
    return f"score for class {plain(fitted.classes[1 if place is None else place], 24)}"


def numbers(fitted: FittedModel, X: Any) -> Floats:
    """Return X as the model sees it, with categories as codes and dates as seconds."""
    if isinstance(fitted, NativeModel):
        return fitted.codes(X)
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, float)
