"""Turns an estimator's parameters into the core's options. The core checks their ranges."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state

from ._input import Feature

T = TypeVar("T")
_LARGEST_COUNT = 2**31 - 1


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _refuse(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {expected}, but is {value!r}.")


def count(name: str, value: Any) -> int:
    """Return a whole-number parameter."""
    if not _is_integer(value) or value < 0:
        raise _refuse(name, "a positive integer", value)
    return min(int(value), _LARGEST_COUNT)


def number(name: str, value: Any) -> float:
    """Return a real parameter."""
    if not isinstance(value, Real) or isinstance(value, bool) or not math.isfinite(value):
        raise _refuse(name, "a finite number", value)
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
    if value is not None and not _is_integer(value):
        raise _refuse("n_jobs", "None or an integer", value)
    return None if value is None else int(value)


def _amount(name: str, value: Any, *words: str) -> Any:
    if isinstance(value, str) and words:
        return named(name, value, *words)
    return {"count": count(name, value)} if _is_integer(value) else {"share": number(name, value)}


def _seed(random_state: Any) -> int:
    if _is_integer(random_state) and 0 <= random_state < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_LARGEST_COUNT))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(_LARGEST_COUNT))
    raise _refuse("random_state", "None, an integer of at least 0 or a RandomState", random_state)


def _directions(constraints: Any, features: Sequence[Feature]) -> list[int]:
    if constraints is None:
        return []
    if isinstance(constraints, Mapping):
        names = [feature.name for feature in features]
        unknown = [name for name in constraints if name is None or name not in names]
        if unknown:
            raise ValueError(
                f"monotonic_cst names {unknown}, which are not column names of X. Use a data "
                "frame's names, or give a list with an entry for each feature."
            )
        constraints = [constraints.get(name, 0) for name in names]
    if np.ndim(constraints) != 1 or any(entry not in (-1, 0, 1) for entry in constraints):
        raise _refuse("monotonic_cst", "a list or dict of -1, 0 and 1", constraints)
    return [int(entry) for entry in constraints]


def _early_stopping(params: Mapping[str, Any], has_validation: bool) -> dict[str, Any] | None:
    rule: dict[str, Any] = {
        name: number(name, params[name]) for name in ("validation_fraction", "tol")
    }
    patience = params["n_iter_no_change"]
    if patience is not None:
        rule["n_iter_no_change"] = count("n_iter_no_change", patience)
    is_asked = flag("early_stopping", params["early_stopping"])
    return rule if is_asked or has_validation or patience is not None else None


def shared_options(
    params: Mapping[str, Any], default_depth: int, features: Sequence[Feature], has_validation: bool
) -> dict[str, Any]:
    """Return the options that every estimator has."""
    depth, leaves, max_features = (
        params[n] for n in ("max_depth", "max_leaf_nodes", "max_features")
    )
    if isinstance(depth, str):
        depth = choice("max_depth", depth, {"auto": default_depth if leaves is None else None})
    return {
        "n_estimators": count("n_estimators", params["n_estimators"]),
        "learning_rate": number("learning_rate", params.get("learning_rate", 1.0)),
        "max_depth": None if depth is None else count("max_depth", depth),
        "max_leaf_nodes": None if leaves is None else count("max_leaf_nodes", leaves),
        "min_samples_leaf": _amount("min_samples_leaf", params["min_samples_leaf"]),
        "min_weight_fraction_leaf": number(
            "min_weight_fraction_leaf", params["min_weight_fraction_leaf"]
        ),
        "max_features": (
            None if max_features is None else _amount("max_features", max_features, "sqrt", "log2")
        ),
        "subsample": number("subsample", params["subsample"]),
        "monotonic_cst": _directions(params.get("monotonic_cst"), features),
        "early_stopping": _early_stopping(params, has_validation),
        "seed": _seed(params["random_state"]),
    }
