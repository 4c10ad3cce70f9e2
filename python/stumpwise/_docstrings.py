"""Completes docstrings, so that what the estimators share is described once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T", bound=Callable[..., Any])

_PARAMETERS = {
    "estimator": (
        "estimator",
        "The weak learner, in place of the built-in tree. A scikit-learn decision tree runs "
        "natively if stumpwise has all of its settings. Anything else is boosted as given.",
    ),
    "n_estimators": ("int", "The most rounds."),
    "learning_rate": ("float", "What each round's vote is multiplied by."),
    "criterion": ("{'gini', 'entropy', 'error'}", "How a split is scored."),
    "l2_regularization": (
        "float",
        "The L2 penalty on leaf values. It is added to each leaf's sum of hessians.",
    ),
    "max_depth": (
        "int, None or 'auto'",
        "The depth of each tree. None is no cap. 'auto' is {depth}, or no cap if `max_leaf_nodes` "
        "is set.",
    ),
    "max_leaf_nodes": ("int", "The most leaves in a tree, which then grows best split first."),
    "min_samples_leaf": (
        "int or float",
        "The fewest rows of positive weight in a leaf, as a count or a fraction.",
    ),
    "min_weight_fraction_leaf": ("float", "The least share of the weight in a leaf."),
    "max_features": (
        "int, float, 'sqrt' or 'log2'",
        "How many features, drawn anew for each node, a split may choose from. None is all.",
    ),
    "subsample": ("float", "The share of the rows that each round's learner sees."),
    "monotonic_cst": (
        "list, dict or Series",
        "For each feature, or by column name: 1 if the score may only rise with it, -1 if it may "
        "only fall, 0 if it is free. Not for more than two classes, and for deeper trees than "
        "stumps only in gradient boosting and LogitBoost.",
    ),
    "class_weight": ("dict or 'balanced'", "Multiplies the starting weights of each class."),
    "categorical_features": (
        "'from_dtype', None, or a list of names, indices or booleans",
        "Which columns are split as sets of values. Category and text columns always are, unless "
        "this is None. An ordered category or enum is split by its order, unless it is listed.",
    ),
    "early_stopping": (
        "bool",
        "Whether to hold rows out, stop when their loss no longer falls, and keep the best round. "
        "Setting `n_iter_no_change` or passing `X_val` turns it on too.",
    ),
    "validation_fraction": ("float", "The share of each class to hold out, without `X_val`."),
    "n_iter_no_change": ("int", "How many rounds without progress end the fit. None is 50."),
    "tol": (
        "float",
        "The least fall in validation loss that counts as progress, as a share of that loss or, "
        "if smaller, of ten times its fall so far.",
    ),
    "warm_start": ("bool", "Whether `fit` keeps the rounds so far, and adds to `n_estimators`."),
    "n_jobs": (
        "int",
        "The number of threads, which never changes the model. None is all usable cores, within "
        "OMP_NUM_THREADS and RAYON_NUM_THREADS.",
    ),
    "random_state": ("int or RandomState", "Fixes every random draw."),
    "verbose": ("int or bool", "Whether to show a progress bar."),
}

_ATTRIBUTES = {
    "estimators_": ("sequence", "Each kept round's weak learner."),
    "estimator_weights_": ("ndarray", "Each kept round's weight, on scikit-learn's scale."),
    "estimator_errors_": (
        "ndarray",
        "Each kept round's weighted error; in gradient boosting and LogitBoost, the training loss.",
    ),
    "feature_importances_": (
        "ndarray",
        "Each feature's share of the fall in loss. SAMME, AdaBoost.R2 and RobustBoost follow "
        "scikit-learn's rule, in which each tree counts by its weight.",
    ),
    "history_": ("dict of ndarray", "What happened in each round. A DataFrame accepts it."),
    "n_iter_": ("int", "The number of kept rounds."),
    "stop_reason_": (
        "str",
        "'n_estimators', 'early_stopping', 'perfect_fit', 'chance', 'underflow', 'one_class' or "
        "'goal_met'.",
    ),
    "n_features_in_": ("int", "The number of columns in training."),
    "feature_names_in_": ("ndarray", "Their names, if they were all strings."),
}

_CLASSIFIER_ATTRIBUTES = {
    "classes_": ("ndarray", "The sorted labels."),
    "n_classes_": ("int", "How many there are."),
    "probability_scale_": ("float", "What scores are multiplied by to give probabilities."),
}

_ARGUMENTS = {
    "X": ("array, data frame or sparse matrix", "Rows with the columns of training."),
    "y": ("array-like of shape (n_rows,)", "Their true labels or values."),
    "sample_weight": ("array-like of shape (n_rows,), optional", "Their weights."),
}


def _section(title: str, entries: dict[str, tuple[str, str]]) -> str:
    lines = [title, "-" * len(title)]
    for name, (kind, text) in entries.items():
        lines += [f"{name} : {kind}", textwrap.indent(textwrap.fill(text, 84), "    ")]
    return "\n".join(lines)


def estimator_class(**own: tuple[str, str]) -> Callable[[T], T]:
    """Add an estimator's parameters and attributes. `own` describes those that only it has."""

    def complete(cls: T) -> T:
        known, depth = _PARAMETERS | own, inspect.getattr_static(cls, "_default_depth")
        parameters = {
            name: (
                f"{known[name][0]}, default={parameter.default!r}",
                known[name][1].format(depth=depth),
            )
            for name, parameter in inspect.signature(cls).parameters.items()
        }
        attributes = _ATTRIBUTES | {name: own[name] for name in own if name.endswith("_")}
        if hasattr(cls, "predict_proba"):
            attributes |= _CLASSIFIER_ATTRIBUTES
        sections = [_section("Parameters", parameters), _section("Attributes", attributes)]
        cls.__doc__ = "\n\n".join([inspect.cleandoc(cls.__doc__ or ""), *sections])
        return cls

    return complete


def prediction_method(result: str) -> Callable[[T], T]:
    """Add the arguments and result of a method that takes rows."""

    def complete(method: T) -> T:
        arguments = {n: _ARGUMENTS[n] for n in inspect.signature(method).parameters if n != "self"}
        title = "Yields" if inspect.isgeneratorfunction(method) else "Returns"
        ending = f"{title}\n{'-' * len(title)}\n{result}"
        summary = inspect.cleandoc(method.__doc__ or "")
        method.__doc__ = "\n\n".join([summary, _section("Parameters", arguments), ending])
        return method

    return complete
