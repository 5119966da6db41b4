"""Reads one deployment's card, labels and calibration, and lays out the work that it needs."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from wildspeed.errors import CalibrationError, MediaError
from wildspeed.records import Passage, Record, stable_id
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration.geometry.model import Calibration, load_calibration
from wildspeed_device.cards import Card, open_card
from wildspeed_device.cards.card import Mapper
from wildspeed_device.cards.deployments import Period, card_effort, deployment_name, folder_name
from wildspeed_device.cards.file_names import is_generic
from wildspeed_device.cards.labels.applying import LabelFile, with_folder_labels, with_label_file
from wildspeed_device.cards.labels.sources import FOLDERS, read_label_file
from wildspeed_device.cards.media import MediaFile
from wildspeed_device.replay.chunks.downtime import unopened_time
from wildspeed_device.replay.chunks.encounters import encounter_records
from wildspeed_device.replay.chunks.splitting import Chunk, split_card
from wildspeed_device.replay.inputs.cropped_views import cropped_views
from wildspeed_device.replay.inputs.deployment_spec import AUTO, DeploymentSpec
from wildspeed_device.replay.inputs.mixed_cameras import other_cameras
from wildspeed_device.replay.inputs.unit_records import saved_folder, saved_records

if TYPE_CHECKING:
    from wildspeed_device.replay.inputs.auto_calibration import AutoCalibrator, PoleVisit


@dataclass(frozen=True)
class Prepared:
    """A deployment whose headers have been read, and whose chunks are ready to track."""

    name: str
    # Put before each of the card's file names in the results.
    prefix: str
    card: Card
    # Stands for this card wherever it is copied.
    key: str
    # Those that need no tracking.
    records: Iterable[Record]
    chunks: Iterable[Chunk]
    pole_visits: dict[str, "PoleVisit"] = field(default_factory=dict)
    # True for a folder of records that were tracked before, as on a field unit.
    is_saved: bool = False


def prepare(
    spec: DeploymentSpec,
    mapper: Mapper = map,
    label_files: Callable[[Path], LabelFile] = read_label_file,
    auto: "AutoCalibrator | None" = None,
) -> Prepared:
    """Returns the prepared deployment. `mapper` may share the reading between processes."""
    is_auto = spec.calibration == AUTO
    calibration = load_calibration(spec.calibration) if spec.calibration and not is_auto else None
    saved = saved_folder(spec.path)
    card = open_card(
        saved.path if saved else spec.path,
        spec.zone,
        spec.fps,
        time_pattern=spec.time_pattern,
        known_times=spec.known_times,
        species_tag=spec.species_tag,
        mapper=mapper,
    )
    card = _with_labels(card, spec, label_files)
    folder = spec.folder or folder_name(spec.path)
    if saved:
        return _prepare_saved(saved, card, spec, spec.name or folder, calibration)
    _check_not_empty(card, spec.path)
    name = spec.name or deployment_name(card, folder)
    if not (spec.name or is_generic(folder)):
        # Successive cards of one camera are not independent sites.
        spec = replace(spec, place={"site": folder, **spec.place})
    prefix = _prefix(spec, card)
    given, visits = [calibration] * len(card.streams), dict[str, "PoleVisit"]()
    if auto and is_auto:
        card, given, visits = auto.calibrate(card, spec, name)
    calibrations = _calibrations(card, given, spec)
    used = {each.id: each for each in given if each}
    period = Period.of(card, spec.start, spec.end, spec.zone)
    records: list[Record] = [each.to_record() for each in used.values()]
    records.append(spec.record(name, next(iter(used), None)))
    records += card_effort(card, name, period)
    records += unopened_time(card, period, name)
    if spec.tracks:
        from wildspeed_device.replay.inputs.manual_tracks import manual_encounters

        # With a table of labels, a named species column is that table's.
        has_labels = any(source != FOLDERS for source in (*spec.labels, *spec.own_labels))
        columns = {k: v for k, v in spec.columns.items() if not (has_labels and k == "species")}
        manual = list(manual_encounters(spec.tracks, columns, card, calibrations, name))
        records += encounter_records(manual, card.streams, name, prefix, period.excluded())
    chunks = [] if spec.tracks else split_card(card, calibrations, prefix, name, period.excluded())
    return Prepared(name, prefix, card, next(card.media_files()).key, records, chunks, visits)


def _prepare_saved(
    saved: RecordFolder,
    card: Card,
    spec: DeploymentSpec,
    name: str,
    calibration: Calibration | None,
) -> Prepared:
    # The pictures are only listed, so doubts about their times do not matter.
    card.notices.clear()
    prefix = _prefix(spec, card)
    tracks = (record.track for record in saved.records([]) if isinstance(record, Passage))
    if calibration and (track := next(filter(None, tracks), None)):
        calibration.for_size(track.size_px)
    records = saved_records(saved, card, calibration, prefix)
    key = stable_id(*(record.id for record in islice(saved.records([]), 1)))
    return Prepared(name, prefix, card, key, records, [], is_saved=True)


def _prefix(spec: DeploymentSpec, card: Card) -> str:
    if spec.media_root is None:
        return _as_prefix(card.root.relative_to(spec.path)) if spec.path.is_dir() else ""
    return _as_prefix(Path(os.path.relpath(card.root, spec.media_root)))


def _as_prefix(folder: Path) -> str:
    return "" if folder == Path() else f"{folder.as_posix()}/"


def _check_not_empty(card: Card, path: Path) -> None:
    if card.streams:
        return
    if not path.is_dir():
        [problem] = card.problems.values()
        cause = problem.cause or "it is not a picture, a video or a deployments table"
        raise MediaError(f"{path} cannot be used ({problem.status}): {cause}.")
    counts = Counter(problem.status for problem in card.problems.values())
    found = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no files"
    causes = (f" {file}: {each.cause}." for file, each in card.problems.items() if each.cause)
    advice = next(causes, " Give the card, or a copy of it.")
    raise MediaError(f"{path} has no readable picture or video ({found}).{advice}")


def _with_labels(
    card: Card, spec: DeploymentSpec, label_files: Callable[[Path], LabelFile]
) -> Card:
    sources = [(source, spec.folder) for source in spec.labels]
    sources += [(source, "") for source in spec.own_labels]
    media_files = list(card.media_files())
    for source, folder in sources:
        if source == FOLDERS:
            media_files = with_folder_labels(media_files, card.root)
        else:
            media_files = with_label_file(
                media_files, label_files(Path(source)), card.root, folder, card.notices
            )
    remaining = iter(media_files)
    return replace(card, streams=[list(islice(remaining, len(stream))) for stream in card.streams])


def _calibrations(
    card: Card, given: list[Calibration | None], spec: DeploymentSpec
) -> list[Calibration | None]:
    """Returns each stream's given calibration, or None where its frames have another shape."""
    fitted: list[Calibration | None] = []
    refusals = {}
    for (first, *_), calibration in zip(card.streams, given, strict=True):
        try:
            fitted.append(calibration.for_size(first.header.size_px) if calibration else None)
        except CalibrationError as error:
            fitted.append(None)
            refusals[first.header.size_px] = (
                f"{_named(spec)} does not fit {first.media.file}. {error}"
            )
    if refusals and not any(fitted):
        raise CalibrationError(next(iter(refusals.values())))
    for calibration in {each.id: each for each in fitted if each}.values():
        pairs = zip(card.streams, fitted, strict=True)
        own = [f for stream, each in pairs if each and each.id == calibration.id for f in stream]
        _check_one_camera(card.root, own, calibration, spec)
        for files, zoom in cropped_views(card.root, own, calibration):
            keys = {each.key for each in files}
            pairs = zip(card.streams, fitted, strict=True)
            fitted = [None if stream[0].key in keys else each for stream, each in pairs]
            card.notices.append(
                f"Files such as {files[0].media.file} show the view at {zoom:.0%} of its "
                "calibrated scale, so they give no speeds. Calibrate from footage of their kind."
            )
    card.notices.extend(f"{text} Files of that shape give no speeds." for text in refusals.values())
    return fitted


def _named(spec: DeploymentSpec) -> str:
    return "The pole's calibration" if spec.calibration == AUTO else str(spec.calibration)


def _check_one_camera(
    root: Path, media_files: list[MediaFile], calibration: Calibration, spec: DeploymentSpec
) -> None:
    if pair := next(other_cameras(root, media_files, calibration), None):
        found = " and ".join(
            f"{media_file.header.camera} {media_file.media.file}".strip() for media_file in pair
        )
        raise CalibrationError(
            f"{spec.path} holds more than one camera or view ({found}). {_named(spec)} is "
            "for one. Give that camera's folder, or a deployments table."
        )
