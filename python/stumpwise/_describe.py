"""A model as readable rules."""

import json
from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import Any

from ._fitted import Fitted
from ._wording import condition_text

_INDENT = "    "


class Description(str):
    """Text that shows itself without quotes at a prompt, and as HTML in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        lines = (
            escape(line) if line.startswith(_INDENT) or not line else f"<b>{escape(line)}</b>"
            for line in self.split("\n")
        )
        return "<pre>" + "\n".join(lines) + "</pre>"


def describe(fitted: Fitted, max_lines: int | None) -> Description:
    """Return a summary and the first `max_lines` lines of rules. The rest are never written."""
    rules = _rules(fitted)
    lines = [*_summary(fitted), "", *islice(rules, max_lines)]
    if next(rules, None) is not None:
        lines.append(f"... cut after {max_lines} lines; describe(max_lines=None) gives them all.")
    return Description("\n".join(lines).rstrip())


def _summary(fitted: Fitted) -> Iterator[str]:
    header, classes = fitted.header, fitted.classes
    n_rounds, intercept = header["n_rounds"], header["intercept"]
    yield f"{fitted.owner} with {n_rounds} round{'s' * (n_rounds != 1)}"
    if header["combine"] == "median":
        yield f"{_INDENT}The prediction is the weighted median of the rounds' values."
    elif classes is None:
        yield f"{_INDENT}The prediction starts at {intercept[0]:.7g}, and each round adds to it."
    elif len(classes) == 1:
        yield f"{_INDENT}The prediction is always {classes[0]}."
    elif len(classes) == 2:
        yield f"{_INDENT}The score starts at {intercept[0]:.4g}, and each round adds to it."
        yield f"{_INDENT}Above 0 the prediction is {classes[1]}, and otherwise {classes[0]}."
    else:
        starts = _by_class(fitted, intercept) if any(intercept) else "0"
        yield f"{_INDENT}The classes' scores start at {starts}, and each round adds to them."
        yield f"{_INDENT}The prediction is the class with the highest score."


def _rules(fitted: Fitted) -> Iterator[str]:
    learners = list((fitted.learners or {}).values())
    for index, weight in enumerate(fitted.model.weights()):
        has_say = learners or fitted.header["combine"] == "median"
        yield f"Round {index + 1}" + (f", weight {weight:.4g}" if has_say else "")
        if learners:
            yield _INDENT + " ".join(repr(learners[index]).split())
        for tree in json.loads(fitted.model.round(index))["trees"]:
            yield from _tree_rules(fitted, tree, weight)


def _tree_rules(fitted: Fitted, tree: dict[str, Any], weight: float) -> Iterator[str]:
    # Each entry is a node, the line that leads to it, and that line's depth.
    pending = [(0, "always:", 1)]
    while pending:
        index, lead, depth = pending.pop()
        role = tree["nodes"][index]["role"]
        if "leaf" in role:
            effect = vote_text(fitted, role["leaf"]["vote"], tree["output"], weight)
            yield f"{_INDENT * depth}{lead} {effect}"
            continue
        if index > 0:
            yield _INDENT * depth + lead
            depth += 1
        left, right = role["split"]["children"]
        condition = condition_text(
            fitted.features, role["split"]["question"], fitted.threshold_digits
        )
        pending += [(right, "else:", depth), (left, f"if {condition}:", depth)]


def vote_text(fitted: Fitted, vote: dict[str, Any], output: int, weight: float) -> str:
    """Return what a leaf adds to the scores, in a round of this weight."""
    classes = fitted.classes
    if fitted.header["combine"] == "median":
        return f"{vote['score']:.7g}"
    if "class" in vote and classes is not None:
        if len(classes) > 2:
            return f"{weight:+.4g} for {classes[vote['class']]}"
        return f"{weight if vote['class'] else -weight:+.4g} (a vote for {classes[vote['class']]})"
    amounts = [weight * amount for amount in vote.get("scores", [vote.get("score")])]
    if classes is None or len(classes) <= 2:
        return f"{amounts[0]:+.4g}"
    if "scores" in vote:
        return _by_class(fitted, amounts)
    return f"{amounts[0]:+.4g} for {classes[output]}"


def _by_class(fitted: Fitted, amounts: list[float]) -> str:
    """List an amount for each class or, of very many classes, the highest amounts."""
    assert fitted.classes is not None
    shown = sorted(sorted(range(len(amounts)), key=lambda index: -amounts[index])[:10])
    listed = ", ".join(f"{amounts[index]:+.4g} for {fitted.classes[index]}" for index in shown)
    n_more = len(amounts) - len(shown)
    return listed + f", and no more for the other {n_more}" * (n_more > 0)
