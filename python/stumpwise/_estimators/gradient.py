"""Gradient boosting, for classes and for values."""

from typing import Any

from sklearn.utils import Tags

from .._util.checks import named, number
from .classifier import BaseClassifier
from .declare import estimator_class
from .params import Parameter, check_unused
from .regressor import BaseRegressor

_FUNCTION = "A function `(y, score) -> (gradient, hessian)` of arrays is a loss of your own."


@estimator_class(
    loss=Parameter(
        "{'log_loss', 'exponential'} or callable",
        f"What to minimise. 'exponential' needs two classes. {_FUNCTION} It needs two classes too: "
        "y is 0 or 1, and the score is the log-odds.",
    )
)
class GradientBoostingClassifier(BaseClassifier):
    """Gradient boosting for classes, with exact splits and Newton leaves."""

    _default_depth = 3

    def __init__(
        self,
        *,
        loss: Any = "log_loss",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        l2_regularization: float = 1.0,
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
        if callable(params["loss"]):
            return "custom_loss"
        return {"gradient": named("loss", params["loss"], "log_loss", "exponential")}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not callable(self.loss) and self.loss != "exponential"
        return tags


@estimator_class(
    loss=Parameter(
        "{'squared_error', 'absolute_error', 'huber', 'quantile', 'poisson', 'gamma', 'tweedie'} "
        "or callable",
        f"What to minimise. The last three have a log link. {_FUNCTION}",
    ),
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
        loss: Any = "squared_error",
        quantile: float = 0.9,
        power: float = 1.5,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        l2_regularization: float = 1.0,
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
        quantile, power = (number(name, params[name]) for name in ("quantile", "power"))
        check_unused(method={"gradient": {"quantile": quantile}})
        check_unused(method={"gradient": {"tweedie": power}})
        if callable(params["loss"]):
            return "custom_loss"
        with_setting = {"huber": quantile, "quantile": quantile, "tweedie": power}
        plain = "squared_error", "absolute_error", "poisson", "gamma"
        loss = named("loss", params["loss"], *plain, *with_setting)
        return {"gradient": loss if loss in plain else {loss: with_setting[loss]}}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags
