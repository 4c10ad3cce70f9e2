"""The methods that make a new estimator from a fitted one."""

import copy
from typing import Any, Self

from .._io.model_file import without_series
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .._util.checks import count
from .base import BaseBooster


class EditableBooster(BaseBooster):
    """Shorter and smaller models."""

    def _with(self, fitted: FittedModel, changes: dict[str, Any]) -> Self:
        other = copy.copy(self)
        other.__dict__.update(copy.deepcopy(self.get_params(deep=False)) | changes)
        return other._adopt(fitted)

    def truncate(self, n_rounds: int) -> Self:
        """Return a new estimator with only the first rounds.

        It predicts as that stage of the `staged_` methods does, and a warm start can go on from it.

        Parameters
        ----------
        n_rounds : int
            From 1 to `n_iter_`.

        Returns
        -------
        estimator
        """
        first = self._fitted.truncated(count("n_rounds", n_rounds))
        return self._with(first, {"n_estimators": first.header.options["n_estimators"]})

    def compact(self) -> Self:
        """Return a smaller estimator with the same predictions, to rounding.

        It takes only the columns in `used_features_`, as in `X[:, model.used_features_]`. In a sum
        of stumps, those that share a split become one round. It cannot be truncated or resumed.

        Returns
        -------
        estimator
            Its own `used_features_` still gives those columns' places in the training table.
        """
        fitted = NativeModel.require(self._fitted, "compact")
        return self._with(fitted.compacted(), without_series(self._parameters(), fitted.keys))
