"""Compares column names of any type, and reads settings that are given by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw


def as_keys(names: Iterable[Any]) -> list[str]:
    """Return names as text, so that numbers and tuples can be compared and saved."""
    return [name if type(name) is str else _as_key(name) for name in names]


def _as_key(name: Any) -> str:
    if isinstance(name, tuple):
        return f"({', '.join(as_keys(name))})"
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _are_positions(keys: list[str]) -> bool:
    """Whether these are the numbers that pandas gives to columns or rows without names."""
    return all(key == str(place) for place, key in enumerate(keys))


def check_names(found: Sequence[Any], trained: list[str], is_comparable: bool = True) -> None:
    """Refuse columns that are in another order or, if `is_comparable`, have other names."""
    keys = as_keys(found)
    if keys == trained or len(keys) != len(trained):
        return
    is_reordered = sorted(keys) == sorted(trained)
    is_unnamed = _are_positions(keys) or (_are_positions(trained) and set(keys).isdisjoint(trained))
    if is_reordered or (is_comparable and not is_unnamed):
        place = next(place for place, key in enumerate(keys) if key != trained[place])
        raise ValueError(
            "The feature names should match those that were passed during fit, in the same order. "
            f"Column {place} of X is {keys[place]!r}, but was {trained[place]!r} in training."
        )


def in_column_order(parameter: str, value: Any, keys: list[str] | None, default: Any) -> Any:
    """Return a dict or pandas Series as a list in the columns' order, and others as given."""
    if nw.dependencies.is_pandas_series(value):
        index = as_keys(value.index.tolist())
        if keys is None or (_are_positions(index) and sorted(index) != sorted(keys)):
            return value
        entries = list(zip(index, value.tolist(), strict=True))
    elif isinstance(value, Mapping):
        entries = list(zip(as_keys(value), value.values(), strict=True))
    else:
        return value
    by_name, known = dict(entries), set(keys or ())
    if unknown := [key for key in by_name if key not in known]:
        raise ValueError(
            f"{parameter} names {unknown}, which are not column names of X. Use a data frame's "
            "names, or give a list with an entry for each feature."
        )
    if len(by_name) < len(entries):
        raise ValueError(f"{parameter} names a column twice. Give one entry for each.")
    return [by_name.get(key, default) for key in keys or ()]


def read_names(feature_names: Any, n_features: int) -> list[Any]:
    """Return the argument `feature_names` as a list with an entry for each column."""
    is_list = isinstance(feature_names, Iterable) and not isinstance(
        feature_names, str | Mapping | set
    )
    if not is_list or len(names := list(feature_names)) != n_features:
        raise ValueError(
            f"feature_names must list a name for each of the {n_features} features, in order."
        )
    return names
