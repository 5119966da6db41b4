"""What can be added from the browser, and the commands that add it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from wildspeed.errors import WildspeedError
from wildspeed.zones import parse_zone
from wildspeed_server.cards.folders import CardFolders, measured_folder

Line = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"\A[^\x00-\x1f]*\Z")]
Moment = Annotated[Line, Meta(description="ISO 8601: a date, with or without a time.")]
UploadId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z", description="From POST /api/uploads.")]

AUTOMATIC = "auto"
FILE_FIELDS = ("calibration", "lens", "labels", "tracks")


class CardSource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="card"):
    """One camera's folder on the server's computer. The fields are as in `replay`'s table."""

    folder: Line
    deployment: Line | None = None
    site: Line | None = None
    latitude_deg: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude_deg: Annotated[float, Meta(ge=-180, le=180)] | None = None
    baited: bool = False
    on_trail: bool = False
    covariates: dict[Line, Line | float] = {}
    timezone: Line | None = None
    start: Moment | None = None
    end: Moment | None = None
    calibration: Line = AUTOMATIC
    hfov_deg: Annotated[float, Meta(ge=5, le=150)] | None = None
    lens: Line | None = None
    pole: Line | None = None
    fps: Annotated[float, Meta(ge=0.001, le=10_000)] | None = None
    labels: Line | None = None
    species_tag: Line | None = None
    tracks: Line | None = None
    time_pattern: Line | None = None
    clock_file: Line | None = None
    clock_time: Moment | None = None

    @property
    def lacks_lens(self) -> bool:
        """Whether it is to be calibrated from poles, which cannot be done without the lens."""
        return self.calibration == AUTOMATIC and not (self.hfov_deg or self.lens)


class TableSource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="table"):
    """An uploaded table of passages, or a zipped Camtrap DP package."""

    upload: UploadId
    times: UploadId | None = None
    deployments: UploadId | None = None
    timezone: Line | None = None
    day_first: bool | None = None
    columns: dict[Line, Line] = {}
    angle_unit: Literal["degrees", "radians"] | None = None
    # For a table that could be either a correction of an earlier one or new data.
    mode: Literal["replace", "add"] | None = None


Source = CardSource | TableSource


def check_cards(cards: Sequence[CardSource], folders: CardFolders) -> None:
    """Refuse now what `replay` would refuse only when the card's turn came."""
    for card in cards:
        try:
            _check_card(card, folders)
        except WildspeedError as error:
            raise type(error)(f"{Path(card.folder).name}: {error}") from error
    for outer, inner in pairwise(sorted(folders.resolve(card.folder) for card in cards)):
        if inner.is_relative_to(outer):
            raise WildspeedError(f"The pictures of {inner} are listed twice. Remove one folder.")
    for first, second in pairwise(sorted(card.deployment for card in cards if card.deployment)):
        if first == second:
            raise WildspeedError(f"Two deployments are named {first}. Rename one.")


def _check_card(card: CardSource, folders: CardFolders) -> None:
    _files(card, folders)
    if card.timezone:
        parse_zone(card.timezone)
    if (card.latitude_deg is None) != (card.longitude_deg is None):
        raise WildspeedError("Give both latitude and longitude, or neither.")
    if (card.clock_file is None) != (card.clock_time is None):
        raise WildspeedError("To correct the clock, give both a file and its true time.")
    try:
        start, end, _ = (
            datetime.fromisoformat(text) if text else None
            for text in (card.start, card.end, card.clock_time)
        )
    except ValueError:
        raise WildspeedError("Write each date as 2024-05-01, or 2024-05-01 12:05.") from None
    if start and end and end.date() < start.date():
        raise WildspeedError("The camera was fetched before it was left. Correct the dates.")


def _files(card: CardSource, folders: CardFolders) -> dict[str, object]:
    """Return the options that can name a file, with any path checked against the folders."""
    given = {name: getattr(card, name) for name in FILE_FIELDS}
    return {
        name: text if text is None or is_keyword(name, text) else folders.resolve(text)
        for name, text in given.items()
    }


def is_keyword(field: str, text: str) -> bool:
    """Return whether the value of one of `FILE_FIELDS` is a word that names no file."""
    from wildspeed_calibration.geometry.lens import PRESETS

    words = {"calibration": [AUTOMATIC], "labels": ["folders"], "lens": list(PRESETS)}
    return text in words.get(field, ())


def card_commands(card: CardSource, folders: CardFolders, out: Path, data: Path) -> list[list[str]]:
    """Return the arguments of each `wildspeed` command that adds a card, by way of `out`."""
    folder = folders.resolve(card.folder)
    folders.check_links(folder)
    if records := measured_folder(folder):
        return [["import", str(records), f"--data={data}"]]
    same = ("deployment", "timezone", "start", "end", "fps", "species_tag", "time_pattern")
    options = {name: getattr(card, name) for name in same} | _files(card, folders)
    if card.lacks_lens:
        del options["calibration"]
    elif card.calibration == AUTOMATIC:
        options |= {"hfov": card.hfov_deg, "pole": card.pole}
    options["clock"] = card.clock_file and f"{card.clock_file}={card.clock_time}"
    place = msgspec.structs.asdict(card)
    place = card.covariates | {
        name.removesuffix("_deg"): place[name]
        for name in ("site", "latitude_deg", "longitude_deg", "baited", "on_trail")
        if place[name] is not None
    }
    replay = ["replay", str(folder), f"--out={out}", "--progress=json", *_options(options)]
    replay += [f"--place={name}={value}" for name, value in place.items()]
    return [replay, ["import", str(out), f"--data={data}"]]


def table_command(table: TableSource, files: Mapping[str, Path], data: Path) -> list[str]:
    """Return the arguments of the `import` of `files`, which are by the fields that name them."""
    options = {name: path for name, path in files.items() if name != "upload"}
    same = {"timezone": table.timezone, "angle_unit": table.angle_unit}
    flags = [{True: "day-first", False: "month-first", None: None}[table.day_first], table.mode]
    return [
        *("import", str(files["upload"]), f"--data={data}", *_options({**options, **same})),
        *(f"--column={name}={header}" for name, header in table.columns.items()),
        *(f"--{flag}" for flag in flags if flag),
    ]


def _options(values: Mapping[str, object]) -> list[str]:
    # Joined by `=`, a user's text cannot pass for another option.
    return [f"--{name.replace('_', '-')}={v}" for name, v in values.items() if v is not None]
