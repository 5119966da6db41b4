"""Tracks one chunk. This is what runs in each worker."""

import traceback
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import msgspec

from wildspeed.records import Passage
from wildspeed_device.cards.files.decoding import decode, first_frames
from wildspeed_device.cards.media import FileProblem, FileStatus, MediaFile, split_visits
from wildspeed_device.people import PeopleScreen
from wildspeed_device.replay.chunks.downtime import undecoded_time, was_read
from wildspeed_device.replay.chunks.encounters import (
    Encounter,
    encounter_records,
    one_per_trigger,
)
from wildspeed_device.replay.chunks.frame_cache import FrameCache
from wildspeed_device.replay.chunks.splitting import Chunk, ChunkPart
from wildspeed_device.tracking import Pipeline


class ChunkNotes(msgspec.Struct, frozen=True):
    """What went wrong in a chunk."""

    # The files that could not be used.
    problems: dict[str, FileProblem] = {}
    # Each exception that the tracker raised, as a sentence.
    faults: list[str] = []
    # Its segment has lost pictures since it was tracked.
    is_expired: bool = False

    @property
    def is_worth_retrying(self) -> bool:
        """A card that was pulled out may be back, and memory that ran out may be free."""
        statuses = {problem.status for problem in self.problems.values()}
        return self.is_expired or bool(self.faults) or FileStatus.UNREADABLE in statuses


@dataclass(frozen=True)
class Tracked:
    """A chunk's results."""

    name: str
    # One record a line, as a segment of the record folder holds them.
    records: bytes
    notes: ChunkNotes
    size_bytes: int


def track_chunk(
    chunk: Chunk, threads: int = 0, on_frame: Callable[[], None] = lambda: None
) -> Tracked:
    """Returns a chunk's records. `threads` decode ahead, where cores would otherwise be idle."""
    cv2.setNumThreads(1)
    notes = ChunkNotes()
    track = partial(_track, chunk, problems=notes.problems, threads=threads, on_frame=on_frame)
    found = [_track_isolating_faults(track, part, notes) for part in chunk.parts]
    videos = (each.media.file for each in chunk.media_files if each.header.video)
    if threads and not notes.faults and not notes.problems.keys().isdisjoint(videos):
        # Only one thread decodes a damaged video the same way every time.
        return track_chunk(chunk, 0, on_frame)
    read = ([f for f in part.media_files if was_read(f, notes.problems)] for part in chunk.parts)
    encounters = list(one_per_trigger(found))
    records = encounter_records(encounters, read, chunk.deployment, chunk.prefix, chunk.excluded)
    if notes.problems:
        earlier = (each for part in chunk.parts for each in part.warm_up.backgrounds)
        records += undecoded_time(chunk.media_files, earlier, notes.problems, chunk.deployment)
    problems = {chunk.prefix + file: notes.problems[file] for file in sorted(notes.problems)}
    faults = [f"{chunk.prefix}{fault}" for fault in notes.faults]
    lines = msgspec.json.Encoder().encode_lines(records)
    return Tracked(chunk.name, lines, ChunkNotes(problems, faults), chunk.size_bytes)


def _track_isolating_faults(
    track: Callable[[ChunkPart], Iterator[Encounter]], part: ChunkPart, notes: ChunkNotes
) -> list[Encounter]:
    """Returns the encounters, less those of any visit on which the tracker raises.

    The pipeline holds frames back, so that visit is found by tracking each one alone. The rest
    are then tracked together again, since visits lend each other their backgrounds.
    """

    def attempt(files: list[MediaFile]) -> list[Encounter] | str:
        try:
            return list(track(replace(part, media_files=files)))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{error!r:.200} at {Path(place.filename).name}:{place.lineno}"

    if not isinstance(first_error := attempt(part.media_files), str):
        return first_error
    sound: list[MediaFile] = []
    alone: list[Encounter] = []
    for visit in split_visits(part.media_files):
        if isinstance(result := attempt(visit), str):
            fault = FileProblem(FileStatus.TRACKER_FAULT, f"wildspeed failed here with {result}")
            notes.problems.update({each.media.file: fault for each in visit})
        else:
            sound += visit
            alone += result
    together = attempt(sound)
    manner = "one visit at a time" if isinstance(together, str) else "again"
    notes.faults.append(
        f"{part.media_files[0].media.file} and the files after it were tracked {manner}, as "
        f"wildspeed failed among them with {first_error}. Please report this."
    )
    return alone if isinstance(together, str) else together


def _track(
    chunk: Chunk,
    part: ChunkPart,
    problems: dict[str, FileProblem],
    threads: int,
    on_frame: Callable[[], None],
) -> Iterator[Encounter]:
    pipeline = Pipeline(chunk.deployment, part.calibration, deepcopy(part.warm_up.shift_monitor))
    recent = FrameCache(chunk.root, part.media_files)
    screen, found = PeopleScreen(recent), []

    def keep(passages: list[Passage]) -> None:
        for passage in passages:
            screen.examine(passage)
            found.append((passage, recent.thumbnail(passage)))

    for frame in first_frames(chunk.root, part.warm_up.backgrounds):
        pipeline.push(replace(frame, time_lapse=True, label=None))
    for frame in decode(chunk.root, part.media_files, problems, threads):
        recent.add(frame)
        screen.add(frame)
        keep(pipeline.push(frame))
        on_frame()
    keep(pipeline.finish())
    # Only now, as a person can come after the passage that they explain.
    for passage, thumbnail in found:
        yield Encounter.among(part.media_files, screen.marked(passage), thumbnail)
