"""A fitted model as the plain data that a pickle holds. It names no private module."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .. import _core
from .._model.custom import CustomModel
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .._model.trees import TreeArrays, Trees, TreeView


def to_plain(model: FittedModel) -> dict[str, Any]:
    """The draws are left out, since they grow with the training rows."""
    plain = {"file": model.core.to_json().decode(), "classes": model.classes, "keys": model.keys}
    if isinstance(model, CustomModel):
        return plain | {"learners": model.learners(), "n_columns": model.n_columns}
    return plain | {"had_offset": model.had_offset}


def from_plain(plain: Mapping[str, Any], owner: str) -> FittedModel:
    """The model is in its file format, and so is checked as a file is."""
    core = _core.Model(plain["file"].encode())
    shared = core, owner, plain["classes"], plain["keys"], dict[int, bytes]()
    if "learners" not in plain:
        return NativeModel(*shared, had_offset=plain.get("had_offset", False))
    learners = dict(zip(core.attempts(), plain["learners"], strict=True))
    return CustomModel(*shared, learners, plain["n_columns"])


def _first_model(
    file: bytes, owner: str, classes: Any, learners: Any, draws: Any, n_columns: int | None
) -> FittedModel:
    shared = _core.Model(file), owner, classes, None, draws
    return NativeModel(*shared) if learners is None else CustomModel(*shared, learners, n_columns)


def _become_view(old: Any, state: dict[str, Any]) -> None:
    """Turn an unpickled tree, or sequence of trees, into today's view of the same."""
    view = state["_fitted"].learners()
    if place := state.get("_place"):
        trees = view[place[0]]
        view = trees[place[1]] if isinstance(trees, list) else trees
    old.__class__, old.__dict__ = type(view), vars(view)


def open_first_release(estimators: Mapping[str, type]) -> None:
    """Supply the private modules that the pickles of version 0.1.0 name."""
    views = {k.__name__: type("", (k,), {"__setstate__": _become_view}) for k in (Trees, TreeView)}
    for name in ("_adaboost", "_gradient", "_robust", "_fitted", "_trees"):
        module = sys.modules[f"stumpwise.{name}"] = ModuleType(f"stumpwise.{name}")
        vars(module).update(estimators, _unpickle=_first_model, TreeArrays=TreeArrays, **views)
