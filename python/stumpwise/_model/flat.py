"""The one view of a tree from outside the core. Exports, rules, plots and `tree_` all read it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.targets import Floats

Indices = NDArray[np.intp]


class FlatTree(NamedTuple):
    """Each field has an entry for every node, root first. Children come after their parent."""

    #: The children, or -1 in a leaf.
    left: Indices
    right: Indices
    #: -2 in a leaf, as is its threshold.
    feature: Indices
    #: Values at or below it go left. It is NaN for a category, whose left `levels` are listed.
    threshold: Floats
    levels: list[list[int] | None]
    missing_left: NDArray[np.bool_]
    gain: Floats
    #: The share of the starting weights, the round's weight or hessian, and the number of rows.
    cover: Floats
    weight: Floats
    rows: Indices
    #: A leaf's final values: one for the score number `score`, or one for every score.
    values: list[list[float]]
    score: Indices
    #: The same before the round's weight.
    raw_values: list[list[float]]
    #: The class that a leaf votes for, or -1.
    voted_class: Indices
    #: The (class, proportion) pairs of a classification leaf, and a regression leaf's variance.
    proportions: list[list[tuple[int, float]]]
    variance: Floats


def flat_trees(core: _core.Model, index: int) -> list[FlatTree]:
    """Return the trees of one round."""
    return [FlatTree(**columns) for columns in core.flat_trees(index)]
