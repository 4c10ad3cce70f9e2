"""One fit, from the user's arguments to the core and back."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._answers import Answers, check_length
from ._feedback import progress_bar, warn_about
from ._fitted import Fitted, features_to_json
from ._input import (
    Feature,
    Reader,
    Table,
    check_listed,
    check_names,
    column_keys,
    count_columns,
    read_training,
)
from ._learners import OutsideLearner, check_takes_weights, resolve_estimator
from ._options import flag, jobs, shared_options

if TYPE_CHECKING:
    from ._base import BaseBooster


def core_options(
    booster: "BaseBooster",
    params: dict[str, Any],
    keys: list[str] | None,
    has_validation: bool,
) -> dict[str, Any]:
    """Return all of the core's options."""
    shared = shared_options(params, booster._default_depth, keys, has_validation)
    return shared | booster._own_options(params)


def fit(
    booster: "BaseBooster", training: tuple[Any, Any, Any], validation: tuple[Any, Any, Any]
) -> Fitted:
    """Fit on (X, y, sample_weight), and leave `booster` as it is."""
    (X, y, sample_weight), (X_val, y_val, weight_val) = training, validation
    if (X_val is None) != (y_val is None) or (X_val is None and weight_val is not None):
        raise ValueError(
            "X_val and y_val must be passed together, and sample_weight_val with them."
        )
    owner, is_classifier = type(booster).__name__, booster._is_classifier
    params, outside = resolve_estimator(booster._parameters(), is_classifier)
    earlier: Fitted | None = None
    if flag("warm_start", params["warm_start"]):
        earlier = getattr(booster, "_fitted_", None)

    table: Table | None = None
    features: list[Feature] = []
    keys = (earlier and earlier.keys) or column_keys(X)
    if outside is None and earlier is not None and earlier.learners is None:
        check_listed(params["categorical_features"], earlier.features, keys)
        table, features = earlier.read_whole(X), earlier.features
    elif outside is None:
        table, features = read_training(X, params["categorical_features"])
    elif earlier is not None:
        earlier.check_names(X)
    known = earlier.classes if earlier else None
    answers = Answers.read(y, sample_weight, params.get("class_weight"), is_classifier, known)
    options = core_options(booster, params, keys, X_val is not None)

    learner, held = None, None
    if outside is not None:
        if is_classifier and options["sampling"] != "resample":
            check_takes_weights(outside)
        check_length(X, answers)
        kept = earlier.learners if earlier and earlier.learners else {}
        learner = OutsideLearner(outside, (X, X_val), answers.target, answers.classes, kept)
    if X_val is not None:
        held_answers = answers.like(y_val, weight_val, "_val")
        check_length(X_val, held_answers, "_val")
        held = held_answers.rows(_read_validation(X_val, features, owner, keys))

    with progress_bar(params["verbose"], options["n_estimators"], owner) as report:
        model, found, draws = _core.fit(
            json.dumps(options),
            answers.rows(table),
            answers.labels_json(),
            features=features_to_json(features) if features else None,
            validation=held,
            earlier=earlier.model if earlier else None,
            learner=learner,
            n_jobs=jobs(params["n_jobs"]),
            report=report,
        )
    learners = (
        {attempt: learner.fitted[attempt] for attempt in model.attempts()} if learner else None
    )
    all_draws = (earlier.draws if earlier else {}) | dict(draws)
    n_columns = count_columns(X) if learner else None
    fitted = Fitted(
        model, owner, answers.classes, learners, all_draws, n_columns, spare_keys(features, keys)
    )
    warn_about(found)
    return fitted


def spare_keys(features: Sequence[Feature], keys: list[str] | None) -> list[str] | None:
    """Return the column names, unless the features hold them."""
    return None if features and features[0].name is not None else keys


def _read_validation(
    X_val: Any, features: Sequence[Feature], owner: str, keys: list[str] | None
) -> Table | None:
    """Outside learners, which have no features, read it themselves."""
    try:
        if features:
            return Reader(features, range(len(features)), owner, keys).read(X_val)
        if keys and (found := column_keys(X_val)):
            check_names(found, keys)
        return None
    except ValueError as error:
        raise ValueError(f"X_val does not suit the training table. {error}") from error
