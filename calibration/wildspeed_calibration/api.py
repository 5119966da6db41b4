"""Calibration from files: one function for each way, which the commands also call.

Each takes the lens as `hfov_deg`, the horizontal field of view, or as `lens`: a `Lens`, a file
from `measure_lens`, or a preset's name. A `photo` of the view becomes the reference frame.
`columns` gives a table's own header for any column's name.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wildspeed.errors import CalibrationError, MediaError
from wildspeed.suffixes import STILL_SUFFIXES, VIDEO_SUFFIXES
from wildspeed_calibration.fitting.marks import Mark
from wildspeed_calibration.fitting.points import fit_points
from wildspeed_calibration.fitting.pole_lens import fit_lens
from wildspeed_calibration.fitting.poles import fit_poles
from wildspeed_calibration.fitting.pose import from_lens_and_pose
from wildspeed_calibration.fitting.result import CalibrationFit
from wildspeed_calibration.geometry.lens import Lens, stated_lens
from wildspeed_calibration.mark_files import OwnHeaders, read_points, read_pole_table
from wildspeed_calibration.photos import (
    FEWEST_VIEW_PHOTOS,
    MOST_VIEW_PHOTOS,
    SHOWN_WIDTH_PX,
    Photo,
    median_photo,
    read_photo,
)
from wildspeed_calibration.pole_finding import FoundPoles, parse_pattern
from wildspeed_calibration.pole_finding.folders import list_streams
from wildspeed_calibration.pole_finding.visits import candidate_visits, read_visit
from wildspeed_calibration.results import CalibrationResult
from wildspeed_calibration.targets.flat_lens import lens_from_board
from wildspeed_calibration.targets.images import read_footage
from wildspeed_calibration.targets.markers import fit_sheet, locate_sheet

log = logging.getLogger(__name__)

File = str | Path
Size = tuple[int, int]


class PoleFitError(CalibrationError):
    """The poles that were found give no calibration. `found` holds them, to finish by hand."""

    def __init__(self, message: str, found: FoundPoles) -> None:
        super().__init__(message)
        self.found = found


def calibrate_poles(
    source: File,
    *,
    hfov_deg: float | None = None,
    lens: Lens | File | None = None,
    size_px: Size | None = None,
    photo: File | None = None,
    pole: str = "standard",
    visit: int | None = None,
    columns: OwnHeaders = None,
) -> CalibrationResult:
    """Returns the calibration from a banded pole, which is found in footage or marked in a table.

    Args:
        source: A folder of photos, a video or a whole card; or a `digidat.csv`.
        size_px: The width and height that a table was marked at, unless its photos are beside it.
        pole: Another pole than the standard, such as `even,spacing=0.2,band=0.1,count=5`.
        visit: Which of a card's pole visits to use, from 1. By default, the first that will do.
    """
    source, view = Path(source), _read(photo)
    if _is_footage(source):
        return _calibrate_footage(source, hfov_deg, lens, view, pole, visit)
    with _about(source):
        table = read_pole_table(source, columns)
    marked = [] if view else _marked_photos(source.parent, table.names)
    size_px = _size_px(size_px or table.size_px, view or next(iter(marked), None))
    if len(marked) >= FEWEST_VIEW_PHOTOS:
        view = median_photo(marked)
    known = _lens(size_px, hfov_deg, lens, view)
    with _about(source):
        fit = fit_poles(table.poles(size_px), known)
    return _result(fit, view)


def calibrate_points(
    table: File,
    *,
    hfov_deg: float | None = None,
    lens: Lens | File | None = None,
    size_px: Size | None = None,
    photo: File | None = None,
    height_m: float | None = None,
    columns: OwnHeaders = None,
) -> CalibrationResult:
    """Returns the calibration from a table of control points: `u`, `v`, `x_m` and `y_m`.

    The camera's `height_m` is only a check on the units, needed above 18 m.
    """
    view = _read(photo)
    size_px = _size_px(size_px, view)
    known = _lens(size_px, hfov_deg, lens, view)
    with _about(table):
        pixels_px, xy_m, names = read_points(Path(table), columns)
        fit = fit_points(pixels_px, xy_m, size_px, known, names=names, camera_height_m=height_m)
    return _result(fit, view)


def calibrate_markers(
    *footage: File,
    hfov_deg: float | None = None,
    lens: Lens | File | None = None,
    photo: File | None = None,
    square_mm: float = 150.0,
) -> CalibrationResult:
    """Returns the calibration from photos, folders or videos of the printed sheet.

    `square_mm` is the measured side of the sheet's black square.
    """
    survey = locate_sheet(read_footage([Path(each) for each in footage]))
    log.info(
        "The sheet is in %d of %d pictures, at rest in %d places.",
        *(survey.with_sheet, survey.pictures, len(survey.rests)),
    )
    view = _read(photo) or survey.view
    known = _lens(survey.size_px, hfov_deg, lens, view)
    with _about(footage[0]):
        fit = fit_sheet(survey, known, square_mm / 1000)
    return _result(fit, view)


def calibrate_pose(
    height_m: float,
    tilt_deg: float,
    roll_deg: float = 0.0,
    *,
    hfov_deg: float | None = None,
    lens: Lens | File | None = None,
    size_px: Size | None = None,
    photo: File | None = None,
) -> CalibrationResult:
    """Returns a rough calibration from the lens's height, its tilt down, and its clockwise roll."""
    view = _read(photo)
    size_px = _size_px(size_px, view)
    if (known := _lens(size_px, hfov_deg, lens, view)) is None:
        raise CalibrationError("Give the field of view (--hfov) or a lens (--lens).")
    calibration = from_lens_and_pose(size_px, known, height_m, tilt_deg, roll_deg)
    return _result(CalibrationFit(calibration, marks=[]), view)


