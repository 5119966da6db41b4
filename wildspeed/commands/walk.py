"""`wildspeed walk`."""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wildspeed.commands.options import (
    FILE,
    NOT_NEGATIVE,
    OUTPUT_FILE,
    POSITIVE,
    Finite,
    refuse_given,
)
from wildspeed.commands.walk_options import (
    Fitting,
    TrackOptions,
    fit_options,
    format_option,
    reading_options,
    seed_option,
)
from wildspeed.files import write_whole

if TYPE_CHECKING:
    from wildspeed.movement.home_range.kde import Bandwidth
    from wildspeed.movement.walk.fitted import Model

log = logging.getLogger(__name__)

tracks_argument = click.argument("path", metavar="TRACKS.csv", type=FILE)


@click.group()
def walk() -> None:
    """Fit, simulate and check a random walk against GPS telemetry."""


@walk.command(short_help="Fit the walk to each animal.")
@tracks_argument
@fit_options
@format_option
def fit(path: Path, format_: str, **options: Any) -> None:
    """Fit inertia, immobility and attraction to the den, for each animal and distance class.

    TRACKS.csv has id, time, and x and y in metres or longitude and latitude. Exports from
    Movebank, Lotek, Telonics and Vectronic work as they are.
    """
    from wildspeed.movement.reporting.display import print_fits, print_rows
    from wildspeed.movement.tracks.batch import for_each_animal
    from wildspeed.movement.walk.fitted import FIT_COLUMNS

    fitting = Fitting(**options)
    tracks = fitting.tracks(path)
    fits, reasons = for_each_animal(path, tracks, fitting.fit)
    if format_ == "table":
        print_fits(list(tracks.values()), list(fits.values()))
        return
    rows = [row for each in fits.values() for row in each.rows()]
    rows += [{"id": name, "class": 1, "n": 0, "status": reason} for name, reason in reasons.items()]
    print_rows("Weights", rows, format_, FIT_COLUMNS)


@walk.command(short_help="Write simulated tracks.")
@click.argument("path", metavar="[TRACKS.csv]", type=FILE, required=False)
@click.option(
    "--model",
    type=click.Choice(["full", "diffusion", "inhomogeneous"]),
    default="full",
    show_default=True,
)
@click.option("--inertia", type=Finite(-1), default=0.0, help="Without TRACKS.csv: p_inertia.")
@click.option(
    "--immobility", type=NOT_NEGATIVE, default=0.0, help="Without TRACKS.csv: p_immobility."
)
@click.option(
    "--attraction", type=Finite(-1), default=0.0, help="Without TRACKS.csv: p_attraction."
)
@click.option("--grid", is_flag=True, help="Without TRACKS.csv: keep to eight directions.")
@click.option("--runs", type=click.IntRange(1), default=1, show_default=True)
@click.option("--steps", type=click.IntRange(1), help="Stop after this many steps.")
@click.option("--days", type=POSITIVE, help="Stop after this long.")
@click.option(
    "--distance-km", type=POSITIVE, help="Stop at this distance. [default: the real animal's]"
)
@seed_option
@fit_options
def simulate(
    path: Path | None,
    model: "Model",
    inertia: float,
    immobility: float,
    attraction: float,
    grid: bool,
    runs: int,
    steps: int | None,
    days: float | None,
    distance_km: float | None,
    seed: int,
    **options: Any,
) -> None:
    """Write simulated tracks as CSV, from each animal's fit or from given weights."""
    import numpy as np

    from wildspeed import movement
    from wildspeed.movement.tracks.batch import for_each_animal

    fitting, rng = Fitting(**options), np.random.default_rng(seed)
    stop: dict[str, Any] = {"steps": steps, "days": days, "distance_km": distance_km}
    given = sum(value is not None for value in stop.values())
    if given > 1 or not (given or path):
        raise click.UsageError("Give one of --steps, --days and --distance-km.")
    if path:
        refuse_given(("inertia", "immobility", "attraction", "grid"), "with TRACKS.csv")
        by_animal, _ = for_each_animal(
            path,
            fitting.tracks(path),
            lambda track: fitting.fit(track).simulate(runs, model, **stop, seed=rng),
        )
        tracks = [track for each in by_animal.values() for track in each]
    else:
        refuse_given(
            ("model", *options.keys() - {"interval_min", "immobile_m"}), "without TRACKS.csv"
        )
        walk = movement.Walk(
            [movement.Weights(inertia, immobility, attraction)],
            interval_s=60 * (fitting.interval_min or 10),
            immobile_m=fitting.immobile_m,
            on_grid=grid,
        )
        tracks = movement.simulate(walk, runs, **stop, seed=rng)
    movement.write_tracks(sys.stdout, tracks)


