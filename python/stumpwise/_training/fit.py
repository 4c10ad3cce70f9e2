"""Reads the rows of a fit, and runs the core on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._data.dataset import Dataset
from .._data.features import check_listed, read_training
from .._data.reader import Reader
from .._data.sources import check_frame_names, count_columns
from .._data.table import Feature, features_to_json
from .._model.custom import CustomModel, refuse_offset
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .custom_loss import checked
from .progress import calling, progress_bar, warn_about
from .scoring import Scorer
from .weak_learner import CustomLearner, check_takes_weights


@dataclass(frozen=True)
class FitPlan:
    """An estimator's checked parameters, for a fit here or on Dask."""

    owner: str
    is_classifier: bool
    #: As in a model file.
    options: dict[str, Any]
    #: The column names as text.
    keys: list[str] | None
    class_weight: Any
    categorical_features: Any
    #: None for the core's own trees.
    base_estimator: Any
    #: The user's function and scikit-learn scorer, or None.
    loss: Any
    scorer: Any
    n_jobs: int | None
    is_verbose: bool


def run_core(
    plan: FitPlan, data: Dataset, features: Sequence[Feature], **others: Any
) -> tuple[_core.Model, list[tuple[str, bool]], list[tuple[int, bytes]]]:
    """Return the model, its warnings and its draws."""
    others = {"classes": data.labels_json(), "n_jobs": plan.n_jobs} | others
    others |= {"features": features_to_json(features), "loss": checked(plan.loss)}
    return _core.fit(json.dumps(plan.options), data, **others)


def fit(
    plan: FitPlan,
    training: tuple[Any, ...],
    validation: tuple[Any, ...],
    earlier: FittedModel | None,
    callback: Any,
) -> FittedModel:
    """Both sets of rows are (X, y, sample_weight, offset). `earlier` is the model to resume."""
    (X, y, sample_weight, offset), (X_val, y_val, weight_val, offset_val) = training, validation
    if (y_val is None) if X_val is not None else any(part is not None for part in validation):
        raise ValueError(
            "X_val and y_val must be passed together; sample_weight_val and offset_val need them."
        )
    callback = calling(callback)
    table, features, learner, held = None, list[Feature](), None, None
    if plan.base_estimator is None and isinstance(earlier, NativeModel):
        check_listed(plan.categorical_features, earlier.features, plan.keys)
        table, features = earlier.read_whole(X), earlier.features
    elif plan.base_estimator is None:
        table, features = read_training(X, plan.categorical_features)
    known = earlier.classes if earlier else None
    data = Dataset.for_training(y, sample_weight, plan.is_classifier, plan.class_weight, known)
    data = data.with_offset(offset)
    if plan.base_estimator is not None:
        refuse_offset(offset is not None or offset_val is not None)
        if plan.is_classifier and plan.options["sampling"] != "resample":
            check_takes_weights(plan.base_estimator)
        data.check_length(X)
        check_frame_names(X, plan.keys)
        kept = earlier.fitted if isinstance(earlier, CustomModel) else {}
        learner = CustomLearner(plan.base_estimator, data, kept, X, X_val)
    if X_val is not None:
        held = Dataset.read(y_val, weight_val, data.classes, suffix="_val")
        held.check_length(X_val, "_val")
        held = held.with_offset(offset_val, "_val")
        held = held._replace(table=_read_validation(X_val, features, plan))

    others: dict[str, Any] = {"validation": held, "learner": learner, "callback": callback}
    if plan.scorer is not None:
        others["scorer"] = Scorer(plan.scorer, *((X, data) if held is None else (X_val, held)))
    if earlier:
        earlier.check_offset(offset)
        # With the same classes, the core keeps the earlier fit's labels as they were saved.
        others |= {"earlier": earlier.core} | ({"classes": None} if data.classes is known else {})
    with progress_bar(plan.is_verbose, plan.options.get("n_estimators"), plan.owner) as report:
        data = data._replace(table=table)
        core, found, draws = run_core(plan, data, features, report=report, **others)
    warn_about(found)
    all_draws = (earlier.draws if earlier else {}) | dict(draws)
    shared = core, plan.owner, data.classes, plan.keys, all_draws
    if learner is None:
        return NativeModel(*shared, had_offset=offset is not None)
    learners = {attempt: learner.fitted[attempt] for attempt in core.attempts()}
    return CustomModel(*shared, learners, count_columns(X))


def _read_validation(X_val: Any, features: Sequence[Feature], plan: FitPlan) -> Any:
    """Return X_val's buffers, or None for a custom base estimator, which reads X_val itself."""
    try:
        if features:
            return Reader(features, range(len(features)), plan.owner, plan.keys).read(X_val)
        check_frame_names(X_val, plan.keys)
    except ValueError as error:
        raise ValueError(f"X_val does not suit the training table. {error}") from error
