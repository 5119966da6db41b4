"""The sort orders of passage lists, and the reasons to review a passage."""

from collections.abc import Callable, Sequence

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.errors import WildspeedError
from wildspeed.records import RECOGNISED, UNLABELLED, Exclusion, Status
from wildspeed_server.live.columns import Snapshot

UNSURE_CONFIDENCE = 0.8
# Few animals walk outside this range, so a speed beyond it deserves a look.
USUAL_SPEEDS_M_S = (0.02, 5.0)
ORDERS = ("newest", "time", "fastest", "slowest", "review", "audit")

_REPLACED = (Exclusion.SUPERSEDED, Exclusion.MERGED)


def is_current(index: Snapshot) -> Bools:
    """Returns false for passages that others stand for. They are listed, but need no review."""
    return index.where("status", lambda status: status not in _REPLACED)


def is_waiting(index: Snapshot) -> Bools:
    """Returns whether each passage is in the review queue."""
    is_recognised = index.where("label_source", RECOGNISED.__eq__)
    return np.asarray(is_current(index) & ~index["reviewed"] & ~is_recognised)


def review_reasons(index: Snapshot, influential: Sequence[int] = ()) -> dict[str, Bools]:
    """Why each passage should be looked at, the most pressing reason first."""
    counted = index.where("status", lambda status: status not in set(Exclusion))
    slowest_m_s, fastest_m_s = USUAL_SPEEDS_M_S
    doubtful = (
        index["likely_reaction"]
        | index["doubtful_person"]
        | (index["label_confidence"] < UNSURE_CONFIDENCE)
        | index.where("status", lambda status: status == Status.POOR_TRACK)
        | (index["speed_m_s"] < slowest_m_s)
        | (index["speed_m_s"] > fastest_m_s)
    )
    moves_estimate = np.zeros(len(index), dtype=bool)
    moves_estimate[[number for number in influential if number < len(index)]] = True
    return {
        "unlabelled": counted & index.where("species", lambda name: name == UNLABELLED),
        "doubtful": counted & doubtful,
        "influential": counted & moves_estimate,
    }


def first_in_order(
    index: Snapshot,
    numbers: Ints,
    order: str,
    reasons: dict[str, Bools],
    priority: Callable[[Ints], Floats],
    count: int,
) -> Ints:
    """The first `count` of these passages. Of equals, the last to arrive comes first.

    `priority` gives how much a label for each would teach, or NaN.
    """
    numbers = numbers[::-1]
    if order == "newest" or count == 0:
        return numbers[:count]
    keys = np.nan_to_num(_sort_keys(index, order, reasons)[numbers], nan=np.inf)
    if order == "review":
        # Less than 0.5, so that it orders the unlabelled among themselves only.
        at = np.flatnonzero(reasons["unlabelled"][numbers])
        keys[at] -= np.nan_to_num(0.25 + np.arctan(priority(numbers[at])) / 8)
    if count < len(keys):
        # Sorting a million would take longer than all the rest.
        near = keys <= np.partition(keys, count - 1)[count - 1]
        numbers, keys = numbers[near], keys[near]
    return np.asarray(numbers[np.argsort(keys, kind="stable")[:count]])


def _sort_keys(index: Snapshot, order: str, reasons: dict[str, Bools]) -> Floats:
    if order == "time":
        return np.asarray(index["utc_offset_s"] - index["local_s"])
    if order in ("fastest", "slowest"):
        return np.asarray(index["speed_m_s"] * (-1 if order == "fastest" else 1))
    if order == "audit":
        return np.asarray(index["audit_draw"], dtype=float)
    if order == "review":
        # Influential passages are few, and matter more than the merely doubtful.
        kinds = [reasons[name] for name in ("unlabelled", "influential", "doubtful")]
        may_be_person = index["doubtful_person"] & reasons["doubtful"]
        return np.select([may_be_person, *kinds], [0.0, 1.0, 2.0, 3.0], 4.0)
    raise WildspeedError(f"`order` must be one of {', '.join(ORDERS)}, not {order!r}.")
