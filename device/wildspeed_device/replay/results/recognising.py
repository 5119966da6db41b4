"""`replay --recognise`: suggests species in the record segments, from the survey's own labels."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from wildspeed.files import write_whole
from wildspeed.records import RECOGNISED, Deployment, Exclusion, Label, Passage, Thumbnail
from wildspeed.records.counting import exclusion_of, is_doubtful_person
from wildspeed.records.folder import read_segment
from wildspeed.species.descriptions import as_array
from wildspeed.species.labels import (
    PEOPLE,
    WITHDRAWN,
    taught_species,
    with_suggestion,
    without_suggestion,
)
from wildspeed.species.missed_people import people_alike
from wildspeed.species.recognition import Recogniser, outcome
from wildspeed.species.space import Described, Points, Space, camera_numbers, spread
from wildspeed_device.people import is_low
from wildspeed_device.replay.chunks.privacy import without_people
from wildspeed_device.replay.progress import Progress
from wildspeed_device.replay.results.checkpoints import Checkpoints
from wildspeed_device.replay.results.describing import DescriptionFile, Subject, describe_subjects
from wildspeed_device.replay.workers import Workers

logger = logging.getLogger(__name__)

_SUBJECTS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class _Entry:
    passage_id: str
    key: str
    deployment: str
    time_s: float
    taught: str | None
    is_open: bool
    # By a label or by the screen.
    person_kind: Exclusion | None
    in_doubt: bool
    is_low: bool


def recognise(
    checkpoints: Checkpoints,
    media_root: Path,
    model_folder: Path | None,
    workers: Workers,
    progress: Progress,
) -> str:
    """Rewrites a replay's segments with suggestions, and returns a sentence on how it went.

    Tracks' files are relative to `media_root`. Without a `model_folder`, the model is downloaded.
    """
    segments = checkpoints.segment_paths()
    entries = [_entry(passage, subject) for passage, subject in _subjects(segments)]
    if _has_work(entries):
        stored = DescriptionFile(checkpoints.descriptions)
        if left := {each.key for each in entries} - stored.by_key.keys():
            progress.start(len(left), "recognising")
            wanted = (subject for _, subject in _subjects(segments) if subject.key in left)
            work = partial(describe_subjects, media_root, model_folder)
            for descriptions in workers.map(work, _batches(wanted)):
                stored.add(descriptions)
                progress.advance(len(descriptions))
        entries = [each for each in entries if each.key in stored.by_key]
    rows = [index for index, each in enumerate(entries) if each.is_open]
    found, suggestions, people = None, {}, {}
    if _has_work(entries):
        points = _placed(entries, stored, _sites(checkpoints))
        people = _missed_people(entries, points)
        if any(each.taught for each in entries):
            found = Recogniser(points, [each.taught for each in entries]).suggest(points)
            suggestions = {entries[row].passage_id: found.label(row) for row in rows}
    if rows and not found:
        logger.warning(
            "--recognise has no species to learn. Label three or more visits of each, "
            "by keywords or with --labels."
        )
    recognised = rewrite(checkpoints, suggestions, people)
    said = outcome(recognised, len(rows), found) if found else "No species was suggested."
    if people:
        said += f" Set aside as like the people and vehicles: {len(people):,} more."
    return said


def _has_work(entries: list[_Entry]) -> bool:
    """Whether any passage could be named, or found to be a person or a vehicle."""
    unnamed = [each for each in entries if each.is_open]
    if unnamed and any(each.taught for each in entries):
        return True
    return any(each.person_kind for each in entries) and not all(each.is_low for each in unnamed)


def rewrite(
    checkpoints: Checkpoints, suggestions: Mapping[str, Label], people: Mapping[str, Label] = {}
) -> int:
    """Puts these, by passage ID, in place of any earlier ones. Counts the suggestions accepted."""
    accepted = 0
    for path in checkpoints.segment_paths():
        records, changed = list(read_segment(path)), dict[str, Passage]()
        for old in (record for record in records if isinstance(record, Passage)):
            new = without_suggestion(old)
            if old.id in people:
                new = replace(new, label=people[old.id])
            elif suggestion := suggestions.get(old.id):
                new = with_suggestion(new, suggestion)
                accepted += new.label is not None
            if new != old:
                changed[old.id] = new
        if changed:
            suggested = [changed.get(record.id, record) for record in records]
            if (updated := list(without_people(suggested))) != suggested:
                # Only tracking can bring the pictures back, once nothing suggests a person.
                checkpoints.expire(path.stem)
            write_whole(path, msgspec.json.Encoder().encode_lines(updated))
    return accepted


def _subjects(segments: Sequence[Path]) -> Iterator[tuple[Passage, Subject]]:
    for path in segments:
        records = list(read_segment(path))
        thumbnails = {each.passage_id: each for each in records if isinstance(each, Thumbnail)}
        for passage in (without_suggestion(each) for each in records if isinstance(each, Passage)):
            subject = Subject.of(passage, thumbnails.get(passage.id))
            if subject and passage.exclusion not in WITHDRAWN and not _is_stray(passage):
                yield passage, subject


def _is_stray(passage: Passage) -> bool:
    """People stir up dust and shadows, which get tracks of their own, and the frames' label."""
    return exclusion_of(passage) in PEOPLE and passage.track is not None and is_low(passage.track)


def _entry(passage: Passage, subject: Subject) -> _Entry:
    taught = taught_species(passage.label, passage.exclusion)
    is_open = taught is None and passage.label is None
    time_s = passage.clock.unix_s(passage.start_s) or passage.start_s
    exclusion = exclusion_of(passage)
    return _Entry(
        passage.id,
        subject.key,
        passage.deployment,
        time_s,
        taught,
        is_open,
        person_kind=exclusion if exclusion in PEOPLE else None,
        in_doubt=is_doubtful_person(passage),
        is_low=passage.track is None or is_low(passage.track),
    )


def _batches(subjects: Iterator[Subject]) -> Iterator[list[Subject]]:
    """Tasks for the workers. One video's passages stay together, so that it is decoded once."""
    batch: list[Subject] = []
    for _, together in groupby(subjects, lambda each: each.views[0][0] if each.views else each.key):
        batch += together
        if len(batch) >= _SUBJECTS_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _sites(checkpoints: Checkpoints) -> dict[str, str]:
    deployments = (each for each in checkpoints.records() if isinstance(each, Deployment))
    return {each.name: each.site for each in deployments if each.site}


def _placed(entries: list[_Entry], stored: DescriptionFile, sites: dict[str, str]) -> Points:
    descriptions = as_array(stored.by_key[each.key] for each in entries)
    cameras = camera_numbers(sites.get(each.deployment, each.deployment) for each in entries)
    described = Described(descriptions, cameras, np.array([each.time_s for each in entries]))
    return Space(described[spread(len(entries))]).place(described)


def _missed_people(entries: list[_Entry], points: Points) -> dict[str, Label]:
    """By passage ID. A low shape is left to the screen, as its crop is mostly ground."""
    asked = np.flatnonzero([each.is_open and not each.is_low for each in entries])
    is_person = np.array([each.person_kind is not None for each in entries])
    alike = people_alike(points, is_person, np.array([each.in_doubt for each in entries]), asked)
    return {
        entries[row].passage_id: Label(species=str(entries[other].person_kind), source=RECOGNISED)
        for row, other in zip(asked, alike, strict=True)
        if other >= 0
    }
