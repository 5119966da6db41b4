"""Speed and memory of `walk`, `plan` and their Python API."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import SHARED_DATA, Figure, call_figure, command_figure, time_call
from tests.wildspeed.movement.plain_walk import plain_walk, write_tracks
from wildspeed import movement
from wildspeed.estimates import estimate
from wildspeed.movement.correction import FineWalk
from wildspeed.planning import Population, plan_survey

WEIGHTS = movement.Weights(2, 1.5, 0.5)
RUNS, STEPS = 50, 30_000
FIELD_SHEET = SHARED_DATA / "panama" / "field_sheet.csv"


def _simulation() -> Iterator[Figure]:
    for headings, classes in (("sectors", 1), ("grid", 1), ("sectors", 5)):
        weights, radii_m = [WEIGHTS] * classes, [200 * k for k in range(1, classes)]
        walk = movement.Walk(weights, radii_m, on_grid=headings == "grid")
        plain = time_call(partial(plain_walk, weights, STEPS, headings=headings, radii_m=radii_m))
        for runs in (RUNS, 4 * RUNS):
            ours = time_call(partial(movement.simulate, walk, runs, steps=STEPS))
            directions = "8 directions" if walk.on_grid else "any direction"
            work = f"simulate {runs} runs of {STEPS:,} steps, {directions}, K = {classes} (CPU)"
            yield Figure(work, ours.cpu_s, "s", runs * plain.cpu_s, "30 times a plain loop")


def _functions(path: Path, size: str) -> Iterator[Figure]:
    (track,) = movement.read_tracks(path).values()
    fit, radii_m = movement.fit_walk(track), [50, 200]
    calls = {
        "read_tracks": lambda: movement.read_tracks(path),
        "fit_walk": lambda: movement.fit_walk(track),
        "rank_models": lambda: movement.rank_models(fit),
        "independence_tests": lambda: movement.independence_tests(fit),
        "step_length_fits": lambda: movement.step_length_fits(track),
        "periodogram": lambda: movement.periodogram(track),
        "by_hour": lambda: movement.by_hour(track, monthly=True),
        "memory": lambda: movement.memory(track),
        "kernel_range": lambda: movement.kernel_range(track.xy_m).areas_km2(),
        "dilated_areas_km2": lambda: movement.dilated_areas_km2(track, radii_m),
        "mesh_counts": lambda: movement.mesh_counts(track),
        "linear_counts": lambda: movement.linear_counts(track, (0, 0), 1e-4, radii_m),
        "rotating_counts": lambda: movement.rotating_counts(track, (0, 0), 500, 0.05, radii_m),
    }
    for name, call in calls.items():
        yield call_figure(f"`{name}`, {size}", call, repeats=2)


def _commands(small: Path, deer: Path, large: Path) -> Iterator[Figure]:
    report = small.with_suffix(".html")
    for size, path in (("1,000 fixes", small), ("600,000 fixes", large)):
        yield command_figure(
            f"`walk fit --format csv`, {size}", "walk", "fit", path, "--format", "csv"
        )
        yield command_figure(
            f"`walk range`, {size}", "walk", "range", path, "-o", path.with_suffix(".geojson")
        )
    yield command_figure("`walk fit`, 30,000 fixes", "walk", "fit", deer)
    yield command_figure(
        "`walk simulate`, 50 runs of 30,000 steps", "walk", "simulate", deer, "--runs", RUNS
    )
    yield command_figure("`walk compare`, 1,000 fixes", "walk", "compare", small, "-o", report)
    yield command_figure(
        "`walk compare`, the paper's experiment: 3 models, 50 runs, 30,000 steps, K = 5",
        *("walk", "compare", deer, "--classes", 5, "-o", report),
        target="under 30 s and 1 GB",
    )
    yield command_figure("`plan`", "plan", "--speed", 0.2, "--activity", 0.3, "--density", 5)
    yield command_figure(
        "`plan --tracks --report`", "plan", "--tracks", deer, "--density", 5, "-o", report
    )
    if FIELD_SHEET.exists():
        yield command_figure(
            "`walk correct`, Panama", "walk", "correct", FIELD_SHEET, "--species", "agouti"
        )


def run() -> Iterator[Figure]:
    yield from _simulation()
    with tempfile.TemporaryDirectory() as folder:
        small, deer, large = (
            write_tracks(
                Path(folder, f"{steps}.csv"),
                {"deer": np.add(plain_walk([WEIGHTS], steps, headings="sectors", jitter_m=3), 5e5)},
            )
            for steps in (1_000, STEPS, 600_000)
        )
        yield from _functions(small, "1,000 fixes")
        yield from _functions(large, "600,000 fixes")
        yield from _commands(small, deer, large)
    yield call_figure("`plan_survey`", lambda: plan_survey(Population.of_species(0.2, 0.3, 5)))
    if FIELD_SHEET.exists():
        agouti = estimate(FIELD_SHEET)["agouti"]
        yield call_figure("`FineWalk.curve`", lambda: FineWalk.from_cameras(agouti).curve())
