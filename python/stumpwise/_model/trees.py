"""Light views of the core's trees, with scikit-learn's `tree_` arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.reader import Reader
from .._data.targets import Floats
from .._util.docstrings import prediction_method
from .fitted import FittedModel, read_only
from .flat import FlatTree, flat_trees


class TreeArrays:
    """A tree in scikit-learn's layout: each attribute has an entry for every node.

    A split on a category has a NaN `threshold`, and its levels in `left_categories`. Only
    AdaBoost's trees have an `impurity`; elsewhere it is NaN. Where a round draws rows,
    `n_node_samples` still counts every training row, and `weighted_n_node_samples` the drawn ones.
    """

    def __init__(self, model: FittedModel, tree: FlatTree) -> None:
        count = self.node_count = self.capacity = len(tree.left)
        self.n_features, self.n_outputs, self.n_leaves = len(model.features), 1, (count + 1) // 2
        self.children_left, self.children_right = tree.left, tree.right
        self.feature, self.threshold, self.gain = tree.feature, tree.threshold, tree.gain
        self.missing_go_to_left = tree.missing_left.astype(np.uint8)
        self.left_categories = [
            None if levels is None else [model.features[feature].levels[at] for at in levels]
            for feature, levels in zip(tree.feature, tree.levels, strict=True)
        ]
        self.cover, self.n_node_samples = tree.cover, tree.rows
        self.weighted_n_node_samples = tree.weight
        depths = np.zeros(count, np.intp)
        for node in np.flatnonzero(tree.left >= 0):
            depths[[tree.left[node], tree.right[node]]] = depths[node] + 1
        self.max_depth = int(depths.max())
        self._set_values(model, tree)
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                read_only(value)

    def _set_values(self, model: FittedModel, tree: FlatTree) -> None:
        """Give each leaf its class proportions or value, and each split its children's mean."""
        self.has_shares = any(tree.proportions)
        width = len(model.header.classes if self.has_shares else tree.raw_values[-1])
        value, variance = np.zeros((self.node_count, width)), tree.variance.copy()
        for node in reversed(range(self.node_count)):
            if tree.left[node] >= 0:
                children = [tree.left[node], tree.right[node]]
                weights = tree.weight[children] + np.finfo(float).tiny
                weights /= weights.sum()
                value[node] = weights @ value[children]
                spreads = variance[children] + (value[children, 0] - value[node, 0]) ** 2
                variance[node] = weights @ spreads
            elif self.has_shares:
                for label, proportion in tree.proportions[node]:
                    value[node, label] = proportion
            else:
                value[node] = tree.raw_values[node]
        self.value, self.n_classes = value[:, None, :], np.array([width], np.intp)
        criterion = model.header.options["criterion"]
        self.impurity = _impurity(value, criterion) if self.has_shares else variance


def _impurity(proportions: Floats, criterion: str) -> Floats:
    if criterion == "entropy":
        return -(proportions * np.log2(np.where(proportions > 0, proportions, 1))).sum(axis=1)
    return 1 - ((proportions**2).sum(axis=1) if criterion == "gini" else proportions.max(axis=1))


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
        self, model: FittedModel, reader: Reader, place: tuple[int, int], tree: FlatTree
    ) -> None:
        self._model, self._reader, self._place, self._tree = model, reader, place, tree
        number = place[0] * len(model.header.intercept) + place[1]
        self.random_state = (model.header.options["seed"] + number) % 2**31
        self.n_features_in_ = len(model.features)
        if model.classes is not None:
            self.classes_, self.n_classes_ = model.classes, len(model.classes)

    @cached_property
    def tree_(self) -> TreeArrays:
        return TreeArrays(self._model, self._tree)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the tree's gain."""
        tree, splits = self._tree, self._tree.feature >= 0
        gains = np.bincount(tree.feature[splits], tree.gain[splits], self.n_features_in_)
        return read_only(gains / (gains.sum() or 1.0))

    @prediction_method("ndarray of shape (n_rows,)")
    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the index of each row's leaf."""
        return self._model.core.leaves(self._reader.read(X), *self._place).astype(np.intp)

    @prediction_method("ndarray of shape (n_rows,)")
    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class or, from a tree that is not a classifier, its leaf's value."""
        values, voted = self.tree_.value[:, 0], self._tree.voted_class
        if not self.tree_.has_shares:
            return (values[:, 0] if values.shape[1] == 1 else values)[self.apply(X)]
        return self.classes_[np.where(voted >= 0, voted, values.argmax(axis=1))[self.apply(X)]]

    @prediction_method("ndarray of shape (n_rows, n_classes)")
    def predict_proba(self, X: Any) -> Floats:
        """Return the classes' proportions in each row's leaf."""
        if not self.tree_.has_shares:
            raise ValueError("This tree's leaves hold values, not class proportions. Use predict.")
        return self.tree_.value[self.apply(X), 0]

    def get_depth(self) -> int:
        """Return the most splits from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return (len(self._tree.left) + 1) // 2

    def __repr__(self) -> str:
        return f"TreeView(round={self._place[0]}, leaves={self.get_n_leaves()})"


class Trees(Sequence[Any]):
    """Each round's tree, or its list of trees if it has one a class. Views are made on demand."""

    def __init__(self, model: FittedModel, reader: Reader) -> None:
        self._model, self._reader, self._rounds = model, reader, range(model.header.n_rounds)

    def __len__(self) -> int:
        return len(self._rounds)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in self._rounds[index]]
        place = self._rounds[index]
        views = [
            TreeView(self._model, self._reader, (place, output), tree)
            for output, tree in enumerate(flat_trees(self._model.core, place))
        ]
        return views[0] if len(views) == 1 else views

    def __repr__(self) -> str:
        return f"Trees(rounds={len(self)})"
