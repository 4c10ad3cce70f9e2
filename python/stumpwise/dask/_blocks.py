"""Cuts and joins the blocks of Dask's collections: arrays, sparse matrices and pandas objects."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import futures_of
from pandas.api.types import union_categoricals
from scipy import sparse

from .._data.orders import merge_orders
from .._data.table import BORROWED_DTYPES


def check_table(X: Any) -> None:
    """Refuse an X that is not a Dask table with known columns."""
    if not isinstance(X, da.Array | dd.DataFrame):
        raise TypeError(
            f"X must be a Dask array or data frame, but is a {type(X).__name__}. For a table in "
            "memory, call the estimator's own method."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} dimension(s).")
    if np.isnan(count_columns(X)):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    if not count_columns(X):
        raise ValueError("X has no columns. Give it at least one.")


def count_columns(X: Any) -> int:
    """Return the width of a Dask table, without computing it."""
    return X.shape[1] if isinstance(X, da.Array) else len(X.columns)


def lazy_blocks(data: Any) -> list[Any]:
    """Return a collection's blocks as delayed values, row by row."""
    # Optimised apart, X and y might not keep their rows matched.
    blocks = data.to_delayed(optimize_graph=False)
    return blocks.ravel().tolist() if isinstance(data, da.Array) else blocks


def whole_rows(data: Any) -> Any:
    """Return an array with one block across, and anything else as it is."""
    return data.rechunk({1: -1}) if isinstance(data, da.Array) and data.ndim == 2 else data


def is_persisted(X: Any) -> bool:
    """Whether the workers keep the blocks of X, whatever a fit does with them."""
    return {block.key for block in lazy_blocks(X)} <= {future.key for future in futures_of(X)}


def cut(block: Any, start: int, stop: int, is_kept: bool) -> Any:
    """Return some columns. Unless the block is kept anyway, a view must not keep it alive."""
    if not (isinstance(block, np.ndarray | pd.DataFrame) or sparse.issparse(block)):
        raise TypeError(
            f"X has blocks of type {type(block).__module__}.{type(block).__name__}. Convert them "
            "to NumPy arrays, SciPy sparse matrices or pandas frames, with map_blocks or "
            "map_partitions."
        )
    if stop - start == block.shape[1]:
        return block
    if isinstance(block, pd.DataFrame):
        return block.iloc[:, start:stop].copy()
    if sparse.issparse(block):
        return block.tocsr()[:, start:stop]
    return block[:, start:stop] if is_kept else block[:, start:stop].copy(order="K")


def join_columns(*blocks: Any) -> Any:
    """Put blocks side by side. Only arrays come in several."""
    joined = _join_arrays(blocks, axis=1)
    # Dask does not align the arrays that it receives. Left to the fit, both copies would stay.
    return np.require(joined, requirements="A") if type(joined) is np.ndarray else joined


def stack_rows(*blocks: Any) -> Any:
    """Return a list of the blocks if the core can read them where they are, else join them."""
    filled = [block for block in blocks if block.shape[0]]
    dtypes = {block.dtype if type(block) is np.ndarray else None for block in filled}
    is_plain = len(dtypes) == 1 and dtypes <= BORROWED_DTYPES
    return filled if is_plain else join_rows(*blocks)


def join_rows(*blocks: Any) -> Any:
    """Put blocks one below the other."""
    if len(blocks) == 1:
        return blocks[0]
    # Empty blocks often have other dtypes, which must not spread.
    blocks = tuple(block for block in blocks if block.shape[0]) or blocks[:1]
    first = blocks[0]
    if isinstance(first, pd.Series):
        return _join_series(blocks)
    if not isinstance(first, pd.DataFrame):
        return _join_arrays(blocks, axis=0)
    columns = zip(*([column for _, column in block.items()] for block in blocks), strict=True)
    frame = pd.DataFrame(dict(enumerate(map(_join_series, columns))), copy=False)
    frame.columns = first.columns
    return frame


def _join_arrays(blocks: Sequence[Any], axis: int) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sparse.issparse, blocks)):
        stack = sparse.hstack if axis else sparse.vstack
        return stack(list(map(sparse.csr_array, blocks)), format="csr")
    if any(map(np.ma.isMaskedArray, blocks)):
        return np.ma.concatenate(blocks, axis)
    return np.concatenate(blocks, axis)


def _join_series(parts: Sequence[Any]) -> Any:
    if not any(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return pd.concat(parts, ignore_index=True)
    # `concat` would turn categories that differ into plain values, and numbers into a quantity.
    arrays = [pd.Categorical(part) for part in parts]
    if any(array.ordered for array in arrays):
        try:
            order = merge_orders(array.categories.tolist() for array in arrays)
        except ValueError as error:
            raise ValueError(f"Cannot read column {parts[0].name!r}: {error}") from None
        arrays = [array.set_categories(order, ordered=True) for array in arrays]
        return pd.Series(union_categoricals(arrays))
    if len({array.categories.dtype for array in arrays}) > 1:
        arrays = [pd.Categorical.from_codes(a.codes, a.categories.astype(object)) for a in arrays]
    return pd.Series(union_categoricals(arrays, ignore_order=True))
