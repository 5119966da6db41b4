"""The tracker against people's labels on real footage."""

import csv
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.accuracy.scoring import Result
from benchmarks.harness import SHARED_DATA
from wildspeed.records import Passage, Position, Sighting, Status
from wildspeed_calibration.fitting.points import fit_points
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_device.cards import open_card
from wildspeed_device.tracking import Pipeline

PETS_FPS = 7
PETS_SIZE_PX = (768, 576)
# Which walkers swap tracks turns on chance, so runs from several first frames are pooled.
PETS_STARTS = range(0, 45, 5)
SAME_WALKER_M = 1.0
NEAR_PX = 100
AT_FOOT_HEIGHTS = 0.25


def track(
    path: Path,
    calibration: Calibration | None = None,
    fps: float | None = None,
    frames: slice = slice(None),
) -> list[Passage]:
    pipeline = Pipeline(path.name, calibration)
    chosen = islice(
        open_card(path, zone=UTC, fps=fps).frames(), frames.start, frames.stop, frames.step
    )
    return [passage for frame in chosen for passage in pipeline.push(frame)] + pipeline.finish()


def pets_calibration(data: Path) -> Calibration:
    points = np.loadtxt(data / "pets" / "points.csv", delimiter=",", skiprows=1)
    return fit_points(points[:, :2], points[:, 2:], PETS_SIZE_PX).calibration


def pets_scores(data: Path, frames: slice = slice(None)) -> tuple[np.ndarray, float]:
    """Each usable passage's relative speed error, and the share of labels on such passages."""
    table = np.loadtxt(data / "pets" / "labelled_tracks.csv", delimiter=",", skiprows=1)
    labels = table[:, [0, 1, 6, 7]]  # frame, walker, x, y
    passages = track(data / "pets" / "walkers.avi", pets_calibration(data), PETS_FPS, frames)
    errors, covered = [], set()
    for passage in (each for each in passages if each.status == Status.OK):
        rows = list(_nearest_labels(passage, labels))
        covered.update(rows)
        if rows and (true_m_s := _labelled_speed_m_s(passage, labels, rows)):
            errors.append(passage.measurement.speed_m_s / true_m_s - 1)
    shown = np.isin(labels[:, 0], np.arange(labels[:, 0].max() + 1)[frames])
    return np.array(errors), len(covered) / shown.sum()


def _nearest_labels(passage: Passage, labels: np.ndarray) -> Iterator[int]:
    for position, xy_m in zip(passage.track.positions, passage.measurement.ground_m, strict=True):
        rows = np.flatnonzero(labels[:, 0] == position.frame)
        if (
            xy_m
            and (gaps_m := np.linalg.norm(labels[rows, 2:] - xy_m, axis=1)).min() < SAME_WALKER_M
        ):
            yield int(rows[gaps_m.argmin()])


def _labelled_speed_m_s(passage: Passage, labels: np.ndarray, rows: list[int]) -> float | None:
    """At a 1 s scale, of the walker whom the passage mostly follows, over the same frames."""
    walker = Counter(labels[rows, 1]).most_common(1)[0][0]
    used = [p.frame for p in passage.track.positions if not p.flags & Sighting.UNRELIABLE]
    path = labels[(labels[:, 1] == walker) & (labels[:, 0] >= used[0]) & (labels[:, 0] <= used[-1])]
    if len(path) <= PETS_FPS:
        return None
    steps_m = np.diff(np.vstack([path[::PETS_FPS], path[-1]])[:, 2:], axis=0)
    return np.linalg.norm(steps_m, axis=1).sum() * PETS_FPS / np.ptp(path[:, 0])


def london_gaps_px(data: Path, site: str) -> np.ndarray:
    """From each in-frame point that the survey's team placed, to the nearest tracked position."""
    passages = track(data / "london" / site / "card")
    found = _positions_by_file(passages)
    gaps_px = []
    for row in _rows(data / "london" / site / "digidat.csv"):
        u, v = float(row["x"]), float(row["y"])
        if not row["height"] and 0 <= u < 2048 and 0 <= v < 1536:
            gaps = [np.hypot(p.u - u, p.v - v) for p in found.get(row["image_name"], [])]
            gaps_px.append(min(gaps, default=np.inf))
    return np.array(gaps_px)


def passages_by_clip(data: Path) -> dict[str, list[Passage]]:
    """Each burst and video alone, with nothing else to learn its background from."""
    clips = [*filter(Path.is_dir, (data / "bursts").iterdir()), *(data / "video").iterdir()]
    return {clip.stem: track(clip) for clip in sorted(clips)}


def toguard_gaps(data: Path, clips: dict[str, list[Passage]]) -> np.ndarray:
    """From the bottom edge of each box to the nearest position, in heights of that box."""
    gaps = []
    for row in _rows(data / "bursts" / "toguard_boxes.csv"):
        clip, file = row["file"].split("/")
        left, top, width, height = (float(row[name]) for name in ("left", "top", "width", "height"))
        gaps_px = [
            np.hypot(p.u - np.clip(p.u, left, left + width), p.v - top - height)
            for p in _positions_by_file(clips[clip]).get(file, [])
        ]
        gaps.append(min(gaps_px, default=np.inf) / height)
    return np.array(gaps)


def _positions_by_file(passages: list[Passage]) -> dict[str, list[Position]]:
    found: dict[str, list[Position]] = {}
    for track_ in (passage.track for passage in passages if passage.track):
        for position in track_.positions:
            found.setdefault(track_.files[position.file], []).append(position)
    return found


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def real_sets(_seeds: range, _cards: Path) -> Result:
    figures = {}
    for name, step in (("PETS", 1), ("PETS, every third frame", 3)):
        runs = [pets_scores(SHARED_DATA, slice(start, None, step)) for start in PETS_STARTS]
        errors = np.abs(np.concatenate([errors for errors, _ in runs]))
        figures[f"{name}: median error of {len(errors)} passages"] = np.median(errors)
        figures[f"{name}: out by over a fifth"] = np.mean(errors > 0.2)
        figures[f"{name}: largest error"] = errors.max()
        figures[f"{name}: labels on usable passages"] = np.mean([covered for _, covered in runs])
    for site in ("S03a", "S01"):
        gaps_px = london_gaps_px(SHARED_DATA, site)
        figures[f"London {site}: {len(gaps_px)} placed points, within {NEAR_PX} px"] = np.mean(
            gaps_px <= NEAR_PX
        )
    clips = passages_by_clip(SHARED_DATA)
    for kind, is_empty in (("clips of animals", False), ("empty clips", True)):
        found = [bool(each) for name, each in clips.items() if ("empty" in name) == is_empty]
        figures[f"{len(found)} {kind}, with a passage"] = np.mean(found)
    gaps = toguard_gaps(SHARED_DATA, clips)
    figures[f"Toguard: {len(gaps)} boxes, with a position at the foot"] = np.mean(
        gaps <= AT_FOOT_HEIGHTS
    )
    with tempfile.TemporaryDirectory() as card:
        for burst in (SHARED_DATA / "bursts").glob("toguard_night_*"):
            shutil.copytree(burst, card, dirs_exist_ok=True)
        gaps = toguard_gaps(SHARED_DATA, dict.fromkeys(clips, track(Path(card))))
    figures["Toguard: the same, with its bursts on one card"] = np.mean(gaps <= AT_FOOT_HEIGHTS)
    return figures, []
