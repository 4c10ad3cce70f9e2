"""The forms to which every library's columns are reduced."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .cells import CellKind, common_kind, read_cell, to_seconds
from .table import Array, Buffer, SparseColumn, dense_buffer

# Up to this many rows, a Python list is quicker than the fixed cost of a library's factorizing.
FEW_ROWS = 32

PLAIN_NUMBERS = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64})


class Numbers(NamedTuple):
    """A column of numbers, or of seconds, in which NaN is missing."""

    kind: CellKind
    values: Array


class Labels(NamedTuple):
    """A column of Python values, which may repeat or be missing.

    Row i holds `labels()[codes[i]]`, where code -1 is missing. Without codes, each row has a label
    of its own. `declared` marks a category dtype. Columns with the same `identity`, an immutable
    object, have the same labels, which then need not be fetched again. An ordered category has
    `order`, which gives all of its levels from the lowest.
    """

    labels: Callable[[], list[Any]]
    codes: Array | None = None
    declared: bool = False
    identity: object = None
    order: Callable[[], list[Any]] | None = None

    def per_row(self, per_label: Array, missing: float) -> Array:
        """Spread a value for each label over the rows."""
        if self.codes is None:
            return per_label
        return np.append(per_label, np.array(missing, per_label.dtype)).take(self.codes)

    def labels_in_use(self) -> list[Any]:
        """Return the labels, with None for those that no row holds."""
        labels = self.labels()
        if self.codes is None:
            return labels
        in_use = np.zeros(len(labels) + 1, bool)
        in_use[self.codes] = True
        return [label if used else None for label, used in zip(labels, in_use, strict=False)]


# A column that is read as a category is never sparse.
type Column = Numbers | Labels | SparseColumn


def factorize(values: list[Any]) -> tuple[list[Any], Array]:
    """Return the distinct values, and the place of each value among them."""
    places: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, values), np.int32, len(values))
    return list(places), codes


def count_whole_numbers(values: Array) -> tuple[Array, Array]:
    """The same for small numbers from 0 up, which are told apart by counting and not by sorting."""
    occurs = np.bincount(values) > 0
    return np.flatnonzero(occurs), values if occurs.all() else (occurs.cumsum() - 1).take(values)


def from_numpy(array: Array) -> Column:
    """Read a one-dimensional array of any dtype."""
    dtype_kind = array.dtype.kind
    if dtype_kind in "fiub":
        return Numbers("number", array)
    if dtype_kind in "Mm":
        return Numbers("datetime" if dtype_kind == "M" else "duration", to_seconds(array))
    return Labels(array.tolist)


def holds_text(column: Labels) -> bool:
    """Tell whether the first label that is not missing is text."""
    first = next(filter(None, map(read_cell, column.labels())), None)
    return first is not None and first.kind == "text"


def to_numbers(column: Column) -> tuple[CellKind | None, Buffer]:
    """Return a column's kind and its numbers. Text has no numbers, and gives NaN."""
    if isinstance(column, SparseColumn):
        return "number", column
    if isinstance(column, Numbers):
        return column.kind, dense_buffer(column.values)
    labels = column.labels_in_use()
    if PLAIN_NUMBERS.issuperset(map(type, labels)):
        return "number", column.per_row(np.array(labels, np.float64), np.nan)
    cells = list(map(read_cell, labels))
    kind = common_kind(cells)
    numbers = [cell.value if cell and kind != "text" else None for cell in cells]
    return kind, column.per_row(np.array(numbers, np.float64), np.nan)


def is_blank(numbers: Buffer) -> bool:
    """Tell whether every value is missing."""
    if isinstance(numbers, SparseColumn):
        return is_blank(np.append(numbers.values, numbers.fill))
    return bool(np.isnan(numbers).all())


def name_column(error: Exception, name: str | None, index: int) -> Exception:
    """Restate an error so that it says which column caused it."""
    error_type = TypeError if isinstance(error, TypeError) else ValueError
    return error_type(f"Cannot read column {index if name is None else name!r} of X: {error}")
