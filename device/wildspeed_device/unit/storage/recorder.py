"""Dates a live unit's records and keeps them, also while the disk refuses or the clock is wrong."""

import dataclasses
import logging
from collections.abc import Callable

from msgspec.structs import replace

from wildspeed.records import Effort, Passage, Record, Thumbnail, stable_id
from wildspeed_device.unit.hardware.clock import BootClock
from wildspeed_device.unit.hardware.health import Condition, health_record
from wildspeed_device.unit.storage.outbox import DiskError
from wildspeed_device.unit.storage.state_folder import StateFolder, readable_records, segment_name

log = logging.getLogger(__name__)

HEALTH_INTERVAL_S = 300.0
# About 30 MB.
MAX_UNSAVED = 500


class Recorder:
    """Each boot has a folder of records. Those in its `revisable` part may need a new date."""

    def __init__(
        self, storage: StateFolder, deployment: str, read_clock: Callable[[], BootClock]
    ) -> None:
        self._storage, self._deployment, self._read_clock = storage, deployment, read_clock
        self.clock = read_clock()
        self._boot = f"boots/{self.clock.boot_id}"
        self._unsaved: dict[str, list[Record]] = {}
        # The segments that are on the card but not in the outbox, in order.
        self._unqueued: dict[str, None] = {}
        self._all_dated = False
        self._reported: Condition | None = None
        self._disk_fault: str | None = None
        self._lost_passages = 0

    def recover(self) -> None:
        """What the disk will not let be queued now stays on the card for the next start."""
        self._try_disk(self._storage.recover)

    def add_segments(self, segments: dict[str, list[Record]]) -> None:
        self._unsaved |= segments
        self._try_disk(self._save)

    def add_passage(self, passage: Passage, thumbnail: Thumbnail | None) -> None:
        if len(self._unsaved) >= MAX_UNSAVED:
            self._lost_passages += 1
            return
        dated = replace(passage, clock=self.clock.at(passage.start_s))
        part = "passages" if self.clock.trusted else "revisable"
        self._keep(f"{part}/{passage.id}", [dated, thumbnail] if thumbnail else [dated])

    def note_effort(self, start_s: float, end_s: float) -> None:
        """The unit has watched for this interval, which may extend the last one."""
        effort = Effort(
            id=stable_id("effort", self.clock.boot_id, self._deployment, start_s),
            revision=int(end_s),
            deployment=self._deployment,
            clock=self.clock.at(start_s),
            start_s=round(start_s, 3),
            end_s=round(end_s, 3),
        )
        self._keep(f"revisable/{effort.id}", [effort])

    def review(self, condition: Condition) -> None:
        """Called every few seconds: follow the clock, retry the disk, and report what is new."""
        was_trusted, self.clock = self.clock.trusted, self.clock.updated(self._read_clock())
        self._try_disk(self._save_and_date)
        condition = dataclasses.replace(condition, faults=condition.faults + self._faults())
        last = self._reported
        if (
            last is None
            or condition.time_s - last.time_s >= HEALTH_INTERVAL_S
            or (condition.faults, condition.camera_moved) != (last.faults, last.camera_moved)
            or self.clock.trusted != was_trusted
        ):
            self._reported = condition
            self._try_disk(lambda: self._report(condition))

    def close(self) -> None:
        self._try_disk(self._save)
        if self._unsaved:
            log.error("%d records could not be saved, and are lost.", len(self._unsaved))

    def _faults(self) -> tuple[str, ...]:
        lost = self._lost_passages and f"Passages lost to a full disk: {self._lost_passages:,}."
        return tuple(fault for fault in (self._disk_fault, lost, self.clock.fault) if fault)

    def _report(self, condition: Condition) -> None:
        outbox = self._storage.outbox
        health = health_record(
            self._deployment,
            self.clock.at(condition.time_s),
            condition,
            self._storage.folder.path,
            outbox.backlog(),
            len(outbox.rejections()),
        )
        self._keep(health.id, [health])

    def _keep(self, segment: str, records: list[Record]) -> None:
        self.add_segments({f"{self._boot}/{segment}": records})

    def _save(self) -> None:
        """Writes everything to the card before it queues any, so a failing outbox costs none."""
        for segment in list(self._unsaved):
            # Taken out first, so that a record which cannot be encoded holds up no other.
            records = self._unsaved.pop(segment)
            try:
                self._storage.save(segment, records)
            except DiskError:
                self._unsaved = {segment: records} | self._unsaved
                raise
            self._unqueued[segment] = None
        for segment in list(self._unqueued):
            self._storage.queue(segment)
            del self._unqueued[segment]
            self._disk_fault = None

    def _save_and_date(self) -> None:
        self._save()
        if self._all_dated or not self.clock.trusted:
            return
        folder = self._storage.folder
        for path in folder.segment_paths(f"{self._boot}/revisable"):
            records = readable_records(path)
            if (dated := list(map(self._dated, records))) != records:
                self._unsaved[segment_name(folder, path)] = dated
                self._save()
        self._all_dated = True

    def _dated(self, record: Record) -> Record:
        if not isinstance(record, Passage | Effort) or record.clock.trusted:
            return record
        clock = self.clock.corrected(record.clock, record.start_s)
        return replace(record, clock=clock, revision=record.revision + 1)

    def _try_disk(self, write: Callable[[], None]) -> None:
        try:
            write()
        except (OSError, DiskError) as error:
            if not self._disk_fault:
                log.error("Records wait in memory, as the disk refuses them: %s", error)
            self._disk_fault = "The card is full or failing, so records wait in memory."
