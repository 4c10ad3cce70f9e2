"""The methods that make a new estimator from a fitted one."""

from typing import Any, Self

from .._data.features import listed_columns
from .._model.native import NativeModel
from .._util.checks import count
from .booster import BaseBooster


class EditableBooster(BaseBooster):
    """Shorter and smaller models."""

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

        It takes only the columns in its `used_features_`, as in `X[:, small.used_features_]`. In a
        sum of stumps, those that share a split become one round, which changes what `margins`
        divides by. It cannot be truncated or resumed.

        Returns
        -------
        estimator
            Its `used_features_` gives those columns' places in the training table. Its parameters
            number them from 0.
        """
        fitted = NativeModel.require(self._fitted, "compact")
        small = fitted.compacted()
        return self._with(small, _renumbered(self._parameters(), fitted, small))


def _renumbered(params: dict[str, Any], whole: NativeModel, small: NativeModel) -> dict[str, Any]:
    """Return the parameters that speak of columns, for the columns that `small` takes."""
    changes, options = {}, small.header.options
    if options["monotonic_cst"]:
        changes["monotonic_cst"] = options["monotonic_cst"]
    if "groups" in (rule := options.get("interaction_cst") or {}):
        changes["interaction_cst"] = [group for group in rule["groups"] if group] or None
    if listed := listed_columns(params["categorical_features"], whole.keys, len(whole.features)):
        kept = enumerate(whole.core.used_features() or [0])
        changes["categorical_features"] = [place for place, column in kept if column in listed]
    return changes
