"""`wildspeed export`."""

from pathlib import Path
from typing import Any, Literal

import click

from wildspeed.commands.columns import column_option
from wildspeed.commands.options import FILE, Finite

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
@click.option(
    *("--blur", "blur_deg"),
    type=Finite(0.0001, 10),
    metavar="DEGREES",
    help="Round coordinates to this, for species at risk. 0.1 is about 11 km.",
)
@click.option("--taxa", type=FILE, help="Table of species, scientific_name, for common names.")
@column_option
def export(
    source: Path,
    output: Path,
    angle_unit: Literal["degrees", "radians"],
    title: str | None,
    taxa: Path | None,
    columns: dict[str, str],
    **project: Any,
) -> None:
    """Write a replay's folder or a server's survey as a Camtrap DP package."""
    from wildspeed.exchange import Project, read_records, write_camtrap_dp

    if taxa:
        from wildspeed.tables.columns import read_columns

        names = ("scientific_name", "latin_name"), ("species", "common_name")
        table = read_columns(taxa, {usual[0]: usual for usual in names}, columns)
        table.require("species", "scientific_name")
        project["scientific_names"] = dict(
            zip(table.text("species"), table.text("scientific_name"), strict=True)
        )
    elif columns:
        raise click.UsageError("--column has no effect without --taxa.")
    described = Project(title=title or source.resolve().name, **project)
    write_camtrap_dp(read_records(source), output, described, angle_unit)
    click.echo(f"Wrote {output}, with angles in {angle_unit}.")
    if angle_unit == "radians":
        click.echo(
            "In camtrapDensity, read it with read_camtrapDP(file, recalc = FALSE). Otherwise it "
            "works the speeds out again from whole seconds."
        )
