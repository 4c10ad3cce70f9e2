"""Additive boosting: a curve for each feature, and tables for some pairs."""

from typing import Any

from sklearn.utils import Tags

from .._util.checks import named, number
from .classifier import ClassifierModel
from .declare import estimator_class
from .params import Parameter, check_unused, pairs
from .regressor import RegressorModel
from .terms import TermModel

PARAMETERS = {
    "interactions": Parameter(
        "'auto', int, or list of pairs of columns",
        "Which pairs get a table: so many of the most promising, or those listed by name or index. "
        "'auto' takes five for each feature, up to 500, if together they lower the held-out loss.",
    ),
    "monotonic_cst": Parameter(
        "list, dict or Series",
        "For each feature, or by column name: 1 if the score may only rise with it, -1 if it may "
        "only fall, 0 if it is free. Such a feature is in no pair. Not for more than two classes.",
    ),
    "categorical_features": Parameter(
        "'from_dtype', None, or a list of names, indices or booleans",
        "Which columns get a score for each value. Category and text columns always do, unless "
        "this is None. An ordered category or enum is smoothed in its order, unless it is listed.",
    ),
}


@estimator_class(**PARAMETERS)
class AdditiveBoostingClassifier(ClassifierModel, TermModel):
    """A classifier that can be read: smooth, binned curves and pairs, which need no tuning."""

    def __init__(
        self,
        *,
        interactions: Any = "auto",
        monotonic_cst: Any = None,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _options(self, params: dict[str, Any], keys: list[str] | None) -> dict[str, Any]:
        interactions = pairs(params["interactions"], keys)
        return {"method": {"additive": "log_loss"}, "interactions": interactions}


@estimator_class(
    loss=Parameter(
        "{'squared_error', 'poisson', 'gamma', 'tweedie'}",
        "What to minimise. The last three have a log link.",
    ),
    **PARAMETERS,
)
class AdditiveBoostingRegressor(RegressorModel, TermModel):
    """A regressor that can be read: smooth, binned curves and pairs, which need no tuning."""

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        power: float = 1.5,
        interactions: Any = "auto",
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _options(self, params: dict[str, Any], keys: list[str] | None) -> dict[str, Any]:
        tweedie = {"tweedie": number("power", params["power"])}
        check_unused(method={"additive": tweedie})
        loss = named("loss", params["loss"], "squared_error", "poisson", "gamma", "tweedie")
        method = {"additive": tweedie if loss == "tweedie" else loss}
        return {"method": method, "interactions": pairs(params["interactions"], keys)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss != "squared_error"
        return tags
