"""Finds each row's leaves with TreeEnsembleRegressor, as skl2onnx allows no later tree operator.

That one sums in float32 and has no sets. So it gives only the leaves' numbers, and each set of
levels becomes a column.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from .._data.targets import Floats
from .._model.flat import FlatTree
from .._model.native import NativeModel
from .onnx_graph import ML_DOMAIN, Graph
from .parts import leaf_scores


def find_leaves(graph: Graph, fitted: NativeModel, trees: list[FlatTree]) -> tuple[str, Floats]:
    """Return a matrix of each row's leaf in each tree, and the scores of those leaves."""
    fields: dict[str, list[Any]] = defaultdict(list)
    sets: dict[tuple[int, bytes], int] = {}
    for number, tree in enumerate(trees):
        is_leaf, columns = tree.left < 0, np.maximum(tree.feature, 0)
        for node, levels in enumerate(tree.levels):
            if levels is not None:
                goes_right = np.ones(len(fitted.features[columns[node]].levels) + 1, np.uint8)
                goes_right[levels], goes_right[-1] = 0, not tree.missing_left[node]
                key = int(columns[node]), goes_right.tobytes()
                columns[node] = len(fitted.features) + sets.setdefault(key, len(sets))
        fields["nodes_treeids"] += [number] * len(is_leaf)
        fields["nodes_nodeids"] += range(len(is_leaf))
        fields["nodes_featureids"] += columns.tolist()
        fields["nodes_modes"] += np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist()
        fields["nodes_truenodeids"] += np.maximum(tree.left, 0).tolist()
        fields["nodes_falsenodeids"] += np.maximum(tree.right, 0).tolist()
        fields["nodes_missing_value_tracks_true"] += tree.missing_left.astype(int).tolist()
        fields["target_treeids"] += [number] * int(is_leaf.sum())
        fields["target_nodeids"] += np.flatnonzero(is_leaf).tolist()
    thresholds = np.concatenate([tree.threshold for tree in trees])
    found = graph.add(
        "TreeEnsembleRegressor",
        graph.add("Concat", "X", _sides(graph, list(sets)), axis=1) if sets else "X",
        domain=ML_DOMAIN,
        n_targets=len(trees),
        nodes_values_as_tensor=np.where(np.isnan(thresholds), 0.5, thresholds),
        target_ids=fields["target_treeids"],
        target_weights_as_tensor=np.arange(len(fields["target_treeids"]), dtype=float),
        **fields,
    )
    width = len(fitted.header.intercept)
    scores = np.vstack([leaf_scores(tree, width)[tree.left < 0] for tree in trees])
    return graph.cast(found, np.float64), scores


def _sides(graph: Graph, sets: list[tuple[int, bytes]]) -> str:
    """Return a column for each set: 1 where the row goes right. Its last entry is for no level."""
    codes = graph.add("Gather", "X", [feature for feature, _ in sets], axis=1)
    sizes = np.array([len(sides) for _, sides in sets])
    levels = graph.add("Where", graph.add("GreaterOrEqual", codes, 0.0), codes, sizes - 1.0)
    places = graph.add("Add", graph.cast(levels, np.int64), sizes.cumsum() - sizes)
    table = np.frombuffer(b"".join(sides for _, sides in sets), np.uint8)
    return graph.cast(graph.add("Gather", table, places), np.float64)
