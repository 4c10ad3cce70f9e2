"""Lazy prediction, block by block. It works on any of Dask's schedulers."""

import copy
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._estimators.base import BaseBooster
from ._blocks import check_table, join_columns
from ._frames import with_own_types


def predict(model: BaseBooster, X: Any) -> da.Array:
    """Return `model.predict(X)` as a lazy array, with a block for each block of rows.

    Parameters
    ----------
    model : fitted stumpwise estimator
        From a fit on Dask or on one machine, or from a file.
    X : Dask array or data frame of shape (n_rows, n_features)
    """
    return _by_block(model, "predict", X)


def predict_proba(model: BaseBooster, X: Any) -> da.Array:
    """Return `model.predict_proba(X)` as a lazy array.

    Parameters
    ----------
    model : fitted stumpwise classifier
    X : Dask array or data frame of shape (n_rows, n_features)
    """
    return _by_block(model, "predict_proba", X)


def decision_function(model: BaseBooster, X: Any) -> da.Array:
    """Return `model.decision_function(X)` as a lazy array.

    Parameters
    ----------
    model : fitted stumpwise classifier
    X : Dask array or data frame of shape (n_rows, n_features)
    """
    return _by_block(model, "decision_function", X)


class _Predictor:
    """A method of the model as it is now, whatever is done to it before the blocks are computed."""

    def __init__(self, model: BaseBooster, method: str) -> None:
        if not isinstance(model, BaseBooster):
            raise TypeError(f"model must be one of stumpwise's estimators, but is {model!r}.")
        if not hasattr(model, method):
            raise TypeError(f"{type(model).__name__} has no {method}. Use predict.")
        self._model, self._method, self._token = copy.copy(model), method, uuid4().hex
        # Dask already runs a block on each of its threads.
        self._model.n_jobs = 1 if model.n_jobs is None else model.n_jobs
        self.empty = _no_predictions(self._model._fitted.classes, method)

    def __call__(self, block: Any) -> NDArray[Any]:
        block = join_columns(*block) if isinstance(block, list) else block
        return getattr(self._model, self._method)(block) if block.shape[0] else self.empty

    def __dask_tokenize__(self) -> str:
        return self._token


def _no_predictions(classes: NDArray[Any] | None, method: str) -> NDArray[Any]:
    """Return a method's result for no rows, which has the dtype and the width of any other."""
    if classes is None:
        return np.empty(0)
    if method == "predict":
        return classes[:0]
    is_wide = method == "predict_proba" or len(classes) > 2
    return np.empty((0, len(classes)) if is_wide else 0)


def _by_block(model: BaseBooster, method: str, X: Any) -> da.Array:
    predictor = _Predictor(model, method)
    check_table(X)
    empty = predictor.empty
    if not isinstance(X, da.Array):
        return with_own_types(X).map_partitions(predictor, meta=empty, enforce_metadata=False)
    axes, widths = ("i", {}) if empty.ndim == 1 else ("ik", {"k": empty.shape[1]})
    # Not all versions of Dask can join sparse blocks, so each row of blocks comes as a list.
    return da.blockwise(predictor, axes, X, "ij", new_axes=widths, meta=empty, align_arrays=False)