@walk.command(short_help="Check three models against the animal, in a report.")
@tracks_argument
@click.option("-o", "--report", type=OUTPUT_FILE, default="walk-report.html", show_default=True)
@click.option(
    "--runs", type=click.IntRange(2, 1000), default=50, show_default=True, help="Of each model."
)
@click.option(
    "--sight-m",
    type=Finite(1, 1e6),
    default=200.0,
    show_default=True,
    help="The spacing of fixed observers. Other radii follow from it.",
)
@click.option(
    "--observer-speed-m-s", type=Finite(0, 100, min_open=True), help="Of the mobile observers."
)
@seed_option
@fit_options
@format_option
def compare(
    path: Path,
    report: Path,
    runs: int,
    sight_m: float,
    observer_speed_m_s: float | None,
    seed: int,
    format_: str,
    **options: Any,
) -> None:
    """Simulate three models of each animal, say which is closest, and write a report."""
    from wildspeed import movement
    from wildspeed.movement.reporting.display import print_rows
    from wildspeed.movement.reporting.report import report_html
    from wildspeed.movement.tracks.batch import for_each_animal
    from wildspeed.movement.validation.comparison import COMPARISON_COLUMNS

    fitting = Fitting(**options)

    def experiment(track: movement.Track) -> movement.Comparison:
        fitted = fitting.fit(track)
        log.info("%s: simulating %d runs of each model.", track.id, runs)
        return movement.compare(
            fitted, runs, sight_m=sight_m, observer_speed_m_s=observer_speed_m_s, seed=seed
        )

    tracks = fitting.tracks(path)
    comparisons, reasons = for_each_animal(path, tracks, experiment)
    write_whole(
        report, report_html(path.name, tracks.values(), comparisons.values(), reasons).encode()
    )
    rows = [row for comparison in comparisons.values() for row in comparison.rows()]
    print_rows("Distance of each model from the real animal", rows, format_, COMPARISON_COLUMNS)
    log.info("The report is in %s", report)


@walk.command("range", short_help="Give home ranges, and their GeoJSON.")
@tracks_argument
@click.option("-o", "--geojson", type=OUTPUT_FILE, help="Write the isopleths here.")
@click.option(
    "--isopleth",
    "isopleths",
    type=Finite(0, 100, min_open=True, max_open=True),
    multiple=True,
    default=(50, 95),
    show_default=True,
    help="A percentage. Can be repeated.",
)
@click.option(
    "--bandwidth",
    type=click.Choice(["auto", "diffusion", "reference"]),
    default="auto",
    show_default=True,
    help="auto is Botev's diffusion kernel, or the reference rule where that has collapsed.",
)
@click.option(
    "--bandwidth-m", type=Finite(0.01, 1e6), help="The kernel's width, in place of --bandwidth."
)
@click.option(
    "--dilate-m",
    "radii_m",
    type=Finite(0.01, 1e6),
    multiple=True,
    help="Also give the area this close to the path. Can be repeated.",
)
@reading_options
@format_option
def range_(
    path: Path,
    geojson: Path | None,
    isopleths: tuple[float, ...],
    bandwidth: "Bandwidth",
    bandwidth_m: float | None,
    radii_m: tuple[float, ...],
    format_: str,
    **options: Any,
) -> None:
    """Give each animal's home range, and export its isopleths as GeoJSON."""
    from wildspeed.movement.home_range.outlines import RANGE_COLUMNS, home_range, write_geojson
    from wildspeed.movement.reporting.display import print_rows
    from wildspeed.movement.tracks.batch import for_each_animal

    if bandwidth_m:
        refuse_given(("bandwidth",), "with --bandwidth-m")
    ranges, reasons = for_each_animal(
        path,
        TrackOptions(**options).tracks(path, keep_irregular=True),
        lambda track: home_range(track, sorted(set(isopleths)), bandwidth_m or bandwidth, radii_m),
    )
    if geojson:
        write_geojson(geojson, list(ranges.values()))
    rows = [row for each in ranges.values() for row in each.isopleth_rows + each.dilation_rows]
    rows += [{"id": name, "status": reason} for name, reason in reasons.items()]
    print_rows("Home range", rows, format_, RANGE_COLUMNS)


