"""Other tools' exports from Python, the command and the dashboard, at two sizes.

Python's baseline is pandas' plain reading of the same file.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import exports
from benchmarks.adding import job_s, upload
from benchmarks.harness import Figure, call_figure, command_figure, time_call
from tests.services import serving
from wildspeed.estimates import read_survey
from wildspeed.movement import read_tracks
from wildspeed_device.cards.labels.sources import read_label_file

ROWS = 30_000, 300_000


def _reading(work: str, read: Callable[[Path], object], path: Path) -> Figure:
    ours, plain = (time_call(partial(call, path), 1) for call in (read, pd.read_csv))
    return Figure(f"{work} (CPU)", ours.cpu_s, "s", plain.cpu_s)


def _picture_tables(path: Path, count: int) -> Iterator[Figure]:
    rows = list(exports.pictures(count))
    for name, layout in exports.PICTURE_TABLES.items():
        exports.write_table(path, layout, rows)
        work = f"{name}, {count:,} rows"
        yield _reading(f"`read_survey`, {work}", read_survey, path)
        yield _reading(f"`--labels`, {work}", read_label_file, path)
        yield command_figure(f"`estimate`, {work}", "estimate", path)
        with serving(path.with_name(work)) as server:
            source = {"type": "table", "upload": upload(server, path)}
            wall_s = job_s(server, "/api/cards", {"sources": [source]})
        yield Figure(f"Add a table, {work}", wall_s, "s")


def _collar_tables(path: Path, count: int) -> Iterator[Figure]:
    rows = list(exports.fixes(count))
    for name, layout in exports.COLLAR_TABLES.items():
        exports.write_table(path, layout, rows)
        work = f"{name}, {count:,} rows"
        yield _reading(f"`read_tracks`, {work}", read_tracks, path)
        yield command_figure(f"`walk range`, {work}", "walk", "range", path)


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        table, boxes = Path(folder, "table.csv"), Path(folder, "boxes.json")
        for count in ROWS:
            yield from _picture_tables(table, count)
            yield from _collar_tables(table, count)
            exports.write_addaxai_json(boxes, count)
            work = f"`--labels`, AddaxAI's JSON, {count:,} files"
            yield call_figure(work, partial(read_label_file, boxes), 1)
