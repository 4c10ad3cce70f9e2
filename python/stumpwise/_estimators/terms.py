"""What every estimator of terms has."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.sources import column_keys
from .._data.targets import Floats, as_floats, squeeze
from .._explain.text import term_names
from .._model.fitted import read_only
from .._model.native import NativeModel
from .._training.fit import fit
from .._util.checks import jobs, seed
from .._util.docstrings import prediction_method
from .base import BaseModel
from .params import directions


def as_terms(terms: Any) -> list[Any]:
    """Return a list, given one term or several."""
    is_names = isinstance(terms, tuple) and all(isinstance(name, str) for name in terms)
    is_one = is_names or isinstance(terms, str) or not isinstance(terms, Iterable)
    return [terms] if is_one else list(terms)


class TermModel(BaseModel):
    """A sum of curves and pairs."""

    def _options(self, params: dict[str, Any], keys: list[str] | None) -> dict[str, Any]:
        """Return the core's method, and the options that go with it."""
        raise NotImplementedError

    @property
    def _native(self) -> NativeModel:
        return NativeModel.require(self._fitted, "An additive model")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> Self:
        """Fit the terms. If this fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features)
            It may hold missing values, categories, dates and ±inf.
        y : array-like of shape (n_rows,)
            Class labels, or values for a regressor.
        sample_weight : array-like of shape (n_rows,), optional
            Only their ratios count. A row of weight 0 is left out.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Where each row's score starts. Pass it to the prediction methods too.

        Returns
        -------
        self
        """
        params, keys = self._parameters(), column_keys(X)
        options = self._options(params, keys) | {
            "monotonic_cst": directions(params["monotonic_cst"], keys),
            "seed": seed(params["random_state"]),
        }
        plan = self._plan(params, options, keys)
        return self._adopt(fit(plan, (X, y, sample_weight, offset), (None,) * 4, None, None))

    @property
    def terms_(self) -> list[tuple[str, ...]]:
        """The names of each term's columns: the features, and then the pairs."""
        fitted = self._native
        return [term_names(fitted.features, term) for term in fitted.terms]

    @property
    def term_importances_(self) -> Floats:
        """The mean size of each term's scores over the training rows."""
        return read_only(np.array([term.importance for term in self._native.terms]))

    @prediction_method("ndarray of shape (n_rows, n_terms + 1), with an axis more for many classes")
    def term_scores(self, X: Any, *, offset: Any = None) -> Floats:
        """Return what each of `terms_` adds to each row's score, and last the bias with any offset.

        Their sum is `decision_function`, or a regressor's `predict` before any link.
        """
        fitted = self._native
        values = _core.term_scores(fitted.core, *fitted.read(X, offset), jobs(self.n_jobs))
        return squeeze(values)

    def drop_terms(self, terms: Any) -> Self:
        """Return a new estimator without some terms. The others are not refitted.

        Parameters
        ----------
        terms : term or list of terms
            Each is an entry of `terms_`, or its place there. A column's name stands for its curve
            and all of its pairs, so that the model no longer reads that column.

        Returns
        -------
        estimator
        """
        now = self._as_now()
        wanted = as_terms(terms)
        columns = {term for term in wanted if isinstance(term, str)}
        of_columns = [at for at, term in enumerate(now.terms_) if columns.intersection(term)]
        columns &= {name for term in now.terms_ for name in term}
        others = [term for term in wanted if not (isinstance(term, str) and term in columns)]
        indices = of_columns + now._find_terms(others)
        return now._with_core(_core.drop_terms(now._native.core, indices))

    def replace_curve(self, feature: Any, scores: Any) -> Self:
        """Return a new estimator in which one curve has other scores. They are not centred.

        A scorecard rounds them to whole points.

        Parameters
        ----------
        feature : str or int
            The column's name, or its curve's place in `terms_`.
        scores : array-like
            In place of that feature's `score` in `shape_functions()`, in the same order.

        Returns
        -------
        estimator
        """
        now = self._as_now()
        [index], values = now._find_terms([feature]), as_floats(scores, "scores")
        term = now._native.terms[index]
        if len(term.axes) > 1:
            raise ValueError(f"feature is the pair {now.terms_[index]}. Name a single column.")
        if values.shape not in (term.scores.shape, (term.scores.size,)):
            raise ValueError(
                f"scores has the shape {values.shape}, but this curve has {term.scores.size} rows "
                "in shape_functions(). Give a score for each."
            )
        values = np.roll(values.reshape(term.scores.shape), 1, axis=0).ravel()
        return now._with_core(_core.replace_term_scores(now._native.core, index, values))

    def _with_core(self, core: _core.Model) -> Self:
        return self._with(replace(self._fitted, core=core), {})

    def _find_terms(self, wanted: Iterable[Any]) -> list[int]:
        """Return the places in `terms_`. A pair may be named in either order."""
        terms = self.terms_
        places = {key: at for at, term in enumerate(terms) for key in (term, term[::-1])}

        def find(term: Any) -> int:
            if isinstance(term, Integral) and not isinstance(term, bool):
                place = int(term) if 0 <= int(term) < len(terms) else None
            else:
                place = places.get(tuple(term) if isinstance(term, tuple | list) else (term,))
            if place is None:
                raise ValueError(
                    f"The model has no term {term!r}. Give one of terms_, its place from 0, or a "
                    "column's name."
                )
            return place

        return list(map(find, wanted))
