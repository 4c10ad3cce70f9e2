"""AdaBoost for classes and for values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags, get_tags

from .._io.model_file import ALGORITHMS
from .._training.weak_learner import TREE_DEFAULTS, native_settings
from .._util.checks import choice, named
from .booster import BaseBooster
from .classifier import BaseClassifier
from .declare import estimator_class
from .params import Parameter, one_of
from .regressor import BaseRegressor


class _AdaBoost(BaseBooster):
    @property
    def estimator_(self) -> Any:
        """The weak learner that was given, or a scikit-learn tree like the built-in one."""
        options = self._fitted.header.options
        if self.estimator is not None:
            return self.estimator
        kind = DecisionTreeClassifier if self._is_classifier else DecisionTreeRegressor
        settings = {name: options[name] for name in ("max_depth", "max_leaf_nodes")}
        for name in TREE_DEFAULTS.keys() - {*settings, "criterion"}:
            settings[name] = getattr(self, name)
        if options["criterion"] == "entropy":
            settings["criterion"] = "entropy"
        return kind(**settings)

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """The training rows that each kept round drew, ascending, and repeated as drawn."""
        draws, attempts = self._fitted.draws, self._fitted.core.attempts()
        if not all(attempt in draws for attempt in attempts):
            raise AttributeError(
                "estimators_samples_ needs a fit that draws rows, through sampling or subsample. "
                "Neither a pickle nor a model file keeps the draws."
            )
        return [_unpack(draws[attempt]) for attempt in attempts]

    def __sklearn_tags__(self) -> Tags:
        tags, learner = super().__sklearn_tags__(), self.estimator
        is_tagged = isinstance(learner, BaseEstimator)
        if is_tagged and native_settings(learner, self._is_classifier) is None:
            accepts = get_tags(learner).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = accepts.allow_nan, accepts.sparse
        return tags


def _unpack(draw: bytes) -> NDArray[np.intp]:
    """Decode a draw. For each row in turn, it has a 1 for every time drawn, and then a 0."""
    ones = np.flatnonzero(np.unpackbits(np.frombuffer(draw, np.uint8), bitorder="little"))
    return ones - np.arange(len(ones))


@estimator_class(
    algorithm=Parameter(
        "{'SAMME', 'SAMME.R', 'gentle', 'MH'}",
        "'SAMME' is classic discrete AdaBoost. The others give each leaf a real vote, and do "
        "much better on many classes.",
    ),
    sampling=Parameter(
        "{'reweight', 'resample', 'undersample'}",
        "How the learner is shown the weights: directly, by rows drawn in proportion to them, or "
        "on a draw with equally many rows of each class (RUSBoost).",
        one_of("reweight", "resample", "undersample"),
    ),
    calibration=Parameter(
        "{'fitted', 'sklearn'}",
        "'fitted' scales the scores to give the best log loss. 'sklearn' gives scikit-learn's "
        "scores and probabilities, for cut-offs that were tuned on them.",
        one_of("fitted", "sklearn"),
    ),
)
class AdaBoostClassifier(BaseClassifier, _AdaBoost):
    """AdaBoost with the best split over every threshold."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        criterion: str = "gini",
        sampling: str = "reweight",
        calibration: str = "fitted",
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        subsample: float = 1.0,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool = False,
        scoring: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _method(self, params: dict[str, Any]) -> Any:
        return choice("algorithm", params["algorithm"], ALGORITHMS)


@estimator_class(
    loss=Parameter(
        "{'linear', 'square', 'exponential'}",
        "How a row's error, as a share of the largest, becomes its loss.",
    )
)
class AdaBoostRegressor(BaseRegressor, _AdaBoost):
    """AdaBoost.R2: trees fitted to rows drawn by weight, and their weighted median.

    On noisy targets it gets worse with more rounds, which `early_stopping` catches.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        min_impurity_decrease: float = 0.0,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        subsample: float = 1.0,
        interaction_cst: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool = False,
        scoring: Any = None,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _method(self, params: dict[str, Any]) -> Any:
        return {"r2": named("loss", params["loss"], "linear", "square", "exponential")}
