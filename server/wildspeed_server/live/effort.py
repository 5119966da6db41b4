"""Effort as a timeline to draw. The days that count are `wildspeed.estimates.effort_days`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from wildspeed.records import Effort


@dataclass
class EffortInterval:
    first: Effort
    duration_s: float


def timelines(efforts: Iterable[Effort]) -> dict[str, list[EffortInterval]]:
    """Returns each deployment's effort in order, with intervals that touch or overlap joined."""
    found: dict[str, list[EffortInterval]] = defaultdict(list)
    for effort in sorted(efforts, key=_start_unix_s):
        line, duration_s = found[effort.deployment], effort.end_s - effort.start_s
        if duration_s < 0 or effort.downtime:
            continue
        if line and _is_dated(effort) and _is_dated(line[-1].first):
            last = line[-1]
            after_s = _start_unix_s(effort) - _start_unix_s(last.first)
            if after_s <= last.duration_s and effort.inferred == last.first.inferred:
                last.duration_s = max(last.duration_s, after_s + duration_s)
                continue
        line.append(EffortInterval(effort, duration_s))
    return found


def _is_dated(effort: Effort) -> bool:
    """Returns whether its date is trusted. Others can repeat after a power cut."""
    return effort.clock.trusted and effort.clock.zero_unix_s is not None


def _start_unix_s(effort: Effort) -> float:
    return effort.clock.unix_s(effort.start_s) or 0.0
