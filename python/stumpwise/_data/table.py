"""The forms in which the core takes a table, and the conversion of numbers to them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Kind = Literal["number", "category", "datetime", "datetime_utc", "duration", "time"]
type Level = str | int | float | bool
# Format, rows, columns, indptr, indices, data.
type Sparse = tuple[Literal["csc", "csr"], int, int, Array, Array, Array]


class SparseColumn(NamedTuple):
    """The values of some rows, which ascend. All others have the value `fill`."""

    n_rows: int
    rows: NDArray[np.int32]
    values: Array
    fill: float

    def dense(self) -> Array:
        values = np.full(self.n_rows, self.fill)
        values[self.rows] = self.values
        return values


type Buffer = Array | SparseColumn
# A list has a buffer for each column, or None where the model does not read the column.
type Table = Array | list[Buffer | None] | Sparse
# Matrices of one dtype, one below the other. A Dask worker fits on them without joining them.
type RowBlocks = tuple[Array, ...]

BORROWED_DTYPES = frozenset(map(np.dtype, ["f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4"]))


@dataclass(frozen=True, slots=True)
class Feature:
    """A column of X. A category holds indices into `levels`; dates and times hold seconds."""

    name: str | None
    kind: Kind
    levels: tuple[Level, ...] = ()
    #: Whether the levels ascend.
    ordered: bool = False


UNNAMED_NUMBER = Feature(None, "number")


def to_json(value: Any, source: str) -> str:
    """Return JSON for the core, which takes only valid Unicode. `source` is where it came from."""
    text = json.dumps(value, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{source} holds text that is not valid Unicode, near "
            f"{text[max(error.start - 20, 0) : error.end]!a}. Read it with the right encoding."
        ) from None
    return text


def feature_entries(features: Sequence[Feature]) -> list[dict[str, Any]]:
    """Return features in the form of a model file."""
    return [{name: getattr(entry, name) for name in Feature.__slots__} for entry in features]


def features_to_json(features: Sequence[Feature]) -> str | None:
    """Return features as the core takes them, or None if all are unnamed numbers."""
    is_plain = features.count(UNNAMED_NUMBER) == len(features)
    return None if is_plain else to_json(feature_entries(features), "X")


def features_from_json(entries: list[dict[str, Any]] | None, n_features: int) -> list[Feature]:
    """The reverse of `features_to_json`, once parsed."""
    if entries is None:
        return [UNNAMED_NUMBER] * n_features
    return [
        Feature(
            e.get("name"),
            e.get("kind", "number"),
            tuple(e.get("levels", ())),
            e.get("ordered", False),
        )
        for e in entries
    ]


def table_length(table: Table) -> int:
    """Return the number of rows in a table's buffers."""
    if isinstance(table, list):
        column = next(column for column in table if column is not None)
        return column.n_rows if isinstance(column, SparseColumn) else len(column)
    return table[1] if isinstance(table, tuple) else len(table)


def dense_buffer(numbers: Array) -> Array:
    """Return the numbers in a form that the core can borrow, copying only if need be."""
    if numbers.dtype in BORROWED_DTYPES:
        size = numbers.itemsize
        if numbers.flags.aligned and not (numbers.strides[0] % size or numbers.strides[-1] % size):
            return numbers
        return numbers.copy(order="K")
    if numbers.dtype.kind == "b":
        return numbers.view(np.uint8)
    native = numbers.dtype.newbyteorder("=")
    return numbers.astype(native if native in BORROWED_DTYPES else np.float64)


def sparse_buffers(matrix: Any, layout: Literal["csc", "csr"]) -> Sparse:
    """Return the arrays of a SciPy matrix, sorted and without duplicates."""
    tidy = matrix.asformat(layout)
    if not tidy.has_canonical_format:
        tidy = tidy.copy() if tidy is matrix else tidy
        tidy.sum_duplicates()
    n_stored = tidy.indptr[-1]
    index_dtype = np.int32 if tidy.indptr.dtype == tidy.indices.dtype == np.int32 else np.int64
    data_dtype = np.float32 if np.can_cast(tidy.dtype, np.float32) else np.float64
    return (
        layout,
        int(tidy.shape[0]),
        int(tidy.shape[1]),
        np.require(tidy.indptr, index_dtype, ["C", "A"]),
        np.require(tidy.indices[:n_stored], index_dtype, ["C", "A"]),
        np.require(tidy.data[:n_stored], data_dtype, ["C", "A"]),
    )
