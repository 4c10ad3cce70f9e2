"""What a fit leaves behind: the core's model, and all that Python needs to feed it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._input import (
    Feature,
    Reader,
    Table,
    check_names,
    column_keys,
    count_columns,
    count_rows,
    table_length,
)
from ._learners import as_given, predictions
from ._targets import Floats

if TYPE_CHECKING:
    from ._core import _Output

_PLAIN = Feature(None, "number")


def read_only(copy: NDArray[Any]) -> NDArray[Any]:
    """Lock a copy of the model's numbers, since an edit to it would change no prediction."""
    copy.flags.writeable = False
    return copy


def to_json(value: Any, source: str) -> str:
    """Return JSON for the core, which takes only valid Unicode. `source` is where it came from."""
    text = json.dumps(value, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{source} holds text that is not valid Unicode, near "
            f"{text[max(error.start - 20, 0) : error.end]!a}. Read it with the right encoding."
        ) from None
    return text


def feature_entries(features: Sequence[Feature]) -> list[dict[str, Any]]:
    """Return features in the form of a model file."""
    return [
        {"name": f.name, "kind": f.kind, "levels": f.levels}
        | ({"ordered": True} if f.ordered else {})
        for f in features
    ]


def features_to_json(features: Sequence[Feature]) -> str | None:
    """Return features as the core takes them, or None if all are unnamed numbers."""
    if features.count(features[0]) == len(features) and features[0] == _PLAIN:
        return None
    return to_json(feature_entries(features), "X")


def _features_of(header: dict[str, Any]) -> list[Feature]:
    if header["features"] is None:
        return [_PLAIN] * header["n_features"]
    return [
        Feature(
            entry.get("name"),
            entry.get("kind", "number"),
            tuple(entry.get("levels", ())),
            entry.get("ordered", False),
        )
        for entry in header["features"]
    ]


@dataclass(eq=False)
class Fitted:
    """It never changes, so a failed fit leaves the last one whole, and threads can share it."""

    model: _core.Model
    #: The estimator's class name, for messages.
    owner: str
    classes: NDArray[Any] | None
    #: The outside weak learner of each kept round, by attempt. None for the core's own trees.
    learners: dict[int, Any] | None = None
    #: The packed rows of each round's draw, by attempt.
    draws: dict[int, bytes] = field(default_factory=dict)
    #: The width of the X that outside learners were fitted to, if it had one.
    n_given_columns: int | None = None
    #: The training frame's column names as text, where the model's features do not hold them.
    column_keys: list[str] | None = None

    def __post_init__(self) -> None:
        #: The model file's fields, but for its rounds.
        self.header: dict[str, Any] = json.loads(self.model.header())
        self.features = _features_of(self.header)
        self.reader = Reader(
            self.features, self.model.used_features(), self.owner, self.column_keys
        )

    @property
    def keys(self) -> list[str] | None:
        """The column names as text, if the training table had any."""
        return self.column_keys or [f.name for f in self.features if f.name is not None] or None

    @cached_property
    def threshold_digits(self) -> dict[int, int]:
        """The digits that each feature's thresholds need in print, where that is over seven."""
        return self.model.threshold_digits()

    @cached_property
    def weights(self) -> Floats:
        return read_only(self.model.weights())

    @cached_property
    def errors(self) -> Floats:
        return read_only(self.model.errors())

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        return {
            name: read_only(column.astype(np.intp) if name == "feature" else column)
            for name, column in self.model.history()
        }

    def check_names(self, X: Any) -> None:
        """Refuse a frame for outside learners whose columns are not those of training."""
        if self.column_keys and (found := column_keys(X)):
            check_names(found, self.column_keys)

    def __reduce__(self) -> tuple[Any, ...]:
        _, *rest = (getattr(self, entry.name) for entry in fields(self))
        return _unpickle, (self.model.to_json(), *rest)

    def with_own_trees(self, purpose: str) -> Self:
        """Return this fit, or refuse `purpose` if its weak learners are outside ones."""
        if self.learners is not None:
            raise ValueError(
                f"{purpose} needs stumpwise's own trees, and this model's weak learners are Python "
                "objects. Fit with estimator=None."
            )
        return self

    def read_whole(self, X: Any) -> Table:
        """Read every column, as training does, and not only those that the model uses."""
        return Reader(self.features, range(len(self.features)), self.owner, self.column_keys).read(
            X
        )

    def evaluate(self, X: Any, output: "_Output", n_jobs: int | None) -> Floats:
        """Return a matrix with a row for each of X's."""
        if self.learners is None:
            return self.model.evaluate(self.reader.read(X), output, n_jobs)
        stages = _core.Stages(self.model, count_rows(X))
        for _ in self._add_predictions(stages, X):
            pass
        return stages.evaluate(output)

    def staged(self, X: Any, output: "_Output") -> Iterator[Floats]:
        """Yield what `evaluate` would give after each round."""
        if self.learners is not None:
            stages = _core.Stages(self.model, count_rows(X))
            for _ in self._add_predictions(stages, X):
                yield stages.evaluate(output)
            return
        table = self.reader.read(X)
        stages = _core.Stages(self.model, table_length(table))
        for _ in self.model.attempts():
            stages.add_trees(table)
            yield stages.evaluate(output)

    def _add_predictions(self, stages: _core.Stages, X: Any) -> Iterator[None]:
        X = as_given(X)
        found, expected = count_columns(X), self.n_given_columns
        if None not in (found, expected) and found != expected:
            raise ValueError(
                f"X has {found} features, but {self.owner} is expecting {expected} features as "
                "input."
            )
        self.check_names(X)
        for learner in (self.learners or {}).values():
            stages.add_predictions(predictions(learner, X, self.classes))
            yield


def _unpickle(file: bytes, *rest: Any) -> Fitted:
    """A pickle holds the model in its file format, and so is checked as a file is."""
    return Fitted(_core.Model(file), *rest)
