"""A card as a deployment: its name, its effort, and the set-up visits at either end."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from wildspeed.durations import DAY_S
from wildspeed.errors import WildspeedError
from wildspeed.records import Effort, Exclusion, stable_id
from wildspeed.records.clock import date_from_unix
from wildspeed_device.cards.card import Card
from wildspeed_device.cards.labels.applying import exclusion_for
from wildspeed_device.cards.media import MediaFile, split_visits

# A keeper's visit ends at the first pause this long.
_QUIET_S = 600
_NEVER_S = 1e11

Span = tuple[float, float, Exclusion]


def folder_name(path: Path) -> str:
    place = path.resolve()
    return (place.name if place.is_dir() else place.stem).encode(errors="replace").decode()


def deployment_name(card: Card, folder: str) -> str:
    """The folder, first date and a short hash, as many cameras are called `cam1`."""
    first = min(
        card.media_files(),
        key=lambda item: (item.header.stamp_s or _NEVER_S, item.time_s, item.key),
    )
    stamp_s = first.header.stamp_s
    day = "" if stamp_s is None else f"{date_from_unix(stamp_s, 0):%Y%m%d}"
    return "-".join(filter(None, (folder, day, first.key[:6])))


@dataclass(frozen=True)
class Period:
    """When the camera was set out and taken in, in Unix time; None where nobody has said."""

    start_s: float | None = None
    end_s: float | None = None

    @classmethod
    def of(cls, card: Card, start: date | None, end: date | None, zone: tzinfo | None) -> "Period":
        """The stated period. A bare date leaves out that day's first or last visit."""
        if start is None and end is None:
            return cls()
        visits = _visits(card)
        if not visits:
            card.notices.append("No file has a trusted time, so the start and end are not used.")
            return cls()
        first, last = visits[0], visits[-1]
        zone = zone or timezone(timedelta(seconds=first[0].clock.utc_offset_s))
        start_s, end_s = (None if day is None else _unix_s(day, zone) for day in (start, end))
        if start_s is not None and _is_setup_visit(first, start, start_s):
            start_s = first[-1].true_end_s + 1
        if end_s is not None and last is not first and _is_setup_visit(last, end, end_s):
            end_s = last[0].true_start_s - 1
        elif end_s is not None and not isinstance(end, datetime):
            end_s += DAY_S
        if start_s is not None and end_s is not None and end_s < start_s:
            raise WildspeedError(f"{card.root} ends ({end}) before it starts ({start}). Swap them.")
        return cls(start_s, end_s and _watched_until_s(visits, end_s, card.notices))

    def excluded(self) -> list[Span]:
        """The spans outside the period. The hour beside it counts as set-up."""
        spans = []
        if (start_s := self.start_s) is not None:
            spans.append((start_s - 3600, start_s, Exclusion.SETUP))
            spans.append((-_NEVER_S, start_s, Exclusion.OUTSIDE_DEPLOYMENT))
        if (end_s := self.end_s) is not None:
            spans.append((end_s, end_s + 3600, Exclusion.SETUP))
            spans.append((end_s, _NEVER_S, Exclusion.OUTSIDE_DEPLOYMENT))
        return spans


def card_effort(card: Card, name: str, period: Period) -> list[Effort]:
    """Effort as stated, or from first picture to last. Each doubted clock has its own."""
    segments: dict[int | None, list[MediaFile]] = defaultdict(list)
    for item in card.media_files():
        if item.stamp_s is not None:
            segments[None if item.clock.trusted else item.clock_segment].append(item)
    stated = period.start_s is not None and period.end_s is not None
    if stated:
        segments = {None: segments[None]}
    efforts = []
    for segment, items in segments.items():
        first = min(items, key=lambda item: item.true_start_s)
        start_s, end_s = first.true_start_s, max(item.true_end_s for item in items)
        if segment is None:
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


def _visits(card: Card) -> list[list[MediaFile]]:
    believed = (
        item for item in card.media_files() if item.stamp_s is not None and item.clock.trusted
    )
    return split_visits(sorted(believed, key=lambda item: item.true_start_s), _QUIET_S)


def _is_setup_visit(visit: list[MediaFile], day: date | None, midnight_s: float) -> bool:
    on_that_day = 0 <= visit[0].true_start_s - midnight_s < DAY_S
    shows_wildlife = any(item.label and not exclusion_for(item.label) for item in visit)
    return on_that_day and not isinstance(day, datetime) and not shows_wildlife


def _watched_until_s(visits: list[list[MediaFile]], end_s: float, notices: list[str]) -> float:
    """The stated end, unless the camera had stopped: a flat battery is not an absence of animals.

    Only a timer's pictures can prove that, so any other long silence at the end gets a notice.
    """
    last_s = visits[-1][-1].true_end_s
    pauses_s = [b[0].true_start_s - a[-1].true_end_s for a, b in pairwise(visits)]
    if end_s - last_s <= 2 * max([DAY_S, *pauses_s]):
        return end_s
    silence = f"The last picture is {(end_s - last_s) / DAY_S:.0f} days before the stated end."
    timer_s = [item.true_start_s for visit in visits for item in visit if item.time_lapse]
    period_s = max((b - a for a, b in pairwise(timer_s)), default=0)
    if len(timer_s) > 2 and last_s - timer_s[-1] <= period_s < (end_s - last_s) / 2:
        notices.append(f"{silence} Its time-lapse had stopped too, so effort ends there.")
        return last_s + 1
    notices.append(f"{silence} If the camera had stopped, give that day as the end.")
    return end_s


def _unix_s(day: date, zone: tzinfo) -> float:
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
