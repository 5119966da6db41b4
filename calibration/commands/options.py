"""The options that the ways of calibrating share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from wildspeed.suffixes import TABLE_SUFFIXES

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path, dir_okay=False)


def _parse_size(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if match := re.fullmatch(r"\s*([1-9]\d{1,4})\s*[xX×*,]\s*([1-9]\d{1,4})\s*", text):
        return int(match[1]), int(match[2])
    raise click.BadParameter(f"{text!r} is not a size in pixels. Write it like 2048x1536.")


size_option = click.option(
    "--size", metavar="WxH", callback=_parse_size, help="The size in pixels of the pictures marked."
)


def _spare_tables(ctx: click.Context, param: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() in TABLE_SUFFIXES and path.exists():
        raise click.BadParameter(f"{path} is a table, and would be overwritten. Name a new file.")
    return path


def output_option(name: str) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        metavar=name,
        type=FILE,
        required=True,
        callback=_spare_tables,
        help="File to write.",
    )


def deployment_options(command: Command) -> Command:
    """The options that become a `Job`."""
    options = [
        click.option("--hfov", metavar="DEG", type=float, help="The horizontal field of view."),
        click.option(
            "--lens",
            metavar="LENS.json",
            help="A file from `calibrate lens`, or pi-module-1, -2, -3 or -3-wide.",
        ),
        click.option(
            "--photo",
            type=FILE,
            help="A photo of the view, to detect knocks against and to draw the grid on.",
        ),
        click.option(
            "--format",
            "verdict_format",
            type=click.Choice(["table", "json"]),
            default="table",
            help="How to print the verdict.",
        ),
        output_option("CAL.json"),
    ]
    for option in reversed(options):
        command = option(command)
    return command
