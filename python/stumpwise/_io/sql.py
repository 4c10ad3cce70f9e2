"""Writes a model as one SELECT, in steps: the inputs, their scores, and then the link."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._data.names import read_names
from .._explain.text import feature_name
from .._model.native import NativeModel
from .._util.checks import refusal
from .parts import Parts, leaf_scores, read_parts
from .sql_columns import Dialect
from .sql_sums import Expressions, case, grouped, total

#: PostgreSQL raises an error where an exponential underflows.
_LEAST_POWER = -700
_MEDIAN = (
    "(WITH votes(vote, weight) AS (VALUES {votes}) SELECT MIN(vote) FROM (SELECT vote, "
    "SUM(weight) OVER (ORDER BY vote) AS running FROM votes) AS ranked WHERE running >= {half})"
)

#: Each column's expression, as text or sqlglot's, by its name.
Step = dict[str, Any]


def to_sql(
    model: NativeModel, table: Any, dialect_name: Any, keep: Any, offset: Any, feature_names: Any
) -> str:
    """Return what the estimators' `to_sql` describes."""
    dialect, parts = Dialect(dialect_name), read_parts(model, offset is not None)
    kept, offsets = _names("keep", keep), _names("offset", offset)
    if offset is not None and len(offsets) != len(model.header.intercept):
        raise refusal("offset", f"the names of {len(model.header.intercept)} columns", offset)
    inputs, literals = _inputs(model, parts, dialect, feature_names)
    inputs |= {f"offset_{at}": dialect.read(name, "number") for at, name in enumerate(offsets)}
    expressions = Expressions(dialect, literals)
    scores = _scores(model, parts, dialect, expressions, bool(offsets))
    steps = [inputs or {"unused": "0"}, scores, *_link(model, dialect)]
    if walked := {int(index) for tree in parts.trees for index in tree.feature} & set(literals):
        places = {f"x{index}_place": expressions.place(index) for index in sorted(walked)}
        steps.insert(1, {name: name for name in inputs} | places)
    if "scorecard" in model.header.options["method"]:
        scores["points"], steps[-1]["points"] = _points(model, parts, expressions), "points"
    if clashes := [name for name in kept if name.lower() in steps[-1] or kept.count(name) > 1]:
        raise ValueError(f"keep would give two columns named {clashes[0]!r}. Rename it in a view.")
    for step in steps[:-1]:
        is_first = step is steps[0]
        for at, name in enumerate(kept):
            step[f"kept_{at}"] = dialect.column(name) if is_first else f"kept_{at}"
    steps[-1] = {name: f"kept_{at}" for at, name in enumerate(kept)} | steps[-1]
    return _query(dialect, table, steps, kept)


def _names(parameter: str, value: Any) -> list[str]:
    names = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise refusal(parameter, "a name or a list of names", value)
    return list(names)


def _query(dialect: Dialect, table: Any, steps: list[Step], kept: list[str]) -> str:
    exp, path = dialect.exp, table.split(".") if isinstance(table, str) else _names("table", table)
    if not 1 <= len(path) <= 3:
        raise refusal("table", "a name such as 'customers' or 'sales.customers'", table)
    places = zip(("this", "db", "catalog"), map(dialect.identifier, path[::-1]), strict=False)
    source, earlier = exp.alias_(exp.Table(**dict(places)), "source", table=True), []
    for number, step in enumerate(steps):
        columns = [
            exp.column(name)
            if value == name and name not in kept
            else exp.alias_(
                exp.var(value) if isinstance(value, str) else value,
                dialect.identifier(name) if step is steps[-1] and name in kept else name,
            )
            for name, value in step.items()
        ]
        query = exp.select(*columns).from_(source)
        if step is not steps[-1]:
            # OFFSET 0 stops these two from inlining the step, and so recomputing it at each use.
            if dialect.name in ("sqlite", "postgres"):
                query = (query.limit(-1) if dialect.name == "sqlite" else query).offset(0)
            earlier.append((source := f"stumpwise_{number}", query))
    for name, own in earlier:
        query = query.with_(name, own, copy=False)
    # Pretty printing would indent the lines of a level's text too.
    return dialect.write(query)


