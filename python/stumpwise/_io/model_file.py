"""Model files, and what Python adds: the estimator's class and parameters and its labels' dtype."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from .. import _core
from .._data.names import in_column_order
from .._data.targets import plain_labels
from .._model.fitted import FittedModel, Header
from .._model.native import NativeModel
from .._util.checks import default_parameters, jobs

#: The core's name for each `algorithm` of AdaBoostClassifier.
ALGORITHMS = {"SAMME": "samme", "SAMME.R": "samme_r", "gentle": "gentle", "MH": "mh"}
_CLASS_NAMES = {
    "additive": "AdditiveBoosting",
    "gradient": "GradientBoosting",
    "custom_loss": "GradientBoosting",
    "logit_boost": "LogitBoost",
    "robust_boost": "RobustBoost",
    "scorecard": "Scorecard",
}
_TREES = {kind.__name__: kind for kind in (DecisionTreeClassifier, DecisionTreeRegressor)}
#: In place of a dtype, for labels that are `bytes` objects.
_BYTES_OBJECTS = "bytes"
#: In place of a function, which a file cannot hold.
_UNSAVED = "custom"
#: Version 1 readers refuse a parameter that they do not know, so these are kept apart.
_LATER_PARAMETERS = {
    "min_samples_split",
    "min_impurity_decrease",
    "interaction_cst",
    "scoring",
    "power",
}


def is_unsaved(value: Any) -> bool:
    """Whether this parameter was a function before the model was saved."""
    return isinstance(value, str) and value == _UNSAVED


def refuse_unsaved(parameters: Mapping[str, Any], *names: str) -> None:
    """Refuse to go on without a function that the model had before it was saved."""
    for name in names:
        if is_unsaved(parameters.get(name)):
            raise ValueError(
                f"{name} was a function, which a model file does not hold. Give it again, with "
                f"set_params({name}=...)."
            )


def _without_series(parameters: Mapping[str, Any], keys: list[str] | None) -> dict[str, Any]:
    """Return the parameters that are a Series by column name, as lists in the columns' order."""
    lists = {}
    for name, default in ("monotonic_cst", 0), ("categorical_features", False):
        value = parameters.get(name)
        if is_pandas_series(value) and (name == "monotonic_cst" or value.dtype.kind == "b"):
            lists[name] = in_column_order(name, value, keys, default)
    return lists


@contextmanager
def _naming_file(path: Any) -> Iterator[str]:
    """Give the path as text, and add it to an error of the system, which comes without it."""
    try:
        yield os.fsdecode(path)
    except OSError as error:
        if error.errno is not None:
            error.filename = os.fspath(path)
        raise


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
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_encode(entry, seed) for entry in value]
    return value


def _decode(value: Any) -> Any:
    """Return a parameter's value from its form in a file."""
    if not isinstance(value, dict):
        return value
    if "tree" in value:
        return _TREES[value["tree"]](**{name: _decode(v) for name, v in value["params"].items()})
    if "bytes" in value:
        return value["bytes"].encode("latin-1")
    return {_decode(key): entry for key, entry in value["items"]}


def _restore_labels(labels: list[Any], dtype: str | None) -> NDArray[Any]:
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


