"""Reads rows that come by name: a dict, a list of dicts, a dict of arrays or a structured array."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse

from .categories import LevelMatcher
from .cells import read_cell
from .columns import PLAIN_NUMBERS, Column, Labels
from .names import as_keys
from .sources import count_rows, open_source, take_rows
from .table import Array, Feature

#: The number of rows, and what reads a column by its name, as a category or not.
Request = tuple[int, Callable[[str, bool], Column]]


def is_request(X: Any) -> bool:
    if isinstance(X, np.ndarray | np.void):
        return X.dtype.names is not None
    # SciPy's dok format is a dict too.
    return isinstance(X[0] if isinstance(X, list | tuple) and X else X, Mapping) and not issparse(X)


def open_request(X: Any, names: Sequence[str]) -> Request:
    """Check that X has the columns with these `names`. Others are passed over."""
    if isinstance(X, list | tuple):
        records = [_by_name(record, names, f"Row {at} of X") for at, record in enumerate(X)]
        return len(X), lambda name, _: Labels(list(map(itemgetter(name), records)).copy)
    if not isinstance(X, Mapping):
        X = {name: np.atleast_1d(X[name]) for name in X.dtype.names}
    given = _by_name(X, names, "X")
    lengths = {name: _length(given[name]) for name in names or given}
    if len(set(lengths.values())) > 1:
        found = {f"{length or 'no'} values": name for name, length in lengths.items()}
        each = ", ".join(f"{name!r} has {text}" for text, name in found.items())
        raise ValueError(
            f"The columns of X differ in length: {each.replace('no values', 'no list of values')}. "
            "Give each one value, or each a list of the same length."
        )
    indexes = [own.index for own in given.values() if nw.dependencies.is_pandas_series(own)]
    if not all(own.equals(indexes[0]) for own in indexes):
        raise ValueError("The Series in X have different indexes. Align them in a DataFrame first.")
    n_rows = next(iter(lengths.values()), None)
    if n_rows is None:
        return open_request([given], names)
    if not n_rows:
        raise ValueError("X has no rows. Give at least one value in each column.")
    return n_rows, lambda name, as_category: _read_column(given[name], as_category)


def count_any_rows(X: Any) -> int:
    """Return the number of rows of a table or a request."""
    if isinstance(X, Mapping):
        return max((_length(own) or 1 for own in X.values()), default=1)
    return 1 if isinstance(X, np.void) else count_rows(X)


def take_row(X: Any, row: int) -> Any:
    """Return one of them."""
    if isinstance(X, Mapping):
        return {name: take_rows(own, [row]) if _length(own) else own for name, own in X.items()}
    return X if isinstance(X, np.void) else take_rows(X, [row])


def _by_name(record: Any, names: Sequence[str], subject: str) -> Mapping[str, Any]:
    if not isinstance(record, Mapping):
        raise TypeError(f"{subject} is a {type(record).__name__}. Give a dict for every row.")
    if not all(map(record.__contains__, names)):
        record = dict(zip(as_keys(record), record.values(), strict=True))
        if absent := [name for name in names if name not in record]:
            raise ValueError(
                f"{subject} lacks {absent[:10]}, which are needed here. Give None for a value "
                "that is missing."
            )
    return record


def _length(values: Any) -> int | None:
    """Return None for a single value."""
    is_single = isinstance(values, str | bytes | Mapping | set) or getattr(values, "ndim", 1) == 0
    return len(values) if hasattr(values, "__len__") and not is_single else None


def _read_column(values: Any, as_category: bool) -> Column:
    if isinstance(values, list | tuple):
        return Labels(list(values).copy)
    if hasattr(values, "to_frame"):
        table = values.to_frame()
    elif type(values).__module__ == "pyarrow.lib":
        table = nw.dependencies.get_pyarrow().table({"": values})
    elif (table := np.asanyarray(values)).ndim == 1:
        table = table[:, None]
    else:
        raise ValueError(f"it has the shape {table.shape}. Give one value for each row.")
    source = open_source(table)
    assert source.read_column
    return source.read_column(source.data, 0, as_category)


class RowReader:
    """Reads one dict of ordinary values, without the cost of making a column of each."""

    def __init__(
        self,
        features: Sequence[Feature],
        names: Mapping[int, str],
        matchers: Mapping[int, LevelMatcher],
    ) -> None:
        numbers = [index for index in names if features[index].kind == "number"]
        others = [index for index in names if features[index].kind != "number"]
        self._numbers = [names[index] for index in numbers]
        # It is far quicker than a loop, but gives a tuple only for two keys or more.
        self._get_numbers = itemgetter(*self._numbers) if len(numbers) > 1 else None
        self._others = [(names[at], features[at].kind, matchers.get(at)) for at in others]
        self._places, self._shape = np.array(numbers + others, np.intp), (1, len(features))

    def read(self, request: dict[Any, Any]) -> Array | None:
        """Return None for anything that needs a closer look, a warning or an error."""
        try:
            get = self._get_numbers
            values = list(get(request) if get else map(request.__getitem__, self._numbers))
            if not PLAIN_NUMBERS.issuperset(map(type, values)):
                return None
            value: float | None
            for name, kind, matcher in self._others:
                if matcher:
                    value = matcher.code_of(request[name])
                elif (cell := read_cell(request[name])) is None:
                    value = np.nan
                else:
                    value = cell.value if cell.kind == kind else None
                if value is None:
                    return None
                values.append(value)
            row = np.zeros(self._shape)
            row.put(self._places, np.fromiter(values, float, len(values)))
        except KeyError, TypeError, ValueError, OverflowError:
            return None
        return row if values else None
