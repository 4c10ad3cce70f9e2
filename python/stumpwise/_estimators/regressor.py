"""The prediction methods of regressors."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from .._data.targets import Floats
from .._util.docstrings import prediction_method
from .explain import ExplainedBooster


class BaseRegressor(RegressorMixin, ExplainedBooster):
    """A boosted regressor."""

    _is_classifier = False
    _default_depth = 3

    @prediction_method("ndarray of shape (n_rows,)")
    def predict(self, X: Any) -> Floats:
        """Return each row's value."""
        return self._evaluate(X, "prediction")[:, 0]

    @prediction_method("ndarray of shape (n_rows,)")
    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield `predict` after each round."""
        yield from (stage[:, 0] for stage in self._fitted.staged(X, "prediction"))

    @prediction_method("float")
    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round."""
        for predicted in self.staged_predict(X):
            yield r2_score(y, predicted, sample_weight=sample_weight)
