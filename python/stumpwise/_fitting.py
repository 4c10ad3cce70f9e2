"""One fit, from the user's arguments to the core and back."""

import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._fitted import Fitted, features_to_json, to_json
from ._input import Feature, Reader, Table, check_listed, count_columns, count_rows, read_training
from ._learners import OutsideLearner, check_takes_weights, resolve_estimator
from ._options import flag, is_verbose, jobs, shared_options
from ._targets import (
    Codes,
    Floats,
    class_factors,
    encode_labels,
    find_classes,
    plain_labels,
    read_values,
    read_weights,
)

if TYPE_CHECKING:
    from ._base import BaseBooster


@dataclass
class Answers:
    """The target and starting weights of the training rows."""

    classes: NDArray[Any] | None
    target: Codes | Floats
    weights: Floats | None
    #: What `class_weight` multiplies each class's weights by.
    factors: Floats | None = None

    @classmethod
    def read(cls, y: Any, sample_weight: Any, class_weight: Any, is_classifier: bool) -> "Answers":
        if not is_classifier:
            values = read_values(y)
            return cls(None, values, read_weights(sample_weight, len(values)))
        classes, codes = find_classes(y)
        weights = read_weights(sample_weight, len(codes))
        return cls(classes, codes, weights, class_factors(class_weight, classes, codes, weights))

    def like(self, y: Any, sample_weight: Any, suffix: str = "") -> "Answers":
        """Read other rows in the terms of these."""
        name = f"y{suffix}"
        classes = self.classes
        target = read_values(y, name) if classes is None else encode_labels(y, classes, name)
        weights = read_weights(sample_weight, len(target), f"sample_weight{suffix}")
        return Answers(classes, target, weights, self.factors)

    def rows(self, table: Table | None) -> "_core._Rows":
        """Return the rows as the core takes them."""
        if self.factors is None:
            return table, self.target, self.weights
        factors = self.factors.take(self.target.astype("intp"))
        return table, self.target, factors if self.weights is None else factors * self.weights

    def labels_json(self) -> str:
        return to_json([] if self.classes is None else plain_labels(self.classes), "y")


def core_options(
    booster: "BaseBooster",
    params: dict[str, Any],
    features: Sequence[Feature],
    has_validation: bool,
) -> dict[str, Any]:
    """Return all of the core's options."""
    shared = shared_options(params, booster._default_depth, features, has_validation)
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
    if outside is None and earlier is not None and earlier.learners is None:
        check_listed(params["categorical_features"], earlier.features)
        table, features = earlier.read_whole(X), earlier.features
    elif outside is None:
        table, features = read_training(X, params["categorical_features"])
    answers = Answers.read(y, sample_weight, params.get("class_weight"), is_classifier)
    options = core_options(booster, params, features, X_val is not None)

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
        held = held_answers.rows(None if learner else _read_validation(X_val, features, owner))

    with progress_bar(params["verbose"], options["n_estimators"], owner) as report:
        model, training_error, draws = _core.fit(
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
    fitted = Fitted(model, owner, answers.classes, learners, all_draws, n_columns)
    warn_about(fitted, training_error)
    return fitted


def _read_validation(X_val: Any, features: Sequence[Feature], owner: str) -> Table:
    try:
        return Reader(features, range(len(features)), owner).read(X_val)
    except ValueError as error:
        raise ValueError(f"X_val does not suit the training table. {error}") from error


def check_length(X: Any, answers: Answers, suffix: str = "") -> None:
    """Refuse an X that the core does not get to see, if it has other rows than y."""
    if count_rows(X) != len(answers.target):
        raise ValueError(
            f"X{suffix} has {count_rows(X)} rows but y{suffix} has {len(answers.target)}; they "
            "must be equally long."
        )


@contextmanager
def progress_bar(
    verbose: Any, n_rounds: int, title: str
) -> Iterator[Callable[[int, float | None, float | None], None] | None]:
    """Give the core a function that moves a bar, if one is wanted."""
    if not is_verbose(verbose):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_rounds, desc=title, unit="round") as bar:

        def report(rounds: int, error: float | None, validation_loss: float | None) -> None:
            figures = {"error": error, "validation_loss": validation_loss}
            bar.set_postfix({k: v for k, v in figures.items() if v is not None}, refresh=False)
            bar.update(rounds - bar.n)

        yield report


def warn_about(fitted: Fitted, training_error: float | None) -> None:
    """Warn where the fit is not what the user can have meant."""
    options, reason = fitted.header["options"], fitted.header["stop_reason"]
    n_rounds, n_classes = fitted.header["n_rounds"], len(fitted.header["classes"])
    are_plain_stumps = (
        options["method"] == "samme" and options["max_depth"] == 1 and fitted.learners is None
    )
    if reason == "underflow":
        message = (
            f"Boosting stopped after {n_rounds} rounds, because its weights left the range of "
            "floating point. Lower learning_rate."
        )
    elif reason == "chance" and not n_rounds:
        message = (
            "No weak learner did better than chance, so the model predicts the class prior. Raise "
            "max_depth to let features interact, or check that X says something about y."
        )
    elif are_plain_stumps and n_classes > 3 and n_rounds >= 20 and (training_error or 0) > 0.2:
        message = (
            f"Discrete stumps get {training_error:.0%} of the training rows wrong: each can name "
            f"only two of the {n_classes} classes. Set algorithm='gentle', or raise max_depth."
        )
    else:
        return
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
