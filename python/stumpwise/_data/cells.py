"""What a single Python value means: its kind, its number, and its name as a category level."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any, Literal, NamedTuple
from uuid import UUID

import numpy as np

from .table import Array, Level

type CellKind = Literal["number", "text", "datetime", "datetime_utc", "duration", "time"]

DESCRIPTIONS: dict[str, str] = {
    "number": "numbers",
    "text": "text",
    "datetime": "dates without a time zone",
    "datetime_utc": "dates with a time zone",
    "duration": "durations",
    "time": "times of day",
}
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15}
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
# By name, as pandas may not be installed.
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})
# A level is text, an i64 or a finite float. Other values are spelled "<kind value>", so that a
# saved model still knows what kind of column it was trained on.
_SPELLINGS = re.compile(
    r"<(number) (-?(?:\d+|inf))>|<(datetime|datetime_utc) (-?\d+-\d\d-\d\d(?:T[\d:.]+)?)>"
    r"|<(duration|time) (-?\d+(?:\.\d+)?(?:e-\d+)?)s>"
)


class Cell(NamedTuple):
    """A value that is not missing: a str if it is text, or else a number."""

    kind: CellKind
    value: Any


def to_seconds(times: Array) -> Array:
    """Convert datetime64 or timedelta64 values to seconds, and NaT to NaN."""
    unit, _ = np.datetime_data(times.dtype)
    if unit not in _TICKS_PER_SECOND:
        unit = "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    # Whole seconds and the fraction are converted apart, so that every unit rounds alike.
    whole = ticks // per_second
    seconds = whole + (ticks - whole * per_second) / per_second
    seconds[np.isnat(times)] = np.nan
    return seconds


def _span_seconds(span: timedelta) -> float:
    """Round as `to_seconds` does, which `total_seconds` does not."""
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    return span.days * 86400 + span.seconds + nanoseconds / 10**9


def read_cell(value: Any) -> Cell | None:
    """Interpret one value of a column, giving None if it is missing."""
    if isinstance(value, str):
        # Not str(value), which gives the name of a member of a str enum.
        return Cell("text", str.__str__(value))
    type_name = type(value).__name__
    if type_name in _MISSING_TYPES:
        return None
    if isinstance(value, Cell):
        return value
    if isinstance(value, date | time | timedelta | np.datetime64 | np.timedelta64):
        return _read_temporal(value)
    if isinstance(value, bool | np.bool_):
        return Cell("number", bool(value))
    if isinstance(value, Integral):
        return Cell("number", int(value))
    if isinstance(value, Real | Decimal):
        return None if math.isnan(value) else Cell("number", float(value))
    if isinstance(value, bytes):
        return Cell("text", value.decode(errors="backslashreplace"))
    if isinstance(value, UUID):
        return Cell("text", str(value))
    if type_name == "Period":
        return read_cell(value.start_time)
    if type_name == "Interval":
        # pandas turns whole-number ends into floats when a value is missing.
        return Cell("text", re.sub(r"\.0(?=[,)\]])", "", str(value)))
    if isinstance(value, Complex):
        raise ValueError("Complex data not supported. Pass the real and imaginary parts apart.")
    raise TypeError(
        f"each value of the argument must be a string, a number, a date or a time, not "
        f"{type_name!r}. Convert the column or drop it."
    )


def _read_temporal(value: date | time | timedelta | np.datetime64 | np.timedelta64) -> Cell | None:
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            return Cell("datetime", _span_seconds(value - _EPOCH))
        return Cell("datetime_utc", _span_seconds(value.astimezone(UTC) - _EPOCH_UTC))
    if isinstance(value, date):
        return Cell("datetime", _span_seconds(value - _EPOCH.date()))
    if isinstance(value, time):
        return Cell("time", _span_seconds(datetime.combine(_EPOCH, value, None) - _EPOCH))
    if isinstance(value, timedelta):
        return Cell("duration", _span_seconds(value))
    if np.isnat(value):
        return None
    seconds = to_seconds(np.array([value])).item()
    return Cell("datetime" if isinstance(value, np.datetime64) else "duration", seconds)


def to_level(cell: Cell) -> Level:
    """Name a value as a level, in the same way whatever type or unit it came in."""
    kind, value = cell
    if kind == "text":
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if kind == "number":
        fits = -(2**63) <= value < 2**63
        return value if fits else f"<number {value}>"
    if kind in ("duration", "time"):
        return f"<{kind} {value}s>"
    moment = np.datetime64(round(value * 10**6), "us")
    return f"<{kind} {np.datetime_as_string(moment, unit='auto')}>"


def read_level(level: Level) -> tuple[str, str]:
    """Return the kind of value that a level seems to name, and the value as text."""
    spelled = _SPELLINGS.fullmatch(level) if isinstance(level, str) else None
    if spelled is None:
        return "text" if isinstance(level, str) else "number", str(level)
    kind, text = filter(None, spelled.groups())
    return kind, text


def kind_of_levels(levels: Sequence[Level]) -> str | None:
    """Tell which kind of values the levels were made from, if there are any."""
    if not levels:
        return None
    # Text may look like another kind, but a column has only one.
    kind = read_level(levels[0])[0]
    is_certain = kind == "text" or not isinstance(levels[0], str)
    return kind if is_certain or all(read_level(own)[0] == kind for own in levels) else "text"


def common_kind(cells: Sequence[Cell | None]) -> CellKind | None:
    """Return the one kind that the cells have, or None if all are missing."""
    kinds = sorted({cell.kind for cell in cells if cell})
    if len(kinds) > 1:
        mixture = " and ".join(DESCRIPTIONS[kind] for kind in kinds)
        raise ValueError(
            f"it mixes {mixture}. Convert it to one type, with None or NaN for missing values."
        )
    return kinds[0] if kinds else None


def changed_kind(found: str, trained: str) -> ValueError:
    """The error for a column that does not hold what it held in training."""
    return ValueError(
        f"it holds {DESCRIPTIONS[found]}, but held {DESCRIPTIONS[trained]} in training. "
        f"Convert it to {DESCRIPTIONS[trained]}."
    )
