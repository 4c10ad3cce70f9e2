"""Turns whatever X the user has into the buffers that the core reads."""

from .groups import group_rows
from .reader import Reader
from .sources import column_names, count_columns, count_rows, take_rows
from .table import Feature, Table
from .training import check_listed, read_training

__all__ = [
    "Feature",
    "Reader",
    "Table",
    "check_listed",
    "column_names",
    "count_columns",
    "count_rows",
    "group_rows",
    "read_training",
    "take_rows",
]
