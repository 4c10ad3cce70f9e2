"""The one table of parameters: how each is described, checked, and named to the core."""

import json
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.names import in_column_order
from .._training.scoring import read_scoring
from .._util.checks import amount, choice, count, flag, named, number, refusal, seed

Reader = Callable[[str, Any], Any]
_MOST_IN_A_BRANCH = {"no_interactions": 1, "pairwise": 2}


class Parameter(NamedTuple):
    kind: str
    text: str
    #: Checks the value, and gives the core's option of the same name. None if there is no such one.
    read: Reader | None = None


def one_of(*allowed: str) -> Reader:
    return lambda name, value: named(name, value, *allowed)


def _optional(read: Reader) -> Reader:
    return lambda name, value: None if value is None else read(name, value)


#: Those that several estimators share. Each lists its own with `estimator_class`.
PARAMETERS = {
    "estimator": Parameter(
        "estimator",
        "The weak learner, in place of the built-in tree. A scikit-learn decision tree runs "
        "natively if stumpwise has all of its settings. Anything else is boosted as given.",
    ),
    "n_estimators": Parameter("int", "The most rounds.", count),
    "learning_rate": Parameter("float", "What each round's contribution is multiplied by.", number),
    "power": Parameter("float", "For 'tweedie': from 1, which is Poisson's, to 2, the gamma's."),
    "criterion": Parameter(
        "{'gini', 'entropy', 'error'}", "How a split is scored.", one_of("gini", "entropy", "error")
    ),
    "l2_regularization": Parameter(
        "float",
        "The L2 penalty on leaf values. It is added to each leaf's sum of hessians.",
        number,
    ),
    "max_depth": Parameter(
        "int, None or 'auto'",
        "The depth of each tree. None is no cap. 'auto' is {depth}, or no cap if `max_leaf_nodes` "
        "is set.",
    ),
    "max_leaf_nodes": Parameter(
        "int", "The most leaves in a tree, which then grows best split first.", _optional(count)
    ),
    "min_samples_leaf": Parameter(
        "int or float",
        "The fewest rows of positive weight in a leaf, as a count or a fraction.",
        amount,
    ),
    "min_samples_split": Parameter(
        "int or float",
        "The fewest rows of positive weight in a node that is split, as a count or a fraction.",
        amount,
    ),
    "min_impurity_decrease": Parameter(
        "float", "The least that a split must gain, for each unit of its tree's weight.", number
    ),
    "min_weight_fraction_leaf": Parameter(
        "float", "The least share of the weight in a leaf.", number
    ),
    "max_features": Parameter(
        "int, float, 'sqrt' or 'log2'",
        "How many features, drawn anew for each node, a split may choose from. None is all.",
        _optional(lambda name, value: amount(name, value, "sqrt", "log2")),
    ),
    "subsample": Parameter(
        "float", "The share of the rows that each round's learner sees.", number
    ),
    "monotonic_cst": Parameter(
        "list, dict or Series",
        "For each feature, or by column name: 1 if the score may only rise with it, -1 if it may "
        "only fall, 0 if it is free. Not for more than two classes, and for deeper trees than "
        "stumps only in gradient boosting and LogitBoost.",
    ),
    "interaction_cst": Parameter(
        "list of lists of columns, int, 'pairwise' or 'no_interactions'",
        "Which features may meet in one branch. With lists of indices or names, those of one list; "
        "unlisted columns form one more. An integer is the most features in a branch.",
    ),
    "class_weight": Parameter(
        "dict or 'balanced'", "Multiplies the starting weights of each class."
    ),
    "categorical_features": Parameter(
        "'from_dtype', None, or a list of names, indices or booleans",
        "Which columns are split as sets of values. Category and text columns always are, unless "
        "this is None. An ordered category or enum is split by its order, unless it is listed.",
    ),
    "early_stopping": Parameter(
        "bool",
        "Whether to hold rows out, stop when their loss no longer falls, and keep the best round. "
        "Setting `n_iter_no_change` or `scoring`, or passing `X_val`, turns it on too.",
    ),
    "scoring": Parameter(
        "str or callable",
        "A scikit-learn scorer, or its name, for early stopping to watch. None, or 'loss', is the "
        "loss.",
    ),
    "validation_fraction": Parameter(
        "float", "The share of each class to hold out, without `X_val`."
    ),
    "n_iter_no_change": Parameter(
        "int", "How many rounds without progress end the fit. None is 50."
    ),
    "tol": Parameter(
        "float",
        "A round is an improvement if the validation loss falls by over tol * min(the loss, "
        "10 * its fall so far).",
    ),
    "warm_start": Parameter(
        "bool", "Whether `fit` keeps the rounds so far, and goes on to `n_estimators` in all."
    ),
    "n_jobs": Parameter(
        "int",
        "The number of threads, which never changes the model. None is all usable cores, within "
        "OMP_NUM_THREADS and RAYON_NUM_THREADS.",
    ),
    "random_state": Parameter("int or RandomState", "Fixes every random draw."),
    "verbose": Parameter("int or bool", "Whether to show a progress bar."),
}


