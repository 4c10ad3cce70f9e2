"""What Python adds to a model file: the estimator's class, its parameters and its labels' dtype."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ._fitted import Fitted
from ._input import in_column_order
from ._targets import plain_labels

_TREES = {kind.__name__: kind for kind in (DecisionTreeClassifier, DecisionTreeRegressor)}
#: In place of a dtype, for labels that are `bytes` objects.
_BYTES_OBJECTS = "bytes"


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Add the path to an error of the system, which the core reports without it."""
    try:
        yield
    except OSError as error:
        raise type(error)(f"{error}: {os.fspath(path)!r}") from None


def _encode(value: Any, seed: int) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return seed
    if type(value) in _TREES.values():
        params = {name: _encode(entry, seed) for name, entry in value.get_params().items()}
        return {"tree": type(value).__name__, "params": params}
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    if isinstance(value, Mapping):
        # JSON's own keys are text only, and class labels need not be.
        return {"items": [[_encode(part, seed) for part in item] for item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_encode(entry, seed) for entry in value]
    return value


def decode(value: Any) -> Any:
    """Return a parameter's value from its form in a file."""
    if not isinstance(value, dict):
        return value
    if "tree" in value:
        return _TREES[value["tree"]](**{name: decode(v) for name, v in value["params"].items()})
    if "bytes" in value:
        return value["bytes"].encode("latin-1")
    return {decode(key): entry for key, entry in value["items"]}


def restore_labels(labels: list[Any], dtype: str | None) -> NDArray[Any]:
    """Return `classes_` from a file's labels. Without a dtype, the labels' own types choose one."""
    is_mixed = len(set(map(type, labels))) > 1
    if dtype == _BYTES_OBJECTS:
        return np.array([label.encode("latin-1") for label in labels], object)
    kind = np.dtype(object if is_mixed and dtype is None else dtype or np.array(labels).dtype)
    if kind.kind not in "biufmMOSU":
        raise ValueError(f"its labels have the dtype {kind}")
    # A text dtype's width comes from the labels, so that a file cannot cut them or inflate them.
    if kind.kind == "S":
        classes = np.array([label.encode("latin-1") for label in labels])
    else:
        classes = np.array(labels, dtype="U" if kind.kind == "U" else kind)
    if plain_labels(classes) != labels:
        raise ValueError(f"its labels do not fit their dtype {kind}")
    return classes


def describe_estimator(kind: type, parameters: dict[str, Any], fitted: Fitted) -> str:
    """Return the metadata from which `load` makes an estimator of class `kind` again."""
    classes, seed = fitted.classes, fitted.header["options"]["seed"]
    dtype = None if classes is None else classes.dtype.str
    if classes is not None and classes.dtype == object and isinstance(classes[0], bytes):
        dtype = _BYTES_OBJECTS
    if classes is not None and not np.array_equal(
        restore_labels(plain_labels(classes), dtype), classes
    ):
        raise ValueError(
            f"A model file cannot hold labels like {classes[-1]!r}. Use text, numbers or NumPy "
            "dates as labels, or use pickle."
        )
    # A Series would lose its index.
    for name in ("monotonic_cst", "categorical_features"):
        value = parameters.get(name)
        if is_pandas_series(value) and (name == "monotonic_cst" or value.dtype.kind == "b"):
            default = 0 if name == "monotonic_cst" else False
            parameters = parameters | {name: in_column_order(name, value, fitted.keys, default)}
    params = {name: _encode(value, seed) for name, value in parameters.items()}
    try:
        entry: dict[str, Any] = {
            "estimator": kind.__name__,
            "params": params,
            "classes_dtype": dtype,
        }
        if fitted.column_keys:
            entry["columns"] = fitted.column_keys
        return json.dumps({"python": entry}, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A model file cannot hold a parameter ({error}). Use pickle.") from None
