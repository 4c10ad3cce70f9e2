"""Lays a model's trees out as the attributes of ONNX's TreeEnsemble operator."""

import json
import math
from collections import defaultdict
from typing import Any

import numpy as np

from ._fitted import Fitted
from ._trees import NAMED_THRESHOLDS

_AT_MOST, _MEMBER = 0, 6
_ANY_QUESTION = {"feature": 0, "test": "present", "missing_left": True}
_EMPTY_ROUND: dict[str, Any] = {
    "weight": 1.0,
    "decay": 1.0,
    "trees": [{"output": 0, "nodes": [{"role": {"leaf": {"vote": {"score": 0.0}}}}]}],
}


class Forest:
    """The splits and the leaves of all trees, each numbered across the whole model."""

    def __init__(self, fitted: Fitted) -> None:
        header = fitted.header
        self._has_one_score = len(header["intercept"]) == 1
        self._lists: dict[str, list[Any]] = defaultdict(list)
        self._amounts: list[list[float]] = []
        #: For each leaf, its tree, and the score that it adds to.
        self.leaf_trees: list[int] = []
        self.leaf_scores: list[int] = []
        self.n_trees = 0
        weights, decays, tree_rounds = [], [], []
        # The operator needs a tree, so a model without rounds gets one that votes 0.
        rounds = map(json.loads, map(fitted.model.round, range(header["n_rounds"])))
        for index, kept in enumerate(rounds if header["n_rounds"] else [_EMPTY_ROUND]):
            weights.append(kept["weight"])
            decays.append(kept["decay"])
            for tree in kept["trees"]:
                self._add_tree(tree)
                tree_rounds.append(index)
        #: Each round's weight, after the decay of later rounds.
        self.weights = np.array(weights) * np.cumprod([1.0, *decays[:0:-1]])[::-1]
        #: A row for each leaf. Votes that are summed include their round's weight.
        self.votes = np.array(self._amounts)
        if header["combine"] == "sum":
            largest = np.zeros(self.n_trees)
            np.maximum.at(largest, self.leaf_trees, np.abs(self.votes).max(axis=1))
            self.votes *= self.weights[tree_rounds][self.leaf_trees, None]
            if header["classes"]:
                self._round_votes(float(np.abs(weights)[tree_rounds] @ largest))

    def _round_votes(self, reach: float) -> None:
        """Round as the core does, so that sums are exact in any order and ties stay ties."""
        shift = math.ldexp(3.0, math.frexp(2 * reach)[1])
        self.votes = (self.votes + shift) - shift

    def _add_tree(self, tree: dict[str, Any]) -> None:
        roles = [node["role"] for node in tree["nodes"]]
        if len(roles) == 1:
            # The operator's trees start with a split.
            roles = [{"split": {"question": _ANY_QUESTION, "children": [1, 2]}}, *roles, *roles]
        n_splits, places = len(self._lists["nodes_modes"]), []
        self._lists["tree_roots"].append(n_splits)
        for role in roles:
            if "leaf" in role:
                places.append(len(self._amounts))
                self._add_leaf(role["leaf"]["vote"], tree["output"])
            else:
                places.append(n_splits)
                n_splits += 1
        for split in (role["split"] for role in roles if "split" in role):
            self._add_question(split["question"])
            for side, child in zip(("true", "false"), split["children"], strict=True):
                self._lists[f"nodes_{side}nodeids"].append(places[child])
                self._lists[f"nodes_{side}leafs"].append(int("leaf" in roles[child]))
        self.n_trees += 1

    def _add_leaf(self, vote: dict[str, Any], output: int) -> None:
        if "class" not in vote:
            amounts = vote.get("scores") or [vote["score"]]
        elif self._has_one_score:
            amounts = [1.0 if vote["class"] else -1.0]
        else:
            amounts, output = [1.0], vote["class"]
        self._amounts.append(amounts)
        self.leaf_trees.append(self.n_trees)
        self.leaf_scores.append(output)

    def _add_question(self, question: dict[str, Any]) -> None:
        test, lists = question["test"], self._lists
        if isinstance(test, str):
            test = {"at_most": NAMED_THRESHOLDS[test]}
        if test.get("in"):
            lists["membership_values"] += [*test["in"], np.nan]
        lists["nodes_modes"].append(_MEMBER if test.get("in") else _AT_MOST)
        # No code is at most -1, which serves for an empty set of levels.
        lists["nodes_splits"].append(test.get("at_most", -1.0))
        lists["nodes_featureids"].append(question["feature"])
        lists["nodes_missing_value_tracks_true"].append(int(question["missing_left"]))

    def ensemble(self, targets: list[int], amounts: Any, n_targets: int) -> dict[str, Any]:
        """Return the attributes of an operator in which each leaf adds its amount to its target."""
        dtypes = {"nodes_modes": np.uint8, "nodes_splits": float, "membership_values": float}
        splits = {
            name: np.array(values, dtypes[name]) if name in dtypes else values
            for name, values in self._lists.items()
        }
        leaves = {"leaf_targetids": targets, "leaf_weights": np.asarray(amounts, float)}
        return splits | leaves | {"n_targets": n_targets}
