"""Builds ONNX graphs."""

from typing import Any

import numpy as np

from .._util.extras import require

ML_DOMAIN = "ai.onnx.ml"


def as_array(value: Any) -> Any:
    """ONNX's operators want 64-bit integers."""
    array = np.asarray(value)
    return array.astype(np.int64) if array.dtype.kind == "i" else array


class Graph:
    """Collects nodes. An input is the name of a value, or a constant."""

    def __init__(self, prefix: str) -> None:
        self.onnx, self._prefix = require("onnx", "onnx"), prefix
        self._tensor_dtype = self.onnx.helper.np_dtype_to_tensor_dtype
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"{self._prefix}constant_{len(self._constants)}"
        self._constants.append(self.onnx.numpy_helper.from_array(as_array(value), name))
        return name

    def add(self, operator: str, *inputs: Any, to_names: Any = None, **attributes: Any) -> str:
        """Add a node, and return the name of its last output."""
        outputs = to_names or [f"{self._prefix}{operator}_{len(self._nodes)}"]
        tensor = self.onnx.numpy_helper.from_array
        attributes = {
            name: tensor(value) if isinstance(value, np.ndarray) else value
            for name, value in attributes.items()
        }
        names = [self._name(value) for value in inputs]
        self._nodes.append(self.onnx.helper.make_node(operator, names, outputs, **attributes))
        return outputs[-1]

    def cast(self, value: str, dtype: type) -> str:
        return self.add("Cast", value, to=self._tensor_dtype(np.dtype(dtype)))

    def zeros(self, width: int) -> str:
        """Add a matrix with a row for each of X's."""
        shape = self.add("Concat", self.add("Shape", "X", end=1), [width], axis=0)
        return self.add("ConstantOfShape", shape, value=np.zeros(1))

    def declare(self, name: str, *shape: int, dtype: Any = np.float64) -> Any:
        """Describe a tensor whose first axis is the rows."""
        kind = self._tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, ["rows", *shape])

    def finish(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        return self.onnx.helper.make_graph(self._nodes, name, inputs, outputs, self._constants)
