"""The unit's state folder: a record folder, and the outbox that is fed from it.

The record folder is written first and is the truth. The outbox notes which version of each
segment it has queued, so whatever a crash leaves between the two is found at the next start.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from wildspeed.errors import WildspeedError
from wildspeed.records import Record, Thumbnail
from wildspeed.records.folder import RecordFolder, read_segment
from wildspeed_device.unit.storage.outbox import DamagedOutboxError, DiskError, Outbox

log = logging.getLogger(__name__)

LOCK_NAME = "capture.lock"


@dataclass(frozen=True)
class StateFolder:
    folder: RecordFolder
    outbox: Outbox
    send_thumbnails: bool

    def keep(self, segment: str, records: Sequence[Record]) -> None:
        """Save records on the card, then queue them. Doing it twice changes nothing."""
        self.save(segment, records)
        self._queue(self.folder.segment_path(segment), records)

    def save(self, segment: str, records: Sequence[Record]) -> None:
        try:
            self.folder.write(segment, records)
        except OSError as error:
            raise DiskError(self.folder.path, error.strerror) from error

    def queue(self, segment: str) -> None:
        """Queue what a segment holds on the card."""
        self._queue(self.folder.segment_path(segment), self.read(segment))

    def read(self, segment: str) -> list[Record]:
        path = self.folder.segment_path(segment)
        return readable_records(path) if path.exists() else []

    def recover(self) -> None:
        """Queue what was saved but never queued."""
        for path in self.folder.segment_paths():
            if not self.outbox.has_queued(self._version(path)):
                self._queue(path, readable_records(path))

    def _queue(self, path: Path, records: Sequence[Record]) -> None:
        self.outbox.put(to_send(records, self.send_thumbnails), self._version(path))

    def _version(self, path: Path) -> tuple[str, str]:
        status = path.stat()
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"
        return segment_name(self.folder, path), stamp


def to_send(records: Iterable[Record], send_thumbnails: bool) -> Iterator[Record]:
    """The records that may leave the unit, by the setting of that name."""
    return (each for each in records if send_thumbnails or not isinstance(each, Thumbnail))


def segment_name(folder: RecordFolder, path: Path) -> str:
    return path.relative_to(folder.path / "records").with_suffix("").as_posix()


def readable_records(path: Path) -> list[Record]:
    """A segment's records. A damaged line is reported, and costs only itself."""
    damaged: list[str] = []
    records = list(read_segment(path, damaged))
    for problem in damaged:
        log.warning("%s", problem)
    return records


def lock_state(state: Path) -> AbstractContextManager[object]:
    state.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(state / LOCK_NAME).acquire(blocking=False)
    except Timeout as error:
        raise WildspeedError(
            f"Another capture is using {state}. Stop it (on a unit: sudo systemctl stop "
            "wildspeed-unit), or give another --state."
        ) from error


@contextmanager
def open_outbox(state: Path) -> Iterator[Outbox]:
    """The state folder's outbox, for this process alone. A damaged one starts afresh."""
    with lock_state(state):
        try:
            outbox = Outbox(state)
        except (DiskError, DamagedOutboxError) as error:
            # Failing has moved a damaged file away, or freed the outbox's reserve of space.
            outbox = Outbox(state)
            log.warning("The outbox needed a second try: %s.", error.__cause__)
        with closing(outbox):
            outbox.retry_rejected()
            yield outbox
