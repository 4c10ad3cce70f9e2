"""What every estimator has."""

import copy
import os
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._data.sources import column_names
from .._data.targets import Floats
from .._io import model_file, pickles
from .._model.custom import CustomModel
from .._model.fitted import FittedModel, Output, read_only
from .._model.native import NativeModel
from .._training.fit import FitPlan
from .._training.scoring import read_scoring
from .._util.checks import default_parameters, is_verbose, jobs
from .params import Parameter


def _own_class(kind: type) -> type:
    """Return the stumpwise estimator that a class is, or derives from."""
    return next(base for base in kind.__mro__ if base.__module__ == "stumpwise")


class BaseModel(BaseEstimator):
    """Holds one fitted model, and saves and copies it."""

    _default_depth: ClassVar[int] = 1
    _is_classifier: ClassVar[bool]
    _parameter_table: ClassVar[dict[str, Parameter]]
    n_jobs: int | None

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _parameters(self) -> dict[str, Any]:
        # A subclass's constructor may leave some out, or add its own.
        defaults = default_parameters(_own_class(type(self)))
        return {name: getattr(self, name, default) for name, default in defaults.items()}

    def _plan(
        self,
        params: dict[str, Any],
        options: dict[str, Any],
        keys: list[str] | None,
        base_estimator: Any = None,
    ) -> FitPlan:
        """Check the parameters that are not among the core's `options`, and join the two."""
        return FitPlan(
            type(self).__name__,
            self._is_classifier,
            options,
            keys,
            params.get("class_weight"),
            params["categorical_features"],
            base_estimator,
            params["loss"] if callable(params.get("loss")) else None,
            read_scoring(params.get("scoring")),
            jobs(params["n_jobs"]),
            is_verbose(params["verbose"]),
        )

    @property
    def _fitted(self) -> FittedModel:
        if (model := vars(self).get("_fitted_")) is None:
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")
        if isinstance(model, dict):  # As unpickled, since a subclass may replace `__setstate__`.
            model = self._fitted_ = pickles.from_plain(model, type(self).__name__)
        return model

    def _adopt(self, fitted: FittedModel, X: Any = None) -> Self:
        """Become the estimator of `fitted`. X is needed only for new custom base estimators."""
        header = fitted.header
        names: Any = [feature.name for feature in fitted.features]
        n_features: int | None = len(names)
        if isinstance(fitted, CustomModel):
            earlier = list(getattr(self, "feature_names_in_", ()))
            names, n_features = earlier if X is None else column_names(X), fitted.n_columns
        is_named = names and None not in names
        attributes = {
            "_fitted_": fitted,
            "classes_": fitted.classes,
            "n_classes_": None if fitted.classes is None else len(fitted.classes),
            "n_features_in_": n_features,
            "feature_names_in_": read_only(np.array(names, dtype=object)) if is_named else None,
            "n_iter_": header.attempts if header.is_additive else header.n_rounds,
            "stop_reason_": header.stop_reason,
            "probability_scale_": header.probability_scale if self._is_classifier else None,
            "error_goal_": header.error_goal,
        }
        state = {name: value for name, value in vars(self).items() if name not in attributes}
        # One assignment, so that no interrupt or other thread can find half of each fit.
        self.__dict__ = state | {k: v for k, v in attributes.items() if v is not None}
        return self

    def _with(self, fitted: FittedModel, changes: dict[str, Any]) -> Self:
        """Return a new estimator of `fitted`, with these changes to the parameters."""
        other = copy.copy(self)
        other.__dict__.update(copy.deepcopy(self.get_params(deep=False)) | changes)
        return other._adopt(fitted)

    def _as_now(self) -> Self:
        """Return a view that keeps the present fit, even if another thread refits meanwhile."""
        view = object.__new__(type(self))
        view.__dict__ = self.__dict__
        return view

    def _evaluate(self, X: Any, output: Output, offset: Any) -> Floats:
        return self._fitted.evaluate(X, output, jobs(self.n_jobs), offset)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in loss.

        SAMME, AdaBoost.R2 and RobustBoost follow scikit-learn, and count each tree by its weight.
        An additive model goes by the mean size of its terms' scores.
        """
        return read_only(self._fitted.importances())

    @property
    def used_features_(self) -> NDArray[np.intp]:
        """The places in the training table of the columns that built-in trees or terms read."""
        fitted = self._fitted
        if not isinstance(fitted, NativeModel):
            raise AttributeError("used_features_ needs stumpwise's own trees.")
        used = fitted.header.source_columns or fitted.core.used_features()
        return read_only(np.array(used, np.intp))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `stumpwise.load` and the Rust crate read.

        Parameters
        ----------
        path : str or path
            Where `open(path, "w")` would write. If writing fails, an earlier file stays whole.
        """
        model_file.save(self._fitted, _own_class(type(self)), self._parameters(), path)

    def __getstate__(self) -> dict[str, Any]:
        now = self._as_now()
        model = {"_fitted_": pickles.to_plain(now._fitted)} if "_fitted_" in vars(now) else {}
        return super(BaseModel, now).__getstate__() | model

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_fitted_" in state:
            self._fitted_ = self._fitted  # A damaged model then fails here, and not at first use.
        # A pickle forgets that an array is read-only.
        if "feature_names_in_" in state:
            read_only(state["feature_names_in_"])

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = dict(self.__dict__)
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        now = self._as_now()
        other = memo[id(self)] = object.__new__(type(self))
        other.__setstate__(copy.deepcopy(now.__getstate__(), memo))
        if other.__sklearn_is_fitted__():
            other._fitted.draws = now._fitted.draws  # Unlike a pickle, a copy keeps them.
        return other

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
