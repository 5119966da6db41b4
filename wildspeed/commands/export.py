"""`wildspeed export`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from wildspeed.commands.options import Finite

if TYPE_CHECKING:
    from wildspeed.records import Record

SAMPLING_DESIGNS = (
    *("simpleRandom", "systematicRandom", "clusteredRandom"),
    *("experimental", "targeted", "opportunistic"),
)


@click.command()
@click.argument("source", metavar="INPUT", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--output",
    "--out",
    required=True,
    type=Path,
    help="A new folder, or a name that ends in .zip.",
)
@click.option(
    "--angle-unit",
    type=click.Choice(["degrees", "radians"]),
    default="degrees",
    show_default=True,
    help="The standard has degrees. R's camtrapDensity needs radians.",
)
@click.option("--title", help="Of the project.  [default: INPUT's name]")
@click.option("--contributor", default="not stated", help="Who to credit.")
@click.option(
    "--sampling-design",
    type=click.Choice(SAMPLING_DESIGNS),
    default="opportunistic",
    show_default=True,
)
@click.option(
    "--latitude",
    "latitude_deg",
    type=Finite(-90, 90),
    help="For deployments with no coordinates.",
)
@click.option("--longitude", "longitude_deg", type=Finite(-180, 180))
def export(
    source: Path,
    output: Path,
    angle_unit: Literal["degrees", "radians"],
    title: str | None,
    **project: Any,
) -> None:
    """Write a replay's folder or a server's survey as a Camtrap DP package."""
    from wildspeed.exchange import Project, write_camtrap_dp

    described = Project(title=title or source.resolve().name, **project)
    write_camtrap_dp(_records(source), output, described, angle_unit)
    click.echo(f"Wrote {output}, with angles in {angle_unit}.")


def _records(source: Path) -> "Iterable[Record]":
    from wildspeed.errors import RecordError
    from wildspeed.exchange import is_camtrap_dp, read_camtrap_dp
    from wildspeed.readers import registered_reader
    from wildspeed.records.folder import RecordFolder, is_record_folder

    if is_record_folder(source):
        return RecordFolder.open(source).records()
    if is_camtrap_dp(source):
        return read_camtrap_dp(source)
    if reader := registered_reader(source):
        records: Iterable[Record] = reader.read_records(source)
        return records
    raise RecordError(
        f"{source} is not a replay's folder, a server's data folder or a Camtrap DP package. "
        "Run `wildspeed replay` on a card, or `wildspeed import` on a table, first."
    )
