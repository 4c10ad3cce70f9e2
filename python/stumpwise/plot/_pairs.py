"""Heat maps of an additive model's pairs."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.table import Feature
from .._estimators.terms import as_terms
from .._explain.shapes import OTHER_LEVELS
from .._explain.text import level_text, value_text
from .._model.terms import Axis
from ._model import additive_of, class_index, class_score, names_of, score_name
from ._style import count_panels, panels_for, plain

if TYPE_CHECKING:
    from matplotlib.axis import Axis as PlotAxis

_NUMBER_TICKS, _LEVEL_TICKS = 5, 20


def pairs(
    model: Any, terms: Any = None, *, label: Any = None, feature_names: Any = None, ax: Any = None
) -> Any:
    """Draw what pairs add to the score, on top of their features' curves.

    Every step has the same width, so each part of a map holds a like share of the rows. Missing
    values, if training had any, come first.

    Parameters
    ----------
    model : fitted additive model
    terms : pair or list of pairs, optional
        Entries of `terms_`, or their places. By default the most important ones: six, or as many
        as `ax` has room for.
    label : optional
        The class whose score to draw. By default the last.
    feature_names : sequence of str, optional
        A name for each column, in place of those of training.
    ax : Axes or array of Axes, optional
        One for each pair.

    Returns
    -------
    Axes or ndarray of Axes
        `ax` if it is given, or else a flat array of the new panels.
    """
    fitted, names = additive_of(model), names_of(model, feature_names)
    if terms is None:
        found = [term for term in fitted.terms if len(term.axes) == 2]
        found.sort(key=lambda term: -term.importance)
        chosen = found[: count_panels(ax)]
    else:
        chosen = [fitted.terms[index] for index in model._find_terms(as_terms(terms))]
    if not chosen or any(len(term.axes) == 1 for term in chosen):
        raise ValueError("The model has no such pairs. shape_functions draws single features.")
    place, subject, is_wide = -1, score_name(fitted), len(fitted.header.intercept) > 1
    if label is not None or is_wide:
        place = place if label is None else class_index(fitted, label)
        subject = score_name(fitted, place)

    panels = panels_for(ax, len(chosen), "pairs")
    for panel, term in zip(panels, chosen, strict=False):
        scores = class_score(term.scores, place)
        firsts = [int(not term.rows.take(0, side).any()) for side in (0, 1)]
        scores = scores[firsts[0] :, firsts[1] :]
        edges = (np.arange(own, end + 1) for own, end in zip(firsts, term.rows.shape, strict=True))
        top = np.abs(scores).max(initial=0) or 1
        mesh = panel.pcolormesh(*edges, scores.T, cmap="PuOr_r", vmin=-top, vmax=top)
        panel.figure.colorbar(mesh, ax=panel, label=subject)
        for side, axis, first in zip((panel.xaxis, panel.yaxis), term.axes, firsts, strict=True):
            _mark(side, axis, fitted.features[axis.feature], has_missing=not first)
            side.set_label_text(plain(names[axis.feature]))
        panel.tick_params(labelsize="x-small")
        for text in panel.get_xticklabels():
            text.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    return panels if ax is None else ax


def _mark(side: PlotAxis, axis: Axis, feature: Feature, has_missing: bool) -> None:
    """Put thresholds between their steps, and levels in the middle of theirs."""
    ticks = {0.5: "missing"} if has_missing else {}
    if axis.range is None:
        for step in _some(axis.n_steps - 1, _LEVEL_TICKS) + 1:
            levels = np.flatnonzero(axis.level_steps == step)
            if levels[-1] == len(feature.levels):
                ticks[step + 0.5] = OTHER_LEVELS
            elif len(levels) == 1:
                ticks[step + 0.5] = level_text(feature, int(levels[0]))
            else:
                ticks[step + 0.5] = f"{len(levels)} levels"
    else:
        places = _some(len(axis.thresholds), _NUMBER_TICKS)
        for place in places[int(has_missing and len(axis.thresholds) > _LEVEL_TICKS) :]:
            ticks[place + 2] = value_text(feature.kind, float(axis.thresholds[place]), digits=4)
    side.set_ticks(list(ticks), [plain(text, 19) for text in ticks.values()])


def _some(count: int, most: int) -> Any:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
