"""Turns an estimator's parameters into the core's options. The core checks their ranges."""

import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from ._input import in_column_order

T = TypeVar("T")
_LARGEST_COUNT = 2**31 - 1


def own_class(kind: type) -> type:
    """Return the stumpwise estimator that a class is, or derives from."""
    return next(base for base in kind.__mro__ if base.__module__.startswith("stumpwise."))


@cache
def default_parameters(kind: type) -> dict[str, Any]:
    """Return an estimator's parameters, without the cost of `get_params` at each fit."""
    return {name: entry.default for name, entry in inspect.signature(kind).parameters.items()}


def _is_integer(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _refuse(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {expected}, but is {value!r}.")


def count(name: str, value: Any, expected: str = "a positive integer") -> int:
    """Return a whole-number parameter."""
    if not _is_integer(value) or value < 0:
        raise _refuse(name, expected, value)
    return min(int(value), _LARGEST_COUNT)


def number(name: str, value: Any, expected: str = "a finite number") -> float:
    """Return a real parameter."""
    with suppress(OverflowError):
        if isinstance(value, float | Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    raise _refuse(name, expected, value)


def fraction(name: str, value: Any) -> float:
    """Return a share that the core would check only where the other settings make use of it."""
    if not 0 < number(name, value) < 1:
        raise _refuse(name, "between 0 and 1", value)
    return float(value)


def choice(name: str, value: Any, meanings: Mapping[str, T]) -> T:
    """Return what a named setting means."""
    if not isinstance(value, str) or value not in meanings:
        raise _refuse(name, "one of " + ", ".join(map(repr, meanings)), value)
    return meanings[value]


def named(name: str, value: Any, *allowed: str) -> str:
    """Return a named setting that the core spells alike."""
    return choice(name, value, {word: word for word in allowed})


def flag(name: str, value: Any) -> bool:
    """Return a true-or-false parameter."""
    if not isinstance(value, bool | np.bool_):
        raise _refuse(name, "True or False", value)
    return bool(value)


def jobs(value: Any) -> int | None:
    """Return `n_jobs`."""
    if value is None:
        return None
    if not _is_integer(value) or not -_LARGEST_COUNT <= value <= _LARGEST_COUNT:
        raise _refuse("n_jobs", "None or a number of threads", value)
    return int(value)


def is_verbose(value: Any) -> bool:
    """Return whether `verbose` asks for a progress bar."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return count("verbose", value, "True, False or an integer of at least 0") > 0


def _amount(name: str, value: Any, *words: str) -> Any:
    if isinstance(value, str) and value in words:
        return value
    expected = " or ".join(["a count of at least 1", "a fraction in (0, 1]", *map(repr, words)])
    if _is_integer(value) and value >= 1:
        return {"count": count(name, value)}
    if not 0 < number(name, value, expected) <= 1:
        raise _refuse(name, expected, value)
    return {"share": float(value)}


def _seed(random_state: Any) -> int:
    if _is_integer(random_state) and 0 <= random_state < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_LARGEST_COUNT))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(_LARGEST_COUNT))
    raise _refuse("random_state", "None, an integer of at least 0 or a RandomState", random_state)


def _directions(constraints: Any, keys: list[str] | None) -> list[int]:
    if constraints is None:
        return []
    constraints = in_column_order("monotonic_cst", constraints, keys, 0)
    entries = np.array(constraints, dtype=object)
    if entries.ndim != 1 or not all(isinstance(e, Real) and e in (-1, 0, 1) for e in entries):
        raise _refuse("monotonic_cst", "a list or dict of -1, 0 and 1", constraints)
    return [int(entry) for entry in constraints]


def _early_stopping(params: Mapping[str, Any], has_validation: bool) -> dict[str, Any] | None:
    rule: dict[str, Any] = {
        "validation_fraction": fraction("validation_fraction", params["validation_fraction"]),
        "tol": number("tol", params["tol"]),
    }
    if rule["tol"] < 0:
        raise _refuse("tol", "at least 0", params["tol"])
    patience = params["n_iter_no_change"]
    if patience is not None:
        rule["n_iter_no_change"] = count("n_iter_no_change", patience)
    is_asked = flag("early_stopping", params["early_stopping"])
    return rule if is_asked or has_validation or patience is not None else None


def shared_options(
    params: Mapping[str, Any], default_depth: int, keys: list[str] | None, has_validation: bool
) -> dict[str, Any]:
    """Return the options that every estimator has."""
    depth, leaves, max_features = (
        params[n] for n in ("max_depth", "max_leaf_nodes", "max_features")
    )
    if isinstance(depth, str) and depth == "auto":
        depth = default_depth if leaves is None else None
    if depth is not None:
        depth = count("max_depth", depth, "a positive integer, None or 'auto'")
    return {
        "n_estimators": count("n_estimators", params["n_estimators"]),
        "learning_rate": number("learning_rate", params.get("learning_rate", 1.0)),
        "max_depth": depth,
        "max_leaf_nodes": None if leaves is None else count("max_leaf_nodes", leaves),
        "min_samples_leaf": _amount("min_samples_leaf", params["min_samples_leaf"]),
        "min_weight_fraction_leaf": number(
            "min_weight_fraction_leaf", params["min_weight_fraction_leaf"]
        ),
        "max_features": (
            None if max_features is None else _amount("max_features", max_features, "sqrt", "log2")
        ),
        "subsample": number("subsample", params["subsample"]),
        "monotonic_cst": _directions(params.get("monotonic_cst"), keys),
        "early_stopping": _early_stopping(params, has_validation),
        "seed": _seed(params["random_state"]),
    }
