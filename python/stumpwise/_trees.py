"""Light views of the core's trees, with scikit-learn's `tree_` arrays."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._docstrings import prediction_method
from ._fitted import Fitted, read_only
from ._targets import Floats

_LEAF, _UNDEFINED = -1, -2
#: The thresholds that a model file spells as words, since JSON has no infinity.
NAMED_THRESHOLDS = {"present": np.inf, "negative_infinity": -np.inf}


class TreeArrays:
    """A tree in scikit-learn's layout: each attribute has an entry for every node.

    A split on a category has a NaN `threshold`, and its levels in `left_categories`. Only
    AdaBoost's trees have an `impurity`; elsewhere it is NaN. Where a round draws rows,
    `n_node_samples` still counts every training row, and `weighted_n_node_samples` the drawn ones.
    """

    def __init__(self, fitted: Fitted, nodes: list[dict[str, Any]]) -> None:
        count = self.node_count = self.capacity = len(nodes)
        self.n_features, self.n_outputs = len(fitted.features), 1
        self.children_left = np.full(count, _LEAF, np.intp)
        self.children_right = np.full(count, _LEAF, np.intp)
        self.feature = np.full(count, _UNDEFINED, np.intp)
        self.threshold = np.full(count, float(_UNDEFINED))
        self.missing_go_to_left = np.zeros(count, np.uint8)
        self.left_categories: list[list[Any] | None] = [None] * count
        self.gain = np.zeros(count)
        self.cover = np.array([node["cover"] for node in nodes])
        self.n_node_samples = np.array([node["rows"] for node in nodes], np.intp)
        self.weighted_n_node_samples = np.array([node["weight"] for node in nodes])
        depths = np.zeros(count, np.intp)
        for index, node in enumerate(nodes):
            if split := node["role"].get("split"):
                self._set_split(fitted, index, split)
                depths[split["children"]] = depths[index] + 1
        self.max_depth = int(depths.max())
        self.n_leaves = (count + 1) // 2
        self._set_values(
            fitted, {i: n["role"]["leaf"] for i, n in enumerate(nodes) if "leaf" in n["role"]}
        )
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def _set_split(self, fitted: Fitted, index: int, split: dict[str, Any]) -> None:
        question, test = split["question"], split["question"]["test"]
        self.children_left[index], self.children_right[index] = split["children"]
        self.feature[index], self.gain[index] = question["feature"], split["gain"]
        self.missing_go_to_left[index] = question["missing_left"]
        if isinstance(test, str):
            self.threshold[index] = NAMED_THRESHOLDS[test]
            return
        self.threshold[index] = test.get("at_most", np.nan)
        if "in" in test:
            levels = fitted.features[question["feature"]].levels
            self.left_categories[index] = [levels[level] for level in test["in"]]

    def _set_values(self, fitted: Fitted, leaves: dict[int, dict[str, Any]]) -> None:
        """Give each leaf its class shares or value, and each split the mean of its children's."""
        self.has_shares = any("shares" in leaf for leaf in leaves.values())
        width = (
            len(fitted.header["classes"])
            if self.has_shares
            else np.size(_vote(next(iter(leaves.values()))))
        )
        value, variance = np.zeros((self.node_count, width)), np.full(self.node_count, np.nan)
        for index in reversed(range(self.node_count)):
            if index not in leaves:
                children = [self.children_left[index], self.children_right[index]]
                weights = self.weighted_n_node_samples[children] + np.finfo(float).tiny
                weights /= weights.sum()
                value[index] = weights @ value[children]
                variance[index] = weights @ (
                    variance[children] + (value[children, 0] - value[index, 0]) ** 2
                )
            elif self.has_shares:
                for label, share in leaves[index].get("shares", ()):
                    value[index, label] = share
            else:
                value[index], variance[index] = (
                    _vote(leaves[index]),
                    leaves[index].get("variance", np.nan),
                )
        self.value, self.n_classes = value[:, None, :], np.array([width], np.intp)
        self.impurity = (
            _impurity(value, fitted.header["options"]["criterion"]) if self.has_shares else variance
        )


def _vote(leaf: dict[str, Any]) -> Any:
    return next(iter(leaf["vote"].values()))


def _impurity(shares: Floats, criterion: str) -> Floats:
    if criterion == "entropy":
        return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
    return 1 - ((shares**2).sum(axis=1) if criterion == "gini" else shares.max(axis=1))


class TreeView:
    """One fitted tree of a model.

    Attributes
    ----------
    tree_ : TreeArrays
        Its nodes, in scikit-learn's layout.
    random_state : int
        A number that differs from tree to tree.
    """

    def __init__(
        self, fitted: Fitted, place: tuple[int, int], attempt: int, nodes: list[Any]
    ) -> None:
        self._fitted, self._place, self._nodes = fitted, place, nodes
        n_scores = len(fitted.header["intercept"])
        self.random_state = (
            fitted.header["options"]["seed"] + attempt * n_scores + place[1]
        ) % 2**31
        self.n_features_in_ = len(fitted.features)
        if fitted.classes is not None:
            self.classes_, self.n_classes_ = fitted.classes, len(fitted.classes)

    @cached_property
    def tree_(self) -> TreeArrays:
        return TreeArrays(self._fitted, self._nodes)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the tree's gain."""
        splits = self.tree_.feature >= 0
        gains = np.bincount(
            self.tree_.feature[splits], self.tree_.gain[splits], self.n_features_in_
        )
        return read_only(gains / (gains.sum() or 1.0))

    @prediction_method("ndarray of shape (n_rows,)")
    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the index of each row's leaf."""
        return self._fitted.model.apply(self._fitted.reader.read(X), *self._place).astype(np.intp)

    @prediction_method("ndarray of shape (n_rows,)")
    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class or, from a tree that is not a classifier, its leaf's value."""
        values = self.tree_.value[:, 0]
        if not self.tree_.has_shares:
            return (values[:, 0] if values.shape[1] == 1 else values)[self.apply(X)]
        votes = values.argmax(axis=1)
        for index, node in enumerate(self._nodes):
            votes[index] = node["role"].get("leaf", {}).get("vote", {}).get("class", votes[index])
        return self.classes_[votes[self.apply(X)]]

    @prediction_method("ndarray of shape (n_rows, n_classes)")
    def predict_proba(self, X: Any) -> Floats:
        """Return the class shares in each row's leaf."""
        if not self.tree_.has_shares:
            raise ValueError("This tree's leaves hold values, not class shares. Use predict.")
        return self.tree_.value[self.apply(X), 0]

    def get_depth(self) -> int:
        """Return the most splits from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    def __repr__(self) -> str:
        return f"TreeView(round={self._place[0]}, leaves={(len(self._nodes) + 1) // 2})"


class Trees(Sequence[Any]):
    """Each round's tree, or its list of trees if it has one a class. Views are made on demand."""

    def __init__(self, fitted: Fitted) -> None:
        self._fitted = fitted
        self._rounds = range(fitted.header["n_rounds"])

    def __len__(self) -> int:
        return len(self._rounds)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in self._rounds[index]]
        place = self._rounds[index]
        kept = json.loads(self._fitted.model.round(place))
        views = [
            TreeView(self._fitted, (place, output), kept["attempt"], tree["nodes"])
            for output, tree in enumerate(kept["trees"])
        ]
        return views[0] if len(views) == 1 else views

    def __repr__(self) -> str:
        return f"Trees(rounds={len(self)})"
