"""Trees grown by trying every split of every node."""

import sys
from dataclasses import dataclass
from itertools import pairwise
from math import fsum, inf

from .criteria import TIE


@dataclass(frozen=True)
class Question:
    feature: int
    #: The largest number that goes left or, for a category, the levels on each side.
    test: float | tuple[frozenset, frozenset]
    missing_left: bool

    def goes_left(self, x):
        value = x[self.feature]
        if isinstance(self.test, tuple):
            return value in self.test[0] or (value not in self.test[1] and self.missing_left)
        return self.missing_left if value is None else value <= self.test


@dataclass(eq=False)
class Node:
    rows: list
    depth: int
    question: Question | None = None
    children: tuple = ()
    path: frozenset = frozenset()

    def leaf(self, x):
        """The leaf that the row `x` reaches."""
        if not self.children:
            return self
        return self.children[0 if self.question.goes_left(x) else 1].leaf(x)

    def leaves(self):
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


@dataclass
class Split:
    gain: float
    question: Question
    sides: tuple


@dataclass
class Limits:
    max_depth: int | None = 1
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_samples_split: int = 2
    #: The most distinct features in a branch.
    interaction_cst: int | None = None


def between(low, high):
    """The midpoint, kept finite, and below `high`."""
    if (low, high) == (-inf, inf):
        return 0.0
    middle = max(-sys.float_info.max, min(low / 2 + high / 2, sys.float_info.max))
    return middle if low <= middle < high else low


def number_rules(X, rows, feature):
    """Each (test, missing_left). The second is None where no row is missing."""
    values = {X[i][feature] for i in rows}
    for low, high in pairwise(sorted(values - {None})):
        for missing_left in (True, False) if None in values else (None,):
            yield between(low, high), missing_left
    if None in values:
        yield inf, False


def category_rules(X, rows, feature, criterion):
    """The same for a category: each prefix of its levels, in order of their response."""
    levels = sorted({X[i][feature] for i in rows}, key=lambda level: (level is not None, level))
    of_level = {level: [i for i in rows if X[i][feature] == level] for level in levels}
    responses = {level: criterion.responses(of_level[level], rows) for level in levels}
    for k in criterion.orderings(rows):
        order = sorted(levels, key=lambda level: float(f"{responses[level][k]:.11e}"))
        for count in range(1, len(order)):
            left, right = frozenset(order[:count]), frozenset(order[count:])
            yield (left, right), (None in left if None in levels else None)


def splits(X, rows, criterion):
    """Every split of `rows`, in the order that breaks ties."""
    whole = criterion.cost(rows)
    for feature in range(len(X[0])):
        if any(isinstance(x[feature], str) for x in X):
            rules = category_rules(X, rows, feature, criterion)
        else:
            rules = number_rules(X, rows, feature)
        for test, missing_left in rules:
            goes_left = Question(feature, test, missing_left).goes_left
            left = [i for i in rows if goes_left(X[i])]
            right = [i for i in rows if not goes_left(X[i])]
            if not left or not right:
                continue
            if missing_left is None:
                missing_left = criterion.weight(left) >= criterion.weight(right) * (1 - TIE)
            gain = whole - criterion.cost(left) - criterion.cost(right)
            yield Split(gain, Question(feature, test, missing_left), (left, right))


def best_split(X, rows, criterion, is_legal, is_usable):
    """The first legal split that ties with the best, or None if the node stays whole."""
    legal = [split for split in splits(X, rows, criterion) if all(map(is_legal, split.sides))]
    legal = [split for split in legal if is_usable(split.question.feature)]
    top = max((split.gain for split in legal), default=None)
    if top is None or not criterion.is_worth_splitting(rows, top):
        return None
    tied = (split for split in legal if split.gain >= top - criterion.tolerance(rows, top))
    return next(split for split in tied if criterion.is_worth_splitting(rows, split.gain))


def grow(X, criterion, limits, weights, counts=None):
    """Split the leaf that gains most, until none can be split or there are enough.

    The limits on a leaf are in terms of `weights`, and of `counts` if rows are repeated.
    """

    def size(rows):
        return sum(counts[i] for i in rows) if counts else len(rows)

    def is_legal(rows):
        lightest = limits.min_weight_fraction_leaf * fsum(weights) * (1 - TIE)
        return size(rows) >= limits.min_samples_leaf and fsum(weights[i] for i in rows) >= lightest

    def consider(node):
        def is_usable(feature):
            return len(node.path | {feature}) <= (limits.interaction_cst or inf)

        is_open = (
            node.depth < (limits.max_depth or inf) and size(node.rows) >= limits.min_samples_split
        )
        if is_open and (split := best_split(X, node.rows, criterion, is_legal, is_usable)):
            ready[node] = split

    def real_gain(node):
        gain = ready[node].gain
        return gain if gain > criterion.tolerance(node.rows, 0) else 0

    root, ready = Node([i for i, weight in enumerate(weights) if weight > 0], 0), {}
    consider(root)
    while ready and len(root.leaves()) < (limits.max_leaf_nodes or inf):
        top = max(ready, key=real_gain)
        floor = real_gain(top) - criterion.tolerance(top.rows, real_gain(top))
        node = next(node for node in ready if real_gain(node) >= floor)
        split = ready.pop(node)
        node.question = split.question
        path = node.path | {split.question.feature}
        node.children = tuple(Node(rows, node.depth + 1, path=path) for rows in split.sides)
        for child in node.children:
            consider(child)
    return root
