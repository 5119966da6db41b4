"""The results folder: a record folder whose segments are also the checkpoints of a replay.

A segment is named by its first file's key and a digest of its inputs, and is written whole or not
at all. The manifest is written last, so that nothing reads an unfinished replay as a whole one.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from wildspeed.errors import RecordError
from wildspeed.files import write_whole
from wildspeed.records import FORMAT_VERSION, Record, stable_id
from wildspeed.records.folder import (
    MANIFEST_NAME,
    REPLAY_STATE,
    Manifest,
    RecordFolder,
    is_record_folder,
    read_segment,
)
from wildspeed_device.cards.media import FileProblem
from wildspeed_device.replay.chunks.scope import run_record, time_lapse_keys
from wildspeed_device.replay.chunks.tracking import ChunkNotes, Tracked
from wildspeed_device.replay.inputs.prepare import Prepared

logger = logging.getLogger(__name__)

VIEWS = ("passages.csv", "positions.csv", "media.csv", "report.html")
_EARLIER_MANIFEST = "earlier-manifest.json"
_LOCK_TIMEOUT_S = 3


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / REPLAY_STATE
        # Exists once `--recognise` has put suggestions in the segments.
        self.descriptions = self.state / "descriptions"
        self.problems: dict[str, FileProblem] = {}
        self._folder = RecordFolder(path, Manifest(FORMAT_VERSION))
        self._earlier = {segment.stem for segment in self._folder.segment_paths()}
        self._superseded: set[str] = set()
        # This replay's segments, in order.
        self._segments: list[str] = []
        # For each tracked card: its segments, the first of which will hold its run's record.
        self._runs: list[tuple[list[str], list[str]]] = []

    def begin_card(self, prepared: Prepared) -> None:
        """Writes a card's own records, and marks its earlier segments as replaced by this run."""
        if self._earlier:
            own = {prepared.key, *(each.key for each in prepared.card.media_files())}
            self._superseded |= {name for name in self._earlier if name.partition("-")[0] in own}
        name = f"{prepared.key}-{stable_id(prepared.name)}"
        if not prepared.is_saved:
            self._segments.append(f"{name}-run")
            self._runs.append(([f"{name}-run", name], time_lapse_keys(prepared.card)))
        # This is quicker to write again than to check.
        self._segments.append(name)
        self._folder.write(name, prepared.records)

    def expect(self, name: str) -> bool:
        """Adds a segment to this run, and returns True if an earlier run has finished it."""
        self._segments.append(name)
        self._runs[-1][0].append(name)
        if name not in self._earlier:
            return False
        path, notes = self._notes_path(name), ChunkNotes()
        try:
            if path.exists():
                notes = msgspec.json.decode(path.read_bytes(), type=ChunkNotes)
            for _ in read_segment(self._folder.segment_path(name)):
                pass
        except (msgspec.DecodeError, RecordError):
            return False
        if notes.is_worth_retrying:
            return False
        self.problems |= notes.problems
        return True

    def save(self, tracked: Tracked) -> None:
        self.problems |= tracked.notes.problems
        segment = self._folder.segment_path(tracked.name)
        segment.unlink(missing_ok=True)
        if tracked.notes == ChunkNotes():
            self._notes_path(tracked.name).unlink(missing_ok=True)
        else:
            write_whole(self._notes_path(tracked.name), msgspec.json.encode(tracked.notes))
        write_whole(segment, tracked.records)

    def expire(self, name: str) -> None:
        """Has the next replay track a chunk again."""
        write_whole(self._notes_path(name), msgspec.json.encode(ChunkNotes(is_expired=True)))

    def write_runs(self) -> None:
        """Writes the scope of each card's run, once all of its chunks are saved."""
        for (run_name, *names), other_keys in self._runs:
            records = chain.from_iterable(read_segment(self._folder.segment_path(n)) for n in names)
            self._folder.write(run_name, [run_record(records, other_keys)])

    def segment_paths(self) -> list[Path]:
        return list(map(self._folder.segment_path, self._segments))

    def records(self) -> Iterator[Record]:
        return chain.from_iterable(map(read_segment, self.segment_paths()))

    def finish(self, media_root: Path, *, simulated: bool) -> None:
        """Deletes replaced segments, sets other cards' aside, and writes the manifest."""
        stale = self._earlier - set(self._segments)
        if foreign := stale - self._superseded:
            self._set_aside(foreign)
        for name in stale:
            self._folder.segment_path(name).unlink(missing_ok=True)
            self._notes_path(name).unlink(missing_ok=True)
        for partial in [*self.path.glob("records/.*.partial"), *self.state.glob(".*.partial")]:
            partial.unlink()
        RecordFolder.create(self.path, media_root=media_root.absolute(), simulated=simulated)

    def _notes_path(self, name: str) -> Path:
        return self.state / f"{name}.json"

    def _set_aside(self, segments: Iterable[str]) -> None:
        aside = RecordFolder.create(_new_folder_aside(self.path))
        if (manifest := self.state / _EARLIER_MANIFEST).exists():
            # It says where their pictures are.
            manifest.replace(aside.path / MANIFEST_NAME)
        (aside.path / "records").mkdir()
        for name in segments:
            self._folder.segment_path(name).rename(aside.segment_path(name))
        logger.warning("%s held other files' records, now in %s.", self.path, aside.path)


def _new_folder_aside(path: Path) -> Path:
    names = (path / f"earlier-{number}" for number in count(1))
    folder = next(name for name in names if not name.exists())
    folder.mkdir()
    return folder


@contextmanager
def open_checkpoints(path: Path) -> Iterator[Checkpoints]:
    state = path / REPLAY_STATE
    if is_record_folder(path):
        RecordFolder.open(path)
    if not state.is_dir() and (is_record_folder(path) or any(path.glob("records/**/*.jsonl"))):
        raise RecordError(f"{path} holds records that no replay wrote. Give another --out.")
    if not state.is_dir() and (others := [name for name in VIEWS if (path / name).exists()]):
        aside = _new_folder_aside(path)
        for name in others:
            (path / name).rename(aside / name)
        logger.warning("%s already held %s, now in %s.", path, ", ".join(others), aside)
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / "lock").acquire(timeout=_LOCK_TIMEOUT_S)
    except Timeout as error:
        raise RecordError(
            f"Another replay is writing to {path}. Wait, or give another --out."
        ) from error
    with lock:
        if is_record_folder(path):
            (path / MANIFEST_NAME).replace(state / _EARLIER_MANIFEST)
        for name in VIEWS:
            (path / name).unlink(missing_ok=True)
        yield Checkpoints(path)
