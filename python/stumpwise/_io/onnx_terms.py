"""Curves, pairs and merged stumps as ONNX nodes. Their number does not grow with the model."""

import numpy as np
from numpy.typing import NDArray

from .._model.terms import Axis
from .onnx_graph import Graph
from .parts import Lookup


def sum_terms(graph: Graph, terms: list[Lookup], width: int) -> str:
    """Add the nodes that sum each row's terms, before the intercept."""
    if not terms:
        return graph.zeros(width)
    axes = {axis.key: axis for term in terms for axis in term.axes}
    steps, place = _steps(graph, list(axes.values())), {key: at for at, key in enumerate(axes)}
    first, last = (
        graph.add("Gather", steps, [place[term.axes[end].key] for term in terms], axis=1)
        for end in (0, -1)
    )
    tables = [term.scores for term in terms]
    strides = [table.shape[1] if table.ndim == 3 else 0 for table in tables]
    cells = graph.add("Add", graph.add("Mul", first, strides), last)
    cells = graph.add("Add", cells, _starts([table.size // width for table in tables]))
    scores = np.concatenate([table.reshape(-1, width) for table in tables])
    return graph.add("ReduceSum", graph.add("Gather", scores, cells), [1], keepdims=0)


def _starts(lengths: list[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths[:-1]], dtype=np.int64)


def _steps(graph: Graph, axes: list[Axis]) -> str:
    """Return each row's step on each axis, by one binary search for all of them."""
    is_category = np.array([axis.range is None for axis in axes])
    ends, steps = [], []
    for axis in axes:
        cuts, own = axis.thresholds, np.arange(1, axis.n_steps)
        if axis.range is None:
            cuts = np.arange(len(axis.level_steps) - 1, dtype=np.float64)
            own = axis.level_steps.astype(np.int64)
        ends.append(np.append(cuts, np.inf))
        steps.append(own.astype(np.int64))
    values = graph.add("Gather", "X", [axis.feature for axis in axes], axis=1)
    all_ends, lengths = graph.add("Identity", np.concatenate(ends)), list(map(len, ends))
    found = graph.add("Add", graph.cast(graph.zeros(len(axes)), np.int64), _starts(lengths))
    lasts = np.cumsum(lengths) - 1
    for power in reversed(range((max(lengths) - 1).bit_length())):
        probe = graph.add("Min", graph.add("Add", found, 2**power - 1), lasts)
        is_past = graph.add("Less", graph.add("Gather", all_ends, probe), values)
        found = graph.add("Where", is_past, graph.add("Add", probe, 1), found)
    result = graph.add("Gather", np.concatenate(steps), found)
    is_other = graph.add("Not", graph.add("Equal", graph.add("Gather", all_ends, found), values))
    unknown = [int(own[-1]) for own in steps]
    result = graph.add("Where", graph.add("And", is_category, is_other), unknown, result)
    is_blank = graph.add("And", is_category, graph.add("Equal", values, -1.0))
    return graph.add("Where", graph.add("Or", graph.add("IsNaN", values), is_blank), 0, result)
