"""Passages from positions that a person placed, in CTtracking's digidat.csv."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from wildspeed.errors import TableError
from wildspeed.records import Label, Passage, PixelTrack, Status, stable_id
from wildspeed.records.placed import placed_position
from wildspeed.tables.columns import read_columns
from wildspeed.tables.vocabulary import MARK_HEADERS
from wildspeed_calibration.geometry.model import Calibration
from wildspeed_calibration.measure import measure
from wildspeed_device.cards import Card
from wildspeed_device.cards.file_names import match_paths
from wildspeed_device.cards.labels.keywords import make_label
from wildspeed_device.cards.media import MediaFile
from wildspeed_device.replay.chunks.encounters import Encounter
from wildspeed_device.replay.chunks.frame_cache import FrameCache

TRACK_HEADERS = {
    **MARK_HEADERS,
    "sequence_id": ("sequence_id", "sequence", "track", "track_id"),
    "species": ("species", "name"),
}
_MAX_PIXEL = 1e6
_LONGEST_PAUSE_S = 300

_Click = tuple[MediaFile, float, float, str]  # with u, v and the species


def manual_encounters(
    path: Path,
    columns: Mapping[str, str],
    card: Card,
    calibrations: list[Calibration | None],
    deployment: str,
) -> Iterator[Encounter]:
    """Yields a measured encounter for each sequence of clicks in the table at `path`.

    `columns` maps our names to the table's headers. Names not in `TRACK_HEADERS` are skipped.
    """
    views = zip(card.streams, calibrations, strict=True)
    calibration_of = {
        media_file.key: calibration for stream, calibration in views for media_file in stream
    }
    pictures = FrameCache(card.root, card.media_files())
    ranks: dict[str, int] = defaultdict(int)
    for clicks in _tracks(path, _sequences(path, columns, card)):
        first = clicks[0][0]
        label = make_label((species for *_, species in clicks), path.name) or first.label
        identity = stable_id("placed", first.key, ranks[first.key])
        ranks[first.key] += 1
        passage = measure(_passage(identity, clicks, deployment, label), calibration_of[first.key])
        yield Encounter(
            passage, pictures.thumbnail(passage), [media_file for media_file, *_ in clicks]
        )


def _tracks(path: Path, sequences: dict[str, list[_Click]]) -> Iterator[list[_Click]]:
    """Yields each animal's clicks. A long pause splits a sequence, as numbers are reused."""
    for clicks in sequences.values():
        track: list[_Click] = []
        for click in sorted(clicks, key=lambda click: (click[0].burst, click[0].time_s)):
            media_file, before = click[0], track[-1][0] if track else click[0]
            if track and media_file is before:
                raise TableError(
                    f"{path} places one sequence twice in {media_file.media.file}. "
                    "Give each animal its own sequence_id."
                )
            if not 0 <= media_file.time_s - before.time_s <= _LONGEST_PAUSE_S:
                yield track
                track = []
            track.append(click)
        yield track


def _sequences(path: Path, columns: Mapping[str, str], card: Card) -> dict[str, list[_Click]]:
    named = {name: header for name, header in columns.items() if name in TRACK_HEADERS}
    table = read_columns(path, TRACK_HEADERS, named)
    table.require("image_name", "u", "v", "sequence_id")
    names, numbers, species = map(table.text, ("image_name", "sequence_id", "species"))
    heights_m = table.numbers("height")
    us, vs = (table.numbers(name, allow_missing=False).tolist() for name in "uv")
    stills = {
        media_file.media.file: media_file
        for media_file in card.media_files()
        if media_file.header.video is None
    }
    media_files = {
        name: stills[file] for file, name in match_paths(set(names), card.root, stills).items()
    }
    sequences, absent = defaultdict(list), []
    # Rows with a height mark poles.
    for row in (row for row in range(len(table)) if math.isnan(heights_m[row])):
        if not numbers[row] or max(abs(us[row]), abs(vs[row])) > _MAX_PIXEL:
            raise TableError(
                f"{table.table.place(row)} has no sequence_id, or no real pixel. Correct it."
            )
        if names[row] in media_files:
            sequences[numbers[row]].append(
                (media_files[names[row]], us[row], vs[row], species[row])
            )
        else:
            absent.append(names[row])
    if not sequences:
        raise TableError(f"{path} places no animal in a picture of {card.root}. Check both paths.")
    if unplaced := len(stills) - len(media_files):
        card.notices.append(
            f"Only the positions in {path.name} are used, and it does not name {unplaced:,} of "
            "the pictures. Animals that are only in those are not counted."
        )
    if absent:
        card.notices.append(
            f"{len(absent):,} positions in {path.name} are left out, as their pictures, such as "
            f"{absent[0]}, are absent or are in several folders under one name."
        )
    return sequences


def _passage(identity: str, clicks: list[_Click], deployment: str, label: Label | None) -> Passage:
    media_files = [media_file for media_file, *_ in clicks]
    first, width = media_files[0], media_files[0].header.size_px[0]
    positions = [
        placed_position(
            media_file.time_s - first.time_s, u, v, width, index, 0, media_file.burst - first.burst
        )
        for index, (media_file, u, v, _) in enumerate(clicks)
    ]
    track = PixelTrack(
        size_px=first.header.size_px,
        positions=positions,
        files=[media_file.media.file for media_file in media_files],
        timing=max(
            (media_file.timing for media_file in media_files), key=lambda timing: timing.frame_se_s
        ),
        infrared=bool(first.header.infrared),
    )
    return Passage(
        id=identity,
        deployment=deployment,
        clock=first.clock,
        start_s=first.time_s,
        end_s=media_files[-1].time_s,
        status=Status.NOT_MEASURED,
        track=track,
        label=label,
    )
