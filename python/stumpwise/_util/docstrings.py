"""Completes docstrings, so that what many of them share is described once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T", bound=Callable[..., Any])

_ARGUMENTS = {
    "X": ("array, data frame or sparse matrix", "Rows with the columns of training."),
    "y": ("array-like of shape (n_rows,)", "Their true labels or values."),
    "sample_weight": ("array-like of shape (n_rows,), optional", "Their weights."),
    "offset": (
        "float, or array-like of shape (n_rows,) or (n_rows, n_classes), optional",
        "What to add to their scores. A model that was fitted with one warns if it gets none.",
    ),
}


def section(title: str, entries: dict[str, tuple[str, str]]) -> str:
    lines = [title, "-" * len(title)]
    for name, (kind, text) in entries.items():
        lines += [f"{name} : {kind}", textwrap.indent(textwrap.fill(text, 84), "    ")]
    return "\n".join(lines)


def prediction_method(result: str) -> Callable[[T], T]:
    """Add the arguments and result of a method that takes rows."""

    def complete(method: T) -> T:
        arguments = {n: _ARGUMENTS[n] for n in inspect.signature(method).parameters if n != "self"}
        title = "Yields" if inspect.isgeneratorfunction(method) else "Returns"
        ending = f"{title}\n{'-' * len(title)}\n{result}"
        summary = inspect.cleandoc(method.__doc__ or "")
        method.__doc__ = "\n\n".join([summary, section("Parameters", arguments), ending])
        return method

    return complete
