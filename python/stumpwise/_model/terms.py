"""An additive model's terms, as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.targets import Floats


class Axis(NamedTuple):
    """One of a term's features. Step 0 is for missing values."""

    feature: int
    n_steps: int
    #: Where a number's intervals end, and its lowest and highest value. A category has no range.
    thresholds: Floats
    range: list[float] | None
    #: The step of each of a category's levels and then, if it `has_others`, of any other level.
    level_steps: NDArray[np.uint16]
    has_others: bool

    @property
    def key(self) -> tuple[int, bytes, bytes]:
        """Equal for axes that have the same steps."""
        return self.feature, self.thresholds.tobytes(), self.level_steps.tobytes()


class Term(NamedTuple):
    """A curve or a pair. Its arrays have a dimension for each axis."""

    axes: list[Axis]
    #: These two have one more, for the model's scores. An unknown spread is NaN.
    scores: Floats
    spread: Floats
    rows: NDArray[np.intp]
    importance: float
    #: Only a scorecard has these.
    event_rates: Floats


def read_terms(core: _core.Model) -> list[Term]:
    terms = []
    for own in _core.terms(core):
        axes = [Axis(*fields) for fields in own["axes"]]
        rows = own["rows"].reshape([axis.n_steps for axis in axes])
        scores = own["scores"].reshape(*rows.shape, -1)
        spread = own["spread"].reshape(scores.shape) if len(own["spread"]) else scores * np.nan
        terms.append(Term(axes, scores, spread, rows, own["importance"], own["event_rates"]))
    return terms
