"""The boosters that take Newton steps on a loss."""

from typing import Any

from sklearn.utils import Tags

from ._docstrings import estimator_class
from ._options import fraction, named, number
from ._tasks import BaseClassifier, BaseRegressor


def _gradient_options(loss: Any, params: dict[str, Any]) -> dict[str, Any]:
    penalty = number("l2_regularization", params["l2_regularization"])
    return {"method": {"gradient": loss}, "l2_regularization": penalty}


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

    def _own_options(self, params: dict[str, Any]) -> dict[str, Any]:
        return {"method": "logit_boost"}


@estimator_class(
    loss=("{'log_loss', 'exponential'}", "What to minimise. 'exponential' needs two classes.")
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

    def _own_options(self, params: dict[str, Any]) -> dict[str, Any]:
        return _gradient_options(named("loss", params["loss"], "log_loss", "exponential"), params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "exponential"
        return tags


@estimator_class(
    loss=("{'squared_error', 'absolute_error', 'huber', 'quantile'}", "What to minimise."),
    quantile=(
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

    def _own_options(self, params: dict[str, Any]) -> dict[str, Any]:
        loss = named("loss", params["loss"], "squared_error", "absolute_error", "huber", "quantile")
        quantile = fraction("quantile", params["quantile"])
        return _gradient_options(
            {loss: quantile} if loss in ("huber", "quantile") else loss, params
        )
