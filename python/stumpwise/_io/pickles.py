"""A fitted model as the plain data that a pickle holds. It names no private module."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from .. import _core
from .._model.custom import CustomModel
from .._model.fitted import FittedModel
from .._model.native import NativeModel


def to_plain(model: FittedModel) -> dict[str, Any]:
    """The draws are left out, since they grow with the training rows."""
    plain = {"file": model.core.to_json().decode(), "classes": model.classes, "keys": model.keys}
    if isinstance(model, CustomModel):
        return plain | {"learners": model.learners(), "n_columns": model.n_columns}
    return plain


def from_plain(plain: Mapping[str, Any], owner: str) -> FittedModel:
    """The model is in its file format, and so is checked as a file is."""
    core = _core.Model(plain["file"].encode())
    shared = core, owner, plain["classes"], plain["keys"], plain.get("draws", {})
    if "learners" not in plain:
        return NativeModel(*shared)
    learners = dict(zip(core.attempts(), plain["learners"], strict=True))
    return CustomModel(*shared, learners, plain["n_columns"])


def _from_first_release(
    file: bytes, _owner: str, classes: Any, learners: Any, draws: Any, n_columns: int | None
) -> dict[str, Any]:
    plain = {"file": file.decode(), "classes": classes, "keys": None, "draws": draws}
    custom = {} if learners is None else {"learners": [*learners.values()], "n_columns": n_columns}
    return plain | custom


def open_first_release(estimators: Mapping[str, type]) -> None:
    """Supply the private modules that the pickles of version 0.1.0 name."""
    for name in ("_adaboost", "_gradient", "_robust", "_fitted"):
        module = sys.modules[f"stumpwise.{name}"] = ModuleType(f"stumpwise.{name}")
        vars(module).update(estimators, _unpickle=_from_first_release)
