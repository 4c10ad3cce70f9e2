"""Prepares Dask's data frames, by reading the plans behind them. Those have no public API."""

from typing import Any

import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr import _expr
from dask.dataframe.dask_expr._concat import Concat
from dask.dataframe.dask_expr._repartition import Repartition
from dask.dataframe.dask_expr.io.io import IO, FromPandas
from pandas.api.types import infer_dtype, is_object_dtype

FRAMES = (dd.DataFrame, dd.Series, dd.Index)

_REARRANGE = (IO, Concat, Repartition, _expr.Partitions)
_KEEP_ROW_ORDER = (*_REARRANGE, _expr.Blockwise)
_IGNORE_VALUES = (
    *_REARRANGE,
    *(_expr.Projection, _expr.Drop, _expr.ResetIndex, _expr.Sample, _expr.Split, _expr.SplitTake),
)


def _has_only(frame: Any, steps: tuple[type, ...]) -> bool:
    return all(isinstance(step, steps) for step in frame.expr.walk())


def read_less(*inputs: Any) -> list[Any]:
    """Have the frames among the inputs load only their own columns, if their rows stay matched."""
    # Optimised apart, X and y would each run a shuffle that they share, and in another order.
    if not all(_has_only(data, _KEEP_ROW_ORDER) for data in inputs if isinstance(data, FRAMES)):
        return list(inputs)
    # Fusing would likewise run a shared function twice, and it may be random.
    return [data.optimize(fuse=False) if isinstance(data, FRAMES) else data for data in inputs]


def _columns(data: Any) -> list[tuple[Any, Any]]:
    return [(data.name, data)] if isinstance(data, pd.Series) else list(data.items())


def with_own_types(data: Any) -> Any:
    """Undo `from_pandas` turning objects that are not text, such as dates, into text."""
    if not isinstance(data, dd.DataFrame | dd.Series):
        return data
    sources = [own for own in data.expr.find_operations(FromPandas) if own.pyarrow_strings_enabled]
    if not sources:
        return data
    dtypes = [(data.name, data.dtype)] if isinstance(data, dd.Series) else data.dtypes.items()
    texts = {name for name, dtype in dtypes if isinstance(dtype, pd.StringDtype)}
    changed = [
        name
        for source in sources
        for name, column in _columns(source.frame._data)
        if name in texts
        and is_object_dtype(column)
        and infer_dtype(column) not in ("string", "empty")
    ]
    if not changed:
        return data
    if not _has_only(data, _IGNORE_VALUES):
        raise ValueError(
            f"dd.from_pandas has turned the columns {changed} into text. Give them a dtype other "
            "than object first, or call dask.config.set({'dataframe.convert-string': False})."
        )
    plan: Any = data.expr
    for source in sources:
        unchanged = source.substitute_parameters({"pyarrow_strings_enabled": False})
        plan = plan.substitute(source, unchanged)
    return type(data)(plan)
