"""Cuts a card into chunks: the units of parallel work and of resumption.

The cuts depend on the card alone, so the results do not depend on how many cores share them.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import msgspec

from calibration.model import Calibration
from device.cards import Card
from device.cards.deployments import Span
from device.cards.media import Shot
from wildspeed import __version__

# Well over the longest pause within a passage.
LEAST_GAP_S = 60.0
_LEAST_FRAMES = 80
_MEAN_FURTHER_FRAMES = 40
_WARMING_VISITS = 3  # by day, and as many by night

_Placed = tuple[int, Shot]  # with the number of its stream


@dataclass(frozen=True)
class Part:
    """A chunk's share of one stream."""

    # One shot from each of a few earlier visits, seen only for its background.
    warming: list[Shot]
    shots: list[Shot]
    calibration: Calibration | None


@dataclass(frozen=True)
class Chunk:
    root: Path
    # Put before each file's name in the results.
    prefix: str
    deployment: str
    parts: list[Part]
    excluded: list[Span]

    @property
    def shots(self) -> list[Shot]:
        return [shot for part in self.parts for shot in part.shots]

    @property
    def size_bytes(self) -> int:
        return sum(shot.media.size_bytes for shot in self.shots)

    @cached_property
    def name(self) -> str:
        """Its first shot's key, then a digest of everything that its results depend on."""
        parts = [(p.warming, p.shots, p.calibration and p.calibration.id) for p in self.parts]
        inputs = msgspec.msgpack.encode(
            (__version__, self.prefix, self.deployment, parts, self.excluded)
        )
        return f"{self.parts[0].shots[0].key}-{hashlib.blake2b(inputs, digest_size=8).hexdigest()}"


def split_card(
    card: Card,
    calibrations: list[Calibration | None],
    prefix: str,
    deployment: str,
    excluded: list[Span],
) -> Iterator[Chunk]:
    """`calibrations` has one for each of the card's streams."""
    warming: dict[int, list[Shot]] = defaultdict(list)
    for timeline in _timelines(card):
        for piece in _pieces(timeline):
            shares = defaultdict(list)
            for stream, shot in piece:
                shares[stream].append(shot)
            parts = [Part(warming[n], shots, calibrations[n]) for n, shots in shares.items()]
            yield Chunk(card.root.absolute(), prefix, deployment, parts, _touching(excluded, piece))
            for stream, shots in shares.items():
                warming[stream] = _last_of_visits(warming[stream] + shots)


def _last_of_visits(shots: list[Shot]) -> list[Shot]:
    """A visit's last shot is the likeliest to be empty."""
    ends = [a for a, b in pairwise(shots) if b.time_s - a.end_s >= LEAST_GAP_S] + shots[-1:]
    by_light = ([s for s in ends if bool(s.header.infrared) == night] for night in (False, True))
    return sorted(
        (s for group in by_light for s in group[-_WARMING_VISITS:]), key=lambda s: s.time_s
    )


def _timelines(card: Card) -> Iterator[list[_Placed]]:
    """Streams that share triggers, as stills and their videos do, are cut at the same places."""
    users = Counter(burst for stream in card.streams for burst in {shot.burst for shot in stream})
    shared: list[_Placed] = []
    for number, stream in enumerate(card.streams):
        placed = [(number, shot) for shot in stream]
        if any(users[shot.burst] > 1 for shot in stream):
            shared += placed
        else:
            yield placed
    if shared:
        yield sorted(shared, key=lambda pair: pair[1].burst)


def _pieces(timeline: list[_Placed]) -> Iterator[list[_Placed]]:
    """Cuts by lots drawn from the files' keys, so a changed file moves only the nearest cuts."""
    piece: list[_Placed] = []
    frames = since_gap = 0
    for stream, shot in timeline:
        if piece and shot.time_s - piece[-1][1].end_s >= LEAST_GAP_S:
            if frames >= _LEAST_FRAMES and int(shot.key, 16) % _MEAN_FURTHER_FRAMES < since_gap:
                yield piece
                piece, frames = [], 0
            since_gap = 0
        piece.append((stream, shot))
        frames += shot.frame_count
        since_gap += shot.frame_count
    yield piece


def _touching(spans: list[Span], piece: list[_Placed]) -> list[Span]:
    from_s = min(shot.time_s + shot.clock.correction_s for _, shot in piece)
    to_s = max(shot.end_s + shot.clock.correction_s for _, shot in piece)
    return [span for span in spans if span[0] <= to_s and from_s <= span[1]]
