"""Merges the orders that the chunks of one ordered category column declare."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any


def merge_orders(orders: Iterable[list[Any]]) -> list[Any]:
    """Return all the levels, in an order that every chunk agrees with."""
    orders = sorted(orders, key=len, reverse=True)
    candidates = [orders[0]]
    with suppress(TypeError):
        candidates.append(sorted({level for order in orders for level in order}))
    for merged in candidates:
        places = {level: place for place, level in enumerate(merged)}
        ranks = ([-1, *(places.get(level, -1) for level in order)] for order in orders)
        if all(low < high for chunk in ranks for low, high in pairwise(chunk)):
            return merged
    raise ValueError(
        "it is an ordered category, but its chunks do not settle on one order of its levels. Give "
        "them all the same categories."
    )
