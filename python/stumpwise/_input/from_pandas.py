"""Reads the columns of a pandas frame."""

from typing import Any

import numpy as np
import pandas as pd

from .cells import to_seconds
from .columns import Column, Labels, Numbers, from_numpy
from .table import Array

_SAMPLE_ROWS = 1024


def read_column(frame: Any, index: int, as_category: bool) -> Column:
    """Read a column by its position."""
    # The public accessors build a Series, which makes a one-row prediction about 5 times slower.
    array = frame._get_column_array(index)
    if isinstance(array, np.ndarray):
        return _read_numpy(array)
    if isinstance(array, pd.Categorical):
        categories = array.dtype.categories
        order = categories.tolist if array.ordered else None
        return Labels(categories.tolist, array.codes, True, categories, order)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        from .from_arrow import read_array

        return read_array(array.__arrow_array__(), as_category)
    if isinstance(array, pd.arrays.DatetimeArray) and array.tz is not None:
        return Numbers("datetime_utc", to_seconds(array.tz_convert(None).to_numpy()))
    if isinstance(array, pd.arrays.PeriodArray):
        return from_numpy(array.to_timestamp().to_numpy())
    if isinstance(array, pd.arrays.IntegerArray) and as_category:
        # As floats, large identifiers would merge.
        codes, distinct = array.factorize()
        return Labels(distinct.tolist, codes)
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        dtype = np.float32 if array.dtype == "Float32" else np.float64
        return Numbers("number", array.to_numpy(dtype, na_value=np.nan))
    return _read_numpy(np.asarray(array))


def _read_numpy(array: Array) -> Column:
    if array.dtype.kind != "O" or len(array) < _SAMPLE_ROWS:
        return from_numpy(array)
    # File readers let equal strings share one object, and addresses hash faster than text.
    if len(pd.unique(_addresses(array[:_SAMPLE_ROWS]))) > _SAMPLE_ROWS * 0.9:
        return from_numpy(array)
    codes, distinct = pd.factorize(_addresses(array), size_hint=_SAMPLE_ROWS)
    example_rows = np.empty(len(distinct), np.intp)
    example_rows[codes] = np.arange(len(codes))
    return Labels(array[example_rows].tolist, codes)


def _addresses(objects: Array) -> Array:
    return np.frombuffer(objects.tobytes(), np.intp)
