"""Time and memory on the longest cards and videos, beside a tenth of the size. It takes minutes."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.cards import rendered_visits, repeat_video, repeat_visits
from benchmarks.harness import SHARED_DATA, Cost, Figure
from benchmarks.replay import replay_cost

_WALKERS_S = 40  # by the file's own clock


def _cards(work: Path, sizes: Iterable[int]) -> Iterator[tuple[str, Cost]]:
    visits = rendered_visits(work / "source", (400, 300), 24)
    for files in sizes:
        card = repeat_visits(work / "card", visits, files)
        cost = replay_cost(card, work / "out", "--calibration", work / "source" / "cal.json")
        shutil.rmtree(card)
        yield f"{files:,} files of 400×300", cost


def _videos(work: Path, lengths_s: Iterable[int]) -> Iterator[tuple[str, Cost]]:
    walkers = SHARED_DATA / "pets" / "walkers.avi"
    for length_s in lengths_s:
        video = repeat_video(walkers, work / "long.avi", length_s // _WALKERS_S)
        yield f"{length_s / 60:.3g} minutes of crowded video", replay_cost(video, work / "out")


def _beside_a_tenth(runs: Iterable[tuple[str, Cost]]) -> Iterator[Figure]:
    linear_s = None
    for name, cost in runs:
        work = f"replay, {name}; ten times a tenth" if linear_s else f"replay, {name}"
        target = "≥ 0.9×; under 500 MB" if linear_s else ""
        yield Figure(work, cost.wall_s, "s", linear_s, target, cost.peak_mb)
        linear_s = 10 * cost.wall_s


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _beside_a_tenth(_cards(Path(folder), (1000, 10_000, 100_000)))
        if SHARED_DATA.is_dir():
            yield from _beside_a_tenth(_videos(Path(folder), (360, 3600)))
