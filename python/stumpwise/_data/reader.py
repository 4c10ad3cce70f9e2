"""Reads rows for a fitted model, in the terms of its training table."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._util.warn import warn
from .categories import LevelMatcher
from .cells import changed_kind
from .columns import Column, is_blank, name_column, to_numbers
from .names import check_names
from .requests import RowReader, is_request, open_request
from .sources import check_columns, open_source
from .table import Array, Buffer, Feature, Table, dense_buffer, sparse_buffers


class Reader:
    """Reads X for one model. It may be used by several threads at once.

    `used` lists the columns that the model reads, and `owner` names the estimator in messages.
    `keys` are the training frame's column names as text.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        used: Sequence[int],
        owner: str,
        keys: list[str] | None = None,
    ) -> None:
        self._features = features
        self._used = sorted(set(map(int, used)))
        self._owner = owner
        self._n_columns = len(features)
        names = [feature.name for feature in features if feature.name is not None]
        self._names = names if names and len(names) == len(features) else None
        self._keys = self._names or keys
        self._not_numbers = [index for index in self._used if features[index].kind != "number"]
        self._matchers = {
            index: LevelMatcher(features[index].levels)
            for index in self._not_numbers
            if features[index].kind == "category"
        }
        self._is_plain = self._names is None and not self._not_numbers

    def read(self, X: Any) -> Table:
        """Return the buffers of X, after checking it against the training table."""
        if self._is_plain and type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub":
            n_rows, n_columns = X.shape
            if n_rows and n_columns == self._n_columns:
                return dense_buffer(X)
        if type(X) is dict and (row := self._row_reader.read(X)) is not None:
            return row
        if is_request(X):
            used = self._used_names
            n_rows, read = open_request(X, list(used.values()))
            return self._read_columns(
                n_rows, lambda index, is_category: read(used[index], is_category)
            )

        source = open_source(X)
        data, names, read_column, numbers = source
        n_rows, n_columns = data.shape
        if names and str not in map(type, names):
            names = None
        if names != self._names or n_columns != self._n_columns:
            check_columns(source, self._names, self._n_columns, self._owner)
        if self._keys and source.names and names != self._keys:
            # scikit-learn checks only names that are strings, and in some versions not polars'.
            check_names(source.names, self._keys, (names is None) == (self._names is None))
        if read_column is None:
            return self._read_sparse(data)
        if not self._not_numbers and numbers is not None:
            return dense_buffer(numbers)
        return self._read_columns(n_rows, partial(read_column, data))

    @cached_property
    def _used_names(self) -> dict[int, str]:
        if self._keys is None:
            raise ValueError(
                f"X gives its columns by name, but this {self._owner} was fitted without names. "
                "Pass an array, or fit on a data frame."
            )
        return {index: self._keys[index] for index in self._used}

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self._features, self._used_names, self._matchers)

    def _read_columns(self, n_rows: int, read_column: Callable[[int, bool], Column]) -> Table:
        buffers: list[Buffer | None] = [None] * self._n_columns
        if not self._used:
            # The core learns the number of rows from an array.
            buffers[0] = np.full(n_rows, np.nan, np.float32)
        for index in self._used:
            matcher = self._matchers.get(index)
            try:
                column = read_column(index, matcher is not None)
                buffers[index] = (self._codes if matcher else self._numbers)(column, index)
            except (TypeError, ValueError, OverflowError) as error:
                raise name_column(error, self._features[index].name, index) from error
        return buffers

    def _codes(self, column: Column, index: int) -> Array:
        codes, n_unseen = self._matchers[index].match(column)
        # A few unseen values among missing ones are no sign of a fault.
        if n_unseen > min(len(codes) / 2, 10) and n_unseen > np.count_nonzero(codes >= 0):
            name = self._features[index].name
            warn(
                f"Most values in column {index if name is None else name!r} of X are levels that "
                "the model does not know. They are misspelled, new, or were too rare in training.",
                UserWarning,
            )
        return codes

    def _numbers(self, column: Column, index: int) -> Buffer:
        kind, numbers = to_numbers(column)
        trained = self._features[index].kind
        if kind and kind != trained and (kind == "text" or not is_blank(numbers)):
            raise changed_kind(kind, trained)
        return numbers

    def _read_sparse(self, matrix: Any) -> Table:
        if self._not_numbers:
            index = self._not_numbers[0]
            feature = self._features[index]
            problem = ValueError(
                f"it is a {feature.kind} feature, which a sparse matrix cannot hold. Pass X in the "
                "form that it had in training."
            )
            raise name_column(problem, feature.name, index)
        return sparse_buffers(matrix, "csc" if matrix.format == "csc" else "csr")
