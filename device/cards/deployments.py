"""A card as a deployment: its name, the time that it watched, and the visits of its keepers."""

import os
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from device.cards.card import Card
from device.cards.media import Shot
from device.cards.names import is_generic
from wildspeed.errors import WildspeedError
from wildspeed.records import Effort, Exclusion, stable_id
from wildspeed.records.clock import date_from_unix

# A keeper's visit ends at the first pause this long.
_QUIET_S = 600
_DAY_S = 86_400
_NEVER_S = 1e11

Span = tuple[float, float, Exclusion]


def first_shot(card: Card) -> Shot:
    return min(card.shots(), key=lambda shot: shot.burst)


def deployment_name(card: Card, path: Path) -> str:
    """The folder's name. One that many cards share gains the card's first date and a mark."""
    place = path.resolve()
    own = place.name if place.is_dir() else place.stem
    own = own.encode(errors="replace").decode()
    if not (is_generic(own) or os.path.ismount(place)) or not card.streams:
        return own or "card"
    first = first_shot(card)
    day = None if first.stamp_s is None else first.header.stamp_s
    dated = "" if day is None else f"{date_from_unix(day, 0):%Y%m%d}-"
    return f"{own or 'card'}-{dated}{first.key[:6]}"


@dataclass(frozen=True)
class Period:
    """When the camera was set out and taken in, in Unix time; None where nobody has said."""

    start_s: float | None = None
    end_s: float | None = None

    @classmethod
    def of(cls, card: Card, start: date | None, end: date | None, zone: tzinfo | None) -> "Period":
        """A bare date means the end of that day's first visit, or the start of its last."""
        dated = sorted(_believed(card), key=_start_s)
        if not dated:
            return cls()
        zone = zone or timezone(timedelta(seconds=dated[0].clock.utc_offset_s))
        pauses = [(a, b) for a, b in pairwise(dated) if _start_s(b) - _end_s(a) > _QUIET_S]
        start_s, end_s = (None if day is None else _unix_s(day, zone) for day in (start, end))
        if start_s is not None and not isinstance(start, datetime):
            first_visit_s = _end_s(pauses[0][0] if pauses else dated[-1]) + 1
            start_s = first_visit_s if 0 <= _start_s(dated[0]) - start_s < _DAY_S else start_s
        if end_s is not None and not isinstance(end, datetime):
            last_visit_s = _start_s(pauses[-1][1]) - 1 if pauses else _NEVER_S
            end_s = last_visit_s if 0 <= last_visit_s - end_s < _DAY_S else end_s + _DAY_S
        if start_s is not None and end_s is not None and end_s < start_s:
            raise WildspeedError(
                f"{card.root} ends ({end}) before it starts ({start}). Correct them."
            )
        return cls(start_s, end_s)

    def excluded(self) -> list[Span]:
        """What lies just outside the period is the keeper's own visit."""
        spans = []
        if (start_s := self.start_s) is not None:
            spans.append((start_s - 3600, start_s, Exclusion.SETUP))
            spans.append((-_NEVER_S, start_s, Exclusion.OUTSIDE_DEPLOYMENT))
        if (end_s := self.end_s) is not None:
            spans.append((end_s, end_s + 3600, Exclusion.SETUP))
            spans.append((end_s, _NEVER_S, Exclusion.OUTSIDE_DEPLOYMENT))
        return spans


def card_effort(card: Card, name: str, period: Period) -> list[Effort]:
    """From the first picture to the last, or as stated. Each doubted clock has its own."""
    spells: dict[int | None, list[Shot]] = defaultdict(list)
    for shot in card.shots():
        if shot.stamp_s is not None:
            spells[None if shot.clock.trusted else shot.epoch].append(shot)
    stated = period.start_s is not None and period.end_s is not None
    if stated:
        spells = {None: spells[None]}
    efforts = []
    for epoch, shots in spells.items():
        first = min(shots, key=_start_s)
        start_s, end_s = _start_s(first), max(map(_end_s, shots))
        if epoch is None:
            start_s = start_s if period.start_s is None else period.start_s
            end_s = end_s if period.end_s is None else period.end_s
        efforts.append(
            Effort(
                id=stable_id("effort", first.key),
                deployment=name,
                clock=replace(first.clock, correction_s=0.0),
                start_s=start_s,
                end_s=max(start_s, end_s),
                inferred=not stated,
            )
        )
    return efforts


def _believed(card: Card) -> list[Shot]:
    shots = card.shots()
    return [s for s in shots if s.stamp_s is not None and s.clock.trusted and not s.time_lapse]


def _start_s(shot: Shot) -> float:
    return shot.time_s + shot.clock.correction_s


def _end_s(shot: Shot) -> float:
    return shot.end_s + shot.clock.correction_s


def _unix_s(day: date, zone: tzinfo) -> float:
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
