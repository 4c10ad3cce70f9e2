"""What every estimator of rounds has."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import Dataset
from .._data.sources import column_keys
from .._data.targets import Floats
from .._io import model_file
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .._training.custom_loss import checked
from .._training.fit import FitPlan, fit
from .._training.progress import Progress
from .._training.weak_learner import resolve_estimator
from .._util.checks import count, flag, jobs
from .base import BaseModel
from .params import core_options


class BaseBooster(BaseModel):
    """An ensemble of weak learners. `len`, indexing and iteration go through `estimators_`."""

    def _method(self, params: dict[str, Any]) -> Any:
        """Return the core's `method` option."""
        raise NotImplementedError

    def _prepare(self, keys: list[str] | None, has_validation: bool) -> FitPlan:
        """Check the parameters, for a table with these column names."""
        params, base_estimator = resolve_estimator(self._parameters(), self._is_classifier)
        model_file.refuse_unsaved(params, "loss", "scoring")
        options = core_options(
            params, self._parameter_table, self._default_depth, keys, has_validation
        )
        return self._plan(params, options | {"method": self._method(params)}, keys, base_estimator)

    def _earlier(self) -> FittedModel | None:
        """Return the model that a fit would resume."""
        is_warm = flag("warm_start", self._parameters()["warm_start"])
        return self._fitted if is_warm and self.__sklearn_is_fitted__() else None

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
            After how many rounds: 0 is before the first. By default, after the last.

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

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        # Without this, `if model:` would ask an unfitted one for its length.
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)
