"""Time and memory on the longest cards and videos, beside a tenth of the size. It takes minutes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cards import rendered_visits, repeat_video, repeat_visits
from benchmarks.harness import SHARED_DATA, Figure
from benchmarks.replay import replay_cost

_TARGET = "about 1×; under 500 MB"


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        visits = rendered_visits(work / "source", (400, 300), 24)
        tenth_s = None
        for files in (1000, 10_000, 100_000):
            card = repeat_visits(work / str(files), visits, files)
            cost = replay_cost(card, work / "out", "--calibration", work / "source" / "cal.json")
            name = f"replay, {files:,} files of 400×300; ten times a tenth"
            yield Figure(name, cost.wall_s, "s", tenth_s and 10 * tenth_s, _TARGET, cost.peak_mb)
            tenth_s = cost.wall_s
        tenth_s = None
        for minutes in (6, 60) if SHARED_DATA.is_dir() else ():
            # The source lasts 40 s by its own clock.
            video = repeat_video(
                SHARED_DATA / "pets" / "walkers.avi", work / "long.avi", minutes * 3 // 2
            )
            cost = replay_cost(video, work / f"out{minutes}")
            name = f"replay, {minutes} minutes of crowded video; ten times a tenth"
            yield Figure(name, cost.wall_s, "s", tenth_s and 10 * tenth_s, _TARGET, cost.peak_mb)
            tenth_s = cost.wall_s
