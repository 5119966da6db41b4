"""Cuts a card into chunks: the units of parallel work and of resumption.

The cuts depend on the card alone, so the results do not depend on how many cores share them.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wildspeed.durations import VISIT_GAP_S, split_at_pauses
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_device.cards import Card
from wildspeed_device.cards.deployments import Span
from wildspeed_device.cards.media import MediaFile
from wildspeed_device.replay.chunks.code_digest import code_digest
from wildspeed_device.replay.chunks.warm_up import ViewHistory, WarmUp

_LEAST_FRAMES, _ENOUGH_FRAMES = 80, 160
_MEAN_FURTHER_FRAMES = 40

_StreamFile = tuple[int, MediaFile]  # with the number of its stream


@dataclass(frozen=True)
class ChunkPart:
    """A chunk's share of one stream."""

    media_files: list[MediaFile]
    calibration: Calibration | None
    warm_up: WarmUp


@dataclass(frozen=True)
class Chunk:
    root: Path
    # Put before each file's name in the results.
    prefix: str
    deployment: str
    parts: list[ChunkPart]
    excluded: list[Span]

    @property
    def media_files(self) -> list[MediaFile]:
        return [media_file for part in self.parts for media_file in part.media_files]

    @property
    def size_bytes(self) -> int:
        return sum(media_file.media.size_bytes for media_file in self.media_files)

    @cached_property
    def name(self) -> str:
        """The checkpoint's name: the first file's key, and a digest of all inputs."""
        # Deleting an earlier burst renumbers these, and changes none of their records.
        media_files = [
            replace(media_file, burst=media_file.burst - self.parts[0].media_files[0].burst)
            for media_file in self.media_files
        ]
        parts = (
            media_files,
            [(p.calibration and p.calibration.id, p.warm_up.summary()) for p in self.parts],
        )
        inputs = msgspec.msgpack.encode(
            (code_digest(), self.prefix, self.deployment, parts, self.excluded)
        )
        digest = hashlib.blake2b(inputs, digest_size=8).hexdigest()
        return f"{self.parts[0].media_files[0].key}-{digest}"


def split_card(
    card: Card,
    calibrations: list[Calibration | None],
    prefix: str,
    deployment: str,
    excluded: list[Span],
) -> Iterator[Chunk]:
    """Yields a card's chunks. `calibrations` has one for each of its streams."""
    # A break in the clock starts a new stream, but not a new view.
    views = [
        (stream[0].header.size_px, stream[0].header.video is None, calibration and calibration.id)
        for stream, calibration in zip(card.streams, calibrations, strict=True)
    ]
    pairs = zip(views, calibrations, strict=True)
    histories = {view: ViewHistory(card.root, calibration) for view, calibration in pairs}
    for stream_files in _synchronised_streams(card):
        for members in _content_defined_chunks(stream_files):
            shares = defaultdict(list)
            for stream, media_file in members:
                shares[stream].append(media_file)
            parts = [
                ChunkPart(
                    media_files, calibrations[stream], histories[views[stream]].before(media_files)
                )
                for stream, media_files in shares.items()
            ]
            yield Chunk(
                card.root.absolute(), prefix, deployment, parts, _touching(excluded, members)
            )


def _synchronised_streams(card: Card) -> Iterator[list[_StreamFile]]:
    """Yields each stream's files, joining streams that share triggers (stills and videos)."""
    users = Counter(
        burst for stream in card.streams for burst in {media_file.burst for media_file in stream}
    )
    shared: list[_StreamFile] = []
    for number, stream in enumerate(card.streams):
        members = [(number, media_file) for media_file in stream]
        if any(users[media_file.burst] > 1 for media_file in stream):
            shared += members
        else:
            yield members
    if shared:
        yield sorted(shared, key=lambda pair: pair[1].burst)


def _content_defined_chunks(stream_files: list[_StreamFile]) -> Iterator[list[_StreamFile]]:
    """Splits files into chunks at content-defined boundaries, so an added file changes one."""
    members: list[_StreamFile] = []
    frames = last_visit_frames = 0
    visits = split_at_pauses(
        stream_files, lambda pair: (pair[1].true_start_s, pair[1].true_end_s), VISIT_GAP_S
    )
    for visit in visits:
        is_boundary = int(visit[0][1].key, 16) % _MEAN_FURTHER_FRAMES < last_visit_frames
        if frames >= (_LEAST_FRAMES if is_boundary else _ENOUGH_FRAMES):
            yield members
            members, frames = [], 0
        members += visit
        last_visit_frames = sum(media_file.frame_count for _, media_file in visit)
        frames += last_visit_frames
    yield members


def _touching(spans: list[Span], members: list[_StreamFile]) -> list[Span]:
    from_s = min(media_file.true_start_s for _, media_file in members)
    to_s = max(media_file.true_end_s for _, media_file in members)
    return [span for span in spans if span[0] <= to_s and from_s <= span[1]]
