"""Exact AdaBoost and its family, as scikit-learn estimators on a Rust core."""

from ._adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._core import __version__
from ._gradient import GradientBoostingClassifier, GradientBoostingRegressor, LogitBoostClassifier
from ._loading import load
from ._robust import RobustBoostClassifier

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "LogitBoostClassifier",
    "RobustBoostClassifier",
    "__version__",
    "load",
]
