"""Scorecards: a few bins for each feature, and whole points."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from .. import _core
from .._explain.card import card_table, describe_card
from .._util.checks import count, number
from .._util.docstrings import prediction_method
from .additive import PARAMETERS
from .classifier import ClassifierModel
from .declare import estimator_class
from .params import Parameter
from .terms import TermModel


@estimator_class(
    max_bins=Parameter(
        "int", "The most intervals, or groups of levels, of a feature. Missing values are one more."
    ),
    min_bin_fraction=Parameter(
        "float", "The least share of the rows in a bin. Missing values may be fewer."
    ),
    max_terms=Parameter("int", "The most features on the card. None keeps all that help."),
    monotonic_cst=Parameter(
        "list, dict or Series",
        "For each feature, or by column name: 1 if the chance of `classes_[1]` may only rise with "
        "it, so that its points fall, -1 for the reverse, 0 if it is free.",
    ),
    base_points=Parameter("float", "The total at which the odds are `base_odds`."),
    base_odds=Parameter("float", "The odds against `classes_[1]` there, as in 50 to 1."),
    points_to_double=Parameter("float", "How many more points double those odds."),
    categorical_features=PARAMETERS["categorical_features"],
)
class ScorecardClassifier(ClassifierModel, TermModel):
    """A card of whole points for two classes. More points mean less chance of `classes_[1]`."""

    _describe = staticmethod(describe_card)

    def __init__(
        self,
        *,
        max_bins: int = 6,
        min_bin_fraction: float = 0.05,
        max_terms: int | None = None,
        monotonic_cst: Any = None,
        base_points: float = 600,
        base_odds: float = 50,
        points_to_double: float = 20,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _options(self, params: dict[str, Any], keys: list[str] | None) -> dict[str, Any]:
        numbers = "min_bin_fraction", "base_points", "base_odds", "points_to_double"
        card: dict[str, Any] = {name: number(name, params[name]) for name in numbers}
        card["max_bins"], most = count("max_bins", params["max_bins"]), params["max_terms"]
        card["max_terms"] = None if most is None else count("max_terms", most)
        return {"method": {"scorecard": card}}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Choose the bins and their points. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            It may hold missing values, categories, dates and ±inf.
        y : array-like of shape (n_rows,)
            Labels of two classes. The second in sorted order is the event.
        sample_weight : array-like of shape (n_rows,), optional
            Only their ratios count. A row of weight 0 is left out.

        Returns
        -------
        self
        """
        return super().fit(X, y, sample_weight)

    def table(self, *, feature_names: Any = None) -> dict[str, NDArray[Any]]:
        """Return the card: the base points, and then a row for each bin.

        Parameters
        ----------
        feature_names : sequence of str, optional
            A name for each column, in place of those of training.

        Returns
        -------
        dict of arrays of equal length, which a DataFrame accepts
            The columns of `shape_functions`, where `level` is a tuple of the bin's levels.
            `event_rate` is the share of `classes_[1]` in its training weight, and `points` is what
            it adds to the total.
        """
        return card_table(self._native.renamed(feature_names))

    @prediction_method("ndarray of integers, of shape (n_rows,)")
    def points(self, X: Any) -> NDArray[np.int64]:
        """Return each row's total. Its probability follows from that alone."""
        now = self._as_now()
        return _core.points(now._native.core, now._evaluate(X, "scores", None)[:, 0], True)

    def reasons(self, X: Any, n: int = 4) -> NDArray[Any]:
        """Return the features that cost each row the most points, against their best bins.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            The rows.
        n : int, default=4
            How many to give.

        Returns
        -------
        ndarray of objects, of shape (n_rows, n)
            Their names, costliest first, and in the columns' order at a tie. A feature that cost
            nothing is no reason, so a row can end with None.
        """
        n, fitted = count("n", n), (now := self._as_now())._native
        best = np.array([term.scores[term.rows > 0].min() for term in fitted.terms])
        costs = -_core.points(fitted.core, now.term_scores(X)[:, :-1] - best, False)
        order = np.argsort(-costs, axis=1, kind="stable")[:, :n]
        names = np.array([name for (name,) in now.terms_], object)
        reasons = np.full((len(costs), n), None)
        is_reason = np.take_along_axis(costs, order, axis=1) > 0
        reasons[:, : order.shape[1]][is_reason] = names[order[is_reason]]
        return reasons

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
