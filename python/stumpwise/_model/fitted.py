"""What every fitted model has, whether its weak learners are the core's trees or Python objects."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.dataset import Dataset
from .._data.table import features_from_json
from .._data.targets import Floats
from .._util.warn import warn

Output = Literal["prediction", "scores", "probabilities", "log_probabilities"]


def read_only(copy: NDArray[Any]) -> NDArray[Any]:
    """Lock a copy of the model's numbers, since an edit to it would change no prediction."""
    copy.flags.writeable = False
    return copy


class Header(NamedTuple):
    """Everything about the core's model but its rounds."""

    n_features: int
    n_rounds: int
    #: None if all are unnamed numbers.
    features: list[dict[str, Any]] | None
    classes: list[Any]
    intercept: list[float]
    combine: Literal["sum", "median"]
    #: What the summed leaf values are multiplied by, before the intercept is added.
    score_factor: float
    #: The running weight at which the weighted median is reached.
    median_weight: float
    link: Literal["Identity", "Log", "Logistic", "Softmax"]
    probability_scale: float
    options: dict[str, Any]
    stop_reason: str
    error_goal: float | None
    #: The rounds tried, dropped ones included.
    attempts: int
    takes_offset: bool
    #: Whether the model has terms in place of rounds.
    is_additive: bool
    #: In a compact model, each feature's place in the training table.
    source_columns: list[int]
    metadata: Any

    @classmethod
    def of(cls, core: _core.Model) -> Header:
        return cls(**json.loads(core.header()))


@dataclass(eq=False)
class FittedModel(ABC):
    """It never changes, so a failed fit leaves the last one whole, and threads can share it."""

    core: _core.Model
    #: The estimator's class name, for messages.
    owner: str
    classes: NDArray[Any] | None
    #: The training frame's column names as text, whatever their types.
    keys: list[str] | None = None
    #: The packed rows of each round's draw, by attempt.
    draws: dict[int, bytes] = field(default_factory=dict)
    #: Whether it was fitted with an offset, which its predictions then need too.
    had_offset: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self.header = Header.of(self.core)
        self.features = features_from_json(self.header.features, self.header.n_features)
        if self.header.features and self.features[0].name is not None:
            self.keys = [str(feature.name) for feature in self.features]

    def __reduce__(self) -> tuple[Any, ...]:
        values = tuple(getattr(self, entry.name) for entry in fields(self) if not entry.kw_only)
        return type(self), values, {"had_offset": self.had_offset}

    @cached_property
    def weights(self) -> Floats:
        """Each round's weight, after the decay of later rounds."""
        return read_only(self.core.weights())

    @cached_property
    def errors(self) -> Floats:
        return read_only(self.core.errors())

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        return {
            name: read_only(column.astype(np.intp) if name == "feature" else column)
            for name, column in self.core.history()
        }

    def check_offset(self, offset: Any) -> None:
        if self.had_offset and offset is None:
            warn(
                "This model was fitted with an offset, but none was given, so 0 is used. Pass the "
                "rows' own as offset=, or offset=0 if that is what you mean. A search or "
                "cross-validation passes it only with metadata routing and scoring=None.",
                UserWarning,
            )

    def truncated(self, n_rounds: int) -> Self:
        core = self.core.truncate(n_rounds)
        draws = {
            attempt: self.draws[attempt] for attempt in core.attempts() if attempt in self.draws
        }
        return replace(self, core=core, draws=draws)

    @abstractmethod
    def evaluate(self, X: Any, output: Output, n_jobs: int | None, offset: Any = None) -> Floats:
        """Return a matrix with a row for each of X's."""

    @abstractmethod
    def staged(self, X: Any, output: Output, offset: Any = None) -> Iterator[Floats]:
        """Yield what `evaluate` would give after each round."""

    @abstractmethod
    def row_weights(
        self, X: Any, data: Dataset, n_rounds: int, n_jobs: int | None, loss: Any
    ) -> Floats:
        """Return each row's share of the weight after `n_rounds`."""

    @abstractmethod
    def importances(self) -> Floats:
        """Return each feature's share of the importance."""

    @abstractmethod
    def learners(self) -> Sequence[Any]:
        """Return each kept round's weak learner."""
