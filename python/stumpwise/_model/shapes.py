"""A model's stumps, merged into one step function for each feature."""

from typing import NamedTuple

from .. import _core
from .._data.targets import Floats


class Shape(NamedTuple):
    """Step 0 is for missing values and unknown levels. The others are intervals, or levels."""

    feature: int
    thresholds: list[float]
    #: A row for each step.
    scores: Floats
    #: Each step's training rows and a number's range in them, if the model knows.
    rows: list[int] | None
    range: list[float] | None


def read_shapes(core: _core.Model) -> tuple[list[float], list[Shape]]:
    """Return the bias, and a shape for each feature in use."""
    bias, shapes = _core.shape_functions(core)
    return bias, [Shape(*fields) for fields in shapes]