def _metadata(kind: type, parameters: dict[str, Any], fitted: FittedModel) -> str:
    """Return the metadata from which `load` makes an estimator of class `kind` again."""
    classes, seed = fitted.classes, fitted.header.options["seed"]
    dtype = None if classes is None else classes.dtype.str
    if classes is not None:
        if classes.dtype == object and isinstance(classes[0], bytes):
            dtype = _BYTES_OBJECTS
        if not np.array_equal(_restore_labels(plain_labels(classes), dtype), classes):
            raise ValueError(
                f"A model file cannot hold labels like {classes[-1]!r}. Use text, numbers or NumPy "
                "dates as labels, or use pickle."
            )
    functions = {name: _UNSAVED for name in ("loss", "scoring") if callable(parameters.get(name))}
    parameters = parameters | _without_series(parameters, fitted.keys) | functions
    params = {name: _encode(value, seed) for name, value in parameters.items()}
    later = {name: params.pop(name) for name in parameters if name in _LATER_PARAMETERS}
    entry: dict[str, Any] = {"estimator": kind.__name__, "params": params, "classes_dtype": dtype}
    defaults = default_parameters(kind)
    if later := {name: value for name, value in later.items() if value != defaults[name]}:
        entry["later_params"] = later
    if fitted.keys and fitted.features[0].name is None:
        entry["columns"] = fitted.keys
    if fitted.had_offset:
        entry["had_offset"] = True
    try:
        return json.dumps({"python": entry}, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A model file cannot hold a parameter ({error}). Use pickle.") from None


def save(model: FittedModel, kind: type, parameters: dict[str, Any], path: Any) -> None:
    """Write the model of an estimator of class `kind`."""
    if not isinstance(model, NativeModel):
        raise ValueError(
            "A model file holds only stumpwise's own trees, and this model's weak learners are "
            "Python objects. Use pickle or joblib, or fit with estimator=None."
        )
    metadata = _metadata(kind, parameters, model)
    with _naming_file(path) as name:
        model.core.save(name, metadata)


def load(path: Any, estimators: Mapping[str, type]) -> tuple[Any, NativeModel]:
    """Return a file's unfitted estimator, which is one of `estimators`, and its model."""
    with _naming_file(path) as name:
        core = _core.Model.load(name)
    header = Header.of(core)
    if not header.n_features or (header.n_rounds and not core.flat_trees(0)):
        raise ValueError("not a usable stumpwise model: it has no features, or no trees")
    estimator = _estimator_for(header, estimators)
    owner = type(estimator).__name__
    try:
        saved = header.metadata.get("python") if isinstance(header.metadata, dict) else None
        if saved is not None:
            if saved["estimator"] != owner:
                raise ValueError(f"it names {saved['estimator']!r}, but holds a {owner}")
            params = saved["params"] | saved.get("later_params", {})
            estimator = type(estimator)(**{name: _decode(v) for name, v in params.items()})
            estimator.n_jobs = jobs(estimator.n_jobs)
        dtype, keys = (saved["classes_dtype"], saved.get("columns")) if saved else (None, None)
        classes = _restore_labels(header.classes, dtype) if header.classes else None
        if keys is not None and list(map(type, keys)) != [str] * header.n_features:
            raise ValueError("it does not name each column")
    except (AttributeError, KeyError, OverflowError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(
            f"not a usable stumpwise model: its Python metadata is damaged ({error!r})"
        ) from None
    had_offset = bool(saved and saved.get("had_offset"))
    return estimator, NativeModel(core, owner, classes, keys, had_offset=had_offset)


def _unwrap(value: Any) -> tuple[Any, Any]:
    """Return the name and the contents of a value like {"count": 3}, or a plain one twice."""
    return next(iter(value.items())) if isinstance(value, dict) else (value, value)


def _estimator_for(header: Header, estimators: Mapping[str, type]) -> Any:
    """Return the unfitted estimator that has the core's options as its parameters."""
    method, detail = _unwrap(header.options["method"])
    task, (loss, level) = "Classifier" if header.classes else "Regressor", _unwrap(detail)
    estimator = estimators[_CLASS_NAMES.get(method, "AdaBoost") + task]()
    stopping = header.options["early_stopping"]
    params = {name: _unwrap(value)[1] for name, value in header.options.items()} | (stopping or {})
    params |= {
        "algorithm": {core: name for name, core in ALGORITHMS.items()}.get(method),
        "loss": _UNSAVED if method == "custom_loss" else loss,
        "interactions": params.get("interactions", "auto"),
        "error_goal": level or "auto",
        "early_stopping": stopping is not None,
        "monotonic_cst": header.options["monotonic_cst"] or None,
        "random_state": header.options["seed"],
    } | ({"power" if loss == "tweedie" else "quantile": level} if isinstance(detail, dict) else {})
    params |= detail if method == "scorecard" else {}
    return estimator.set_params(**{k: params[k] for k in estimator.get_params() if k in params})
