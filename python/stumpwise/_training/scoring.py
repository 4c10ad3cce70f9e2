"""Runs a scikit-learn scorer on the validation rows' running predictions."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from .._data.dataset import Dataset
from .._data.sources import take_rows
from .._data.targets import Codes, Floats, squeeze
from .._util.checks import refusal


def read_scoring(scoring: Any) -> Any:
    """Return the scorer that the parameter stands for, or None for the fit's own loss."""
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str) or scoring not in ("loss", *get_scorer_names()):
        expected = "None, a scorer, or one of sklearn.metrics.get_scorer_names()"
        raise refusal("scoring", expected, scoring)
    return None if scoring == "loss" else get_scorer(scoring)


class _Running(BaseEstimator):
    """What a scorer is shown in place of the unfinished model."""

    X: Any
    outputs: dict[str, Floats]

    def _output(self, name: str, X: Any) -> Floats:
        if X is not self.X:
            raise ValueError(
                "During a fit, a scorer can only predict the X that it is given. Predict all of "
                "that, and select rows from the result."
            )
        return self.outputs[name]


class _RunningRegressor(RegressorMixin, _Running):
    def predict(self, X: Any) -> Floats:
        return self._output("prediction", X)[:, 0]


class _RunningClassifier(ClassifierMixin, _Running):
    classes_: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_.take(self._output("prediction", X)[:, 0].astype(np.intp))

    def predict_proba(self, X: Any) -> Floats:
        return self._output("probabilities", X)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> Floats:
        return squeeze(self._output("scores", X))


def _for_metrics(classes: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn's metrics refuse labels of dtype object or bytes."""
    classes = np.array(classes.tolist()) if classes.dtype.kind == "O" else classes
    return np.char.decode(classes, "latin-1") if classes.dtype.kind == "S" else classes


class Scorer:
    """What the core calls. X and `data` are the validation rows, or those that they are among."""

    def __init__(self, scorer: Any, X: Any, data: Dataset) -> None:
        self._scorer, self._X, self._data = scorer, X, data
        self._model = _RunningRegressor() if data.classes is None else _RunningClassifier()
        self._arguments: dict[str, Any] | None = None

    def _select(self, held_out: Codes | None) -> dict[str, Any]:
        X, (_, y, weights, _, classes, _) = self._X, self._data
        if held_out is not None:
            X, y = None if X is None else take_rows(X, held_out), y[held_out]
            weights = None if weights is None else weights[held_out]
        if classes is not None:
            self._model.classes_ = labels = _for_metrics(classes)
            y = labels.take(y.astype(np.intp))
        self._model.X, self._y = X, y
        return {} if weights is None else {"sample_weight": weights}

    def __call__(
        self, held_out: Codes | None, scores: Floats, prediction: Floats, probabilities: Floats
    ) -> float:
        is_first = self._arguments is None
        if self._arguments is None:
            self._arguments = self._select(held_out)
        model = self._model
        model.outputs = {"scores": scores, "prediction": prediction, "probabilities": probabilities}
        # The checks take longer than most metrics, and the first round has passed them. The weights
        # go to the metric whether or not it has asked for them.
        with config_context(skip_parameter_validation=not is_first, enable_metadata_routing=False):
            try:
                score = self._scorer(model, model.X, self._y, **self._arguments)
            except TypeError as error:
                if not (self._arguments and "sample_weight" in str(error)):
                    raise
                raise ValueError(
                    "The validation rows have weights, but scoring takes no sample_weight. Choose "
                    "a scorer that does, or pass X_val without sample_weight_val."
                ) from error
        if not isinstance(score, Real):
            raise ValueError(f"scoring must give one number, but gave {score!r}.")
        return float(score)
