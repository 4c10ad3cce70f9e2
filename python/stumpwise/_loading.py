"""Makes an estimator from a model file."""

import json
import os
from typing import Any

from . import _core
from ._adaboost import METHODS, AdaBoostClassifier, AdaBoostRegressor
from ._base import BaseBooster
from ._fitted import Fitted
from ._gradient import GradientBoostingClassifier, GradientBoostingRegressor, LogitBoostClassifier
from ._metadata import decode, naming_file, restore_labels
from ._options import jobs
from ._robust import RobustBoostClassifier


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or the Rust crate wrote. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        A fitted estimator of the class that was saved.

    Raises
    ------
    ValueError
        If the file is cut off, inconsistent, or from a newer release.
    """
    with naming_file(path):
        return estimator_for(_core.Model.load(path))


def estimator_for(model: _core.Model) -> BaseBooster:
    """Return the fitted estimator of a core model."""
    header = json.loads(model.header())
    if model.attempts() and not json.loads(model.round(0))["trees"]:
        raise ValueError("not a usable stumpwise model: its rounds have no trees")
    if not header["n_features"]:
        raise ValueError("not a usable stumpwise model: it has no features")
    booster = _from_options(header["options"], bool(header["classes"]))
    owner, metadata = type(booster).__name__, header["metadata"]
    try:
        saved = metadata.get("python") if isinstance(metadata, dict) else None
        if saved is not None:
            if saved["estimator"] != owner:
                raise ValueError(f"it names {saved['estimator']!r}, but holds a {owner}")
            booster = type(booster)(**{name: decode(v) for name, v in saved["params"].items()})
            booster.n_jobs = jobs(booster.n_jobs)
        dtype = saved and saved["classes_dtype"]
        classes = restore_labels(header["classes"], dtype) if header["classes"] else None
        keys = saved.get("columns") if saved else None
        if keys is not None and list(map(type, keys)) != [str] * header["n_features"]:
            raise ValueError("it does not name each column")
    except (AttributeError, KeyError, OverflowError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(
            f"not a usable stumpwise model: its Python metadata is damaged ({error!r})"
        ) from None
    return booster._adopt(Fitted(model, owner, classes, column_keys=keys))


def _unwrap(value: Any) -> Any:
    """Return the number in a count or share, or the word that stands for one."""
    return next(iter(value.values())) if isinstance(value, dict) else value


def _from_options(options: dict[str, Any], has_classes: bool) -> BaseBooster:
    """Return the unfitted estimator that has the core's options as its parameters."""
    method = options["method"]
    detail: Any
    name, detail = next(iter(method.items())) if isinstance(method, dict) else (method, None)
    booster: BaseBooster
    if name == "r2":
        booster = AdaBoostRegressor(loss=detail)
    elif name == "logit_boost":
        booster = LogitBoostClassifier()
    elif name == "robust_boost":
        booster = RobustBoostClassifier(error_goal=detail["error_goal"] or "auto")
    elif name != "gradient":
        booster = AdaBoostClassifier(algorithm={v: k for k, v in METHODS.items()}[name])
    elif has_classes:
        booster = GradientBoostingClassifier(loss=detail)
    elif isinstance(detail, dict):
        booster = GradientBoostingRegressor(loss=next(iter(detail)), quantile=_unwrap(detail))
    else:
        booster = GradientBoostingRegressor(loss=detail)
    stopping = options["early_stopping"]
    params = {name: _unwrap(value) for name, value in options.items()} | (stopping or {})
    params |= {
        "early_stopping": stopping is not None,
        "monotonic_cst": options["monotonic_cst"] or None,
        "random_state": options["seed"],
    }
    return booster.set_params(**{k: params[k] for k in booster.get_params() if k in params})
