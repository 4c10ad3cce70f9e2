"""Lets skl2onnx convert a pipeline that ends in one of the estimators."""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._data.cells import kind_of_levels
from .._explain.text import feature_name
from .._model.native import NativeModel
from .._util.extras import require
from .onnx import add_outputs, add_scores, onnx_labels
from .onnx_graph import ML_DOMAIN, Graph

_LEAST_OPSET, _ML_OPSET, _UNKNOWN_LEVEL = 15, 3, -2


def _element(variable: Any) -> np.dtype[Any]:
    """Return the dtype of one of skl2onnx's tensors."""
    code = variable.type.to_onnx_type().tensor_type.elem_type
    return np.dtype(require("onnx", "onnx").helper.tensor_dtype_to_np_dtype(code))


def _output_dtype(operator: Any) -> type:
    is_double = any(_element(own) == np.float64 for own in operator.inputs)
    return np.float64 if is_double else np.float32


def register(kind: type) -> None:
    """Make the class known, as skl2onnx needs for options, and for wrappers such as calibration."""

    def parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
        """Declare plain tensors, where skl2onnx's own parser would add a ZipMap."""
        operator = scope.declare_local_operator(alias, model)
        operator.inputs = inputs
        for name in ["label", "probabilities"] if is_classifier(model) else ["variable"]:
            operator.outputs.append(scope.declare_local_variable(name, type(inputs[0].type)()))
        return operator.outputs

    alias, options = (
        f"Stumpwise{kind.__name__}",
        dict.fromkeys(["zipmap", "raw_scores"], (True, False)),
    )
    require("onnx", "skl2onnx").update_registered_converter(
        kind, alias, declare_outputs, convert, parser=parse, options=options
    )


def _model(operator: Any) -> NativeModel:
    return NativeModel.require(operator.raw_operator._fitted, "ONNX export")


def declare_outputs(operator: Any) -> None:
    """Give the outputs the types and shapes that those of scikit-learn's own estimators have."""
    fitted = _model(operator)
    types = require("onnx", "skl2onnx.common.data_types")
    real = (
        types.DoubleTensorType if _output_dtype(operator) is np.float64 else types.FloatTensorType
    )
    n_rows = operator.inputs[0].get_first_dimension()
    operator.outputs[-1].type = real([n_rows, len(fitted.header.classes) or 1])
    if fitted.classes is not None:
        is_text = onnx_labels(fitted).dtype == object
        label = types.StringTensorType if is_text else types.Int64TensorType
        operator.outputs[0].type = label([n_rows])


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Add the model's nodes, between the step before it and the outputs."""
    fitted = _model(operator)
    if container.target_opset < _LEAST_OPSET:
        raise ValueError(f"{fitted.owner} needs a target_opset of {_LEAST_OPSET} or more.")
    graph = Graph("")
    _encode(graph, fitted, operator.inputs)
    scores = add_scores(graph, fitted, False, for_opset_3=True)
    *label, values = (own.name for own in add_outputs(graph, fitted, scores))
    if label and container.get_options(operator.raw_operator, {"raw_scores": False})["raw_scores"]:
        values = _raw_scores(graph, fitted, scores, values, _calibration(scope, operator))
    if label and onnx_labels(fitted).dtype != object:
        label = [graph.cast(label[0], np.int64)]
    values = graph.add("Reshape", values, [-1, len(fitted.header.classes) or 1])
    results = [*label, graph.cast(values, _output_dtype(operator))]

    prefix, helper = f"{scope.get_unique_operator_name('stumpwise')}_", graph.onnx.helper
    given = {f"input_{at}": own.full_name for at, own in enumerate(operator.inputs)}
    whole = graph.finish(fitted.owner, [], [])
    for constant in whole.initializer:
        container.add_node("Constant", [], prefix + constant.name, value=constant)
    for node in whole.node:
        container.add_node(
            node.op_type,
            [given.get(name, prefix + name) for name in node.input],
            [prefix + name for name in node.output],
            node.domain,
            _ML_OPSET if node.domain else container.target_opset,
            **{own.name: helper.get_attribute_value(own) for own in node.attribute},
        )
    for name, output in zip(results, operator.outputs, strict=True):
        container.add_node("Identity", prefix + name, output.full_name)


def _calibration(scope: Any, operator: Any) -> str | None:
    """Return the method of a calibrator around this estimator that was fitted on probabilities.

    They are from scikit-learn 1.10 on, but skl2onnx still asks for the scores in their place.
    """
    if [int(part) for part in sklearn.__version__.split(".")[:2]] < [1, 10]:
        return None
    for other in scope.operators.values():
        for fold in getattr(other.raw_operator, "calibrated_classifiers_", ()):
            last = fold.estimator
            while isinstance(last, Pipeline | FrozenEstimator):
                last = last[-1] if isinstance(last, Pipeline) else last.estimator
            if last is operator.raw_operator:
                return str(fold.method)
    return None


