"""Reads the columns of a polars frame."""

import numpy as np
import polars as pl

from .cells import to_seconds
from .columns import FEW_ROWS, Column, Labels, Numbers, from_numpy
from .table import Array

_SAMPLE_ROWS = 1024


def read_column(frame: pl.DataFrame, index: int, as_category: bool) -> Column:
    """Read a column by its position."""
    series = frame.to_series(index)
    dtype = series.dtype
    declared = isinstance(dtype, pl.Categorical | pl.Enum)
    if declared or isinstance(dtype, pl.String):
        if len(series) <= FEW_ROWS:
            labels = Labels(series.to_list, None, declared)
        else:
            labels = _read_categories(series) if declared else _read_text(series)
        if isinstance(dtype, pl.Enum):
            return labels._replace(order=lambda: dtype.categories.to_list())
        return labels
    if dtype.is_integer():
        # These would become floats, which merges large identifiers.
        is_wide = str(dtype).endswith("128")
        if as_category and (is_wide or series.has_nulls()):
            return Labels(series.to_list)
        return Numbers("number", (series.cast(pl.Float64) if is_wide else series).to_numpy())
    if isinstance(dtype, pl.Boolean):
        return Numbers("number", series.cast(pl.UInt8).to_numpy())
    if isinstance(dtype, pl.Decimal):
        # Through text, because the direct cast does not give the nearest float.
        return Numbers("number", series.cast(pl.String).cast(pl.Float64).to_numpy())
    if isinstance(dtype, pl.Time):
        return Numbers("time", to_seconds(series.to_physical().cast(pl.Duration("ns")).to_numpy()))
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return Numbers("datetime_utc", to_seconds(series.to_numpy()))
    if dtype.is_float() or dtype.is_temporal():
        return from_numpy(series.to_numpy())
    return Labels(series.to_list)


def _read_text(series: pl.Series) -> Labels:
    # A sample finds the common values, which saves hashing most rows twice.
    common = series.head(_SAMPLE_ROWS).unique().drop_nulls()
    coded = series.cast(pl.Enum(common), strict=False)
    labels, codes = common.to_list(), _codes(coded)
    if coded.null_count() > series.null_count():
        rows = np.flatnonzero(codes < 0)
        rest = series.gather(rows)
        rare = rest.unique().drop_nulls()
        rare_codes = _codes(rest.cast(pl.Enum(rare))).astype(np.int32)
        codes = codes.copy()
        codes[rows] = np.where(rare_codes < 0, -1, rare_codes + len(labels))
        labels += rare.to_list()
    return Labels(labels.copy, codes)


def _read_categories(series: pl.Series) -> Labels:
    distinct = series.unique().drop_nulls()
    # Categorical codes are shared with other columns, so they are renumbered.
    in_use = _codes(distinct)
    renumbered = np.full(int(in_use.max(initial=0)) + 2, -1, np.int32)
    renumbered[in_use] = np.arange(len(in_use))
    return Labels(distinct.to_list, renumbered.take(_codes(series)), declared=True)


def _codes(series: pl.Series) -> Array:
    codes = series.to_physical()
    return (codes.cast(pl.Int32).fill_null(-1) if codes.has_nulls() else codes).to_numpy()
