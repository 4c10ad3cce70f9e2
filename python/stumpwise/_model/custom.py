"""A model whose weak learners are copies of a custom base estimator."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from .. import _core
from .._data.dataset import Dataset
from .._data.sources import check_frame_names, count_columns, count_rows
from .._data.targets import Floats, encode_labels, read_values
from .fitted import FittedModel, Output


def as_given(X: Any) -> Any:
    """Return X as a weak learner gets it.

    As in scikit-learn, lists of numbers become an array, and sparse formats but CSC become CSR.
    """
    if isinstance(X, list | tuple) and X and not isinstance(X[0], str | bytes):
        with suppress(ValueError):  # The rows may be of unequal length.
            array = np.asarray(X)
            return array if array.dtype.kind in "fiub" else X
    return X.tocsr() if scipy.sparse.issparse(X) and X.format != "csc" else X


def refuse_offset(is_given: bool) -> None:
    """Raise if an offset is given to a model that takes none."""
    if is_given:
        raise ValueError(
            "offset needs gradient boosting, LogitBoost or additive boosting; leave it out with "
            "this booster"
        )


class Predictor:
    """Tells the core what fitted learners predict for the training and the validation rows."""

    def __init__(self, fitted: dict[int, Any], classes: NDArray[Any] | None, *tables: Any) -> None:
        self.fitted, self._classes = dict(fitted), classes
        self._tables = [as_given(X) for X in tables]

    def predict(self, attempt: int, is_validation: bool) -> Floats:
        """Return the learner's values, or the indices of its classes."""
        predicted = self.fitted[attempt].predict(self._tables[is_validation])
        name = "the weak learner's prediction"
        if self._classes is None:
            return read_values(predicted, name)
        return encode_labels(predicted, self._classes, name).astype(np.float64)


@dataclass(eq=False)
class CustomModel(FittedModel):
    #: The weak learner of each kept round, by attempt.
    fitted: dict[int, Any] = field(default_factory=dict)
    #: The width of the training X, if it had one.
    n_columns: int | None = None

    def _stages(self, X: Any) -> Iterator[_core.Stages]:
        """Yield the same stages before the first round, and after each."""
        predictor, found = Predictor(self.fitted, self.classes, X), count_columns(X)
        if None not in (found, self.n_columns) and found != self.n_columns:
            raise ValueError(
                f"X has {found} features, but {self.owner} is expecting {self.n_columns} features "
                "as input."
            )
        check_frame_names(X, self.keys)
        yield (stages := _core.Stages(self.core, count_rows(X)))
        for attempt in self.fitted:
            stages.add_predictions(predictor.predict(attempt, False))
            yield stages

    def evaluate(self, X: Any, output: Output, n_jobs: int | None, offset: Any = None) -> Floats:
        refuse_offset(offset is not None)
        return list(self._stages(X))[-1].evaluate(output)

    def staged(self, X: Any, output: Output, offset: Any = None) -> Iterator[Floats]:
        refuse_offset(offset is not None)
        next(each := self._stages(X))
        return (stages.evaluate(output) for stages in each)

    def row_weights(
        self, X: Any, data: Dataset, n_rounds: int, n_jobs: int | None, loss: Any
    ) -> Floats:
        refuse_offset(data.offset is not None)
        data.check_length(X)
        check_frame_names(X, self.keys)
        predictor = Predictor(self.fitted, self.classes, X)
        return self.core.row_weights(data, n_rounds, predictor, None, n_jobs)

    def truncated(self, n_rounds: int) -> Self:
        first = super().truncated(n_rounds)
        first.fitted = dict(islice(self.fitted.items(), n_rounds))
        return first

    def importances(self) -> Floats:
        totals: Any = 0.0
        for learner, weight in zip(self.learners(), self.weights, strict=True):
            # This stands in for the learner where a draw held one class.
            if not isinstance(learner, DummyClassifier):
                totals = totals + abs(weight) * learner.feature_importances_
        return totals / totals.sum() if np.any(totals) else np.zeros(self.n_columns or 0)

    def learners(self) -> Sequence[Any]:
        return list(self.fitted.values())