def check_unused(**options: Any) -> None:
    """Have the core check values that the other parameters may leave without effect."""
    _core.check_options(json.dumps(options))


def core_options(
    params: Mapping[str, Any],
    table: Mapping[str, Parameter],
    default_depth: int,
    keys: list[str] | None,
    has_validation: bool,
) -> dict[str, Any]:
    """Return all of the core's options but the method. `keys` are the column names."""
    options = {name: read(name, params[name]) for name in params if (read := table[name].read)}
    depth = params["max_depth"]
    if isinstance(depth, str) and depth == "auto":
        depth = default_depth if params["max_leaf_nodes"] is None else None
    if depth is not None:
        depth = count("max_depth", depth, "a positive integer, None or 'auto'")
    rule = {name: number(name, params[name]) for name in ("validation_fraction", "tol")}
    if (patience := params["n_iter_no_change"]) is not None:
        rule["n_iter_no_change"] = count("n_iter_no_change", patience)
    check_unused(early_stopping=rule)
    is_on = flag("early_stopping", params["early_stopping"]) or has_validation
    is_on = is_on or patience is not None or read_scoring(params["scoring"]) is not None
    return options | {
        "max_depth": depth,
        "monotonic_cst": directions(params.get("monotonic_cst"), keys),
        "interaction_cst": _interactions(params["interaction_cst"], keys),
        "early_stopping": rule if is_on else None,
        "seed": seed(params["random_state"]),
    }


def directions(constraints: Any, keys: list[str] | None) -> list[int]:
    if constraints is None:
        return []
    constraints = in_column_order("monotonic_cst", constraints, keys, 0)
    entries = np.array(constraints, dtype=object)
    if entries.ndim != 1 or not all(isinstance(e, Real) and e in (-1, 0, 1) for e in entries):
        raise refusal("monotonic_cst", "a list or dict of -1, 0 and 1", constraints)
    return [int(entry) for entry in constraints]


def _interactions(constraints: Any, keys: list[str] | None) -> Any:
    expected = "None, 'pairwise', 'no_interactions', a count, or lists of column indices or names"
    if constraints is None:
        return None
    if isinstance(constraints, str):
        return {"at_most": choice("interaction_cst", constraints, _MOST_IN_A_BRANCH)}
    if not isinstance(constraints, Collection):
        return {"at_most": count("interaction_cst", constraints, expected)}
    if not all(isinstance(own, Collection) and not isinstance(own, str) for own in constraints):
        raise refusal("interaction_cst", expected, constraints)
    place = _column_finder("interaction_cst", keys)
    return {"groups": [sorted(set(map(place, group))) for group in constraints]}


def pairs(interactions: Any, keys: list[str] | None) -> Any:
    """Return the core's `interactions` option."""
    expected = "'auto', a count, or a list of pairs of column indices or names"
    if isinstance(interactions, str) and interactions == "auto":
        return interactions
    if not isinstance(interactions, Collection):
        return {"count": count("interactions", interactions, expected)}
    for pair in interactions:
        if isinstance(pair, str) or not isinstance(pair, Collection) or len(pair) != 2:
            raise refusal("interactions", expected, interactions)
    place = _column_finder("interactions", keys)
    return {"listed": [list(map(place, pair)) for pair in interactions]}


def _column_finder(parameter: str, keys: list[str] | None) -> Callable[[Any], int]:
    """Return a function that gives the place of a column that `parameter` names or numbers."""
    places = {key: place for place, key in enumerate(keys or ())}

    def place(column: Any) -> int:
        if not isinstance(column, str):
            return count(f"each column in {parameter}", column, "a name, or an index from 0")
        if column not in places:
            raise ValueError(
                f"{parameter} names {column!r}, which is not a column name of X. Use a data "
                "frame's names, or column indices."
            )
        return places[column]

    return place
