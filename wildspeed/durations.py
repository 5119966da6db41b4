"""Lengths of time, in seconds, and the pause that ends a visit."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

HOUR_S = 3_600
DAY_S = 86_400

# A pause this long ends a visit, on a card or in a table of pictures. It is well over the longest
# pause within a passage.
VISIT_GAP_S = 60


def split_at_pauses(
    items: Iterable[Item], span_s: Callable[[Item], tuple[float, float]], pause_s: float
) -> list[list[Item]]:
    """Returns items in time order as visits. `span_s` gives an item's start and end."""
    visits: list[list[Item]] = []
    last_s = -math.inf
    for item in items:
        start_s, end_s = span_s(item)
        if not visits or start_s - last_s >= pause_s:
            visits.append([])
        visits[-1].append(item)
        last_s = max(last_s, end_s)
    return visits
