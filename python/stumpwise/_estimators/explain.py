"""The methods that show what a model has learned. The core does their arithmetic."""

from typing import Any

from numpy.typing import NDArray

from .. import _core
from .._data.targets import Floats, squeeze
from .._explain.rules import Description, describe
from .._explain.shapes import shape_table
from .._model.native import NativeModel
from .._util.checks import count, jobs
from .export import ExportedModel


class ExplainedModel(ExportedModel):
    """Contributions, shape functions and rules."""

    _describe = staticmethod(describe)

    def contributions(self, X: Any, *, offset: Any = None) -> Floats:
        """Return each feature's exact SHAP value in each row.

        These are path-dependent TreeSHAP values, with the starting weights as covers. An
        additive model gives each feature its curve, and half of each pair that it is in.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows to explain.
        offset : array-like, optional
            As in `predict`. It is added to the bias.

        Returns
        -------
        ndarray of shape (n_rows, n_features + 1), or (n_rows, n_features + 1, n_classes)
            The last column is the bias, and the class axis is there for more than two classes.
            The sum over axis 1 is `decision_function`, or a regressor's `predict` before any link.
        """
        fitted = NativeModel.require(self._fitted, "contributions")
        values = _core.contributions(fitted.core, *fitted.read(X, offset), jobs(self.n_jobs))
        return squeeze(values)

    def shape_functions(self, *, feature_names: Any = None) -> dict[str, NDArray[Any]]:
        """Return a model of stumps, or an additive model's curves, as a table of steps.

        The bias, plus the score of the one step that a row falls in for each feature, is
        `decision_function`, or a regressor's `predict` before any link. Pairs come on top of that.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each column, in place of those of training.

        Returns
        -------
        dict of arrays of equal length, which a DataFrame accepts
            `feature` and `name` give the column; the bias comes first, with feature -1.
            `kind` is "bias", "interval", "level" or "missing", which also takes unknown levels.
            An interval holds `lower` < x <= `upper`, with dates and times in seconds; a feature's
            first one also holds -inf. `level` is a category's level, and `label` says the same
            in words. `score` is the contribution. With more than two classes each step has
            a row for each `class`; otherwise that column holds None. `rows` counts the step's
            training rows of positive weight; a model from scikit-learn or release 0.1.0 lacks it.
            An additive model also gives each score's standard deviation over the folds, as
            `spread`. There an unknown level scores 0, unless the feature has a step for "other
            levels", whose `level` is None.
        """
        return shape_table(
            NativeModel.require(self._fitted, "shape_functions").renamed(feature_names)
        )

    def describe(self, *, max_lines: int | None = 200, feature_names: Any = None) -> Description:
        """Return the model as readable rules, round by round or term by term.

        Parameters
        ----------
        max_lines : int or None, default=200
            The most lines of rules to give. None gives them all.
        feature_names : sequence of str, optional
            A name for each column, such as a vectoriser's `get_feature_names_out()`.

        Returns
        -------
        str
            It shows as HTML in a notebook.
        """
        fitted = self._fitted
        if isinstance(fitted, NativeModel):
            fitted = fitted.renamed(feature_names)
        return self._describe(fitted, None if max_lines is None else count("max_lines", max_lines))
