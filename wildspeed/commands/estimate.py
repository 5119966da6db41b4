"""`wildspeed estimate`."""

import sys
from pathlib import Path

import click


@click.command()
@click.argument("source", metavar="INPUT", type=click.Path(path_type=Path))
@click.option("--times", type=click.Path(path_type=Path))
@click.option("--format", "format_", type=click.Choice(["table", "csv", "json"]), default="table")
def estimate(source: Path, times: Path | None, format_: str) -> None:
    """Estimate travel speed, activity and day range for each species."""
    from wildspeed import estimates
    from wildspeed.tables import write_csv

    result = estimates.estimate(estimates.read_survey(source, times=times))
    write_csv(sys.stdout, estimates.ESTIMATE_COLUMNS, result.rows())
