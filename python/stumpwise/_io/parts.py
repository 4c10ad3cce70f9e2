"""A model as the parts that exports write: tables to look up, and trees to walk."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .._data.table import Feature
from .._data.targets import Floats
from .._model.custom import refuse_offset
from .._model.flat import FlatTree, flat_trees
from .._model.native import NativeModel
from .._model.terms import Axis, Term


class Lookup(NamedTuple):
    """A curve, a pair, or all the stumps of one feature. Each category's axis `has_others`."""

    axes: list[Axis]
    #: These have a dimension for each axis, and `scores` one more for the model's scores.
    scores: Floats
    rows: Floats
    #: What it adds on average in training, and its importance.
    mean: Floats
    gain: float


class Parts(NamedTuple):
    """A score is the parts' sum, times the header's `score_factor`, plus its `intercept`.

    A classifier's leaves sum exactly, so merging them changes no bit.
    """

    constant: Floats
    lookups: list[Lookup]
    trees: list[FlatTree]
    #: Whether the trees' weighted median takes the place of that sum. There are only trees then.
    is_median: bool


def read_parts(model: NativeModel, has_offset: bool = False) -> Parts:
    header = model.header
    refuse_offset(has_offset and not header.takes_offset)
    trees = [tree for index in range(header.n_rounds) for tree in flat_trees(model.core, index)]
    constant = np.zeros(width := len(header.intercept))
    if header.combine == "median" and trees:
        return Parts(constant, [], trees, True)
    stumps = defaultdict(list)
    for tree in trees:
        if len(tree.left) == 1:
            constant += leaf_scores(tree, width)[0]
        elif len(tree.left) == 3:
            stumps[int(tree.feature[0])].append(tree)
    lookups = [_merge(at, model.features[at], stumps[at], width) for at in sorted(stumps)]
    lookups += map(_as_lookup, model.terms)
    return Parts(constant, lookups, [tree for tree in trees if len(tree.left) > 3], False)


def leaf_scores(tree: FlatTree, width: int) -> Floats:
    """Return what each node adds to each score."""
    scores = np.zeros((len(tree.left), width))
    for own, first, values in zip(scores, tree.score.tolist(), tree.values, strict=True):
        own[first : first + len(values)] = values
    return scores


def _merge(index: int, feature: Feature, stumps: list[FlatTree], width: int) -> Lookup:
    cuts = np.unique([stump.threshold[0] for stump in stumps])
    cuts, is_category = cuts[cuts < np.inf], feature.kind == "category"
    n_steps = 1 + (len(feature.levels) if is_category else len(cuts) + 1)
    scores, mean = np.zeros((n_steps, width)), np.zeros(width)
    for stump in stumps:
        is_left, sides = np.zeros(n_steps, bool), [stump.left[0], stump.right[0]]
        if is_category:
            is_left[1 + np.array(stump.levels[0], np.intp)] = True
        else:
            is_left[: 2 + np.searchsorted(cuts, stump.threshold[0])] = True
        is_left[0], values = stump.missing_left[0], leaf_scores(stump, width)[sides]
        scores += np.where(is_left[:, None], *values)
        mean += np.average(values, 0, stump.cover[sides] if stump.cover[sides].any() else None)
    axis = Axis(index, n_steps, cuts, [-np.inf, np.inf], np.zeros(0, np.uint16), False)
    if is_category:
        # Levels that score alike share a step, and unknown ones go with the missing values.
        steps: dict[bytes, int] = {}
        groups = np.array([steps.setdefault(own.tobytes(), len(steps)) for own in scores])
        scores = scores[np.unique(groups, return_index=True)[1]]
        axis = Axis(index, len(scores), cuts, None, np.roll(groups, -1).astype(np.uint16), True)
    gain = sum(stump.gain[0] for stump in stumps)
    return Lookup([axis], scores, np.ones(len(scores)), mean, gain)


def _as_lookup(term: Term) -> Lookup:
    """A category that has no step for unknown levels gets one that scores 0."""
    padding = [(0, int(axis.range is None and not axis.has_others)) for axis in term.axes]
    axes = [
        axis._replace(
            n_steps=axis.n_steps + 1,
            level_steps=np.append(axis.level_steps, np.uint16(axis.n_steps)),
            has_others=True,
        )
        if is_padded
        else axis
        for axis, (_, is_padded) in zip(term.axes, padding, strict=True)
    ]
    scores, rows = np.pad(term.scores, [*padding, (0, 0)]), np.pad(term.rows.astype(float), padding)
    return Lookup(axes, scores, rows, np.zeros(scores.shape[-1]), term.importance)