@walk.command(short_help="Correct a telemetry day range with cameras.")
@click.argument("cameras", type=click.Path(path_type=Path))
@click.option("--species", help="Needed where the cameras saw several.")
@click.option("--tracks", "path", type=FILE, metavar="TRACKS.csv", help="The telemetry to correct.")
@click.option(
    "--day-range-km", type=POSITIVE, help="A published telemetry day range, with --interval-min."
)
@click.option("--day-range-se-km", type=NOT_NEGATIVE, help="Its standard error.")
@click.option(
    "--times", type=FILE, metavar="TIMES.csv", help="Times of day for activity, as for estimate."
)
@click.option(
    "--bouts",
    type=Finite(1, 1440),
    default=1,
    show_default=True,
    help="Bouts of activity in a day.",
)
@seed_option
@reading_options
@format_option
def correct(
    cameras: Path,
    species: str | None,
    path: Path | None,
    day_range_km: float | None,
    day_range_se_km: float | None,
    times: Path | None,
    bouts: float,
    seed: int,
    format_: str,
    **options: Any,
) -> None:
    """Correct a telemetry day range for the turns between fixes, and test it against cameras.

    CAMERAS is anything that estimate reads. A table also needs turns and total_turn_deg. With no
    telemetry, this gives apparent over true distance for each fix interval.
    """
    from wildspeed.estimates import Estimate, estimate, read_survey
    from wildspeed.movement.correction import FineWalk, one_species, track_against_cameras
    from wildspeed.movement.reporting.display import print_rows
    from wildspeed.movement.tracks.batch import for_each_animal
    from wildspeed.tables.vocabulary import FIX_HEADERS

    reading = TrackOptions(**options)
    if day_range_km and (day_range_se_km is None or not reading.interval_min):
        raise click.UsageError("--day-range-km needs --day-range-se-km and --interval-min.")
    if path:
        refuse_given(("day_range_km", "day_range_se_km"), "with --tracks")
    else:
        refuse_given(("ids", "crs", "max_dop", "max_speed_m_s"), "without --tracks")
    if not day_range_km:
        refuse_given(("day_range_se_km",), "without --day-range-km")
    # With --tracks, the names of a fix's columns are for that table.
    of_fixes = {k: v for k, v in reading.columns.items() if path and k in FIX_HEADERS}
    survey = read_survey(
        cameras,
        times=times,
        columns={k: v for k, v in reading.columns.items() if k not in of_fixes},
        timezone=reading.timezone,
        day_first=reading.day_first,
    )
    reading = replace(reading, columns=of_fixes)
    fine = FineWalk.from_cameras(
        one_species(estimate(survey), species), bouts_per_day=bouts, seed=seed
    )
    log.info("%s", "\n".join([*survey.warnings, fine.description]))
    if path:
        results, reasons = for_each_animal(
            path, reading.tracks(path), lambda track: track_against_cameras(fine, track)
        )
        rows = list(results.values())
        rows += [{"id": name, "status": reason} for name, reason in reasons.items()]
    elif day_range_km and reading.interval_min:
        apparent_km = Estimate.from_se(day_range_km, day_range_se_km or 0)
        rows = [fine.against_cameras(apparent_km, 60 * reading.interval_min)]
    else:
        rows = fine.curve([reading.interval_min]) if reading.interval_min else fine.curve()
    print_rows("Telemetry against cameras", rows, format_)
