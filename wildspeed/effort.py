"""What effort is: the union of the times that a camera watched, less its downtime."""

from collections.abc import Iterable
from math import inf, nan
from typing import NamedTuple

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.durations import DAY_S
from wildspeed.records import Effort


class Intervals(NamedTuple):
    """Dated intervals without overlaps, sorted by their deployment's number and then by time."""

    deployment: Ints
    start_s: Floats
    end_s: Floats


def is_counted(effort: Effort) -> bool:
    """Whether density uses it. The span from a first picture to a last would bias the trap rate."""
    return effort.downtime or not effort.inferred


def local_start_s(effort: Effort) -> float:
    """Its start in seconds since 1970 on the local clock; NaN if that clock is not trusted."""
    unix_s = effort.clock.unix_s(effort.start_s) if effort.clock.trusted else None
    return nan if unix_s is None else unix_s + effort.clock.utc_offset_s


def watched_time(
    number: Ints, rows: Floats, size: int, period_s: tuple[float, float] = (-inf, inf)
) -> tuple[Floats, Intervals, Intervals]:
    """Returns each deployment's seconds of effort, its dated intervals, and those of its downtime.

    Args:
        number: Each row's deployment, below `size`.
        rows: Columns of local start (NaN if undated), duration in seconds, and 1 for downtime.
        size: How many deployments there are.
        period_s: Only this counts. Undated effort falls in no bounded period.
    """
    start_s, duration_s, downtime = rows.T
    is_down, dated = downtime > 0, ~np.isnan(start_s)
    ends_s = np.clip([start_s[dated], (start_s + duration_s)[dated]], *period_s)
    lost = is_down[dated]
    intervals = _union(number[dated], ends_s, lost)
    down = _union(number[dated][lost], ends_s[:, lost], ~lost[lost])
    seconds = np.bincount(intervals.deployment, intervals.end_s - intervals.start_s, size)
    if period_s == (-inf, inf):
        # Where either has no dates, downtime comes off the total.
        loose = ~dated | (is_down & (seconds == 0)[number])
        signed_s = np.where(is_down, -duration_s, duration_s)
        seconds = np.maximum(seconds + np.bincount(number[loose], signed_s[loose], size), 0)
    return np.asarray(seconds, dtype=float), intervals, down


def _union(deployment: Ints, ends_s: Floats, is_down: Bools) -> Intervals:
    """The union of each deployment's intervals, less its downtime. `ends_s` has two rows."""
    deployment, is_down, times_s = np.tile(deployment, 2), np.tile(is_down, 2), ends_s.ravel()
    order = np.lexsort((times_s, deployment))
    steps = np.repeat([1, -1], ends_s.shape[1])[order]
    on, down = np.cumsum(steps * ~is_down[order]), np.cumsum(steps * is_down[order])
    times_s = times_s[order]
    kept = np.flatnonzero((on[:-1] > 0) & (down[:-1] == 0) & (np.diff(times_s) > 0))
    return Intervals(deployment[order][kept], times_s[kept], times_s[kept + 1])


def effort_days(efforts: Iterable[Effort]) -> dict[str, float]:
    """Each deployment's camera-days, as density counts them: stated effort, less any downtime."""
    counted = [each for each in efforts if is_counted(each) and each.end_s > each.start_s]
    names, number = np.unique([each.deployment for each in counted], return_inverse=True)
    rows = [(local_start_s(each), each.end_s - each.start_s, each.downtime) for each in counted]
    seconds = watched_time(number, np.reshape(rows, (-1, 3)), len(names))[0]
    return dict(zip(names.tolist(), (seconds / DAY_S).tolist(), strict=True))
