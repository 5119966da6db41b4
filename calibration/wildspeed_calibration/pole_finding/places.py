"""Chooses the sightings in which the pole rests on the ground, one for each place.

A carried pole reads as well as a resting one, and would raise the ground. So a place needs the
foot still in two frames, and must then agree with the ground that the other places give.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.errors import CalibrationError
from wildspeed_calibration.camera_shift.normalise import NormalisedImage
from wildspeed_calibration.camera_shift.registration import Registrar, turn_deg
from wildspeed_calibration.fitting.pole_lens import upright_camera
from wildspeed_calibration.fitting.pole_marks import Poles
from wildspeed_calibration.fitting.poles import FEWEST_POLES, solve_poles
from wildspeed_calibration.fitting.result import CalibrationFit
from wildspeed_calibration.geometry.camera import length
from wildspeed_calibration.geometry.lens import Lens
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.pole_finding.search import PoleSearch, PoleSighting

# One more than a fit needs, so that a misreading shows.
FEWEST_PLACES = FEWEST_POLES + 1
# A resting pole pivots on its foot: its bands barely rise, and sway a little nearer or farther.
_STILL_RISE_M, _STILL_SLIDE_M, _STILL_SWAY_M = 0.012, 0.025, 0.1
# Tape is stuck on to within this, which shows when two frames show different groups.
_TAPE_ERROR_M = 0.008
# In less, nobody walks to the next place and stands the pole there.
_LEAST_POSING_S = 3.0
_MAX_LEAN_RAD = np.radians(8)
# Nearer than this, in metres and as a share of range, two places say the same.
_SAME_SPOT_M, _SAME_SPOT_SHARE = 0.15, 0.07
# A foot this far above the others' ground is in the air: after a brief rest, and a long one.
_BRIEF_LIFT_M, _LONG_LIFT_M = 0.04, 0.12
# On rough ground it must also stand out from the others, as a multiple of their median.
_LIFT_OVER_ROUGHNESS = 4.5
# A doubtful place is believed within this of the ground, or a third of it above if seen once.
_ON_GROUND_M = 0.045
_LEAST_SHARE_AGREEING = 0.6
# Stricter, where no rest was seen. The lift is the median.
_POSED_SHARE_AGREEING, _POSED_LIFT_M = 0.8, 0.04
# A camera that turned by more was aimed again.
_REAIMED_DEG = 0.25


@dataclass(frozen=True)
class Place:
    """One spot, and the sighting that stands for it."""

    name: str
    sighting: PoleSighting
    frames: int
    has_rested: bool
    is_sure: bool


@dataclass(frozen=True)
class PlaceSelection:
    places: list[Place]
    # Why these give no calibration.
    fault: str | None = None
    # False where each place is in one photo, so that the pole was never seen at rest.
    rest_is_seen: bool = True


def as_poles(places: Sequence[Place], size_px: tuple[int, int]) -> Poles:
    """Returns the places as marked poles, rounded as their table will hold them."""
    sightings = [place.sighting for place in places]
    heights_m = [s.lower_heights_m[0] + np.array([0, s.span_m]) for s in sightings]
    return Poles(
        [place.name for place in places],
        size_px,
        np.reshape([sighting.ends_px for sighting in sightings], (-1, 2, 2)).round(1),
        np.reshape(heights_m, (-1, 2)).round(4),
        np.full(len(places), np.nan),
    )


def select_places(search: PoleSearch, lens: Lens) -> PlaceSelection:
    """Returns the places to calibrate from or, with a fault, the likely ones to finish by hand."""
    places = _in_one_view(_places(search, lens), search, lens)
    sure = [place for place in places if place.is_sure]
    rested = [place for place in sure if place.has_rested]
    is_posed = len(rested) < FEWEST_POLES and _may_be_posed(sure, search)
    trusted = _distinct(sure if is_posed else rested, search.size_px, lens)
    try:
        if len(trusted) < FEWEST_POLES:
            raise CalibrationError(f"a calibration needs {FEWEST_PLACES}")
        kept, fit = _on_the_ground(trusted, search.size_px, lens)
        is_doubtful = is_posed and not _could_all_rest(fit, len(sure))
        if is_doubtful or len(kept) < _LEAST_SHARE_AGREEING * len(trusted):
            raise CalibrationError("the feet do not lie on one ground, as if the pole was carried")
        for place in sorted(places, key=lambda place: -place.frames):
            if not is_posed and not (place.is_sure and place.has_rested):
                kept += _admitted(place, kept, fit.calibration)
        kept, _ = _on_the_ground(sorted(kept, key=lambda p: p.sighting.frame), search.size_px, lens)
        if len(kept) < FEWEST_PLACES:
            return PlaceSelection(kept, f"a calibration needs {FEWEST_PLACES}", not is_posed)
    except CalibrationError as error:
        cause = str(error).partition(". ")[0].rstrip(".")
        likely = [place for place in trusted if place.has_rested] or trusted
        return PlaceSelection(likely, cause[0].lower() + cause[1:], not is_posed)
    return PlaceSelection(kept, None, not is_posed)


def _could_all_rest(fit: CalibrationFit, places: int) -> bool:
    """True if nearly all of these places agree closely, as the places of a carried pole do not."""
    is_close = np.median(np.abs(_held_out_lifts_m(fit))) < _POSED_LIFT_M
    return bool(is_close) and len(fit.marks) >= max(
        _POSED_SHARE_AGREEING * places, FEWEST_PLACES + 1
    )


def _may_be_posed(places: list[Place], search: PoleSearch) -> bool:
    """True for photos that may each show a rest. A video or a quick burst would show it twice."""
    frames = [search.frames[place.sighting.frame] for place in places]
    gaps_s = np.diff([frame.time_s for frame in frames if frame.time_s is not None])
    is_quick = len(gaps_s) and np.median(gaps_s) < _LEAST_POSING_S
    return not (is_quick or any(frame.from_video for frame in frames))


def _places(search: PoleSearch, lens: Lens) -> list[Place]:
    """Groups sightings by where the foot is. Anything fixed in the scene makes only one place."""
    focal_px = float(np.exp(lens.camera.log_focal)) * search.size_px[0]
    groups: list[list[PoleSighting]] = []
    for sighting in search.sightings:
        recent = groups[:-50:-1]
        if group := next(
            (g for g in recent if _is_still(g[len(g) // 2], sighting, focal_px)), None
        ):
            group.append(sighting)
        else:
            groups.append([sighting])
    # The faster the camera, the more frames a slow step can seem still in, and a rest lasts.
    long_rest = sorted(map(len, groups))[-FEWEST_PLACES:][0]
    least_frames = max(3 if search.frames[0].from_video else 2, long_rest / 3)
    return [_place(group, len(group) >= least_frames, search) for group in groups]


def _is_still(first: PoleSighting, second: PoleSighting, focal_px: float) -> bool:
    scale_px_m, span_m = first.scale_px_m, min(first.span_m, second.span_m)
    is_alike = (first.lower_heights_m, first.span_m) == (second.lower_heights_m, second.span_m)
    length_error_m = 1 / scale_px_m + (0 if is_alike else _TAPE_ERROR_M)
    most_growth = min(_STILL_SWAY_M * scale_px_m / focal_px, 0.04) + length_error_m / span_m
    if abs(second.scale_px_m / scale_px_m - 1) > most_growth:
        return False
    lowest_m = first.lower_heights_m[0], second.lower_heights_m[0]
    rise_m = abs(first.at_px(max(lowest_m))[1] - second.at_px(max(lowest_m))[1]) / scale_px_m
    slide_m = abs(first.at_px(0)[0] - second.at_px(0)[0]) / scale_px_m
    # A pixel of error in the marks grows with the way down to the foot.
    error_m = (1 + max(lowest_m) / span_m) / scale_px_m
    return bool(rise_m < _STILL_RISE_M + 0.5 / scale_px_m and slide_m < _STILL_SLIDE_M + error_m)


def _place(group: list[PoleSighting], has_rested: bool, search: PoleSearch) -> Place:
    """Stands the place on its most typical sighting, among the sure ones that show most."""
    best = [sighting for sighting in group if sighting.is_sure] or group
    longest_m = max(sighting.span_m for sighting in best)
    best = [sighting for sighting in best if sighting.span_m > 0.7 * longest_m]
    ends_px = np.array([[each.at_px(0), each.at_px(1)] for each in best])
    sighting = best[np.abs(ends_px - np.median(ends_px, axis=0)).sum(axis=(1, 2)).argmin()]
    return Place(
        search.frames[sighting.frame].name, sighting, len(group), has_rested, sighting.is_sure
    )


def _in_one_view(places: list[Place], search: PoleSearch, lens: Lens) -> list[Place]:
    """Returns the places of the last view that has enough, as a camera may be aimed again."""
    registrar, views = Registrar(lens.camera), [list[Place]()]
    last = None
    for place in places:
        if place.is_sure:
            view = NormalisedImage(search.frames[place.sighting.frame].photo().grey)
            if last and _has_turned(registrar, last, view):
                views.append([])
            last = view
        views[-1].append(place)
    enough = [
        each for each in views if sum(p.is_sure and p.has_rested for p in each) > FEWEST_PLACES
    ]
    return enough[-1] if enough else max(views[::-1], key=lambda each: sum(p.frames for p in each))


def _has_turned(registrar: Registrar, old: NormalisedImage, new: NormalisedImage) -> bool:
    turn = registrar.match(old, new, np.eye(3)).turn
    if turn is None and (rough := registrar.search(old, new)) is not None:
        turn = registrar.match(old, new, rough).turn
    return turn is not None and turn_deg(turn) > _REAIMED_DEG


def _distinct(places: list[Place], size_px: tuple[int, int], lens: Lens) -> list[Place]:
    """Returns the upright places, and of those on one spot the lowest or else the longest held."""
    if not places:
        return []
    poles = as_poles(places, size_px)
    camera = upright_camera(poles, lens)
    feet_m = poles.feet_m(camera)
    merits = np.minimum([place.frames for place in places], 5) * 0.005 - feet_m[:, 2]
    kept: list[int] = []
    for index in np.argsort(-merits):
        is_upright = abs(poles.planes(camera)[index] @ camera.up) < _MAX_LEAN_RAD
        if is_upright and not _is_near(feet_m[index], feet_m[kept]):
            kept.append(index)
    return [places[index] for index in sorted(kept)]


def _is_near(foot_m: Floats, others_m: Floats) -> bool:
    reach_m = max(_SAME_SPOT_M, _SAME_SPOT_SHARE * float(length(foot_m[:2])))
    return bool(np.any(length(others_m[:, :2] - foot_m[:2]) < reach_m))


def _on_the_ground(
    places: list[Place], size_px: tuple[int, int], lens: Lens
) -> tuple[list[Place], CalibrationFit]:
    """Returns the places less outliers and those in the air, and the fit to them."""
    while True:
        fit = solve_poles(as_poles(places, size_px), lens)
        agreeing = [place for place, mark in zip(places, fit.marks, strict=True) if not mark.fault]
        if len(agreeing) == len(places):
            lifts_m = _held_out_lifts_m(fit)
            limits_m = [_LONG_LIFT_M if place.frames > 2 else _BRIEF_LIFT_M for place in places]
            excess = lifts_m / np.maximum(
                limits_m, _LIFT_OVER_ROUGHNESS * np.median(np.abs(lifts_m))
            )
            if excess.max() < 1 or len(places) <= FEWEST_PLACES:
                return places, fit
            del agreeing[excess.argmax()]
        places = agreeing


def _held_out_lifts_m(fit: CalibrationFit) -> Floats:
    """Returns how far each foot is above the ground that the others give."""
    lifts = []
    for mark in fit.marks:
        is_above = mark.foot_px and mark.expected_px and mark.foot_px[1] < mark.expected_px[1]
        error = (mark.relative_error or 0.0) * (1 if is_above else -1)
        lifts.append(error / max(1 + error, 0.1))
    return np.asarray(np.array(lifts) * fit.calibration.camera_height_m)


def _admitted(place: Place, kept: list[Place], calibration: Calibration) -> list[Place]:
    """Returns a doubtful place at the one reading that puts its foot on new ground, or nothing."""
    if not (place.has_rested or place.is_sure):
        return []
    readings = [
        replace(place, sighting=replace(place.sighting, lower_heights_m=[height_m]))
        for height_m in place.sighting.lower_heights_m
    ]
    camera, poles = calibration.camera, as_poles([*readings, *kept], calibration.size_px)
    feet_m = poles.feet_m(camera)
    lifts_m = calibration.clearance_m(feet_m + camera.position_m)[: len(readings)]
    highest_m = _ON_GROUND_M if place.has_rested else _ON_GROUND_M / 3
    # Nobody carries a pole below the ground, so only a misreading could put it there.
    lowest_m = -2 * _ON_GROUND_M if place.is_sure else -_ON_GROUND_M
    fitting = np.flatnonzero((lifts_m > lowest_m) & (lifts_m < highest_m))
    if len(fitting) != 1 or abs(poles.planes(camera)[0] @ camera.up) > _MAX_LEAN_RAD:
        return []
    return [] if _is_near(feet_m[fitting[0]], feet_m[len(readings) :]) else [readings[fitting[0]]]
