"""`--calibration auto`: calibrates each card from the pole in its own set-up visits."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from wildspeed.errors import CalibrationError, WildspeedError
from wildspeed.files import write_whole
from wildspeed.records import Exclusion, stable_id
from wildspeed.records.counting import exclusion_named
from wildspeed.records.folder import REPLAY_STATE
from wildspeed_calibration.fitting.quality import CalibrationQuality
from wildspeed_calibration.geometry.document import Document
from wildspeed_calibration.geometry.lens import (
    PRESETS,
    Lens,
    lens_from_hfov,
    load_lens,
    stated_lens,
)
from wildspeed_calibration.geometry.model import Calibration, save_calibration
from wildspeed_calibration.pole_finding import PolePattern, parse_pattern
from wildspeed_calibration.pole_finding.visits import (
    CardFile,
    SetupHint,
    candidate_visits,
    read_visit,
)
from wildspeed_calibration.results import (
    FINISH_BY_HAND,
    MARKS_SUFFIX,
    CalibrationResult,
    found_files,
    write_beside,
)
from wildspeed_device.cards import Card
from wildspeed_device.cards.card import Mapper
from wildspeed_device.cards.files.scan import list_files, read_headers
from wildspeed_device.cards.media import MediaFile, MediaHeader
from wildspeed_device.replay.chunks.code_digest import code_digest
from wildspeed_device.replay.inputs.deployment_spec import AUTO, DeploymentSpec

FOLDER = "calibrations"
# Pictures this long before and after the pole, in its visit, are of the set-up too.
_SETUP_MARGIN_S = 600
_HEADERS_SAMPLED = 20
_LABELS: dict[Exclusion | None, SetupHint] = {
    Exclusion.SETUP: SetupHint.SETUP,
    Exclusion.PERSON: SetupHint.PERSON,
}

_CameraMode = tuple[str, tuple[int, int]]
_LensChoice = tuple[float | None, Lens | str | None]


class PoleVisit(msgspec.Struct, frozen=True, kw_only=True):
    """What became of one visit that seemed to show the pole."""

    key: str
    is_pole_visit: bool
    # The first and last pictures with the pole.
    first_name: str
    last_name: str
    summary: str
    document: Document | None = None
    quality: CalibrationQuality | None = None
    # Marks and pictures, by their files' suffixes.
    files: dict[str, bytes] = {}

    def verdict(self) -> dict[str, str]:
        """Returns the visit's row of the report."""
        quality = self.quality
        return {
            "From": self.first_name,
            "Verdict": quality.grade if quality else "none",
            "Poles": str(len(quality.marks)) if quality else "",
            "Held-out error": f"{quality.median_error or 0:.1%}" if quality else "",
            "Scale error": f"{quality.scale_relative_se:.1%}" if quality else "",
            "Camera height": f"{quality.camera_height_m:.2f} m" if quality else "",
            "To do": " ".join(quality.advice) if quality else self.summary,
        }


class CalibratedCard(NamedTuple):
    """A card whose set-up visits are marked, and whose streams are cut at each new calibration."""

    card: Card
    calibrations: list[Calibration | None]  # of each stream
    # By the name of their files in the results.
    visits: dict[str, PoleVisit]


def save_visits(visits: dict[str, PoleVisit], out: Path) -> None:
    """Writes each visit's calibration, marks and pictures, and a checkpoint of its search."""
    for stem, visit in visits.items():
        path = out / FOLDER / f"{stem}.json"
        if visit.document:
            save_calibration(Calibration.from_document(visit.document), path)
        else:
            path.unlink(missing_ok=True)
        write_beside(path, visit.files)
        write_whole(_checkpoint(out, visit.key), msgspec.msgpack.encode(visit))


