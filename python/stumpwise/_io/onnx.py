"""Writes a model as an ONNX graph: its trees or terms in float64, and then the link."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._data.table import feature_entries
from .._data.targets import Floats
from .._model.custom import refuse_offset
from .._model.native import NativeModel
from .onnx_graph import ML_DOMAIN, Graph, as_array
from .onnx_old_trees import find_leaves
from .onnx_terms import sum_terms
from .onnx_trees import CODE_SHIFT, Forest
from .parts import read_parts

if TYPE_CHECKING:
    from onnx import ModelProto

_OPSETS, _IR_VERSION = {"": 21, ML_DOMAIN: 5}, 10


def to_onnx(fitted: NativeModel, has_offset: bool) -> "ModelProto":
    """Return a fit of the core's own trees as a graph of standard ONNX operators."""
    graph = Graph("")
    inputs, width = [graph.declare("X", len(fitted.features))], len(fitted.header.intercept)
    if has_offset:
        refuse_offset(not fitted.header.takes_offset)
        inputs.append(graph.declare("offset", *[width] * (width > 1)))
    outputs = add_outputs(graph, fitted, add_scores(graph, fitted, has_offset))
    helper = graph.onnx.helper
    model = helper.make_model(
        graph.finish(fitted.owner, inputs, outputs),
        opset_imports=[helper.make_opsetid(*entry) for entry in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="stumpwise",
        producer_version=_core.__version__,
    )
    properties = {"features": feature_entries(fitted.features), "classes": fitted.header.classes}
    helper.set_model_props(model, {name: json.dumps(value) for name, value in properties.items()})
    return model


def add_scores(
    graph: Graph, fitted: NativeModel, has_offset: bool, for_opset_3: bool = False
) -> str:
    """Add the nodes from X to the scores, with opset 5 of the ML operators or else 3."""
    header = fitted.header
    summed = (
        _sum_parts(graph, fitted) if for_opset_3 or header.is_additive else _combined(graph, fitted)
    )
    if header.score_factor != 1:
        summed = graph.add("Mul", summed, header.score_factor)
    scores = graph.add("Add", summed, np.array(header.intercept, float))
    if has_offset:
        scores = graph.add(
            "Add", scores, graph.add("Reshape", "offset", [-1, len(header.intercept)])
        )
    return scores


def add_outputs(graph: Graph, fitted: NativeModel, scores: str) -> list[Any]:
    """Add the link, and describe what comes of it."""
    if fitted.header.link == "Log":
        scores = graph.add("Exp", scores)
    if fitted.classes is None:
        return [graph.declare(graph.add("Reshape", scores, [-1], to_names=["value"]))]
    return _classify(graph, scores, fitted)


def _sum_parts(graph: Graph, fitted: NativeModel) -> str:
    """Add the nodes that combine each row's parts, without the TreeEnsemble operator."""
    parts, width = read_parts(fitted), len(fitted.header.intercept)
    summed = graph.add("Add", sum_terms(graph, parts.lookups, width), parts.constant)
    if not parts.trees:
        return summed
    leaves, values = find_leaves(graph, fitted, parts.trees)
    if width > 1:
        return graph.add("Add", summed, _sum_vectors(graph, leaves, values))
    each = graph.add("Gather", values[:, 0], graph.cast(leaves, np.int64))
    if parts.is_median:
        return _median(graph, each, fitted.weights, fitted.header.median_weight)
    return graph.add("Add", summed, graph.add("ReduceSum", each, [1]))


def _combined(graph: Graph, fitted: NativeModel) -> str:
    """Add the nodes that combine each row's leaf values, before the intercept."""
    header, X, forest = fitted.header, _known_levels(graph, fitted), Forest(fitted)
    trees, scores, values = zip(*forest.leaves, strict=True)

    def ensemble(*leaves: Any) -> str:
        return graph.add("TreeEnsemble", X, domain=ML_DOMAIN, **forest.ensemble(*leaves))

    if len(values[0]) > 1:
        leaves = ensemble(trees, range(len(values)), forest.n_trees)
        return _sum_vectors(graph, leaves, np.array(values))
    if header.combine == "median" and header.n_rounds:
        each = ensemble(trees, np.ravel(values), forest.n_trees)
        return _median(graph, each, fitted.weights, header.median_weight)
    return ensemble(scores, np.ravel(values), len(header.intercept))


def _known_levels(graph: Graph, fitted: NativeModel) -> str:
    """Return X with its category codes shifted, and NaN for each that stands for no level."""
    is_number = np.array([feature.kind != "category" for feature in fitted.features])
    if is_number.all():
        return "X"
    counts = np.array([len(feature.levels) for feature in fitted.features], float)
    is_whole = graph.add("Equal", "X", graph.add("Abs", graph.add("Floor", "X")))
    is_level = graph.add("And", is_whole, graph.add("Less", "X", counts))
    shifted = graph.add("Add", "X", np.where(is_number, 0.0, CODE_SHIFT))
    return graph.add("Where", graph.add("Or", is_level, is_number), shifted, np.nan)


def _median(graph: Graph, values: str, weights: Floats, half: float) -> str:
    """Return each row's lowest value with at least half of the weight at or below it."""
    # A row is added for now, as sorting none crashes onnxruntime 1.23 and 1.24.
    padded = graph.add("Pad", values, [0, 0, 1, 0])
    order = graph.add("TopK", padded, [len(weights)], largest=0, to_names=["sorted", "order"])
    running = graph.add("CumSum", graph.add("Gather", weights, order), 1)
    is_below = graph.add("Less", running, half)
    place = graph.add("ReduceSum", graph.cast(is_below, np.int64), [1])
    medians = graph.add("GatherElements", "sorted", place, axis=1)
    return graph.add("Slice", medians, [0], [-1], [0])


def _sum_vectors(graph: Graph, leaves: str, values: Floats) -> str:
    """Sum the leaves' rows of `values`, since a TreeEnsemble's leaf holds only one number.

    Going tree by tree avoids a tensor of rows by trees by classes.
    """
    width, body = values.shape[1], Graph("tree_")
    value = body.add("Gather", values, body.cast("leaf", np.int64))
    after = body.add("Add", "before", value)
    inputs = [body.declare("before", width), body.declare("leaf")]
    step = body.finish("add_tree", inputs, [body.declare(after, width)])
    zeros = graph.zeros(width)
    return graph.add("Scan", zeros, leaves, body=step, num_scan_inputs=1, scan_input_axes=[1])


def onnx_labels(fitted: NativeModel) -> Any:
    classes = fitted.header.classes
    if fitted.classes is not None and isinstance(fitted.classes[0], bytes):
        # ONNX's strings are UTF-8.
        classes = [label.decode(errors="backslashreplace") for label in fitted.classes]
    is_text = any(isinstance(label, str) for label in classes)
    return np.array([str(label) for label in classes], object) if is_text else as_array(classes)


def _classify(graph: Graph, scores: str, fitted: NativeModel) -> list[Any]:
    header, classes, labels = fitted.header, fitted.header.classes, onnx_labels(fitted)
    if header.link == "Logistic" and len(classes) == 2:
        # The softmax of (0, s) is the sigmoid, and a tie still goes to the first class.
        scores = graph.add("Mul", scores, [0.0, 1.0])
    graph.add("Gather", labels, graph.add("ArgMax", scores, axis=1, keepdims=0), to_names=["label"])
    scaled = graph.add("Mul", scores, float(header.probability_scale))
    graph.add("Softmax", scaled, axis=1, to_names=["probabilities"])
    label = graph.declare("label", dtype=labels.dtype)
    return [label, graph.declare("probabilities", len(classes))]
