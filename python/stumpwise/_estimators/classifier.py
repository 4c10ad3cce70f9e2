"""The prediction methods of classifiers."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .. import _core
from .._data.targets import Floats, class_indices, encode_labels, read_offset, read_weights, squeeze
from .._util.checks import count
from .._util.docstrings import prediction_method
from .edit import EditableBooster
from .explain import ExplainedModel

_SCORES = "ndarray of shape (n_rows,) for two classes, else (n_rows, n_classes)"
_BY_CLASS = "ndarray of shape (n_rows, n_classes), in the order of `classes_`"
_BY_ROW = "ndarray of shape (n_rows,)"


def _accuracy(y: Any, sample_weight: Any, classes: NDArray[Any]) -> Callable[[Any], float]:
    """Return the accuracy as a function of the predicted classes' indices.

    scikit-learn's refuses labels of dtype object or bytes, and takes far longer than a round.
    """
    true = class_indices(y, classes)
    weights = read_weights(sample_weight, len(true))
    if not (len(true) if weights is None else 0 < weights.sum() < np.inf):
        raise ValueError("A score needs rows, and a finite sample_weight with a positive sum.")

    def accuracy(predicted: Any) -> float:
        if len(predicted) != len(true):
            raise ValueError(f"X has {len(predicted)} rows but y has {len(true)}.")
        return float(np.average(predicted == true, weights=weights))

    return accuracy


class ClassifierModel(ClassifierMixin, ExplainedModel):
    """Any classifier."""

    _is_classifier = True

    def _labels(self, indices: Floats) -> NDArray[Any]:
        return self.classes_.take(indices[:, 0].astype(np.intp))

    @prediction_method(_BY_ROW)
    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """Return each row's class. A tie goes to the first."""
        now = self._as_now()
        return now._labels(now._evaluate(X, "prediction", offset))

    @prediction_method(_BY_CLASS)
    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """Return the sigmoid or softmax of `probability_scale_` times the scores."""
        return self._evaluate(X, "probabilities", offset)

    @prediction_method(_BY_CLASS)
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """Return the logarithms of the probabilities."""
        return self._evaluate(X, "log_probabilities", offset)

    @prediction_method(_SCORES)
    def decision_function(self, X: Any, *, offset: Any = None) -> Floats:
        """Return the weighted vote: for the second of two classes, or for each, centred on 0."""
        return squeeze(self._evaluate(X, "scores", offset))

    @prediction_method("float")
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """Return the accuracy."""
        now = self._as_now()
        # A subclass's own `predict` may take no offset.
        predicted = now.predict(X) if offset is None else now.predict(X, offset=offset)
        return _accuracy(y, sample_weight, now.classes_)(class_indices(predicted, now.classes_))


class BaseClassifier(ClassifierModel, EditableBooster):
    """A classifier of rounds."""

    @prediction_method(_BY_ROW)
    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[NDArray[Any]]:
        """Yield `predict` after each round."""
        now = self._as_now()
        yield from map(now._labels, now._fitted.staged(X, "prediction", offset))

    @prediction_method(_BY_CLASS)
    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """Yield `predict_proba` after each round, always with the final scale."""
        yield from self._fitted.staged(X, "probabilities", offset)

    @prediction_method(_BY_CLASS)
    def staged_predict_log_proba(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """Yield `predict_log_proba` after each round."""
        yield from self._fitted.staged(X, "log_probabilities", offset)

    @prediction_method(_SCORES)
    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Floats]:
        """Yield `decision_function` after each round."""
        yield from map(squeeze, self._fitted.staged(X, "scores", offset))

    @prediction_method("float")
    def staged_score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None
    ) -> Iterator[float]:
        """Yield the accuracy after each round."""
        now = self._as_now()
        stages = map(squeeze, now._fitted.staged(X, "prediction", offset))
        yield from map(_accuracy(y, sample_weight, now.classes_), stages)

    def margins(self, X: Any, y: Any, *, offset: Any = None, n_rounds: int | None = None) -> Floats:
        """Return how far each row's own class is ahead of the best other one, from -1 to 1.

        The lead in score is divided by the largest that the rounds could give if they all agreed.
        For SAMME that is the sum of the absolute `estimator_weights_`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            Their true labels.
        offset : array-like, optional
            As in `predict`. It counts in the lead, but not in the divisor.
        n_rounds : int, optional
            After how many rounds. By default, after the last.

        Returns
        -------
        ndarray of shape (n_rows,)
            Positive where the row is classified right, negative where wrong, and 0 at a tie.
        """
        fitted = (now := self._as_now())._fitted
        codes, n_kept = encode_labels(y, now.classes_), fitted.header.n_rounds
        n_rounds = n_kept if n_rounds is None else n_rounds
        n_rounds = count("n_rounds", n_rounds, "None or an integer of at least 0")
        if n_rounds >= n_kept:  # The core refuses more rounds than there are.
            scores = now._evaluate(X, "scores", offset)
        elif n_rounds == 0:
            n_rows = len(now._evaluate(X, "scores", offset))  # This also checks X and the offset.
            scores = _core.Stages(fitted.core, n_rows).evaluate("scores")
            if (start := read_offset(offset, n_rows, width=scores.shape[1])) is not None:
                scores += start.reshape(scores.shape)
        else:
            scores = next(islice(fitted.staged(X, "scores", offset), n_rounds - 1, None))
        return _core.margins(fitted.core, scores, codes, n_rounds)
