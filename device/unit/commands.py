"""`wildspeed capture` and `wildspeed check`."""

import logging
from contextlib import closing, nullcontext
from pathlib import Path

import click

log = logging.getLogger(__name__)

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
calibration_option = click.option(
    "--calibration", "calibration_file", type=FILE, help="Without one, tracks have no speeds."
)
state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Folder for records, pictures and the outbox.  [default: NAME-state beside UNIT.toml]",
)


@click.command()
@click.option("--unit", "unit_file", type=FILE, required=True, help="UNIT.toml, from `enrol`.")
@calibration_option
@click.option(
    "--source",
    type=click.Path(exists=True, path_type=Path),
    help="A card, video or simulation to use in place of the camera.",
)
@click.option(
    "--fps",
    type=click.FloatRange(0, 1000, min_open=True),
    help="The source's true frame rate, where its own is wrong.",
)
@state_option
def capture(
    unit_file: Path,
    calibration_file: Path | None,
    source: Path | None,
    fps: float | None,
    state: Path | None,
) -> None:
    """Run a field unit: watch, track, save and send."""
    if fps and not source:
        raise click.UsageError("--fps needs --source. Set the camera's rate in UNIT.toml.")
    from calibration.model import load_calibration
    from device.unit.connection import Broker
    from device.unit.link import Link
    from device.unit.settings import calibration_path, default_state, read_settings
    from device.unit.storage import open_outbox

    settings = read_settings(unit_file)
    broker = Broker.of(settings) if settings.broker else None
    calibration_file = calibration_file or calibration_path(unit_file, settings)
    calibration = load_calibration(calibration_file) if calibration_file else None
    state = state or default_state(unit_file, settings)
    with (
        open_outbox(state) as outbox,
        closing(Link(broker, outbox, announce=True).start()) if broker else nullcontext() as link,
    ):
        if source is None:
            from device.unit.daemon import run_unit

            run_unit(settings, calibration, outbox, link)
            return
        from device.unit.playback import play

        count = play(source, fps, settings, calibration, outbox)
        if link is None:
            outcome = f"The unit has no broker, so run `wildspeed import {state}`."
        elif rejections := link.drain():
            log.warning("Set aside in %s:\n  %s", outbox.path, "\n  ".join(rejections[:10]))
            outcome = f"The server rejected {len(rejections):,} records and has all the others."
        else:
            outcome = "The server has acknowledged every record."
        click.echo(f"Passages saved in {state}: {count:,}. {outcome}")


@click.command()
def check() -> None:
    """Test a unit before leaving it: camera, PIR, clock, disk, calibration and broker."""