def _inputs(
    model: NativeModel, parts: Parts, dialect: Dialect, feature_names: Any
) -> tuple[Step, dict[int, list[list[str]]]]:
    """Return the first step, and the literals of each category's levels."""
    # A compact model numbers its features afresh, but the table has all of them.
    names = model.keys or [f"x{place}" for place in model.header.source_columns]
    if feature_names is not None:
        names = read_names(feature_names, len(model.features))
    cuts = [(a.feature, cut) for own in parts.lookups for a in own.axes for cut in a.thresholds]
    cuts += [own for tree in parts.trees for own in zip(tree.feature, tree.threshold, strict=True)]
    not_flags = {index for index, cut in cuts if cut not in (0.5, np.inf)}
    inputs, literals = {}, {}
    for index in model.core.used_features():
        feature = model.features[index]
        name = names[index] if names else feature_name(index, feature)
        if feature.kind == "category":
            inputs[f"x{index}"], literals[index] = dialect.read_category(name, feature)
        else:
            inputs[f"x{index}"] = dialect.read(name, feature.kind, index not in not_flags)
    return inputs, literals


def _scores(
    model: NativeModel, parts: Parts, dialect: Dialect, expressions: Expressions, has_offset: bool
) -> Step:
    header, width = model.header, len(model.header.intercept)
    terms = [[dialect.value(start)] if start else [] for start in parts.constant]
    for lookup in parts.lookups:
        for score in np.flatnonzero(lookup.scores.reshape(-1, width).any(axis=0)):
            scores = lookup.scores[..., score].tolist()
            terms[score].append(expressions.look_up(lookup.axes, scores, dialect.value))
    for tree in parts.trees:
        for own, values in zip(terms, leaf_scores(tree, width).T, strict=True):
            if values.any() or parts.is_median:
                own.append(expressions.walk(tree, values.tolist()))
    sums = [total(own or ["0"]) for own in terms]
    if parts.is_median:
        votes = map("({}, {})".format, terms[0], map(dialect.value, model.weights), strict=True)
        sums = [
            _MEDIAN.format(votes=",\n    ".join(votes), half=dialect.value(header.median_weight))
        ]
    factor = "" if header.score_factor == 1 else f" * {dialect.value(header.score_factor)}"
    return {
        f"score_{at}": f"{own}{factor} + {dialect.value(header.intercept[at])}"
        + f" + offset_{at}" * has_offset
        for at, own in enumerate(sums)
    }


def _points(model: NativeModel, parts: Parts, expressions: Expressions) -> str:
    terms = [str(_core.points(model.core, np.array(model.header.intercept), True)[0])]
    for lookup in parts.lookups:
        points = _core.points(model.core, lookup.scores[..., 0], False).tolist()
        terms.append(expressions.look_up(lookup.axes, points, str))
    return total(terms)


def _link(model: NativeModel, dialect: Dialect) -> list[Step]:
    """Return the steps from the scores to the outputs."""
    header, labels = model.header, list(map(dialect.literal, model.header.classes))

    def odds(score: str) -> str:
        scale = header.probability_scale
        power = score if scale == 1 else f"{score} * {dialect.value(scale)}"
        limits = [(f"{power} < {_LEAST_POWER}", str(_LEAST_POWER))]
        return f"EXP({case([*limits, (f'{power} > {-_LEAST_POWER}', str(-_LEAST_POWER))], power)})"

    if not labels:
        return [{"prediction": "EXP(score_0)" if header.link == "Log" else "score_0"}]
    if len(labels) == 1:
        return [{"prediction": labels[0], "probability_0": dialect.value(1)}]
    if header.link == "Logistic":
        sides = [("score_0 > 0", labels[1]), ("score_0 <= 0", labels[0])]
        chances = {f"probability_{at}": f"1 / (1 + {odds('-' * at + 'score_0')})" for at in (0, 1)}
        return [{"prediction": case(sides, "NULL")} | chances]
    scores, greatest = [f"score_{at}" for at in range(len(labels))], "GREATEST"
    if dialect.name == "sqlite":
        greatest = "MAX"
    highest = grouped(scores, lambda own: f"{greatest}({', '.join(own)})")
    best = case(zip((f"{own} = highest" for own in scores), labels, strict=True), "NULL")
    each = {f"odds_{at}": odds(f"({own} - highest)") for at, own in enumerate(scores)}
    return [
        {name: name for name in scores} | {"highest": highest},
        {"prediction": best} | each,
        {name: name for name in ("prediction", *each)} | {"all_odds": total(list(each))},
        {"prediction": "prediction"}
        | {f"probability_{at}": f"{name} / all_odds" for at, name in enumerate(each)},
    ]
