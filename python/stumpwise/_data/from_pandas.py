"""Reads the columns of a pandas frame."""

from typing import Any

import numpy as np
import pandas as pd

from .cells import to_seconds
from .columns import Column, Labels, Numbers, from_numpy
from .table import SparseColumn, dense_buffer


def read_column(frame: Any, index: int, as_category: bool) -> Column:
    """Read a column by its position."""
    name = frame.columns[index]
    series = frame[name] if type(name) is str and frame.columns.is_unique else frame.iloc[:, index]
    if isinstance(series.dtype, np.dtype):
        return from_numpy(series.to_numpy())
    array = series.array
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
    if isinstance(array, pd.arrays.SparseArray) and array.dtype.kind in "fiub" and not as_category:
        fill = np.nan if pd.isna(array.fill_value) else float(array.fill_value)
        rows = np.require(array.sp_index.indices, np.int32, ["C", "A"])
        values = np.ascontiguousarray(dense_buffer(array.sp_values))
        return SparseColumn(len(array), rows, values, fill)
    return from_numpy(np.asarray(array))
