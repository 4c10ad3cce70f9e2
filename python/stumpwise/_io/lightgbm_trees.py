"""A model's parts as LightGBM's trees, each of which adds to one score."""

from typing import Any, NamedTuple

import numpy as np

from .._data.table import Feature
from .._data.targets import Floats
from .._model.flat import FlatTree
from .._model.terms import Axis
from .parts import Lookup, leaf_scores

_CATEGORICAL, _DEFAULT_LEFT, _MISSING_IS_NAN = 1, 2, 8
#: SHAP weighs a tree's leaves by whole counts, so their shares are scaled to this many.
_TOTAL_COUNT = 10**9
#: LightGBM reads any number of at most this size as 0.
_ZERO = float(np.float32(1e-35))


class Split(NamedTuple):
    """A child from 0 up is a split, and -1 is the first leaf."""

    feature: int
    #: A threshold, or the levels that go left. Missing and unknown ones then go right.
    rule: float | list[int]
    missing_left: bool
    gain: float
    children: list[int]


class Tree(NamedTuple):
    """A split's children come after it. `scores` has a row for each leaf."""

    splits: list[Split]
    scores: Floats
    shares: Floats
    #: What the shares must give on average, if they are only a guess.
    mean: Floats | None = None

    def text(self, score: int, scale: float) -> str:
        """Return its lines for one score."""
        values, counts = self.scores[:, score] * scale, self._counts(score)
        # The leaves are at the end and in reverse, where their negative numbers find them.
        n_splits = len(self.splits)
        totals, sums = ([0] * n_splits + own[::-1].tolist() for own in (counts, counts * values))
        for index in reversed(range(n_splits)):
            left, right = self.splits[index].children
            totals[index], sums[index] = totals[left] + totals[right], sums[left] + sums[right]
        thresholds: list[float] = []
        types, boundaries, words = [], [0], []
        for split in self.splits:
            types.append(_MISSING_IS_NAN + _DEFAULT_LEFT * split.missing_left)
            if isinstance(split.rule, list):
                bits = np.isin(np.arange(max(split.rule, default=0) // 32 * 32 + 32), split.rule)
                words += np.packbits(bits, bitorder="little").view("<u4").tolist()
                types[-1] += _CATEGORICAL
                thresholds.append(len(boundaries) - 1)
                boundaries.append(len(words))
            else:
                thresholds.append(split.rule)
        fields: dict[str, Any] = {
            "num_leaves": [len(values)],
            "num_cat": [len(boundaries) - 1],
            "split_feature": [split.feature for split in self.splits],
            "split_gain": [split.gain for split in self.splits],
            "threshold": thresholds,
            "decision_type": types,
            "left_child": [split.children[0] for split in self.splits],
            "right_child": [split.children[1] for split in self.splits],
            "leaf_value": values.tolist(),
            "leaf_weight": counts.tolist(),
            "leaf_count": counts.tolist(),
            "internal_value": [sums[index] / totals[index] for index in range(n_splits)],
            "internal_weight": totals[:n_splits],
            "internal_count": totals[:n_splits],
            **({"cat_boundaries": boundaries, "cat_threshold": words} if words else {}),
            "is_linear": [0],
            "shrinkage": [1],
        }
        return "".join(f"{name}={' '.join(map(str, own))}\n" for name, own in fields.items())

    def _counts(self, score: int) -> Any:
        shares, values = self.shares / (self.shares.sum() or 1), self.scores[:, score]
        if self.mean is not None:
            # Moving weight to the highest or lowest leaf puts the mean where SHAP expects it.
            now = shares @ values
            end = values.argmax() if self.mean[score] > now else values.argmin()
            moved = min(abs(self.mean[score] - now) / (abs(values[end] - now) or np.inf), 1)
            shares *= 1 - moved
            shares[end] += moved
        return np.maximum(np.rint(shares * _TOTAL_COUNT), 1).astype(np.int64)


def constant_tree(scores: Floats) -> Tree:
    return Tree([], scores[None], np.ones(1))


def has_tiny_threshold(split: Split) -> bool:
    return not isinstance(split.rule, list) and 0 < abs(split.rule) <= _ZERO


def from_flat(tree: FlatTree, features: list[Feature], width: int) -> Tree:
    is_leaf, splits = tree.left < 0, []
    numbers = np.where(is_leaf, -is_leaf.cumsum(), (~is_leaf).cumsum() - 1).tolist()
    for node in np.flatnonzero(~is_leaf).tolist():
        feature, missing_left = int(tree.feature[node]), bool(tree.missing_left[node])
        children, levels = [numbers[tree.left[node]], numbers[tree.right[node]]], tree.levels[node]
        if levels is not None and missing_left:
            levels = sorted(set(range(len(features[feature].levels))).difference(levels))
            children, missing_left = children[::-1], False
        rule = float(tree.threshold[node]) if levels is None else levels
        splits.append(Split(feature, rule, missing_left, float(tree.gain[node]), children))
    return Tree(splits, leaf_scores(tree, width)[is_leaf], tree.cover[is_leaf])


def from_lookup(lookup: Lookup) -> Tree:
    """Return a tree that finds a row's step on each axis in turn, by halving."""
    splits: list[Split] = []
    cells: list[tuple[int, ...]] = []

    def grow(plan: Any, axis: int, cell: tuple[int, ...]) -> int:
        if isinstance(plan, int):
            if axis + 1 < len(plans):
                return grow(plans[axis + 1], axis + 1, (*cell, plan))
            cells.append((*cell, plan))
            return -len(cells)
        (rule, *sides), number = plan, len(splits)
        splits.append(Split(lookup.axes[axis].feature, rule, False, lookup.gain * (not number), []))
        splits[number].children.extend([grow(side, axis, cell) for side in sides])
        return number

    plans = [_plan(axis) for axis in lookup.axes]
    grow(plans[0], 0, ())
    places = tuple(np.transpose(cells))
    return Tree(splits, lookup.scores[places], lookup.rows[places], lookup.mean)


def _plan(axis: Axis) -> Any:
    """Return a step, or a rule and the plans of its two sides. Missing values go right."""

    def rule(steps: list[int]) -> float | list[int]:
        if axis.range is None:
            return np.flatnonzero(np.isin(axis.level_steps[:-1], steps)).tolist()
        return float(axis.thresholds[steps[-1] - 1]) if steps[-1] < axis.n_steps - 1 else np.inf

    def halve(steps: list[int]) -> Any:
        left, right = steps[: len(steps) // 2], steps[len(steps) // 2 :]
        return (rule(left), halve(left), halve(right)) if left else right[0]

    steps, rest = list(range(1, axis.n_steps)), 0
    if axis.range is not None:
        return rule(steps), halve(steps), rest
    steps, other = sorted(set(axis.level_steps[:-1].tolist()) - {0}), int(axis.level_steps[-1])
    # No set can hold the -2 of an unknown level.
    others = (-1.5, other, rest) if other else rest
    return (rule(steps), halve(steps), others) if steps else others
