"""Lays a model's trees out as the attributes of ONNX's TreeEnsemble operator."""

from collections import defaultdict
from typing import Any

import numpy as np

from .._model.flat import FlatTree, flat_trees
from .._model.native import NativeModel

_AT_MOST, _MEMBER = 0, 6
# onnxruntime before 1.24 takes a root for a leaf if its children have the same number, even where
# one is a leaf and the other a split. Starting the leaves here keeps those numbers apart.
_UNUSED_LEAVES = 2
#: Added to every category code. onnxruntime packs sets of numbers up to 64 into masks, and gets
#: that wrong: 1.21 and 1.22 garble some, and 1.32 merges nested ones whose subtrees look alike.
CODE_SHIFT = 100


class Forest:
    """The splits and the leaves of all trees, each numbered across the whole model."""

    def __init__(self, model: NativeModel) -> None:
        self._splits: dict[str, list[Any]] = defaultdict(list)
        #: For each leaf: its tree, the score that it adds to, and its final values.
        self.leaves: list[tuple[int, int, list[float]]] = []
        for index in range(model.header.n_rounds):
            for tree in flat_trees(model.core, index):
                self._add_tree(tree)
        # The operator needs a tree, so a model without rounds gets one that adds 0.
        if not self.leaves:
            self._add_constant(0, [0.0])
        self.leaves[:0] = self.leaves[:1] * _UNUSED_LEAVES

    @property
    def n_trees(self) -> int:
        return len(self._splits["tree_roots"])

    def _add_constant(self, score: int, values: list[float]) -> None:
        """The operator's trees start with a split, so this has one, and the same on both sides."""
        first = len(self.leaves)
        self.leaves += [(self.n_trees, score, values)] * 2
        self._splits["tree_roots"].append(len(self._splits["nodes_modes"]))
        self._add_split(0, np.inf, None, True, [(first, True), (first + 1, True)])

    def _add_tree(self, tree: FlatTree) -> None:
        is_leaf = tree.left < 0
        if is_leaf[0]:
            return self._add_constant(int(tree.score[0]), tree.values[0])
        n_leaves, n_splits = len(self.leaves), len(self._splits["nodes_modes"])
        places = np.where(is_leaf, n_leaves + is_leaf.cumsum(), n_splits + (~is_leaf).cumsum()) - 1
        for node in np.flatnonzero(is_leaf):
            self.leaves.append((self.n_trees, int(tree.score[node]), tree.values[node]))
        self._splits["tree_roots"].append(n_splits)
        for node in np.flatnonzero(~is_leaf):
            children = [(places[at], is_leaf[at]) for at in (tree.left[node], tree.right[node])]
            rule = tree.feature[node], tree.threshold[node], tree.levels[node]
            self._add_split(*rule, tree.missing_left[node], children)

    def _add_split(
        self, feature: int, cut: float, levels: list[int] | None, missing_left: bool, children: Any
    ) -> None:
        splits = self._splits
        if levels:
            splits["membership_values"] += [*np.add(levels, CODE_SHIFT), np.nan]
        splits["nodes_modes"].append(_MEMBER if levels else _AT_MOST)
        # No code is at most -1, which serves for an empty set of levels.
        splits["nodes_splits"].append(cut if levels is None else -1.0)
        splits["nodes_featureids"].append(int(feature))
        splits["nodes_missing_value_tracks_true"].append(int(missing_left))
        for side, (place, is_leaf) in zip(("true", "false"), children, strict=True):
            splits[f"nodes_{side}nodeids"].append(int(place) + _UNUSED_LEAVES * int(is_leaf))
            splits[f"nodes_{side}leafs"].append(int(is_leaf))

    def ensemble(self, targets: Any, values: Any, n_targets: int) -> dict[str, Any]:
        """Return the attributes of an operator in which each leaf adds its value to its target."""
        dtypes = {"nodes_modes": np.uint8, "nodes_splits": float, "membership_values": float}
        splits = {
            name: np.array(column, dtypes[name]) if name in dtypes else column
            for name, column in self._splits.items()
        }
        leaves = {"leaf_targetids": list(targets), "leaf_weights": np.asarray(values, float)}
        return splits | leaves | {"n_targets": n_targets}
