"""Groups the equal rows of a column of labels, without making a Python object of each."""

from collections.abc import Sized
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse

from .columns import Labels, count_whole_numbers, factorize
from .sources import open_source
from .table import Array

# Below this, grouping costs more than it saves.
_MANY_ROWS = 2000


def group_rows(y: Any) -> tuple[Array, Array] | None:
    """Return one row of each group, and each row's group. Groups may have equal labels.

    Gives None where converting y to an array is as quick, or a label is missing.
    """
    if isinstance(y, np.ndarray) or issparse(y) or not isinstance(y, Sized):
        return None
    codes = _codes(y) if len(y) >= _MANY_ROWS else None
    if codes is None or codes.min() < 0:
        return None
    found, codes = count_whole_numbers(codes)
    examples = np.empty(len(found), np.intp)
    examples[codes] = np.arange(len(codes))
    return examples, codes


def _codes(y: Any) -> Array | None:
    if isinstance(y, list | tuple):
        return factorize(list(y))[1] if set(map(type, y)) == {str} else None
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow and isinstance(y, pyarrow.Array | pyarrow.ChunkedArray):
        frame = pyarrow.table({"y": y})
    elif nw.dependencies.is_pandas_series(y) or nw.dependencies.is_polars_series(y):
        frame = y.to_frame()
    else:
        return None
    source = open_source(frame)
    column = source.read_column(source.data, 0, False) if source.read_column else None
    return column.codes if isinstance(column, Labels) else None
