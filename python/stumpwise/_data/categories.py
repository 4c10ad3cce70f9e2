"""Finds the levels of a category column in training, and matches them by value afterwards."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from .cells import Cell, changed_kind, common_kind, kind_of_levels, read_cell, to_level
from .columns import FEW_ROWS, Column, Labels, Numbers, count_whole_numbers, factorize
from .table import Array, Level

_MISSING, _UNSEEN = -1, -2


def _to_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    assert isinstance(column, Numbers)
    kind, values = column
    codes = None
    if len(values) > FEW_ROWS:
        if values.dtype.kind in "iu" and values.min() >= 0 and values.max() < len(values):
            values, codes = count_whole_numbers(values.astype(np.intp, copy=False))
        else:
            values, codes = np.unique(values, return_inverse=True)
    if kind == "number":
        return Labels(values.tolist, codes)
    cells = [None if np.isnan(seconds) else Cell(kind, seconds) for seconds in values.tolist()]
    return Labels(cells.copy, codes)


def find_levels(column: Column) -> tuple[Array, tuple[Level, ...]]:
    """Return each row's index into the levels, or -1 if it is missing, and the levels."""
    column = _to_labels(column)
    labels = column.labels()
    types = set(map(type, labels))
    if types <= {str, type(None)}:
        names = labels
    else:
        if column.codes is None and types <= {str, type(None), float, int, bool}:
            labels, codes = factorize(labels)
            column = Labels(labels.copy, codes)
        cells = list(map(read_cell, labels))
        common_kind(cells)
        names = [to_level(cell) if cell else None for cell in cells]
    # None goes first, so that subtracting one gives it the index of missing values.
    levels, places = factorize([None, *names])
    return column.per_row(places[1:] - 1, _MISSING), tuple(levels[1:])


def _to_float32(values: Any) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float64).astype(np.float32).astype(np.float64)


class LevelMatcher:
    """Gives each row of a column its index into the levels of a fitted model."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._kind = kind_of_levels(levels)
        self._indices: dict[object, int] = {level: index for index, level in enumerate(levels)}
        # The last labels seen and their indices: one tuple, so that threads see a matching pair.
        self._last: tuple[object, Array] | None = None

    def match(self, column: Column) -> tuple[Array, int]:
        """Return the indices, with -1 if missing and -2 if unseen, and how many are unseen."""
        if isinstance(column, Numbers) and column.values.dtype == np.float32:
            self._refuse_merged(column.values)
            column = column._replace(values=self._restore_whole(column.values))
        column = _to_labels(column)
        last = self._last
        if last and last[0] is column.identity and column.codes is not None:
            indices = last[1].take(column.codes)
        else:
            indices = self._match_labels(column)
        return indices, int(np.count_nonzero(indices == _UNSEEN))

    def code_of(self, label: object) -> int | None:
        """Return one value's index, -1 if it is missing, or None if it is unseen."""
        index = self._indices.get(label)
        index = self._look_closer(label) if index is None else index
        return None if index == _UNSEEN else index

    def _match_labels(self, column: Labels) -> Array:
        try:
            indices = self._look_up(column.labels())
        except ValueError:
            # Labels of the wrong kind do no harm if no row holds them.
            return column.per_row(self._look_up(column.labels_in_use()), _MISSING)
        if column.identity is not None:
            self._last = column.identity, np.append(indices, np.int32(_MISSING))
        return column.per_row(indices, _MISSING)

    @cached_property
    def _by_float32(self) -> dict[float, list[Any]]:
        """The numeric levels, by the float32 that each rounds to."""
        numbers = [level for level in self._indices if isinstance(level, int | float)]
        groups = defaultdict(list)
        for level, rounded in zip(numbers, _to_float32(numbers).tolist(), strict=True):
            groups[rounded].append(level)
        return dict(groups)

    @cached_property
    def _merged(self) -> list[float]:
        return [rounded for rounded, levels in self._by_float32.items() if len(levels) > 1]

    def _refuse_merged(self, values: Array) -> None:
        if self._merged and len(found := values[np.isin(values, self._merged)]):
            levels = self._by_float32[float(found[0])][:2]
            raise ValueError(
                f"it is float32, which cannot tell the levels {levels} apart. Pass it in the type "
                "that it had in training."
            )

    def _restore_whole(self, values: Array) -> Array:
        """Return a float32 column with the large whole levels that the cast has rounded."""
        is_large = np.abs(values) >= 2**24
        if not is_large.any():
            return values
        found, places = np.unique(values[is_large], return_inverse=True)
        restored = values.astype(np.float64)
        levels = [self._by_float32.get(value, [value])[0] for value in found.tolist()]
        restored[is_large] = np.array(levels, np.float64)[places]
        return restored

    def _match_cast(self, value: float) -> int:
        """Match a number to the one level that it equals once either has been through float32."""
        rounded = _to_float32(value).item()
        levels = self._by_float32.get(rounded, [])
        # Beyond 2**24, neighbouring IDs share a float32, so a whole number must match exactly.
        is_cast = len(levels) == 1 and value % 1 and rounded in (value, levels[0])
        return self._indices[levels[0]] if is_cast else _UNSEEN

    def _look_up(self, labels: list[object]) -> Array:
        found = map(self._indices.get, labels, repeat(_MISSING))
        if len(labels) <= FEW_ROWS:
            few = [
                index if index != _MISSING else self._look_closer(label)
                for index, label in zip(found, labels, strict=True)
            ]
            return np.array(few, np.int32)
        indices = np.fromiter(found, np.int32, len(labels))
        places = np.flatnonzero(indices == _MISSING)
        unmatched = list(map(labels.__getitem__, places.tolist()))
        if self._kind != "text" or not {str, type(None)}.issuperset(map(type, unmatched)):
            indices[places] = list(map(self._look_closer, unmatched))
        else:
            indices[places] = [_MISSING if label is None else _UNSEEN for label in unmatched]
        return indices

    def _look_closer(self, label: object) -> int:
        """Match a label that equals no level as it stands, such as a date."""
        cell = read_cell(label)
        if cell is None or self._kind is None:
            return _MISSING
        if cell.kind != self._kind:
            raise changed_kind(cell.kind, self._kind)
        index = self._indices.get(to_level(cell), _UNSEEN)
        is_float = cell.kind == "number" and isinstance(cell.value, float)
        return self._match_cast(cell.value) if index == _UNSEEN and is_float else index
