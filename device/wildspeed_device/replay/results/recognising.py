"""`replay --recognise`: suggests species in the record segments, from the survey's own labels."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from wildspeed.files import write_whole
from wildspeed.records import DETECTED, Deployment, Label, Passage, Thumbnail
from wildspeed.records.counting import exclusion_of
from wildspeed.records.folder import read_segment
from wildspeed.species.descriptions import as_array
from wildspeed.species.labels import (
    PEOPLE,
    WITHDRAWN,
    taught_species,
    with_suggestion,
    without_suggestion,
)
from wildspeed.species.recognition import Recogniser, Suggestions, outcome
from wildspeed.species.space import Described, Space, camera_numbers, spread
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
    if any(each.taught for each in entries) and any(each.is_open for each in entries):
        stored = DescriptionFile(checkpoints.descriptions)
        if left := {each.key for each in entries} - stored.by_key.keys():
            progress.start(len(left), "recognising")
            wanted = (subject for _, subject in _subjects(segments) if subject.key in left)
            work = partial(describe_subjects, media_root, model_folder)
            for descriptions in workers.map(work, _batches(wanted)):
                stored.add(descriptions)
                progress.advance(len(descriptions))
        entries = [each for each in entries if each.key in stored.by_key]
    if not (any(each.taught for each in entries) and any(each.is_open for each in entries)):
        rewrite(checkpoints, {})
        if any(each.is_open for each in entries):
            logger.warning(
                "--recognise has nothing to learn from. Label three or more visits of each "
                "species, by keywords or with --labels."
            )
        return "No species was suggested."
    suggestions = _suggest(entries, stored, _sites(checkpoints))
    rows = [index for index, each in enumerate(entries) if each.is_open]
    recognised = rewrite(checkpoints, {entries[i].passage_id: suggestions.label(i) for i in rows})
    return outcome(recognised, len(rows), suggestions)


def rewrite(checkpoints: Checkpoints, suggestions: dict[str, Label]) -> int:
    """Puts these suggestions, by passage ID, in place of any others. Counts those accepted."""
    accepted = 0
    for path in checkpoints.segment_paths():
        records, changed = list(read_segment(path)), dict[str, Passage]()
        for old in (record for record in records if isinstance(record, Passage)):
            new = without_suggestion(old)
            if suggestion := suggestions.get(old.id):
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
            if passage.exclusion in WITHDRAWN or (
                passage.label and passage.label.source == DETECTED
            ):
                continue
            if subject := Subject.of(passage, thumbnails.get(passage.id)):
                yield passage, subject


def _entry(passage: Passage, subject: Subject) -> _Entry:
    taught = taught_species(passage.label, passage.exclusion)
    is_open = taught is None and passage.label is None
    # A label is of whole frames, and people stir up dust and shadows that get tracks of their own.
    if exclusion_of(passage) in PEOPLE and passage.track and is_low(passage.track):
        taught = None
    time_s = passage.clock.unix_s(passage.start_s) or passage.start_s
    return _Entry(passage.id, subject.key, passage.deployment, time_s, taught, is_open)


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


def _suggest(entries: list[_Entry], stored: DescriptionFile, sites: dict[str, str]) -> Suggestions:
    descriptions = as_array(stored.by_key[each.key] for each in entries)
    cameras = camera_numbers(sites.get(each.deployment, each.deployment) for each in entries)
    described = Described(descriptions, cameras, np.array([each.time_s for each in entries]))
    points = Space(described[spread(len(entries))]).place(described)
    return Recogniser(points, [each.taught for each in entries]).suggest(points)