def _raw_scores(
    graph: Graph, fitted: NativeModel, scores: str, probabilities: str, calibration: str | None
) -> str:
    """Return `decision_function` with a column for each class, or what a calibrator expects."""
    n_classes, tiny = len(fitted.header.classes), np.finfo(float).eps
    if calibration == "isotonic":
        return probabilities
    if calibration is None and fitted.header.link != "Softmax":
        return graph.add("Mul", scores, [-1.0, 1.0][-n_classes:])
    if calibration is not None:
        clipped = graph.add("Clip", probabilities, tiny, 1 - tiny)
        scores = graph.add("Log", clipped)
        if calibration == "sigmoid":
            return graph.add("Sub", scores, graph.add("Log", graph.add("Sub", 1.0, clipped)))
    return graph.add(
        "Sub", scores, graph.add("ReduceSum", graph.add("Mul", scores, 1 / n_classes), [1])
    )


def _encode(graph: Graph, fitted: NativeModel, inputs: list[Any]) -> None:
    """Join the inputs as X. They hold a category's levels, as in `predict`, and not its codes."""
    features, used, pieces, first = fitted.features, set(fitted.core.used_features()), [], 0
    widths = [own.type.shape[1] if len(own.type.shape) == 2 else 0 for own in inputs]
    if widths == [None]:
        widths = [len(features)]
    if not all(widths) or sum(widths) != len(features):
        raise ValueError(
            f"{fitted.owner} has {len(features)} features, but its inputs have {widths} columns. "
            "Give initial_types a matrix, or one of shape [None, 1] for each column."
        )
    for at, (variable, width) in enumerate(zip(inputs, widths, strict=True)):
        dtype, start = _element(variable), 0
        singles = [
            place
            for place in range(width)
            if dtype.kind == "O"
            or (features[first + place].kind == "category" and first + place in used)
        ]
        for place in [*singles, width]:
            if start < place:
                numbers = graph.add("Slice", f"input_{at}", [start], [place], [1])
                pieces.append(graph.cast(numbers, np.float64))
            if place < width:
                column = graph.add("Slice", f"input_{at}", [place], [place + 1], [1])
                pieces.append(_codes(graph, fitted, first + place, column, dtype))
            start = place + 1
        first += width
    graph.add("Concat", *pieces, axis=1, to_names=["X"])


def _codes(graph: Graph, fitted: NativeModel, index: int, column: str, dtype: Any) -> str:
    feature = fitted.features[index]
    levels, is_text = feature.levels, dtype.kind == "O"
    if feature.kind != "category" or kind_of_levels(levels) not in (
        None,
        "text" if is_text else "number",
    ):
        raise ValueError(
            f"{feature_name(index, feature)!r} reaches {fitted.owner} as "
            f"{'text' if is_text else 'numbers'}, which it was not in training. Give each "
            "column its own type in initial_types or, after a ColumnTransformer, encode all text."
        )
    if is_text:
        # A tensor of text has no missing value, so the empty string stands for one.
        codes = {"": -1} | {str(level): code for code, level in enumerate(levels)}
        keys = {"keys_strings": list(codes), "values_int64s": list(codes.values())}
        found = graph.add(
            "LabelEncoder", column, domain=ML_DOMAIN, default_int64=_UNKNOWN_LEVEL, **keys
        )
        return graph.cast(found, np.float64)
    is_whole = dtype.kind != "f" and all(isinstance(level, int) for level in levels)
    wide, numbers = (
        np.int64 if is_whole else np.float64,
        [np.nan if isinstance(v, str) else v for v in levels],
    )
    known = np.array(numbers, dtype if dtype.kind == "f" else wide).astype(wide)
    if len(np.unique(known, equal_nan=False)) < len(known):
        raise ValueError(
            f"{feature_name(index, feature)!r} has levels that {dtype} cannot tell apart. Give it "
            "the type of training in initial_types."
        )
    is_level = graph.add("Equal", graph.cast(column, wide), known)
    marks = graph.add("Where", is_level, np.arange(len(levels), dtype=float) - _UNKNOWN_LEVEL, 0.0)
    # At most one level is equal, and the sum is then its code.
    found = graph.add("Add", graph.add("ReduceSum", marks, [1]), float(_UNKNOWN_LEVEL))
    return graph.add("Where", graph.add("IsNaN", graph.cast(column, np.float64)), np.nan, found)
