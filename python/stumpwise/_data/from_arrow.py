"""Reads Arrow columns, from pyarrow tables and from pandas."""

from typing import Any

import pyarrow as pa
from pyarrow import types

from .cells import to_seconds
from .columns import FEW_ROWS, Column, Labels, Numbers, from_numpy
from .orders import merge_orders

_TEXT_TYPES = frozenset({pa.string().id, pa.large_string().id})
_PLAIN_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def without_views(data: Any) -> Any:
    """Return a table or array whose text is in a layout that all of Arrow's functions take."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data.from_arrays(list(map(without_views, data.columns)), names=data.schema.names)
    dtype = data.type
    if plain := _PLAIN_TYPES.get(str(dtype)):
        return data.cast(plain)
    if types.is_dictionary(dtype) and (plain := _PLAIN_TYPES.get(str(dtype.value_type))):
        return data.cast(pa.dictionary(dtype.index_type, plain, dtype.ordered))
    return data


def read_column(table: Any, index: int, as_category: bool) -> Column:
    """Read a column of a Table or RecordBatch."""
    return read_array(table.column(index), as_category)


def read_array(array: Any, as_category: bool) -> Column:
    """Read an Array or ChunkedArray."""
    array = without_views(array)
    dtype = array.type
    declared = types.is_dictionary(dtype)
    if declared and dtype.ordered:
        return _read_ordered(array)
    is_integer = types.is_integer(dtype)
    # Integers with nulls would become floats, which merges large identifiers.
    if declared or dtype.id in _TEXT_TYPES or (as_category and is_integer and array.null_count):
        return _read_labels(array, declared)
    if is_integer or types.is_floating(dtype):
        return Numbers("number", array.to_numpy(zero_copy_only=False))
    if types.is_boolean(dtype):
        return read_array(array.cast(pa.uint8()), as_category=False)
    if types.is_decimal(dtype):
        # Through text, because the direct cast does not give the nearest float.
        return read_array(array.cast(pa.string()).cast(pa.float64()), as_category)
    if types.is_time(dtype):
        since_midnight = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
        return Numbers("time", to_seconds(since_midnight.to_numpy(zero_copy_only=False)))
    if types.is_timestamp(dtype) and dtype.tz:
        return Numbers("datetime_utc", to_seconds(array.to_numpy(zero_copy_only=False)))
    if types.is_timestamp(dtype) or types.is_date(dtype) or types.is_duration(dtype):
        return from_numpy(array.to_numpy(zero_copy_only=False))
    return Labels(array.to_pylist)


def _read_ordered(array: Any) -> Labels:
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]

    def order() -> list[Any]:
        return merge_orders(chunk.dictionary.to_pylist() for chunk in chunks)

    return _read_labels(array, declared=True)._replace(order=order)


def _read_labels(array: Any, declared: bool) -> Labels:
    if len(array) <= FEW_ROWS:
        return Labels(array.to_pylist, None, declared)
    if isinstance(array, pa.ChunkedArray):
        chunks = array if declared else array.dictionary_encode()
        array = chunks.chunk(0) if chunks.num_chunks == 1 else _join_chunks(chunks)
    if not types.is_dictionary(array.type):
        array = array.dictionary_encode()
    elif len(array.dictionary) > len(array):
        array = array.dictionary_decode().dictionary_encode()
    codes = array.indices
    if codes.null_count or types.is_unsigned_integer(codes.type):
        codes = codes.cast(pa.int32()).fill_null(-1)
    return Labels(array.dictionary.to_pylist, codes.to_numpy(), declared)


def _join_chunks(chunks: Any) -> Any:
    """Join dictionary chunks, whose labels together may outnumber a narrow index type."""
    value_type = chunks.type.value_type
    if any(chunk.dictionary.null_count for chunk in chunks.chunks):
        # Arrow cannot merge dictionaries that hold a null.
        return chunks.cast(value_type).combine_chunks()
    return chunks.cast(pa.dictionary(pa.int32(), value_type)).combine_chunks()
