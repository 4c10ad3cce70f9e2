"""What every estimator has."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from . import _fitting
from ._answers import Answers, check_length
from ._explain import Explains
from ._fitted import Fitted, read_only
from ._input import column_names, count_columns
from ._learners import OutsideLearner, resolve_estimator
from ._metadata import describe_estimator, naming_file
from ._options import count, default_parameters, jobs, own_class
from ._targets import Floats, class_factors, encode_labels
from ._trees import Trees

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._core import _Output


class BaseBooster(Explains, BaseEstimator):
    """An ensemble of weak learners. `len`, indexing and iteration go through `estimators_`."""

    _default_depth: ClassVar[int] = 1
    _is_classifier: ClassVar[bool]
    _fitted_: Fitted
    n_jobs: int | None

    def _own_options(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return the core's options that set this estimator apart."""
        raise NotImplementedError

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _parameters(self) -> dict[str, Any]:
        # A subclass's constructor may leave some out, or add its own.
        defaults = default_parameters(own_class(type(self)))
        return {name: getattr(self, name, default) for name, default in defaults.items()}

    @property
    def _fitted(self) -> Fitted:
        try:
            return self._fitted_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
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

        Returns
        -------
        self
        """
        fitted = _fitting.fit(self, (X, y, sample_weight), (X_val, y_val, sample_weight_val))
        return self._adopt(fitted, X)

    def _adopt(self, fitted: Fitted, X: Any = None) -> Self:
        """Become the estimator of `fitted`. X is needed only where outside learners read it."""
        header = fitted.header
        names: Any = [feature.name for feature in fitted.features]
        n_features: int | None = len(names)
        if fitted.learners is not None:
            names, n_features = column_names(X), count_columns(X)
        is_named = names and None not in names
        attributes = {
            "_fitted_": fitted,
            "classes_": fitted.classes,
            "n_classes_": None if fitted.classes is None else len(fitted.classes),
            "n_features_in_": n_features,
            "feature_names_in_": read_only(np.array(names, dtype=object)) if is_named else None,
            "n_iter_": header["n_rounds"],
            "stop_reason_": header["stop_reason"],
            "probability_scale_": header["probability_scale"] if self._is_classifier else None,
            "error_goal_": header["error_goal"],
        }
        state = {name: value for name, value in vars(self).items() if name not in attributes}
        # One assignment, so that an interrupt cannot leave half of each fit.
        self.__dict__ = state | {k: v for k, v in attributes.items() if v is not None}
        return self

    def _evaluate(self, X: Any, output: "_Output") -> Floats:
        return self._fitted.evaluate(X, output, jobs(self.n_jobs))

    @property
    def estimators_(self) -> Sequence[Any]:
        """The weak learner of each kept round; a list of trees where a round has one a class."""
        learners = self._fitted.learners
        return Trees(self._fitted) if learners is None else list(learners.values())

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
        """What happened in each round."""
        return dict(self._fitted.history)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the fall in loss, or of the vote in SAMME, R2 and RobustBoost."""
        if self._fitted.learners is None:
            return read_only(self._fitted.model.feature_importances())
        totals = np.zeros(self.n_features_in_)
        for learner, weight in zip(self.estimators_, self.estimator_weights_, strict=True):
            # This stands in for the learner where a draw held one class.
            if not isinstance(learner, DummyClassifier):
                totals = totals + abs(weight) * learner.feature_importances_
        return read_only(totals / (totals.sum() or 1.0))

    def row_weights(
        self, X: Any, y: Any, sample_weight: Any = None, *, n_rounds: int | None = None
    ) -> Floats:
        """Return the share of the weight that boosting puts on each row.

        The heaviest rows are the likeliest to have a wrong label. For gradient boosting and
        LogitBoost the weight is the size of the row's gradient.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        n_rounds : int, optional
            After how many rounds: 0 gives the starting weights. By default, after the last.

        Returns
        -------
        ndarray of shape (n_rows,)
            It sums to 1.
        """
        fitted = self._fitted
        answers = Answers(fitted.classes, np.empty(0), None).like(y, sample_weight)
        if fitted.classes is not None:
            params = resolve_estimator(self._parameters(), True)[0]
            codes = encode_labels(y, fitted.classes)
            answers.factors = class_factors(
                params["class_weight"], fitted.classes, codes, answers.weights
            )
        table, learner = None, None
        if fitted.learners is None:
            table = fitted.read_whole(X)
        else:
            check_length(X, answers)
            fitted.check_names(X)
            learner = OutsideLearner(
                None, (X, None), answers.target, fitted.classes, fitted.learners
            )
        n_rounds = self.n_iter_ if n_rounds is None else n_rounds
        n_rounds = count("n_rounds", n_rounds, "None or an integer of at least 0")
        return fitted.model.row_weights(answers.rows(table), n_rounds, learner, jobs(self.n_jobs))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `stumpwise.load` and the Rust crate read.

        Parameters
        ----------
        path : str or path
            The file. If writing fails, an earlier file there stays whole.
        """
        if self._fitted.learners is not None:
            raise ValueError(
                "A model file holds only stumpwise's own trees, and this model's weak learners are "
                "Python objects. Use pickle or joblib, or fit with estimator=None."
            )
        metadata = describe_estimator(own_class(type(self)), self._parameters(), self._fitted)
        with naming_file(path):
            self._fitted.model.save(path, metadata)

    def to_onnx(self) -> "ModelProto":
        """Export the model to ONNX. This needs the `onnx` extra.

        The input `X` is a float64 matrix with the training columns. NaN is a missing value, a date
        or time is in seconds, and a category is an index into its levels, which are in the model's
        `features` metadata. A classifier gives `label` and `probabilities`, a regressor `value`.

        Returns
        -------
        onnx.ModelProto
            A graph that predicts as this model does. `onnx.save` writes it to a file.
        """
        from ._onnx import to_onnx

        return to_onnx(self._fitted.with_own_trees("ONNX export"))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # A pickle forgets that an array is read-only.
        if "feature_names_in_" in state:
            read_only(state["feature_names_in_"])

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
