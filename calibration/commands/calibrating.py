"""`wildspeed calibrate`."""

from pathlib import Path
from typing import Any

import click

from calibration.commands.options import FILE, deployment_options, size_option

METRES = click.FloatRange(0.01, 1000)


@click.group()
def calibrate() -> None:
    """Fit the map from pixels to metres, and judge it."""


@calibrate.command()
@click.argument("table", metavar="POINTS.csv", type=FILE)
@size_option
@click.option(
    "--height",
    metavar="M",
    type=METRES,
    help="The camera's height, as a check on the units. Needed only above 18 m.",
)
@deployment_options
def points(table: Path, height: float | None, **options: Any) -> None:
    """From four or more ground control points.

    POINTS.csv has columns u, v (pixels) and x_m, y_m (in any axes of your own).
    """
    from calibration.commands.job import Job, about
    from calibration.mark_files import read_points
    from calibration.points import fit_points

    job = Job.from_options(**options)
    with about(table):
        pixels_px, xy_m, names = read_points(table)
        fit = fit_points(
            pixels_px, xy_m, job.size_px, job.lens, names=names, camera_height_m=height
        )
    job.finish(fit)


@calibrate.command()
@click.argument("table", metavar="POLES.csv", type=FILE)
@size_option
@deployment_options
def poles(table: Path, **options: Any) -> None:
    """From a banded pole photographed at six or more spots.

    POLES.csv is CTtracking's digidat.csv: two rows a photo of image_name, x, y and height in
    metres, with distance where it was taped. Without taped distances, give --hfov or --lens.
    """
    from calibration.commands.job import Job, about
    from calibration.mark_files import read_poles
    from calibration.poles import fit_poles

    job = Job.from_options(**options)
    with about(table):
        fit = fit_poles(read_poles(table, job.size_px), job.lens)
    job.finish(fit)
