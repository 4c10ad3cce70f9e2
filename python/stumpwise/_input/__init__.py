"""Turns whatever X the user has into the buffers that the core reads."""

from .cells import SPELLED_LEVEL
from .columns import factorize
from .groups import group_rows
from .names import check_names, in_column_order
from .orders import merge_orders
from .reader import Reader
from .sources import column_keys, column_names, count_columns, count_rows, take_rows
from .table import BORROWED_DTYPES, Feature, RowBlocks, Table, dense_buffer, table_length
from .training import check_listed, listed_columns, read_training

__all__ = [
    "BORROWED_DTYPES",
    "SPELLED_LEVEL",
    "Feature",
    "Reader",
    "RowBlocks",
    "Table",
    "check_listed",
    "check_names",
    "column_keys",
    "column_names",
    "count_columns",
    "count_rows",
    "dense_buffer",
    "factorize",
    "group_rows",
    "in_column_order",
    "listed_columns",
    "merge_orders",
    "read_training",
    "table_length",
    "take_rows",
]
