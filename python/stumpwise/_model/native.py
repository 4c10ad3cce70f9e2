"""A model of the core's own trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from .. import _core
from .._data.dataset import Dataset
from .._data.reader import Reader
from .._data.table import Table, table_length
from .._data.targets import Floats
from .fitted import FittedModel, Output
from .trees import Trees


class NativeModel(FittedModel):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.reader = Reader(self.features, self.core.used_features(), self.owner, self.keys)

    @classmethod
    def require(cls, model: FittedModel, purpose: str) -> "NativeModel":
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

    def read_whole(self, X: Any) -> Table:
        """Read every column, as training does, and not only those that the model uses."""
        return Reader(self.features, range(len(self.features)), self.owner, self.keys).read(X)

    def evaluate(self, X: Any, output: Output, n_jobs: int | None) -> Floats:
        return self.core.evaluate(self.reader.read(X), output, n_jobs)

    def staged(self, X: Any, output: Output) -> Iterator[Floats]:
        table = self.reader.read(X)
        stages = _core.Stages(self.core, table_length(table))
        for _ in range(self.header.n_rounds):
            stages.add_trees(table)
            yield stages.evaluate(output)

    def row_weights(self, X: Any, data: Dataset, n_rounds: int, n_jobs: int | None) -> Floats:
        data = data._replace(table=self.read_whole(X))
        return self.core.row_weights(data, n_rounds, None, n_jobs)

    def importances(self) -> Floats:
        return self.core.feature_importances()

    def learners(self) -> Sequence[Any]:
        return Trees(self, self.reader)
