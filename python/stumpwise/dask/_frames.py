"""Prepares Dask's data frames, by reading the plans behind them. Those have no public API."""

from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr import _expr
from dask.dataframe.dask_expr._concat import Concat
from dask.dataframe.dask_expr._repartition import Repartition
from dask.dataframe.dask_expr.io.io import FromPandas
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from pandas.api.types import infer_dtype, is_object_dtype

FRAMES = (dd.DataFrame, dd.Series, dd.Index)

_REARRANGE = (Concat, Repartition, _expr.Partitions)
_IGNORE_VALUES = (
    FromPandas,
    *_REARRANGE,
    _expr.Projection,
    _expr.Drop,
    _expr.ResetIndex,
    _expr.Sample,
)
_ROW_BY_ROW = (
    FromPandas,
    ReadParquet,
    *_REARRANGE,
    _expr.Elemwise,
    _expr.Filter,
    _expr.DropnaFrame,
)


def _is_repeatable(step: Any) -> bool:
    """Whether running the step twice gives the same rows in the same order."""
    has_function = any(callable(own) and not isinstance(own, type) for own in step.operands)
    return isinstance(step, _ROW_BY_ROW) and not (has_function or isinstance(step, _expr.Split))


def read_less(*inputs: Any) -> list[Any]:
    """Have the frames among the inputs load only their own columns, if their rows stay matched."""
    # Optimised apart, X and y each run the steps that they share.
    steps = (step for data in inputs if isinstance(data, FRAMES) for step in data.expr.walk())
    if not all(map(_is_repeatable, steps)):
        return list(inputs)
    return [data.optimize(fuse=False) if isinstance(data, FRAMES) else data for data in inputs]


def _sources(frame: Any) -> list[Any]:
    return [own for own in frame.expr.find_operations(FromPandas) if own.pyarrow_strings_enabled]


def _made_text(source: Any) -> list[Any]:
    """Return the names of the columns that a source reads, and turns from other objects to text."""
    table = source.frame._data
    columns = [table] if isinstance(table, pd.Series) else [table[name] for name in source.columns]
    objects = filter(is_object_dtype, columns)
    return [column.name for column in objects if infer_dtype(column) not in ("string", "empty")]


def with_own_types(data: Any) -> Any:
    """Undo `from_pandas` turning objects that are not text, such as dates, into text."""
    if not isinstance(data, dd.DataFrame | dd.Series) or not (sources := _sources(data)):
        return data
    dtypes = [data.dtype] if isinstance(data, dd.Series) else data.dtypes
    if not any(isinstance(dtype, pd.StringDtype) for dtype in dtypes):
        return data
    changed = [name for source in _sources(data.simplify()) for name in _made_text(source)]
    if not changed:
        return data
    if not all(isinstance(step, _IGNORE_VALUES) for step in data.expr.walk()):
        raise ValueError(
            f"dd.from_pandas has turned the columns {changed} into text. Give them a dtype other "
            "than object first, or call dask.config.set({'dataframe.convert-string': False})."
        )
    plan: Any = data.expr
    for source in sources:
        unchanged = source.substitute_parameters({"pyarrow_strings_enabled": False})
        plan = plan.substitute(source, unchanged)
    return type(data)(plan)
