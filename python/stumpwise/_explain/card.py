"""A scorecard as a table, as text and as HTML."""

from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._model.fitted import FittedModel
from .._model.native import NativeModel
from .rules import Description, cut
from .shapes import as_column, shape_table

_HEADINGS = "Feature", "Bin", "Rows", "Event rate", "Points"
#: In text, a longer name or bin does not widen its column.
_WIDEST = 40


class CardDescription(Description):
    html: str

    def _repr_html_(self) -> str:
        return self.html


def card_table(model: NativeModel) -> dict[str, NDArray[Any]]:
    """Return what `ScorecardClassifier.table` describes."""
    table = shape_table(model)
    rates = as_column([np.nan], (term.event_rates for term in model.terms))
    table["event_rate"] = np.where(table["rows"] > 0, rates, np.nan)
    base, bins = np.split(table["score"], [1])
    points = _core.points(model.core, base, True), _core.points(model.core, bins, False)
    return table | {"points": np.concatenate(points)}


def describe_card(model: FittedModel, max_lines: int | None) -> Description:
    """Return the scale, and a line for each bin. The HTML has them all."""
    assert isinstance(model, NativeModel) and model.classes is not None
    card, n_terms = model.header.options["method"]["scorecard"], len(model.terms)
    summary = [
        f"{model.owner} with {n_terms} feature{'s' * (n_terms != 1)}",
        f"    At {card['base_points']:g} points the odds against {model.classes[-1]} are "
        f"{card['base_odds']:g} to 1, and {card['points_to_double']:g} more double them.",
    ]
    lines = [_HEADINGS, *_lines(card_table(model))]
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*lines, strict=True)]
    form = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<>>>", widths, strict=True))
    text = CardDescription(cut(summary, (form.format(*line) for line in lines), max_lines))
    rows = (_html_row(line, "td" if place else "th") for place, line in enumerate(lines))
    caption = "<br>".join(escape(line.strip()) for line in summary)
    text.html = f"<table><caption>{caption}</caption>{''.join(rows)}</table>"
    return text


def _lines(table: dict[str, NDArray[Any]]) -> Iterator[tuple[str, ...]]:
    yield "Base", "", "", "", str(table["points"][0])
    for row in range(1, len(table["points"])):
        is_first, rate = (
            table["feature"][row] != table["feature"][row - 1],
            table["event_rate"][row],
        )
        yield (
            table["name"][row] * int(is_first),
            table["label"][row],
            f"{table['rows'][row]:,}",
            "" if np.isnan(rate) else f"{rate:.2%}",
            f"{table['points'][row]:+}",
        )


def _html_row(line: tuple[str, ...], tag: str) -> str:
    sides = zip(line, ["left"] * 2 + ["right"] * 3, strict=True)
    cells = (f'<{tag} style="text-align: {side}">{escape(text)}</{tag}>' for text, side in sides)
    return f"<tr>{''.join(cells)}</tr>"
