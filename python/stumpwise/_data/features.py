"""Reads the training table, and decides what kind of feature each column is."""

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series

from .._util.warn import warn
from .categories import LevelMatcher, find_levels
from .columns import Column, Labels, holds_text, name_column, to_numbers
from .disguised import refuse_disguised, stray_text
from .names import as_keys, in_column_order
from .requests import is_request
from .sources import feature_names, open_source
from .table import UNNAMED_NUMBER, Buffer, Feature, Table, dense_buffer, sparse_buffers


def _warn(message: str) -> None:
    warn(message, UserWarning)


def read_training(
    X: Any, categorical_features: Any = "from_dtype", report: Callable[[str], None] = _warn
) -> tuple[Table, list[Feature]]:
    """Return the buffers of X, and a description of each column. Warnings go to `report`."""
    if is_request(X):
        raise TypeError(
            "Dicts and structured arrays serve for predictions only. To fit, make a data frame of "
            "X, as with pandas.DataFrame(X)."
        )
    source = open_source(X)
    n_columns = source.data.shape[1]
    names = feature_names(source)
    listed = listed_columns(categorical_features, source.names and as_keys(source.names), n_columns)
    if source.read_column is None:
        if listed:
            raise ValueError(
                "categorical_features cannot be used with a sparse X. Pass a data frame or a dense "
                "array, or one-hot encode the categories."
            )
        return sparse_buffers(source.data, "csc"), [UNNAMED_NUMBER] * n_columns
    if source.numbers is not None and not listed:
        named = [Feature(name, "number") for name in names or ()]
        return dense_buffer(source.numbers), named or [UNNAMED_NUMBER] * n_columns

    buffers: list[Buffer | None] = []
    features = []
    by_dtype = categorical_features is not None
    for index in range(n_columns):
        name = names[index] if names else None
        try:
            column = source.read_column(source.data, index, index in listed)
            buffer, feature, is_text = _read_feature(column, name, index in listed, by_dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise name_column(error, name, index) from error
        if is_text and (stray := stray_text(feature.levels)) is not None:
            report(
                f"Column {index if name is None else name!r} of X holds numbers as text, and the "
                f"cell {stray[:40]!r} is not one. It is read as a category, so its order is lost "
                "and any new number counts as missing. Convert it, as with read_csv's na_values, "
                "or list it in categorical_features."
            )
        buffers.append(buffer)
        features.append(feature)
    return buffers, features


def check_listed(
    categorical_features: Any, features: Sequence[Feature], keys: list[str] | None
) -> None:
    """Refuse to resume a fit in which a column that is now listed was not a category."""
    listed = listed_columns(categorical_features, keys, len(features))
    if any(features[index].kind != "category" for index in listed):
        raise ValueError(
            "warm_start needs the same categorical_features as the earlier fit; turn it off to "
            "fit afresh."
        )


def _read_feature(
    column: Column, name: str | None, is_listed: bool, by_dtype: bool
) -> tuple[Buffer, Feature, bool]:
    """Also return whether it is a category only for holding text."""
    is_text = False
    if isinstance(column, Labels):
        column = column._replace(labels=column.labels().copy)
        if by_dtype and not is_listed and column.order is not None:
            _, levels = find_levels(Labels(column.order))
            codes = LevelMatcher(levels).match(column)[0]
            return codes, Feature(name, "category", levels, True), False
        is_listed = is_listed or (by_dtype and column.declared)
        is_text = by_dtype and not is_listed and holds_text(column)
    if is_listed or is_text:
        codes, levels = find_levels(column)
        if is_text:
            refuse_disguised(codes, levels)
        return codes, Feature(name, "category", levels), is_text
    kind, numbers = to_numbers(column)
    if kind == "text":
        raise ValueError(
            "it holds text, but categorical_features is None. Set "
            "categorical_features='from_dtype', or convert the column to numbers."
        )
    return numbers, Feature(name, kind or "number"), False


def listed_columns(choice: Any, names: list[str] | None, n_columns: int) -> set[int]:
    """Return the positions of the columns that `categorical_features` names."""
    if choice is None or (isinstance(choice, str) and choice == "from_dtype"):
        return set()
    if is_pandas_series(choice) and choice.dtype.kind == "b":
        choice = in_column_order("categorical_features", choice, names, False)
    if isinstance(choice, Iterable) and not isinstance(choice, str | bytes | dict):
        items = list(choice)
        if not items:
            return set()
        if all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) != n_columns:
                raise ValueError(
                    f"categorical_features is a mask of length {len(items)}, but X has "
                    f"{n_columns} columns. Give one boolean for each column."
                )
            return {index for index, chosen in enumerate(items) if chosen}
        if all(isinstance(item, str) for item in items):
            return _named_columns(items, names)
        if all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
            outside = [int(item) for item in items if not 0 <= item < n_columns]
            if outside:
                raise ValueError(
                    f"categorical_features holds {outside}, but the columns of X are numbered "
                    f"from 0 to {n_columns - 1}."
                )
            return set(map(int, items))
    raise ValueError(
        "categorical_features must be 'from_dtype', None, a list of column indices, a list of "
        f"column names or a boolean mask, not {choice!r}."
    )


def _named_columns(chosen: list[str], names: list[str] | None) -> set[int]:
    if names is None:
        raise ValueError(
            "categorical_features holds names, but X has no column names. Give column indices, "
            "or pass a data frame."
        )
    positions = {name: index for index, name in enumerate(names)}
    unknown = [str(name) for name in chosen if name not in positions]
    if unknown:
        raise ValueError(f"categorical_features holds {unknown}, which are not columns of X.")
    return {positions[name] for name in chosen}
