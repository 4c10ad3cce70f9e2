"""Exact AdaBoost and its family, as scikit-learn estimators on a Rust core."""

import importlib
from types import ModuleType

from ._core import __version__
from ._estimators.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._estimators.additive import AdditiveBoostingClassifier, AdditiveBoostingRegressor
from ._estimators.gradient import GradientBoostingClassifier, GradientBoostingRegressor
from ._estimators.loading import from_sklearn, load
from ._estimators.logitboost import LogitBoostClassifier
from ._estimators.robustboost import RobustBoostClassifier
from ._estimators.scorecard import ScorecardClassifier
from ._training.progress import Progress

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AdditiveBoostingClassifier",
    "AdditiveBoostingRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LogitBoostClassifier",
    "Progress",
    "RobustBoostClassifier",
    "ScorecardClassifier",
    "__version__",
    "from_sklearn",
    "load",
]


def __getattr__(name: str) -> ModuleType:
    """Import the modules that need an extra when they are first used."""
    if name in ("dask", "plot"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
