"""Checks the types of parameters. The core checks their ranges."""

import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

_LARGEST_COUNT = 2**31 - 1


@cache
def default_parameters(kind: type) -> dict[str, Any]:
    """Return an estimator's parameters, without the cost of `get_params` at each fit."""
    return {name: entry.default for name, entry in inspect.signature(kind).parameters.items()}


def _is_integer(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def refusal(name: str, expected: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {expected}, but is {value!r}.")


def count(name: str, value: Any, expected: str = "a positive integer") -> int:
    """Return a whole-number parameter."""
    if not _is_integer(value) or value < 0:
        raise refusal(name, expected, value)
    return min(int(value), _LARGEST_COUNT)


def number(name: str, value: Any, expected: str = "a finite number") -> float:
    """Return a real parameter."""
    with suppress(OverflowError):
        if isinstance(value, float | Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
    raise refusal(name, expected, value)


def choice[T](name: str, value: Any, meanings: Mapping[str, T]) -> T:
    """Return what a named setting means."""
    if not isinstance(value, str) or value not in meanings:
        raise refusal(name, "one of " + ", ".join(map(repr, meanings)), value)
    return meanings[value]


def named(name: str, value: Any, *allowed: str) -> str:
    """Return a named setting that the core spells alike."""
    return choice(name, value, {word: word for word in allowed})


def flag(name: str, value: Any) -> bool:
    """Return a true-or-false parameter."""
    if not isinstance(value, bool | np.bool_):
        raise refusal(name, "True or False", value)
    return bool(value)


def jobs(value: Any) -> int | None:
    """Return `n_jobs`."""
    if value is None:
        return None
    if not _is_integer(value) or not -_LARGEST_COUNT <= value <= _LARGEST_COUNT:
        raise refusal("n_jobs", "None or a number of threads", value)
    return int(value)


def is_verbose(value: Any) -> bool:
    """Return whether `verbose` asks for a progress bar."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return count("verbose", value, "True, False or an integer of at least 0") > 0


def amount(name: str, value: Any, *words: str) -> Any:
    """Return a count, a fraction or one of `words`, as the core spells it."""
    if isinstance(value, str) and value in words:
        return value
    expected = " or ".join(["a count of at least 1", "a fraction in (0, 1]", *map(repr, words)])
    if _is_integer(value):
        return {"count": count(name, value, expected)}
    return {"share": number(name, value, expected)}


def seed(random_state: Any) -> int:
    """Return the seed that `random_state` stands for."""
    if _is_integer(random_state) and 0 <= random_state < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_LARGEST_COUNT))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(_LARGEST_COUNT))
    raise refusal("random_state", "None, an integer of at least 0 or a RandomState", random_state)
