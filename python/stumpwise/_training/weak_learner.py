"""Weak learners given as `estimator=`: which run natively, and how the others are called."""

from typing import Any, cast

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from .._data.dataset import Dataset
from .._data.sources import take_rows
from .._data.targets import Codes, Floats
from .._model.custom import Predictor
from .._util.checks import default_parameters

#: The tree settings that the booster has too, with the booster's defaults.
TREE_DEFAULTS = {
    "max_depth": "auto",
    "max_leaf_nodes": None,
    "min_samples_leaf": 1,
    "min_samples_split": 2,
    "min_impurity_decrease": 0.0,
    "min_weight_fraction_leaf": 0.0,
    "max_features": None,
    "criterion": "gini",
}
#: The booster's `criterion` for each of a tree's. Regression ignores it, so keeps the default.
CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy", "squared_error": "gini"}


def resolve_estimator(params: dict[str, Any], is_classifier: bool) -> tuple[dict[str, Any], Any]:
    """Return the parameters to fit with, and the estimator to call, if any is needed."""
    estimator = params.get("estimator")
    if estimator is None:
        return params, None
    if isinstance(estimator, type) or not all(hasattr(estimator, n) for n in ("fit", "predict")):
        raise ValueError(
            f"estimator must be None or an object with fit and predict, but is {estimator!r}."
        )
    _refuse_set(params, TREE_DEFAULTS, "Set it on the estimator, or leave estimator=None.")
    native = native_settings(estimator, is_classifier)
    if native is None:
        defaults = {
            "categorical_features": "from_dtype",
            "monotonic_cst": None,
            "interaction_cst": None,
        }
        _refuse_set(params, defaults, "This estimator gets X as it is, so set it there.")
        return params, estimator
    if "class_weight" in native:
        _refuse_set(params, {"class_weight": None}, "The tree has one too; keep only one.")
    return params | native, None


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (np.isscalar(value) and value == default)


def _refuse_set(params: dict[str, Any], defaults: dict[str, Any], remedy: str) -> None:
    for name, default in defaults.items():
        if not _is_default(params.get(name, default), default):
            raise ValueError(f"{name} cannot be combined with this estimator. {remedy}")


def native_settings(estimator: Any, is_classifier: bool) -> dict[str, Any] | None:
    """Return the booster's parameters that stand for a scikit-learn tree, if any do."""
    kind = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
    if type(estimator) is not kind:
        return None
    defaults = default_parameters(cast(type, kind))
    given = {name: getattr(estimator, name) for name in defaults}
    taken = {*TREE_DEFAULTS, "class_weight", "random_state"}
    others_are_default = all(_is_default(given[n], defaults[n]) for n in given.keys() - taken)
    criterion = given["criterion"]
    is_known = criterion in CRITERIA and is_classifier == (criterion != "squared_error")
    if not (others_are_default and is_known):
        return None
    settings = {name: given[name] for name in TREE_DEFAULTS} | {"criterion": CRITERIA[criterion]}
    if given.get("class_weight") is not None:
        settings["class_weight"] = given["class_weight"]
    return settings


def check_takes_weights(estimator: Any) -> None:
    """Refuse a learner that reweighting cannot reach."""
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(
            f"{type(estimator).__name__} doesn't support sample_weight. Set sampling='resample' to "
            "boost it on rows drawn by weight."
        )


class CustomLearner(Predictor):
    """Fits a copy of an estimator for each round that the core asks for."""

    def __init__(self, template: Any, data: Dataset, fitted: dict[int, Any], *tables: Any) -> None:
        super().__init__(fitted, data.classes, *tables)
        self._template = template
        self._y = data.target if data.classes is None else data.classes[data.target.astype(np.intp)]
        names = sorted(template.get_params()) if hasattr(template, "get_params") else []
        self._seeded = [name for name in names if name.rpartition("__")[2] == "random_state"]
        self._is_checked = False

    def fit(self, attempt: int, seed: int, rows: Codes | None, weights: Floats | None) -> None:
        X, y = self._tables[0], self._y
        if rows is not None:
            X, y = take_rows(X, rows), y[rows]
        # A draw may hold one class, which most classifiers refuse.
        is_constant = rows is not None and self._classes is not None and (y == y[0]).all()
        learner = DummyClassifier() if is_constant else clone(self._template, safe=False)
        if self._seeded and not is_constant:
            learner.set_params(**{name: seed ^ offset for offset, name in enumerate(self._seeded)})
        # Every copy has the same parameters, so checking one that has been fitted is enough.
        with config_context(skip_parameter_validation=self._is_checked or None):
            learner.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
        self._is_checked = self._is_checked or not is_constant
        self.fitted[attempt] = learner
