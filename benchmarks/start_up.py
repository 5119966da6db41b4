"""What every command pays before it starts work, and the plumbing that they share."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    SHARED_DATA,
    Figure,
    call_figure,
    command_figure,
    time_command,
    time_process,
)
from wildspeed.paths import fit_path


def run() -> Iterator[Figure]:
    python_s = min(time_process(sys.executable, "-c", "").wall_s for _ in range(5))
    help_s = min(time_command("--help").wall_s for _ in range(5))
    yield Figure(
        "`wildspeed --help`, against starting Python", help_s, "s", python_s, "under 0.15 s"
    )

    rng = np.random.default_rng(0)
    for count in (20, 20_000):
        times_s = np.arange(count) / 10
        xy_m = np.outer(times_s, (0.3, 0.1)) + rng.normal(0, 0.02, (count, 2))
        covariance_m2 = 0.02**2 * np.eye(2)
        yield call_figure(
            f"`fit_path`, {count:,} positions",
            lambda a=(times_s, xy_m, covariance_m2): fit_path(*a),
        )

    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (("standard-example", 549), ("agouti-1.0", 11_092)):
            package, out = SHARED_DATA / "camtrap-dp" / name, Path(folder) / f"{name}.zip"
            yield command_figure(
                f"`export`, Camtrap DP of {rows:,} rows", "export", package, "-o", out
            )
