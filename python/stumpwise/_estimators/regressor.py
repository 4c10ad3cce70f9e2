"""The prediction methods of regressors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._data.targets import Floats, read_values, read_weights
from .._util.docstrings import prediction_method
from .edit import EditableBooster
from .explain import ExplainedModel


class RegressorModel(RegressorMixin, ExplainedModel):
    """Any regressor."""

    _is_classifier = False

    @prediction_method("ndarray of shape (n_rows,)")
    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """Return each row's value."""
        return self._evaluate(X, "prediction", offset)[:, 0]

    @prediction_method("float")
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Return R²."""
        # A subclass's own `predict` may take no offset.
        predicted = self.predict(X) if offset is None else self.predict(X, offset=offset)
        return r2_score(y, predicted, sample_weight=sample_weight)


class BaseRegressor(RegressorModel, EditableBooster):
    """A regressor of rounds."""

    _default_depth = 3

    @prediction_method("ndarray of shape (n_rows,)")
    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """Yield `predict` after each round."""
        yield from (stage[:, 0] for stage in self._fitted.staged(X, "prediction", offset))

    @prediction_method("float")
    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None
    ) -> Iterator[float]:
        """Yield R² after each round."""
        stages = self.staged_predict(X) if offset is None else self.staged_predict(X, offset=offset)
        if (first := next(stages, None)) is None:
            return
        # The metric's checks take far longer than a round, and one pass serves for all.
        yield r2_score(y, first, sample_weight=sample_weight)
        y = read_values(np.ravel(y))
        weights = read_weights(1 if sample_weight is None else sample_weight, len(y))
        spread = np.sum(weights * (y - np.average(y, weights=weights)) ** 2)
        for predicted in stages:
            if spread > 0:
                yield float(1 - np.sum(weights * (y - predicted) ** 2) / spread)
            else:
                yield r2_score(y, predicted, sample_weight=weights)
