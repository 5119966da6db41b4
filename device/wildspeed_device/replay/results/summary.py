"""What a replay found and left out, counted as its rows go by, in memory that does not grow."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from wildspeed.records import (
    UNRELIABLE_GRADES,
    Deployment,
    Effort,
    Passage,
    Record,
    Status,
    Thumbnail,
)
from wildspeed.records.counting import has_usable_speed, is_baited, is_encounter, status_of
from wildspeed_device.cards.media import FileStatus
from wildspeed_device.replay.inputs.prepare import Prepared
from wildspeed_device.replay.results.gallery import Gallery

_MOST_DAMAGED_LISTED = 100
_FEWEST_SPEEDS = 5
_HARMLESS = {FileStatus.OK, FileStatus.HIDDEN, FileStatus.NOT_MEDIA, FileStatus.DUPLICATE}


@dataclass
class DeploymentSummary:
    name: str
    notices: list[str] = field(default_factory=list)
    media_files: int = 0
    bursts: int = 0
    # The usual seconds between a burst's stills and its relative error, by day and by night.
    frame_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    efforts: list[Effort] = field(default_factory=list)
    grades: set[str] = field(default_factory=set)
    passages: int = 0
    speeds: int = 0


@dataclass
class Summary:
    title: str
    simulated: bool
    deployments: dict[str, DeploymentSummary] = field(default_factory=dict)
    # Deployments that could not be replayed, with their reasons.
    failures: list[str] = field(default_factory=list)
    # A row of the report for each set-up visit in which a pole was found.
    pole_visits: dict[str, dict[str, str]] = field(default_factory=dict)
    # Exceptions in the tracker, as sentences.
    faults: list[str] = field(default_factory=list)
    files: Counter[str] = field(default_factory=Counter)
    damaged: list[dict[str, Any]] = field(default_factory=list)
    passages: Counter[str] = field(default_factory=Counter)
    speeds: Counter[str] = field(default_factory=Counter)
    places: dict[str, Deployment] = field(default_factory=dict)
    gallery: Gallery = field(default_factory=Gallery)

    @property
    def damaged_count(self) -> int:
        return sum(count for status, count in self.files.items() if status not in _HARMLESS)

    @property
    def is_estimable(self) -> bool:
        return max(self.speeds.values(), default=0) >= _FEWEST_SPEEDS

    def add_card(self, prepared: Prepared) -> None:
        card = prepared.card
        for stem, visit in prepared.pole_visits.items():
            self.pole_visits[stem] = {"Deployment": prepared.name, **visit.verdict()}
        steps: dict[str, list[tuple[float, float]]] = {"day": [], "night": []}
        for before, media_file in pairwise(card.media_files()):
            error = media_file.timing.interval_relative_se
            if before.burst == media_file.burst and not media_file.header.video and error < 1:
                step = media_file.time_s - before.time_s, error
                steps["night" if media_file.header.infrared else "day"].append(step)
        self.deployments[prepared.name] = DeploymentSummary(
            prepared.name,
            card.notices,
            media_files=sum(map(len, card.streams)),
            bursts=len({media_file.burst for media_file in card.media_files()}),
            frame_intervals={
                light: sorted(found)[len(found) // 2] for light, found in steps.items() if found
            },
        )

    def count_file(self, row: dict[str, Any]) -> dict[str, Any]:
        self.files[row["status"]] += 1
        if row["status"] not in _HARMLESS and len(self.damaged) < _MOST_DAMAGED_LISTED:
            self.damaged.append(row)
        return row

    def count_record(self, record: Record) -> Record:
        if isinstance(record, Passage):
            baited = is_baited(record, self.places.get(record.deployment))
            is_usable, status = has_usable_speed(record, baited), status_of(record, baited)
            grade = record.measurement.calibration_grade
            status = f"{grade}_calibration" if status == Status.OK and not is_usable else status
            self.passages[status] += 1
            if is_encounter(record):
                self.speeds[record.species] += is_usable
            deployment = self._deployment(record.deployment)
            deployment.passages += 1
            deployment.speeds += is_usable
            if grade:
                deployment.grades.add(grade)
            self.gallery.offer(record, is_usable=is_usable)
        elif isinstance(record, Deployment):
            self.places[record.name] = record
        elif isinstance(record, Thumbnail):
            self.gallery.illustrate(record)
        elif isinstance(record, Effort):
            self._deployment(record.deployment).efforts.append(record)
        return record

    def headline(self) -> str:
        headline = (
            f"{self.files[FileStatus.OK]:,} of {self.files.total():,} files read. "
            f"Passages: {self.passages.total():,}. With a speed: {self.passages[Status.OK]:,}."
        )
        for grade in sorted(UNRELIABLE_GRADES):
            if count := self.passages[f"{grade}_calibration"]:
                headline += f" Measured, but not used as the calibration is {grade}: {count:,}."
        return headline

    def _deployment(self, name: str) -> DeploymentSummary:
        return self.deployments.setdefault(name, DeploymentSummary(name))
