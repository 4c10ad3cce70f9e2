"""Writes a model's parts as SQL expressions that nest only a few levels deep.

They are text, as CASE and + are the same in every dialect, and a model can have a million leaves.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .._model.flat import FlatTree
from .._model.terms import Axis
from .sql_columns import Dialect

#: A sum is cut into groups of so many. SQLite allows a depth of 1,000 but few brackets, and the
#: time that DuckDB takes to plan grows with the depth.
_TERMS = 4
#: The most intervals that are tried one by one.
_GROUP = 24


def grouped(items: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    while len(items) > 1:
        groups = (items[start : start + _TERMS] for start in range(0, len(items), _TERMS))
        items = [join(own) if len(own) > 1 else own[0] for own in groups]
    return items[0]


def total(terms: Sequence[str]) -> str:
    return grouped(terms, lambda own: "(" + "\n    + ".join(own) + ")")


def case(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    whens = "".join(f"WHEN {condition} THEN {value} " for condition, value in branches)
    return f"CASE {whens}ELSE {otherwise} END" if whens else otherwise


class Expressions:
    """Feature i is the column `xi`. `literals` has those of each level of each category."""

    def __init__(self, dialect: Dialect, literals: dict[int, list[list[str]]]) -> None:
        self._dialect, self._literals = dialect, literals
        self._conditions: dict[tuple[int, float], str] = {}

    def _at_most(self, feature: int, threshold: float) -> str:
        if (feature, threshold) not in self._conditions:
            condition = f"x{feature} = x{feature}"  # Unlike IS NOT NULL, this is NULL for NULL.
            if threshold == -np.inf:
                condition = f"x{feature} < {self._dialect.number(float(np.finfo(float).min))}"
            elif threshold < np.inf:
                condition = f"x{feature} <= {self._dialect.number(threshold)}"
            self._conditions[feature, threshold] = condition
        return self._conditions[feature, threshold]

    def _among(self, feature: int, levels: Iterable[int]) -> str:
        listed = ", ".join(own for level in levels for own in self._literals[feature][level])
        return f"x{feature} IN ({listed})" if listed else "1 = 0"

    def place(self, feature: int) -> str:
        """Return the column `xi_place` for trees: a level's place from 1, or else the next."""
        n_levels = len(self._literals[feature])
        places = ((self._among(feature, [level]), str(level + 1)) for level in range(n_levels))
        return case(places, str(n_levels + 1))

    def look_up(self, axes: list[Axis], scores: Any, write: Callable[[Any], str]) -> str:
        """`scores` has a dimension for each axis, and `write` turns one into text."""
        axis, *others = axes
        values = [self.look_up(others, own, write) if others else write(own) for own in scores]
        branches = [(f"x{axis.feature} IS NULL", values[0])]
        if axis.range is None:
            steps, other = axis.level_steps[:-1], int(axis.level_steps[-1])
            for step in sorted(set(steps.tolist()) - {other}):
                levels = np.flatnonzero(steps == step).tolist()
                branches.append((self._among(axis.feature, levels), values[step]))
            return case(branches, values[other])
        ends = [self._at_most(axis.feature, end) for end in axis.thresholds.tolist()]
        intervals = list(zip([*ends, ""], values[1:], strict=True))
        while len(intervals) > _GROUP:
            groups = (intervals[at : at + _GROUP] for at in range(0, len(intervals), _GROUP))
            intervals = [(own[-1][0], case(own[:-1], own[-1][1])) for own in groups]
        return case(branches + intervals[:-1], intervals[-1][1])

    def walk(self, tree: FlatTree, values: list[float]) -> str:
        """The larger child of each split goes on in the same CASE, so a long branch is flat."""
        left, right = tree.left.tolist(), tree.right.tolist()
        # A subtree whose leaves agree needs no splits, as is common for one of many classes.
        sizes, values = [1] * len(left), list(values)
        for node in reversed(range(len(left))):
            if (a := left[node]) >= 0:
                is_flat = sizes[a] == sizes[b := right[node]] == 1 and values[a] == values[b]
                sizes[node], values[node] = 1 if is_flat else sizes[a] + sizes[b], values[a]

        def write(node: int) -> str:
            branches = []
            while sizes[node] > 1:
                is_left = sizes[left[node]] <= sizes[right[node]]
                small, large = (left[node], right[node])[:: 1 if is_left else -1]
                branches.append((self._goes(tree, node, is_left), write(small)))
                node = large
            return case(branches, self._dialect.value(values[node]))

        return write(0)

    def _goes(self, tree: FlatTree, node: int, is_left: bool) -> str:
        """Return a condition that holds only for the rows that go that way."""
        feature, has_missing = int(tree.feature[node]), tree.missing_left[node] == is_left
        if (levels := tree.levels[node]) is not None:
            # Thousands of IN lists would take DuckDB minutes to plan, as each becomes a join.
            marks = np.full(len(self._literals[feature]) + 1, int(not is_left))
            marks[levels], marks[-1] = is_left, has_missing
            text = "".join(map(str, marks.tolist()))
            return f"{self._dialect.character.format(text, f'x{feature}_place')} = '1'"
        condition = "NOT " * (not is_left) + self._at_most(feature, float(tree.threshold[node]))
        return f"x{feature} IS NULL OR {condition}" if has_missing else condition
