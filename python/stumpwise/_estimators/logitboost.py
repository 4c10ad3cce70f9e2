"""Stumps fitted to the log loss."""

from typing import Any

from .classifier import BaseClassifier
from .declare import estimator_class


@estimator_class()
class LogitBoostClassifier(BaseClassifier):
    """LogitBoost: Newton steps on the logistic loss, from zero and without a penalty."""

    def __init__(
        self,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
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
        return "logit_boost"