def measure_lens(*sources: File, size_px: Size | None = None, columns: OwnHeaders = None) -> Lens:
    """Returns a lens fitted to one table of taped poles, or to pictures of the printed board."""
    paths = [Path(source) for source in sources]
    with _about(paths[0]):
        if _is_footage(paths[0]):
            lens, with_board, pictures = lens_from_board(read_footage(paths))
            log.info("The board is in %d of %d pictures.", with_board, pictures)
            return lens
        if len(paths) > 1:
            raise CalibrationError("Give one table of poles.")
        table = read_pole_table(paths[0], columns)
        marked = _marked_photos(paths[0].parent, table.names)
        size_px = _size_px(size_px or table.size_px, next(iter(marked), None))
        lens, marks = fit_lens(table.poles(size_px))
    _report_left_out(marks)
    return lens


def _calibrate_footage(
    source: Path,
    hfov_deg: float | None,
    lens: Lens | File | None,
    view: Photo | None,
    pole: str,
    number: int | None,
) -> CalibrationResult:
    pattern = parse_pattern(pole)
    candidates = candidate_visits(list_streams(source), pattern)
    read = [read_visit(pattern, files) for files in candidates.visits]
    visits = [each for each in read if each.is_pole_visit] or [each for each in read if each.marks]
    if not visits:
        raise CalibrationError(f"{source}: {candidates.why_none()}")
    if len(visits) > 1 or (number or 1) != 1:
        listed = ", ".join(f"{n} from {each.first_name}" for n, each in enumerate(visits, 1))
        if not 1 <= (number or 1) <= len(visits):
            raise CalibrationError(f"{source} has no pole visit {number}. It has {listed}.")
        log.warning("%s has several pole visits: %s. Choose one with --visit.", source, listed)
    found = visits[number - 1] if number else min(visits, key=lambda each: bool(each.fault))
    view = view or found.view
    try:
        fit = found.fit(_lens(found.size_px, hfov_deg, lens, view))
    except CalibrationError as error:
        raise PoleFitError(f"{source}: {error}", found) from error
    log.info("%s", found.summary())
    return _result(fit, view, found)


def _is_footage(path: Path) -> bool:
    """True for a folder, photo or video, or for a name that could only be a missing folder."""
    is_media = path.suffix.lower() in STILL_SUFFIXES | VIDEO_SUFFIXES
    return path.is_dir() or is_media or not (path.suffix or path.exists())


def _read(photo: File | None) -> Photo | None:
    return None if photo is None else read_photo(Path(photo))


def _size_px(size_px: Size | None, view: Photo | None) -> Size:
    if size_px := size_px or (view.full_size_px if view else None):
        return size_px[0], size_px[1]
    raise CalibrationError("Give the pictures' --size, such as 2048x1536, or a --photo.")


def _lens(
    size_px: Size, hfov_deg: float | None, lens: Lens | File | None, view: Photo | None
) -> Lens | None:
    return stated_lens(size_px, hfov_deg, lens, view.sensor_settings if view else None)


def _marked_photos(folder: Path, names: Sequence[str]) -> list[Photo]:
    """Returns some of the marked photos, reduced, if most are in this folder."""
    names = list(dict.fromkeys(names))
    files = {path.name: path for path in folder.iterdir()}
    paths = [files[name] for name in names if name in files]
    if len(paths) <= len(names) / 2:
        return []
    step = -(-len(paths) // MOST_VIEW_PHOTOS)
    try:
        photos = [read_photo(path, SHOWN_WIDTH_PX // 2) for path in paths[::step]]
    except MediaError as error:
        log.warning("%s The calibration keeps no reference frame.", error)
        return []
    return [photo for photo in photos if photo.size_px == photos[0].size_px]


def _result(
    fit: CalibrationFit, view: Photo | None, found: FoundPoles | None = None
) -> CalibrationResult:
    with _about(view.name if view else ""):
        result = CalibrationResult.of(fit, view, found)
    _report_left_out(fit.marks)
    return result


def _report_left_out(marks: Sequence[Mark]) -> None:
    for mark in marks:
        if mark.fault:
            log.warning("Left out %s: %s.", mark.name, mark.fault)


@contextmanager
def _about(source: object) -> Iterator[None]:
    """Names the file in errors from code that sees only its numbers."""
    try:
        yield
    except CalibrationError as error:
        raise CalibrationError(f"{source}: {error}") from error
