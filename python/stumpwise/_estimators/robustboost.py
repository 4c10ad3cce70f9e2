"""Boosting that withstands wrong labels."""

from typing import Any

from sklearn.utils import Tags

from .._util.checks import number
from .classifier import BaseClassifier
from .declare import estimator_class
from .params import Parameter


@estimator_class(
    error_goal=Parameter(
        "float or 'auto'",
        "The share of the rows to give up on. 'auto' searches for the smallest that can be met "
        "within `n_estimators` rounds, and is well under the lighter class's share. That takes up "
        "to ten fits.",
    ),
    error_goal_=Parameter("float", "The goal that was used."),
)
class RobustBoostClassifier(BaseClassifier):
    """RobustBoost, for two classes: it gives up on the rows that it cannot fit."""

    def __init__(
        self,
        *,
        n_estimators: int = 500,
        error_goal: float | str = "auto",
        criterion: str = "gini",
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
        goal = params["error_goal"]
        is_auto = isinstance(goal, str) and goal == "auto"
        goal = None if is_auto else number("error_goal", goal, "a fraction or 'auto'")
        return {"robust_boost": {"error_goal": goal}}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
