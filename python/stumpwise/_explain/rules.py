"""A model as readable rules."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from .._model.fitted import FittedModel
from .._model.flat import FlatTree, flat_trees
from .._model.native import NativeModel
from .shapes import curve_steps
from .text import condition_text, term_names

_INDENT = "    "
_MOST_STEPS = 9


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


def describe(model: FittedModel, max_lines: int | None) -> Description:
    """Return a summary and the first `max_lines` lines of rules. The rest are never written."""
    rules = _terms(model) if isinstance(model, NativeModel) and model.terms else _rules(model)
    return Description(cut(_summary(model), rules, max_lines))


def cut(summary: Iterable[str], rules: Iterator[str], max_lines: int | None) -> str:
    lines = [*summary, "", *islice(rules, max_lines)]
    if next(rules, None) is not None:
        lines.append(f"... cut after {max_lines} lines; describe(max_lines=None) gives them all.")
    return "\n".join(lines).rstrip()


def _summary(model: FittedModel) -> Iterator[str]:
    header, classes = model.header, model.classes
    part, n_parts, intercept = "round", header.n_rounds, header.intercept
    if isinstance(model, NativeModel) and header.is_additive:
        part, n_parts = "term", len(model.terms)
    yield f"{model.owner} with {n_parts} {part}{'s' * (n_parts != 1)}"
    if header.combine == "median":
        yield f"{_INDENT}The prediction is the weighted median of the rounds' values."
    elif header.link == "Log":
        yield f"{_INDENT}The score starts at {intercept[0]:.7g}, and each {part} adds to it."
        yield f"{_INDENT}The prediction is e to the power of the score."
    elif classes is None:
        yield f"{_INDENT}The prediction starts at {intercept[0]:.7g}, and each {part} adds to it."
    elif len(classes) == 1:
        yield f"{_INDENT}The prediction is always {classes[0]}."
    elif len(classes) == 2:
        yield f"{_INDENT}The score starts at {intercept[0]:.4g}, and each {part} adds to it."
        yield f"{_INDENT}Above 0 the prediction is {classes[1]}, and otherwise {classes[0]}."
    else:
        starts = _by_class(model, intercept) if any(intercept) else "0"
        yield f"{_INDENT}The classes' scores start at {starts}, and each {part} adds to them."
        yield f"{_INDENT}The prediction is the class with the highest score."


def _rules(model: FittedModel) -> Iterator[str]:
    learners = model.learners()
    for index, weight in enumerate(model.weights):
        if not isinstance(model, NativeModel):
            yield f"Round {index + 1}, weight {weight:.4g}"
            yield _INDENT + " ".join(repr(learners[index]).split())
            continue
        yield f"Round {index + 1}" + f", weight {weight:.4g}" * (model.header.combine == "median")
        for tree in flat_trees(model.core, index):
            yield from _tree_rules(model, tree)


def _terms(model: NativeModel) -> Iterator[str]:
    for term in sorted(model.terms, key=lambda term: -term.importance):
        yield (
            f"{' and '.join(term_names(model.features, term))}: mean size {term.importance:.4g}, "
            f"from {term.scores.min():+.4g} to {term.scores.max():+.4g}"
        )
        if len(term.axes) > 1:
            continue
        steps = curve_steps(model, term)
        shown = _typical_steps(term.rows[1:], is_ordered=term.axes[0].range is not None)
        for step in [*(shown + 1), *[0] * bool(term.rows[0])]:
            values = term.scores[step].tolist()
            score = _by_class(model, values) if len(values) > 1 else f"{values[0]:+.4g}"
            yield f"{_INDENT}{steps[step - 1][-1]}: {score}"
        if len(shown) < len(steps) - 1:
            yield f"{_INDENT}... of {len(steps) - 1} steps; shape_functions() gives them all."


def _typical_steps(rows: NDArray[np.intp], is_ordered: bool) -> NDArray[np.intp]:
    """Return all of a few steps, or else some that are spread over the rows, or the commonest."""
    if is_ordered and len(rows) > _MOST_STEPS:
        running = np.cumsum(rows)
        return np.unique(np.searchsorted(running, np.linspace(1, running[-1], _MOST_STEPS)))
    return np.sort(np.argsort(-rows, kind="stable")[:_MOST_STEPS])


def _tree_rules(model: NativeModel, tree: FlatTree) -> Iterator[str]:
    # Each entry is a node, the line that leads to it, and that line's depth.
    pending = [(0, "always:", 1)]
    while pending:
        node, lead, depth = pending.pop()
        if tree.left[node] < 0:
            yield f"{_INDENT * depth}{lead} {leaf_text(model, tree, node)}"
            continue
        if node > 0:
            yield _INDENT * depth + lead
            depth += 1
        feature = model.features[tree.feature[node]]
        condition = condition_text(feature, tree, node, model.threshold_digits)
        left, right = tree.left[node], tree.right[node]
        pending += [(right, "else:", depth), (left, f"if {condition}:", depth)]


def leaf_text(model: FittedModel, tree: FlatTree, node: int) -> str:
    """Return what a leaf adds to the scores."""
    classes, values = model.classes, tree.values[node]
    if classes is None:
        return f"{values[0]:.7g}" if model.header.combine == "median" else f"{values[0]:+.4g}"
    if len(values) > 1:
        return _by_class(model, values)
    if model.header.link == "Softmax":
        return f"{values[0]:+.4g} for {classes[tree.score[node]]}"
    voted = tree.voted_class[node]
    return f"{values[0]:+.4g}" + (f" (a vote for {classes[voted]})" if voted >= 0 else "")


def _by_class(model: FittedModel, values: list[float]) -> str:
    """List a value for each class or, of very many classes, the highest values."""
    assert model.classes is not None
    shown = sorted(sorted(range(len(values)), key=lambda index: -values[index])[:10])
    listed = ", ".join(f"{values[index]:+.4g} for {model.classes[index]}" for index in shown)
    n_more = len(values) - len(shown)
    return listed + f", and no more for the other {n_more}" * (n_more > 0)