class AutoCalibrator:
    """Calibrates a survey's cards. A lens given in one row serves every camera of that model."""

    def __init__(self, specs: Sequence[DeploymentSpec], out: Path, mapper: Mapper) -> None:
        self._specs, self._out, self._mapper = specs, out, mapper
        self._default_mode: _CameraMode | None = None
        has_lens = any(spec.hfov is not None or spec.lens for spec in specs)
        if not has_lens and any(spec.calibration == AUTO for spec in specs):
            raise CalibrationError(
                "A pole gives its distance only through the lens. With --calibration auto, give "
                "--hfov or --lens, or a column hfov or lens in the table."
            )

    def calibrate(self, card: Card, spec: DeploymentSpec, name: str) -> CalibratedCard:
        """Returns the card with its calibrations. Where there is none, a notice says why."""
        pattern = parse_pattern(spec.pole)
        _check_lens(spec)
        by_name = {each.media.file: each for each in card.media_files()}
        root = card.root.absolute()
        streams = ([_card_file(root, f) for f in each if not f.time_lapse] for each in card.streams)
        candidates = candidate_visits(streams, pattern, self._mapper)
        tasks = [
            self._task([by_name[file.name] for file in files], files, pattern, spec, card.notices)
            for files in candidates.visits
        ]
        searched = zip(candidates.visits, self._mapper(_calibrate_visit, tasks), strict=True)
        order = _order(card)
        found = sorted(
            (
                (_setup_files(visit, [by_name[file.name] for file in files]), visit)
                for files, visit in searched
                if visit.is_pole_visit
            ),
            key=lambda pair: order(pair[0][0]),
        )
        stem = re.sub(r"[^\w-]+", "_", name)[:80]
        stem += "" if stem == name else f"-{stable_id(name)[:6]}"
        visits = {f"{stem}.{n}".removesuffix(".1"): v for n, (_, v) in enumerate(found, 1)}
        card.notices.extend(_notices(visits))
        if not found:
            card.notices.append(f"There are no speeds. {candidates.why_none()}")
        fitted = [(files[0], visit.document) for files, visit in found if visit.document]
        # A lens is given for stills or for videos, and their views may differ.
        fitted = [pair for pair in fitted if not pair[0].header.video] or fitted
        starts = [order(first) for first, _ in fitted[1:]]
        calibrations = [Calibration.from_document(document) for _, document in fitted]
        marked = _with_setup(card, [files for files, _ in found])
        parts = [
            (calibrations[index] if calibrations else None, list(files))
            for stream in marked
            for index, files in groupby(stream, lambda each: bisect_right(starts, order(each)))
        ]
        cut = replace(card, streams=[files for _, files in parts])
        return CalibratedCard(cut, [calibration for calibration, _ in parts], visits)

    def _task(
        self,
        media_files: list[MediaFile],
        files: list[CardFile],
        pattern: PolePattern,
        spec: DeploymentSpec,
        notices: list[str],
    ) -> "_Task":
        hfov_deg, lens = self._lens(spec, _mode(media_files[0].header), notices)
        if isinstance(lens, str) and lens not in PRESETS:
            lens = load_lens(Path(lens))
        pictures = [(each.key, each.media.file) for each in media_files]
        key = stable_id(code_digest(), pictures, pattern, hfov_deg, lens)
        return _Task(key, files, pattern, (hfov_deg, lens), _checkpoint(self._out, key))

    def _lens(self, spec: DeploymentSpec, mode: _CameraMode, notices: list[str]) -> _LensChoice:
        """Returns the row's own lens, or that of its camera model and size, or the command's."""
        if spec.has_own_lens:
            return spec.hfov, spec.lens
        if len(known := self._lenses.get(mode, set())) == 1:
            return next(iter(known))
        if spec.hfov or spec.lens:
            self._default_mode = self._default_mode or mode
            notice = (
                f"The command's lens was taken for {_describe(mode)} as well as for "
                f"{_describe(self._default_mode)}. If they differ, give each in the table."
            )
            if mode != self._default_mode and notice not in notices:
                notices.append(notice)
        return spec.hfov, spec.lens

    @cached_property
    def _lenses(self) -> dict[_CameraMode, set[_LensChoice]]:
        lenses: dict[_CameraMode, set[_LensChoice]] = {}
        for spec in (spec for spec in self._specs if spec.has_own_lens):
            # Its own turn will report a folder that cannot be read.
            with suppress(WildspeedError, OSError):
                files = list_files(spec.path)
                root = spec.path if spec.path.is_dir() else spec.path.parent
                for header in read_headers(root, files[:: len(files) // _HEADERS_SAMPLED + 1]):
                    if isinstance(header, MediaHeader) and header.model:
                        lenses.setdefault(_mode(header), set()).add((spec.hfov, spec.lens))
        return lenses


@dataclass(frozen=True)
class _Task:
    key: str
    files: list[CardFile]
    pattern: PolePattern
    lens: _LensChoice
    checkpoint: Path


def _calibrate_visit(task: _Task) -> PoleVisit:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(task.checkpoint.read_bytes(), type=PoleVisit)
    found = read_visit(task.pattern, task.files)
    visit = PoleVisit(
        key=task.key,
        is_pole_visit=found.is_pole_visit,
        first_name=found.first_name,
        last_name=found.last_name,
        summary=found.summary(),
        files=found_files(found),
    )
    if found.fault or not found.view:
        return visit
    try:
        lens = stated_lens(found.size_px, *task.lens, found.view.sensor_settings)
        if lens is None:
            raise CalibrationError("No row gives one hfov or lens for this camera model and size.")
        result = CalibrationResult.of(found.fit(lens), found.view, found)
    except CalibrationError as error:
        return structs.replace(visit, summary=f"{visit.summary} {error}")
    document, files = result.calibration.document, result.companions()
    return structs.replace(visit, document=document, quality=result.quality, files=files)


def _check_lens(spec: DeploymentSpec) -> None:
    """Refuses a mistyped lens before the card is searched."""
    if spec.hfov is not None:
        lens_from_hfov((4, 3), spec.hfov)
    if spec.hfov is not None and spec.lens:
        raise CalibrationError("Give a field of view (hfov) or a lens, not both.")
    if spec.lens and spec.lens not in PRESETS:
        load_lens(Path(spec.lens))


def _checkpoint(out: Path, key: str) -> Path:
    return out.absolute() / REPLAY_STATE / "poles" / key


def _mode(header: MediaHeader) -> _CameraMode:
    return header.model, header.size_px


def _describe(mode: _CameraMode) -> str:
    return f"{mode[0] or 'an unnamed camera'} at {mode[1][0]}x{mode[1][1]}"


def _label(media_file: MediaFile) -> SetupHint:
    label = media_file.label
    reason = media_file.exclusion or (exclusion_named(label.species) if label else None)
    # A model, which states its confidence, may take legs for an animal.
    if label and label.confidence is None and not reason:
        return SetupHint.WILDLIFE
    return _LABELS.get(reason, SetupHint.NONE)


def _card_file(root: Path, each: MediaFile) -> CardFile:
    duration_s = each.header.video.duration_s if each.header.video else 0.0
    return CardFile(
        each.media.path(root), each.media.file, each.true_start_s, duration_s, _label(each)
    )


def _order(card: Card) -> Callable[[MediaFile], tuple[int, float]]:
    """Returns a key for the order of files, which holds when the camera's clock was reset."""
    is_trusted = all(stream[0].clock.trusted for stream in card.streams)
    return lambda each: (0 if is_trusted else each.clock_segment, each.true_start_s)


def _setup_files(visit: PoleVisit, media_files: list[MediaFile]) -> list[MediaFile]:
    first, last = (
        next(f for f in media_files if f"{name} at ".startswith(f"{f.media.file} at "))
        for name in (visit.first_name, visit.last_name)
    )

    def is_setup(each: MediaFile) -> bool:
        margin_s = 0 if _label(each) == SetupHint.WILDLIFE else _SETUP_MARGIN_S
        return first.true_start_s - margin_s <= each.true_start_s <= last.true_end_s + margin_s

    return [*filter(is_setup, media_files)] or [first]


def _with_setup(card: Card, visits: list[list[MediaFile]]) -> Iterator[list[MediaFile]]:
    """Yields the streams with these files, and any video of the same triggers, as set-up."""
    bursts = {each.burst for files in visits for each in files}
    for stream in card.streams:
        yield [
            structs.replace(each, exclusion=Exclusion.SETUP) if each.burst in bursts else each
            for each in stream
        ]


def _notices(visits: dict[str, PoleVisit]) -> Iterator[str]:
    has_speeds = any(visit.document for visit in visits.values())
    outcome = "Another visit's calibration is used." if has_speeds else "There are no speeds."
    for stem, visit in visits.items():
        if visit.quality is None:
            marks = f" The marks are in {FOLDER}/{stem}{MARKS_SUFFIX}. {FINISH_BY_HAND}"
            yield f"{outcome} {visit.summary}{marks if visit.files else ''}"
        elif visit.quality.grade == "poor":
            yield (
                f"The calibration from {visit.first_name} is poor, so estimates leave out its "
                f"speeds and distances. {' '.join(visit.quality.advice)}"
            )
