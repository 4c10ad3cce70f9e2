"""What every estimator has."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._data.dataset import Dataset
from .._data.sources import column_keys, column_names
from .._data.targets import Floats
from .._io import model_file, pickles
from .._io.onnx import to_onnx
from .._model.custom import CustomModel
from .._model.fitted import FittedModel, Output, read_only
from .._model.native import NativeModel
from .._training.custom_loss import checked
from .._training.fit import FitPlan, fit
from .._training.progress import Progress
from .._training.scoring import read_scoring
from .._training.weak_learner import resolve_estimator
from .._util.checks import count, default_parameters, flag, is_verbose, jobs
from .params import Parameter, core_options

if TYPE_CHECKING:
    from onnx import ModelProto


def _own_class(kind: type) -> type:
    """Return the stumpwise estimator that a class is, or derives from."""
    return next(base for base in kind.__mro__ if base.__module__ == "stumpwise")


class BaseBooster(BaseEstimator):
    """An ensemble of weak learners. `len`, indexing and iteration go through `estimators_`."""

    _default_depth: ClassVar[int] = 1
    _is_classifier: ClassVar[bool]
    _parameter_table: ClassVar[dict[str, Parameter]]
    n_jobs: int | None

    def _method(self, params: dict[str, Any]) -> Any:
        """Return the core's `method` option."""
        raise NotImplementedError

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _parameters(self) -> dict[str, Any]:
        # A subclass's constructor may leave some out, or add its own.
        defaults = default_parameters(_own_class(type(self)))
        return {name: getattr(self, name, default) for name, default in defaults.items()}

    def _prepare(self, keys: list[str] | None, has_validation: bool) -> FitPlan:
        """Check the parameters, for a table with these column names."""
        params, base_estimator = resolve_estimator(self._parameters(), self._is_classifier)
        model_file.refuse_unsaved(params, "loss", "scoring")
        options = core_options(
            params, self._parameter_table, self._default_depth, keys, has_validation
        )
        return FitPlan(
            type(self).__name__,
            self._is_classifier,
            options | {"method": self._method(params)},
            keys,
            params.get("class_weight"),
            params["categorical_features"],
            base_estimator,
            params["loss"] if callable(params.get("loss")) else None,
            read_scoring(params["scoring"]),
            jobs(params["n_jobs"]),
            is_verbose(params["verbose"]),
        )

    def _earlier(self) -> FittedModel | None:
        """Return the model that a fit would resume."""
        is_warm = flag("warm_start", self._parameters()["warm_start"])
        return self._fitted if is_warm and self.__sklearn_is_fitted__() else None

    @property
    def _fitted(self) -> FittedModel:
        if (model := vars(self).get("_fitted_")) is None:
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")
        if isinstance(model, dict):  # As unpickled, since a subclass may replace `__setstate__`.
            model = self._fitted_ = pickles.from_plain(model, type(self).__name__)
        return model

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset: Any = None,
        offset_val: Any = None,
        callback: Callable[[Progress], Any] | None = None,
    ) -> Self:
        """Boost. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            It may hold missing values, categories, dates and ±inf.
        y : array-like of shape (n_rows,)
            Class labels, or values for a regressor.
        sample_weight : array-like of shape (n_rows,), optional
            A whole number acts as that many copies of the row, and 0 as none.
        X_val, y_val, sample_weight_val : optional
            Validation rows. They turn early stopping on, and set the probability scale.
        offset, offset_val : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Where each row's score starts, in gradient boosting and LogitBoost: the log of an
            exposure, or another model's scores. The model does not keep it, so pass it to the
            prediction methods too.
        callback : callable, optional
            It is called with a `Progress` after each round. If it returns True, the fit ends and
            keeps its rounds.

        Returns
        -------
        self
        """
        earlier = self._earlier()
        plan = self._prepare((earlier and earlier.keys) or column_keys(X), X_val is not None)
        validation = X_val, y_val, sample_weight_val, offset_val
        model = fit(plan, (X, y, sample_weight, offset), validation, earlier, callback)
        return self._adopt(model, X)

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
            "n_iter_": header.n_rounds,
            "stop_reason_": header.stop_reason,
            "probability_scale_": header.probability_scale if self._is_classifier else None,
            "error_goal_": header.error_goal,
        }
        state = {name: value for name, value in vars(self).items() if name not in attributes}
        # One assignment, so that no interrupt or other thread can find half of each fit.
        self.__dict__ = state | {k: v for k, v in attributes.items() if v is not None}
        return self

    def _as_now(self) -> Self:
        """Return a view that keeps the present fit, even if another thread refits meanwhile."""
        view = object.__new__(type(self))
        view.__dict__ = self.__dict__
        return view

    def _evaluate(self, X: Any, output: Output, offset: Any) -> Floats:
        return self._fitted.evaluate(X, output, jobs(self.n_jobs), offset)

    @property
    def estimators_(self) -> Sequence[Any]:
        """The weak learner of each kept round; a list of trees where a round has one a class."""
        return self._fitted.learners()

    @property
    def estimator_weights_(self) -> Floats:
        """Each kept round's weight, on scikit-learn's scale."""
        return self._fitted.weights

    @property
    def estimator_errors_(self) -> Floats:
        """Each kept round's weighted error; in gradient boosting and LogitBoost, the loss."""
        return self._fitted.errors

    @property
    def history_(self) -> dict[str, NDArray[Any]]:
        """What happened in each round. A DataFrame accepts it."""
        return dict(self._fitted.history)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in loss.

        SAMME, AdaBoost.R2 and RobustBoost follow scikit-learn, and count each tree by its weight.
        """
        return read_only(self._fitted.importances())

    @property
    def used_features_(self) -> NDArray[np.intp]:
        """The places in the training table of the columns that the built-in trees read."""
        fitted = self._fitted
        if not isinstance(fitted, NativeModel):
            raise AttributeError("used_features_ needs stumpwise's own trees.")
        used = fitted.header.source_columns or fitted.core.used_features()
        return read_only(np.array(used, np.intp))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_rounds), or (n_rows, n_rounds, n_classes)
            Indices into each `tree_`. The last axis is there where a round has a tree a class.
        """
        fitted = NativeModel.require(self._fitted, "apply")
        leaves = fitted.core.apply(fitted.reader.read(X), jobs(self.n_jobs)).view(np.int32)
        n_rounds = fitted.header.n_rounds
        return leaves.reshape(len(leaves), n_rounds, -1) if leaves.shape[1] > n_rounds else leaves

    def row_weights(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        n_rounds: int | None = None,
    ) -> Floats:
        """Return the share of the weight that boosting puts on each row.

        The heaviest rows are the likeliest to have a wrong label. For gradient boosting and
        LogitBoost the weight is the size of the row's gradient.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in `fit`.
        n_rounds : int, optional
            After how many rounds: 0 gives the starting weights. By default, after the last.

        Returns
        -------
        ndarray of shape (n_rows,)
            It sums to 1.
        """
        params = resolve_estimator(self._parameters(), self._is_classifier)[0]
        fitted = self._fitted
        data = Dataset.read(y, sample_weight, fitted.classes, params.get("class_weight"))
        n_rounds = fitted.header.n_rounds if n_rounds is None else n_rounds
        n_rounds = count("n_rounds", n_rounds, "None or an integer of at least 0")
        model_file.refuse_unsaved(params, "loss")
        loss, n_jobs = checked(params.get("loss")), jobs(self.n_jobs)
        return fitted.row_weights(X, data.with_offset(offset), n_rounds, n_jobs, loss)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `stumpwise.load` and the Rust crate read.

        Parameters
        ----------
        path : str or path
            Where `open(path, "w")` would write. If writing fails, an earlier file stays whole.
        """
        model_file.save(self._fitted, _own_class(type(self)), self._parameters(), path)

    def to_onnx(self, *, offset: bool = False) -> "ModelProto":
        """Export the model to ONNX. This needs the `onnx` extra.

        The input `X` is a float64 matrix with the training columns. NaN is a missing value, a date
        or time is in seconds, and a category is an index into its levels, which are in the model's
        `features` metadata. A classifier gives `label` and `probabilities`, a regressor `value`.

        Parameters
        ----------
        offset : bool, default=False
            Whether the graph takes a second input, `offset`, as the prediction methods do.

        Returns
        -------
        onnx.ModelProto
            A graph that predicts as this model does. `onnx.save` writes it to a file.
        """
        return to_onnx(NativeModel.require(self._fitted, "ONNX export"), flag("offset", offset))

    def __getstate__(self) -> dict[str, Any]:
        now = self._as_now()
        model = {"_fitted_": pickles.to_plain(now._fitted)} if "_fitted_" in vars(now) else {}
        return super(BaseBooster, now).__getstate__() | model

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

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        # Without this, `if model:` would ask an unfitted one for its length.
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
