"""A model of the core's own trees, or terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .. import _core
from .._data.dataset import Dataset
from .._data.names import read_names
from .._data.reader import Reader
from .._data.table import SparseColumn, Table, table_length
from .._data.targets import Floats, read_offset
from .fitted import FittedModel, Output
from .shapes import read_shapes
from .terms import Term, read_terms
from .trees import Trees


class NativeModel(FittedModel):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.reader = Reader(self.features, self.core.used_features(), self.owner, self.keys)

    @classmethod
    def require(cls, model: FittedModel, purpose: str) -> NativeModel:
        """Return `model`, or refuse `purpose` if its weak learners are Python objects."""
        if not isinstance(model, cls):
            raise ValueError(
                f"{purpose} needs stumpwise's own trees, and this model's weak learners are Python "
                "objects. Fit with estimator=None."
            )
        return model

    @cached_property
    def threshold_digits(self) -> dict[int, int]:
        """The digits that each feature's thresholds need in print, where that is over seven."""
        return self.core.threshold_digits()

    @cached_property
    def terms(self) -> list[Term]:
        return read_terms(self.core)

    def ranges(self) -> dict[int, list[float] | None]:
        """Return the range in training of each number that stumps or terms read, if it is known."""
        if self.header.is_additive:
            return {axis.feature: axis.range for term in self.terms for axis in term.axes}
        return {shape.feature: shape.range for shape in read_shapes(self.core)[1]}

    def read_whole(self, X: Any) -> Table:
        """Read every column, as training does, and not only those that the model uses."""
        return Reader(self.features, range(len(self.features)), self.owner, self.keys).read(X)

    def codes(self, X: Any) -> Floats:
        """Return X as one matrix, with categories as codes and dates as seconds."""
        table: Any = self.read_whole(X.toarray() if issparse(X) else X)
        if isinstance(table, list):
            table = np.column_stack(
                [own.dense() if isinstance(own, SparseColumn) else own for own in table]
            )
        return np.array(table, float, order="C")

    def read(self, X: Any, offset: Any) -> tuple[Table, Floats | None]:
        table = self.reader.read(X)
        if offset is None:
            self.check_offset(offset)
            return table, None
        return table, read_offset(offset, table_length(table), width=len(self.header.intercept))

    def evaluate(self, X: Any, output: Output, n_jobs: int | None, offset: Any = None) -> Floats:
        return self.core.evaluate(*self.read(X, offset), output, n_jobs)

    def staged(self, X: Any, output: Output, offset: Any = None) -> Iterator[Floats]:
        if self.header.source_columns:
            raise ValueError(
                "A compact model's rounds are not those of its fit. Use the model before compact()."
            )
        table, offset = self.read(X, offset)
        stages = _core.Stages(self.core, table_length(table))
        for _ in range(self.header.n_rounds):
            stages.add_trees(table, offset)
            yield stages.evaluate(output)

    def row_weights(
        self, X: Any, data: Dataset, n_rounds: int, n_jobs: int | None, loss: Any
    ) -> Floats:
        self.check_offset(data.offset)
        data = data._replace(table=self.read_whole(X))
        return self.core.row_weights(data, n_rounds, None, loss, n_jobs)

    def compacted(self) -> NativeModel:
        core = self.core.compact()
        keys = self.keys and [self.keys[index] for index in self.core.used_features() or [0]]
        return replace(self, core=core, keys=keys, draws={})

    def renamed(self, feature_names: Any) -> NativeModel:
        """Return a view for printing, in which the features in use have these names, if any."""
        if feature_names is None:
            return self
        names, view = read_names(feature_names, len(self.features)), object.__new__(NativeModel)
        vars(view).update(vars(self), features=list(self.features))
        for index in self.core.used_features():
            view.features[index] = replace(self.features[index], name=str(names[index]))
        return view

    def importances(self) -> Floats:
        return self.core.feature_importances()

    def learners(self) -> Sequence[Any]:
        return Trees(self, self.reader)
