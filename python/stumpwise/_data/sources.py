"""Recognises what X is, checks its shape and names, and gives access to its rows and columns."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from .columns import Column, from_numpy
from .names import as_keys, check_names
from .table import Array


class Source(NamedTuple):
    """X as a frame, a two-dimensional array or a sparse matrix.

    `read_column(data, index, as_category)` is None for a sparse matrix.
    """

    data: Any
    names: list[Any] | None
    read_column: Callable[[Any, int, bool], Column] | None
    #: All of it, if it is a matrix of numbers or is best read as one.
    numbers: Array | None = None


def open_source(X: Any) -> Source:
    """Recognise X, and check that it has rows and columns."""
    source = Source(X, None, None) if issparse(X) else _open_frame(X) or _open_array(_to_array(X))
    data = source.data
    shape = data.shape
    if len(shape) != 2 or 0 in shape or (source.names is None and data.dtype.kind == "c"):
        # scikit-learn words the error, as its estimator checks expect.
        stand_in = data if source.names is None else np.empty(shape)
        check_array(stand_in, accept_sparse=True, dtype=None, ensure_all_finite=False)
        raise ValueError(f"X must have rows and columns, but has shape {shape}.")
    return source


def _open_frame(X: Any) -> Source | None:
    """Open X if it is a frame.

    Wrapping a frame in narwhals takes longer than predicting a row, so the three common libraries
    are read directly, and narwhals converts the others.
    """
    if isinstance(X, np.ndarray | list | tuple):
        return None
    if isinstance(X, nw.DataFrame | nw.LazyFrame):
        X = X.to_native()
    if nw.dependencies.is_pandas_dataframe(X):
        return _open_pandas(X)
    if nw.dependencies.is_polars_dataframe(X):
        return Source(X, X.columns, _column_reader("polars"))
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        table = X if isinstance(X, pyarrow.Table) else pyarrow.table(X)
        return Source(table, X.schema.names, _column_reader("arrow"))
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy frame ({type(X).__name__}). Load it into memory first, for example "
            "with X.collect() or X.compute()."
        )
    return _open_frame(frame.to_arrow()) if isinstance(frame, nw.DataFrame) else None


def _open_pandas(frame: Any) -> Source:
    """Making a Series is slow, so a short frame of one dtype is read as a matrix."""
    source = Source(frame, frame.columns.tolist(), _column_reader("pandas"))
    if len(frame) > 4096 or len(dtypes := set(frame.dtypes.tolist())) != 1:
        return source
    if not isinstance(dtype := dtypes.pop(), np.dtype) or dtype.kind not in "fiub":
        return source
    matrix = frame.to_numpy()
    return Source(frame, source.names, lambda _, index, __: from_numpy(matrix[:, index]), matrix)


def _open_array(array: Array) -> Source:
    return Source(array, None, _read_array_column, array if array.dtype.kind in "fiub" else None)


@cache
def _column_reader(library: str) -> Callable[[Any, int, bool], Column]:
    """Import a library's reader on first use, as none of the libraries is required."""
    return import_module(f".from_{library}", __package__).read_column


def _to_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        if X.dtype.kind in "Mm":
            return np.asarray(X.filled(X.dtype.type("NaT")))
        gap = np.array(np.nan if X.dtype.kind in "fiubc" else None)
        return np.where(X.mask, gap, np.asarray(X))
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"X must be a table whose rows are of equal length: {error}") from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        # NumPy would turn the numbers in rows that also hold text into text.
        return np.asarray(X, dtype=object)
    return array


def _read_array_column(array: Array, index: int, as_category: bool) -> Column:
    return from_numpy(array[:, index])


@cache
def _estimator_class(name: str) -> type:
    return type(name, (BaseEstimator,), {})


def check_columns(source: Source, names: Sequence[str] | None, n_columns: int, owner: str) -> None:
    """Raise or warn as scikit-learn does if X has other columns than in training."""
    fitted = _estimator_class(owner)()
    fitted.n_features_in_ = n_columns
    if names is not None:
        fitted.feature_names_in_ = np.array(names, dtype=object)
    _refuse_duplicates(source.names or [])
    validate_data(fitted, source.data, reset=False, skip_check_array=True)


def _refuse_duplicates(names: list[Any]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop them.")


def feature_names(source: Source) -> list[str] | None:
    """Return the column names if scikit-learn would keep them."""
    if source.names is None:
        return None
    _refuse_duplicates(source.names)
    types = set(map(type, source.names))
    if str in types and len(types) > 1:
        # Raises scikit-learn's TypeError for names of mixed types.
        validate_data(BaseEstimator(), source.data, skip_check_array=True)
    return source.names if types == {str} else None


def column_names(X: Any) -> list[str] | None:
    """Return the column names of X if it is a frame and all are strings."""
    frame = _open_frame(X)
    return feature_names(frame) if frame else None


def column_keys(X: Any) -> list[str] | None:
    """Return the column names of X as text if it is a frame, whatever their types."""
    frame = _open_frame(X)
    return as_keys(frame.names) if frame and frame.names else None


def check_frame_names(X: Any, trained: list[str] | None) -> None:
    """Refuse a frame for a custom base estimator whose columns are not those of training."""
    if trained and (found := column_keys(X)):
        check_names(found, trained)


def count_rows(X: Any) -> int:
    """Return the number of rows of a frame, a list, a sparse matrix or an array of any rank."""
    frame = _open_frame(X)
    data = frame.data if frame else X
    if isinstance(data, list | tuple):
        return len(data)
    shape = data.shape if hasattr(data, "shape") else np.asarray(data).shape
    if not shape:
        raise TypeError(f"X must have a row for each sample, but is one {type(X).__name__}.")
    return int(shape[0])


def count_columns(X: Any) -> int | None:
    """Return the length of X's second axis, or None if it has none, as a list of texts has not."""
    if isinstance(X, list | tuple):
        widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in X}
        return widths.pop() if len(widths) == 1 else None
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return int(shape[1]) if len(shape) > 1 else None


def take_rows(X: Any, rows: Array | Sequence[int]) -> Any:
    """Return the rows at the given positions, in the same kind of container."""
    rows = np.asarray(rows, np.intp)
    if isinstance(X, np.ndarray):
        return X[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if issparse(X):
        return (X if X.format in ("csr", "csc") else X.tocsr())[rows]
    if type(X).__module__ == "pyarrow.lib":
        X = import_module(".from_arrow", __package__).without_views(X)
    if hasattr(X, "take"):
        return X.take(rows)
    wrapped = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[rows].to_native()
    return np.asarray(X)[rows]
