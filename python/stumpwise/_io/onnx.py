"""Writes a model as an ONNX graph: its trees or terms in float64, and then the link."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._data.table import feature_entries
from .._data.targets import Floats
from .._model.custom import refuse_offset
from .._model.native import NativeModel
from .onnx_graph import Graph, as_array
from .onnx_terms import sum_terms
from .onnx_trees import CODE_SHIFT, Forest

if TYPE_CHECKING:
    from onnx import ModelProto

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 21, _ML: 5}, 10


def to_onnx(fitted: NativeModel, has_offset: bool) -> "ModelProto":
    """Return a fit of the core's own trees as a graph of standard ONNX operators."""
    graph = Graph("")
    summed = sum_terms(graph, fitted) if fitted.header.is_additive else _combined(graph, fitted)
    scores = graph.add("Add", summed, np.array(fitted.header.intercept, float))
    inputs, width = [graph.declare("X", len(fitted.features))], len(fitted.header.intercept)
    if has_offset:
        if not fitted.header.takes_offset:
            refuse_offset(has_offset)
        inputs.append(graph.declare("offset", *[width] * (width > 1)))
        scores = graph.add("Add", scores, graph.add("Reshape", "offset", [-1, width]))
    if fitted.header.link == "Log":
        scores = graph.add("Exp", scores)
    if fitted.classes is None:
        outputs = [graph.declare(graph.add("Reshape", scores, [-1], to_names=["value"]))]
    else:
        outputs = _classify(graph, scores, fitted)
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


def _combined(graph: Graph, fitted: NativeModel) -> str:
    """Add the nodes that combine each row's leaf values, before the intercept."""
    header, X, forest = fitted.header, _known_levels(graph, fitted), Forest(fitted)
    trees, scores, values = zip(*forest.leaves, strict=True)

    def ensemble(*leaves: Any) -> str:
        return graph.add("TreeEnsemble", X, domain=_ML, **forest.ensemble(*leaves))

    if len(values[0]) > 1:
        leaves = ensemble(trees, range(len(values)), forest.n_trees)
        summed = _sum_vectors(graph, leaves, np.array(values))
    elif header.combine == "median" and header.n_rounds:
        each = ensemble(trees, np.ravel(values), forest.n_trees)
        return _median(graph, each, fitted.weights, header.median_weight)
    else:
        summed = ensemble(scores, np.ravel(values), len(header.intercept))
    return summed if header.score_factor == 1 else graph.add("Mul", summed, header.score_factor)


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


def _classify(graph: Graph, scores: str, fitted: NativeModel) -> list[Any]:
    header, classes = fitted.header, fitted.header.classes
    if fitted.classes is not None and isinstance(fitted.classes[0], bytes):
        # ONNX's strings are UTF-8.
        classes = [label.decode(errors="backslashreplace") for label in fitted.classes]
    if header.link == "Logistic" and len(classes) == 2:
        # The softmax of (0, s) is the sigmoid, and a tie still goes to the first class.
        scores = graph.add("Mul", scores, [0.0, 1.0])
    is_text = any(isinstance(label, str) for label in classes)
    labels = np.array([str(label) for label in classes], object) if is_text else as_array(classes)
    graph.add("Gather", labels, graph.add("ArgMax", scores, axis=1, keepdims=0), to_names=["label"])
    scaled = graph.add("Mul", scores, float(header.probability_scale))
    graph.add("Softmax", scaled, axis=1, to_names=["probabilities"])
    label = graph.declare("label", dtype=labels.dtype)
    return [label, graph.declare("probabilities", len(classes))]
