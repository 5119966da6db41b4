"""Compares a table's rows with those of an earlier one: which stay, go, come or are corrected."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wildspeed.durations import DAY_S
from wildspeed.records import Passage, stable_id

# So many equal speeds in a row, of which half differ from each other, are no coincidence.
SPEEDS_IN_A_ROW = 8


class TableRow(NamedTuple):
    """What tells one row from another."""

    id: str
    deployment: str
    species: str
    local_s: float | None
    speed_m_s: float | None
    # In the store.
    number: int = -1

    @classmethod
    def of(cls, passage: Passage, number: int = -1) -> "TableRow":
        local_s = passage.clock.unix_s(passage.start_s + passage.clock.utc_offset_s)
        speed_m_s = passage.measurement.speed_m_s
        return cls(passage.id, passage.deployment, passage.species, local_s, speed_m_s, number)

    @property
    def is_dated(self) -> bool:
        """A bare time of day falls on the first day of 1970."""
        return self.local_s is not None and not 0 <= self.local_s < DAY_S


# A row with the same time, and all but one of the rest, is the same row corrected.
_ALL_BUT_ONE: Sequence[Callable[[TableRow], Hashable]] = (
    lambda row: (row.local_s, row.deployment, row.speed_m_s),
    lambda row: (row.local_s, row.deployment, row.species),
    lambda row: (row.local_s, row.species, row.speed_m_s),
)


@dataclass(frozen=True)
class RowChanges:
    kept: int
    dropped: Sequence[TableRow]
    added: Sequence[TableRow]
    # The ID of each corrected row, by that of the row which takes its place.
    corrected: dict[str, str]
    # The kept rows that are stored under their `distinct_id`.
    distinct: set[str]


def distinct_id(row_id: str, source: str) -> str:
    """Returns an ID for a row that another table holds too, but for another passage."""
    return stable_id(row_id, source)


def marks(rows: Sequence[TableRow]) -> set[Hashable]:
    """Returns what a table shares with any that has one of its rows, corrected or not."""
    return {row.local_s if row.is_dated else row.id for row in rows}


def runs_of_speeds(rows: Sequence[TableRow]) -> dict[int, int]:
    """Returns where each run of speeds starts, by its hash. They outlast any other change."""
    speeds = [row.speed_m_s for row in rows]
    runs = enumerate(zip(*(speeds[first:] for first in range(SPEEDS_IN_A_ROW)), strict=False))
    return {hash(run): at for at, run in runs if 2 * len(set(run)) >= SPEEDS_IN_A_ROW}


def compare(rows: Sequence[TableRow], stored: Sequence[TableRow], source: str) -> RowChanges:
    """Returns how `rows` differ from the `stored` ones of the import with the ID `source`."""
    unmatched, added, distinct = {row.id: row for row in stored}, [], set()
    for row in rows:
        if row.id in unmatched:
            del unmatched[row.id]
        elif not row.is_dated and (name := distinct_id(row.id, source)) in unmatched:
            del unmatched[name]
            distinct.add(row.id)
        else:
            added.append(row)
    dropped, kept = list(unmatched.values()), len(stored) - len(unmatched)
    return RowChanges(kept, dropped, added, _corrections(dropped, added, kept), distinct)


def _corrections(
    dropped: Sequence[TableRow], added: Sequence[TableRow], kept: int
) -> dict[str, str]:
    """Pairs dropped rows with the added ones that correct them: by time, or else by speeds."""
    found: dict[str, str] = {}
    for key in _ALL_BUT_ONE:
        waiting: dict[Hashable, deque[TableRow]] = defaultdict(deque)
        for row in (row for row in dropped if row.local_s is not None):
            waiting[key(row)].append(row)
        found |= {row.id: waiting[key(row)].popleft().id for row in added if waiting.get(key(row))}
        paired = set(found.values())
        dropped = [row for row in dropped if row.id not in paired]
        added = [row for row in added if row.id not in found]
    if len(dropped) == len(added) and _are_in_step(dropped, added, kept + len(found)):
        return found | {new.id: old.id for old, new in zip(dropped, added, strict=True)}
    dropped, added = ([row for row in rows if row.local_s is None] for rows in (dropped, added))
    starts, heirs = runs_of_speeds(added), dict[str, str]()
    for run, at in runs_of_speeds(dropped).items():
        for step in range(SPEEDS_IN_A_ROW) if run in starts else ():
            heirs.setdefault(dropped[at + step].id, added[starts[run] + step].id)
    return found | {new: old for old, new in heirs.items()}


def _are_in_step(dropped: Sequence[TableRow], added: Sequence[TableRow], kept: int) -> bool:
    """Whether rows in this order have the same speeds, or the same in another unit."""
    pairs = [
        (old.speed_m_s or 0, new.speed_m_s or 0) for old, new in zip(dropped, added, strict=True)
    ]
    if len(pairs) == 1:
        # One slip among rows that stay. With another time and another speed, it is another row.
        is_slip = dropped[0].local_s == added[0].local_s or pairs[0][0] == pairs[0][1]
        return kept > 0 and is_slip
    old_m_s, new_m_s = max(pairs, default=(0, 0))
    return old_m_s * new_m_s > 0 and all(
        math.isclose(old * new_m_s, new * old_m_s, rel_tol=1e-6) for old, new in pairs
    )
