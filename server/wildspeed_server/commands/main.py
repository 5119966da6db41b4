"""`serve`, `enrol` and `import`."""

import gc
from pathlib import Path
from typing import Any

import click

from wildspeed.commands.columns import column_option
from wildspeed.commands.species_model import species_model_option

PORT = click.IntRange(0, 65_535)
TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)

data_option = click.option(
    "--data",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that holds the survey.",
)


@click.command()
@data_option
@click.option(
    "--port",
    type=PORT,
    default=8000,
    show_default=True,
    help="Of the dashboard; 0 for any free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Of the dashboard. Any other address needs a login.",
)
@click.option(
    "--public-name",
    "public_names",
    multiple=True,
    help="A host name that leads here. It needs a login too.",
)
@click.option(
    "--mqtt-port",
    type=PORT,
    default=1883,
    show_default=True,
    help="Of the embedded broker; 0 for any free one.",
)
@click.option("--mqtt-host", help="Of the embedded broker.  [default: as --host]")
@click.option(
    "--broker",
    metavar="URL",
    envvar="WILDSPEED_BROKER",
    help="Use this broker, such as Mosquitto, not the embedded one.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 16),
    default=1,
    show_default=True,
    help="Ingest processes that share --broker's messages.",
)
@click.option(
    "--database",
    metavar="URL",
    envvar="WILDSPEED_DATABASE",
    help="postgresql://… in place of SQLite. The folder remembers it.",
)
@click.option(
    "--cards",
    "card_folders",
    metavar="FOLDER",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where editors may choose cards. Repeatable.  "
    "[default: on this computer alone, the home folder and mounted media]",
)
@click.option(
    "--recognise/--no-recognise",
    default=True,
    envvar="WILDSPEED_RECOGNISE",
    help="Suggest species from the labels, and accept the sure ones.  [default: on]",
)
@species_model_option
def serve(data: Path, mqtt_host: str | None, **given: Any) -> None:
    """Receive units' records, and show the survey on a live dashboard."""
    from wildspeed_server import serving
    from wildspeed_server.folder import DataFolder

    options = serving.Options(mqtt_host=mqtt_host or given["host"], **given)
    if options.workers > 1 and not options.broker:
        raise click.UsageError("Several workers need an outside broker. Give --broker too.")
    serving.serve(DataFolder.create(data), options, click.echo)


@click.command()
@click.argument("name")
@data_option
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The unit file to write.",
)
@click.option(
    "--broker",
    metavar="URL",
    help="The address that the unit dials.  [default: where this folder's server listens]",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    help="The unit's time zone, such as Europe/London.  [default: UTC]",
)
def enrol(name: str, data: Path, output: Path, broker: str | None, timezone: str | None) -> None:
    """Let a unit send records, and write its UNIT.toml."""
    from wildspeed_server.brokers.enrolment import enrolling, write_unit_file
    from wildspeed_server.folder import DataFolder
    from wildspeed_server.store import open_store

    folder = DataFolder.create(data)
    with open_store(folder) as store, enrolling(folder, store, name, broker, timezone) as settings:
        write_unit_file(output, settings)
    zone = settings.get("timezone", "UTC")
    click.echo(
        f"Enrolled {name}, to dial {settings['broker']}. Copy {output} to the unit. "
        f"Its time zone is {zone}."
    )


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@data_option
@click.option("--timezone", metavar="ZONE", help="The zone of a table's times that have no offset.")
@click.option("--day-first/--month-first", default=None, help="How to read a table's 01/02/2024.")
@column_option
@click.option("--times", type=TABLE, help="A table of encounter times, for activity.")
@click.option("--deployments", type=TABLE, help="A table of deployments, with their dates.")
@click.option(
    "--replace/--add",
    default=None,
    help="Whether a table corrects an earlier one, or is new data. Asked for where in doubt.",
)
@click.option(
    "--angle-unit",
    type=click.Choice(["degrees", "radians"]),
    help="Of a Camtrap DP package's positions.",
)
@click.option(
    "--pictures/--no-pictures",
    default=True,
    show_default=True,
    help="Copy passages' frames into the data folder.",
)
@click.option(
    "--empty-bursts",
    is_flag=True,
    help="Add bursts with no passage as false triggers, to check and measure by hand.",
)
@click.option("--withdraw", is_flag=True, help="Take back an earlier import of PATH.")
def import_(path: Path, data: Path, withdraw: bool, **options: Any) -> None:
    """Add a replay's folder, a unit's card, a table or a Camtrap DP package to the survey."""
    from wildspeed_server.importing import ImportOptions, import_path, withdraw_path
    from wildspeed_server.store.intake.arrivals import COLLECTION_THRESHOLD

    gc.set_threshold(COLLECTION_THRESHOLD)
    given = ImportOptions(**options)
    for line in [withdraw_path(path, data)] if withdraw else import_path(path, data, given):
        click.echo(line)
