"""Lazy prediction, block by block. It works on any of Dask's schedulers."""

import copy
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from .._estimators.base import BaseModel
from ._blocks import check_table, join_columns, join_rows, lazy_blocks, whole_rows
from ._frames import FRAMES, read_less, with_own_types


def predict(model: BaseModel, X: Any, *, offset: Any = None) -> da.Array:
    """Return `model.predict(X)` as a lazy array, with a block for each block of rows.

    Parameters
    ----------
    model : fitted stumpwise estimator
        From a fit on Dask or on one machine, or from a file.
    X : Dask array or data frame of shape (n_rows, n_features)
    offset : Dask array, series or data frame, or array-like, optional
        Matched with the rows of X by position. Unknown lengths of blocks are computed at once.
    """
    return _by_block(model, "predict", X, offset)


def predict_proba(model: BaseModel, X: Any, *, offset: Any = None) -> da.Array:
    """Return `model.predict_proba(X)` as a lazy array.

    Parameters
    ----------
    model : fitted stumpwise classifier
    X : Dask array or data frame of shape (n_rows, n_features)
    offset : Dask array, series or data frame, or array-like, optional
        Matched with the rows of X by position. Unknown lengths of blocks are computed at once.
    """
    return _by_block(model, "predict_proba", X, offset)


def decision_function(model: BaseModel, X: Any, *, offset: Any = None) -> da.Array:
    """Return `model.decision_function(X)` as a lazy array.

    Parameters
    ----------
    model : fitted stumpwise classifier
    X : Dask array or data frame of shape (n_rows, n_features)
    offset : Dask array, series or data frame, or array-like, optional
        Matched with the rows of X by position. Unknown lengths of blocks are computed at once.
    """
    return _by_block(model, "decision_function", X, offset)


class _Predictor:
    """A method of the model as it is now, whatever is done to it before the blocks are computed."""

    def __init__(self, model: BaseModel, method: str, offset: Any) -> None:
        if not isinstance(model, BaseModel):
            raise TypeError(f"model must be one of stumpwise's estimators, but is {model!r}.")
        if not hasattr(model, method):
            raise TypeError(f"{type(model).__name__} has no {method}. Use predict.")
        self._model, self._method, self._token = copy.copy(model), method, uuid4().hex
        # Dask already runs a block on each of its threads.
        self._model.n_jobs = 1 if model.n_jobs is None else model.n_jobs
        fitted = self._model._fitted
        # It warns here on the client, and the workers then get the 0 that it speaks of.
        fitted.check_offset(offset)
        offset = 0 if offset is None and fitted.had_offset else offset
        #: One number for all rows.
        self._constant = offset if np.isscalar(offset) else None
        self.empty = _no_predictions(fitted.classes, method)

    def __call__(self, block: Any, offset: Any = None) -> NDArray[Any]:
        block = join_columns(*block) if isinstance(block, list) else block
        offset = self._constant if offset is None else offset
        extra = {} if offset is None else {"offset": offset}
        return getattr(self._model, self._method)(block, **extra) if block.shape[0] else self.empty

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


def _by_block(model: BaseModel, method: str, X: Any, offset: Any) -> da.Array:
    predictor = _Predictor(model, method, offset)
    check_table(X)
    empty = predictor.empty
    if offset is not None and not np.isscalar(offset):
        return _with_offset(predictor, *read_less(with_own_types(X), offset))
    if not isinstance(X, da.Array):
        return with_own_types(X).map_partitions(predictor, meta=empty, enforce_metadata=False)
    axes, widths = ("i", {}) if empty.ndim == 1 else ("ik", {"k": empty.shape[1]})
    # Not all versions of Dask can join sparse blocks, so each row of blocks comes as a list.
    return da.blockwise(predictor, axes, X, "ij", new_axes=widths, meta=empty, align_arrays=False)


def _block_lengths(data: Any, blocks: list[Any]) -> list[int]:
    if isinstance(data, da.Array) and not np.isnan(data.shape[0]):
        return list(data.chunks[0])
    return list(compute(*(block.shape[0] for block in blocks), optimize_graph=False))


def _with_offset(predictor: _Predictor, X: Any, offset: Any) -> da.Array:
    """The lengths of the blocks tell which of the offset's rows each block of X needs."""
    rows = lazy_blocks(X)
    if isinstance(X, da.Array):
        rows = [rows[at : at + X.numblocks[1]] for at in range(0, len(rows), X.numblocks[1])]
    lengths = _block_lengths(X, [row[0] if isinstance(row, list) else row for row in rows])
    if not isinstance(offset, (da.Array, *FRAMES)):
        offset = da.asarray(np.asarray(offset))
    if offset.ndim not in (1, 2):
        raise ValueError(f"offset has the shape {offset.shape}. Give a value for each row of X.")
    offset = whole_rows(offset)
    parts = lazy_blocks(offset)
    ends = np.cumsum([0, *_block_lengths(offset, parts)]).tolist()
    if ends[-1] != sum(lengths):
        raise ValueError(
            f"offset has {ends[-1]} rows, but X has {sum(lengths)}. Give one for each."
        )
    empty, results = predictor.empty, []
    for row, (start, stop) in zip(rows, pairwise(np.cumsum([0, *lengths]).tolist()), strict=True):
        first = min(bisect_right(ends, start), len(parts)) - 1
        own = delayed(join_rows)(*parts[first : max(bisect_left(ends, stop), first + 1)])
        own = delayed(np.asarray)(own)[start - ends[first] : stop - ends[first]]
        shape = (stop - start, *empty.shape[1:])
        results.append(da.from_delayed(delayed(predictor)(row, own), shape, meta=empty))
    return da.concatenate(results)
