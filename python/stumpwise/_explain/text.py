"""Puts features, thresholds and split rules in the user's own terms."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from .._data.cells import kind_of_levels, read_level
from .._data.table import Feature
from .._model.flat import FlatTree
from .._model.terms import Term

#: Enough for any value that was typed in, and few enough to hide float32's noise.
DIGITS = 7
_MOST_LEVELS = 12


def feature_name(index: int, feature: Feature) -> str:
    """Return the column's name, or one such as "x3"."""
    return f"x{index}" if feature.name is None else feature.name


def term_names(features: Sequence[Feature], term: Term) -> tuple[str, ...]:
    """Return the names of a term's columns."""
    return tuple(feature_name(axis.feature, features[axis.feature]) for axis in term.axes)


def value_text(kind: str, value: float, digits: int = DIGITS) -> str:
    """Return a threshold as the number, date, time or duration that it stands for."""
    if not math.isfinite(value):
        return str(value)
    if kind == "number":
        # A large number keeps its fraction: 1234567.5 is a cut between two whole numbers.
        return f"{value:.{max(digits, len(f'{abs(value):.0f}') + 2) if abs(value) < 1e15 else 17}g}"
    # Dates and times print to the microsecond, which a threshold may be finer than.
    if abs(round(value, 6) - value) > abs(value) * 10.0 ** (1 - digits) / 2:
        return _in_seconds(kind, value)
    try:
        if kind in ("duration", "time"):
            return "-" * (value < 0) + str(timedelta(seconds=abs(value)))
        moment = str(datetime(1970, 1, 1) + timedelta(seconds=value))
    except OverflowError:
        return _in_seconds(kind, value)
    return f"{moment} UTC" if kind == "datetime_utc" else moment.removesuffix(" 00:00:00")


def _in_seconds(kind: str, value: float) -> str:
    return f"{value} seconds" + " from 1970" * kind.startswith("datetime")


def level_text(feature: Feature, index: int) -> str:
    """Return a category's level as the user wrote it."""
    levels = feature.levels
    if kind_of_levels([levels[index], levels[0], levels[-1]]) == "text":
        return str(levels[index])
    kind, text = read_level(levels[index])
    if kind in ("duration", "time"):
        return value_text(kind, float(text))
    if kind == "number":
        return text
    return text.replace("T", " ") + " UTC" * (kind == "datetime_utc")


def interval_texts(feature: Feature, thresholds: Sequence[float], least_digits: int) -> list[str]:
    """Name the intervals that ascending thresholds cut, with the digits to tell them apart."""
    if not thresholds:
        return ["not missing"]
    for digits in range(least_digits, 18):
        # The same text, but three times as fast, where no number is large.
        if feature.kind == "number" and thresholds[0] > -9e4 and thresholds[-1] < 9e4:
            cuts = list(map(f"%.{digits}g".__mod__, thresholds))
        else:
            cuts = [value_text(feature.kind, threshold, digits) for threshold in thresholds]
        if len(set(cuts)) == len(cuts):
            break
    return [f"<= {cuts[0]}", *(f"({a}, {b}]" for a, b in pairwise(cuts)), f"> {cuts[-1]}"]


def condition_text(feature: Feature, tree: FlatTree, node: int, digits: Mapping[int, int]) -> str:
    """Return the condition for going left at a split on `feature`."""
    index, threshold = int(tree.feature[node]), float(tree.threshold[node])
    levels, missing_left = tree.levels[node], bool(tree.missing_left[node])
    name = feature_name(index, feature)
    if math.isinf(threshold):
        condition = "is not missing" if threshold > 0 else "is -inf"
    elif levels is None:
        condition = f"<= {value_text(feature.kind, threshold, digits.get(index, DIGITS))}"
    elif not levels and missing_left:
        return f"{name} is missing"
    elif feature.ordered and levels:
        is_all = len(levels) == len(feature.levels)
        condition = "is not missing" if is_all else f"<= {level_text(feature, levels[-1])}"
    else:
        shown = [level_text(feature, level) for level in levels[:_MOST_LEVELS]]
        n_more = len(levels) - len(shown)
        listed = ", ".join(shown) + f" and {n_more} more" * (n_more > 0)
        condition = f"is {listed}" if len(shown) == 1 else f"in {{{listed}}}"
    return f"{name} {condition}" + " or missing" * missing_left
