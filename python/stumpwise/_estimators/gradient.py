"""Gradient boosting, for classes and for values."""

from typing import Any

from sklearn.utils import Tags

from .._util.checks import named, number
from .classifier import BaseClassifier
from .declare import estimator_class
from .params import Parameter, check_unused
from .regressor import BaseRegressor


@estimator_class(
    loss=Parameter(
        "{'log_loss', 'exponential'}", "What to minimise. 'exponential' needs two classes."
    )
)
class GradientBoostingClassifier(BaseClassifier):
    """Gradient boosting for classes, with exact splits and Newton leaves."""

    _default_depth = 3

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        l2_regularization: float = 1.0,
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        subsample: float = 1.0,
        monotonic_cst: Any = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool = False,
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
        return {"gradient": named("loss", params["loss"], "log_loss", "exponential")}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "exponential"
        return tags


@estimator_class(
    loss=Parameter("{'squared_error', 'absolute_error', 'huber', 'quantile'}", "What to minimise."),
    quantile=Parameter(
        "float",
        "The quantile to predict or, for 'huber', that of the absolute errors at which the loss "
        "turns from squared to linear.",
    ),
)
class GradientBoostingRegressor(BaseRegressor):
    """Gradient boosting for values, with exact splits."""

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        quantile: float = 0.9,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        l2_regularization: float = 1.0,
        max_depth: int | str | None = "auto",
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        subsample: float = 1.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        early_stopping: bool = False,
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
        loss = named("loss", params["loss"], "squared_error", "absolute_error", "huber", "quantile")
        quantile = number("quantile", params["quantile"])
        check_unused(method={"gradient": {"quantile": quantile}})
        return {"gradient": {loss: quantile} if loss in ("huber", "quantile") else loss}
