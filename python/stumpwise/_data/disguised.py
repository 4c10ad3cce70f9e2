"""Catches numbers and dates that a file reader has left as text."""

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice

import numpy as np

from .table import Array, Level

_FEW_LEVELS, _FEW_ROWS_A_LEVEL, _SAMPLE_LEVELS, _FEW_STRAYS = 32, 5, 500, 3

# With a sign, currency, percent sign, brackets, or either style of separators.
_NUMBER = re.compile(r"[-+(−]?[$€£¥]? ?[-+]?[.,]?\d[\d.,' \u00a0]*([eE][-+]?\d+)? ?[%$€£¥)]?")  # noqa: RUF001
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    rf"|([a-z]+,? )?(\d\d?[- ]?)?{_MONTH}[- ]?(\d\d?(st|nd|rd|th)?,? )?\d\d(\d\d)?)"
)
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|[a-z]{3,4}|[-+]\d\d(:?\d\d)?))?"
_DATE = re.compile(rf"{_DAY}((t|,? +){_CLOCK})?|(-?\d+ days? \+?)?{_CLOCK}", re.IGNORECASE)


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _is_date(text: str) -> bool:
    return not _is_float(text) and _DATE.fullmatch(text.strip()) is not None


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def stray_text(levels: Sequence[Level]) -> str | None:
    """Return a cell such as "?", if a few like it are all that keep a column from being numbers."""
    if len(levels) <= _FEW_LEVELS:
        return None
    odd = list(islice(filterfalse(_is_float, map(str, levels)), _FEW_STRAYS + 1))
    return odd[0] if 0 < len(odd) <= _FEW_STRAYS else None


def refuse_disguised(codes: Array, levels: Sequence[Level]) -> None:
    """Refuse text whose values seldom repeat and read as numbers or dates: it would be ignored."""
    if len(levels) <= _FEW_LEVELS:
        return
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    rare = np.flatnonzero(counts < _FEW_ROWS_A_LEVEL)
    # The commonest value, such as 0 or "?", must not hide the others.
    if 2 * counts[rare].sum() <= counts.sum() - counts.max():
        return
    sample = [str(levels[level]) for level in rare[:: 1 + len(rare) // _SAMPLE_LEVELS].tolist()]

    def odd_cell(is_regular: Callable[[str], bool], is_readable: Callable[[str], bool]) -> str:
        """Name the commonest cell of another kind, or else one that cannot be read as it is."""
        texts = [str(levels[level]) for level in np.argsort(-counts, kind="stable").tolist()]
        for test in (is_regular, is_readable):
            if (odd := next((text for text in texts if not test(text)), None)) is not None:
                return f", and the cell {odd[:40]!r} is not one"
        return ""

    if 2 * sum(map(_is_date, sample)) > len(sample):
        found = f"dates or times held as text, such as {next(filter(_is_date, sample))!r}"
        found += odd_cell(_is_date, _is_date)
        remedy = "Convert it, as with pandas.to_datetime or read_csv's parse_dates"
    elif 2 * sum(map(_is_number, sample)) > len(sample):
        found = f"numbers held as text, such as {next(filter(_is_number, sample))!r}"
        found += odd_cell(_is_number, _is_float)
        remedy = (
            "Convert it, as with pandas.to_numeric or read_csv's na_values, decimal or thousands"
        )
    else:
        return
    raise ValueError(
        f"it has {found}. As a category, most of its values are too rare to learn from. {remedy}. "
        "If it really is a category, list it in categorical_features."
    )
