"""Makes fitted estimators from model files, and from scikit-learn's AdaBoost."""

import os
from copy import copy
from numbers import Integral
from typing import Any

from .._io import from_sklearn as conversion
from .._io import model_file, pickles
from .._model.native import NativeModel
from .._training.weak_learner import CRITERIA, TREE_DEFAULTS
from .adaboost import AdaBoostClassifier, AdaBoostRegressor
from .additive import AdditiveBoostingClassifier, AdditiveBoostingRegressor
from .gradient import GradientBoostingClassifier, GradientBoostingRegressor
from .logitboost import LogitBoostClassifier
from .robustboost import RobustBoostClassifier
from .scorecard import ScorecardClassifier

_ESTIMATORS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        AdaBoostClassifier,
        AdaBoostRegressor,
        AdditiveBoostingClassifier,
        AdditiveBoostingRegressor,
        GradientBoostingClassifier,
        GradientBoostingRegressor,
        LogitBoostClassifier,
        RobustBoostClassifier,
        ScorecardClassifier,
    )
}
pickles.open_first_release(_ESTIMATORS)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or the Rust crate wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        A fitted estimator of the class that was saved.

    Raises
    ------
    ValueError
        If the file is cut off, inconsistent, or from a newer release.
    """
    estimator, model = model_file.load(path, _ESTIMATORS)
    return estimator._adopt(model)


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
    conversion.check(fitted)
    params = {name: getattr(fitted.estimator_, name) for name in TREE_DEFAULTS}
    criterion, classes = params.pop("criterion"), getattr(fitted, "classes_", None)
    params |= {
        "n_estimators": fitted.n_estimators,
        "learning_rate": fitted.learning_rate,
        "random_state": fitted.random_state if isinstance(fitted.random_state, Integral) else 0,
    }
    booster = (
        AdaBoostRegressor(loss=fitted.loss, **params)
        if classes is None
        else AdaBoostClassifier(criterion=CRITERIA[criterion], calibration="sklearn", **params)
    )
    core = conversion.convert(fitted, booster._prepare(None, has_validation=False).options)
    return booster._adopt(NativeModel(core, type(booster).__name__, copy(classes)))
