"""Reads and writes the tables of control points, poles and pixels that users keep."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wildspeed.arrays import Floats
from wildspeed.errors import CalibrationError
from wildspeed.tables import Table, csv_lines
from wildspeed.tables.columns import Columns, read_columns
from wildspeed.tables.vocabulary import MARK_HEADERS, PIXEL_HEADERS
from wildspeed_calibration.fitting.pole_marks import Poles, gather_poles
from wildspeed_calibration.geometry.model import Calibration

log = logging.getLogger(__name__)

# The table's own header for each of our column names.
OwnHeaders = Mapping[str, str] | None
POSITION_COLUMNS = ("u", "v", "x_m", "y_m", "distance_m", "distance_se_m", "angle_deg", "reason")
_SIZE_COLUMNS = ("image_width", "image_height")
_POINT_HEADERS = {
    **{name: (name, f"{name}_px") for name in "uv"},
    "x_m": ("x_m", "easting", "easting_m", "x"),
    "y_m": ("y_m", "northing", "northing_m", "y"),
}
_POLE_HEADERS = {
    **MARK_HEADERS,
    "distance": ("distance", "distance_m", "distance_cm"),
    **{name: (name,) for name in _SIZE_COLUMNS},
}


@dataclass(frozen=True)
class PoleTable:
    """A table's rows that are marks on poles."""

    names: list[str]
    pixels_px: Floats
    heights_m: Floats
    taped_m: Floats | None
    size_px: tuple[int, int] | None  # where the table states it

    def poles(self, size_px: tuple[int, int]) -> Poles:
        return gather_poles(self.names, self.pixels_px, self.heights_m, size_px, self.taped_m)


def position_rows(calibration: Calibration, pixels_px: ArrayLike) -> Iterator[dict[str, object]]:
    """Yields each pixel's ground position, or the reason for none, in `POSITION_COLUMNS`."""
    found = calibration.locate(pixels_px)
    results = np.c_[found.xy_m, found.distance_m, found.distance_se_m, found.angle_deg]
    numbers = np.c_[np.reshape(pixels_px, (-1, 2)), results.round(5) + 0.0]
    for row, reason in zip(numbers, found.reason, strict=True):
        yield dict(zip(POSITION_COLUMNS, [*row.tolist(), reason], strict=True))


def poles_csv(poles: Poles) -> bytes:
    """Returns the marks as CTtracking's digidat.csv, with the pictures' size."""
    columns = ("image_name", "x", "y", "height", *_SIZE_COLUMNS)
    cells = ((m.image, m.u, m.v, m.height_m, *poles.size_px) for m in poles.marks)
    rows = (dict(zip(columns, row, strict=True)) for row in cells)
    return "".join(csv_lines(columns, rows)).encode()


def read_pixels(path: Path, columns: OwnHeaders = None) -> Floats:
    """NaN where a cell is blank or no number, so that every row can be answered."""
    table = read_columns(path, PIXEL_HEADERS, columns)
    table.require("u", "v")
    unreadable: list[int] = []
    pixels_px = np.column_stack([table.numbers(name, unreadable=unreadable) for name in "uv"])
    if unreadable:
        place, count = table.table.place(min(unreadable)), len(set(unreadable))
        log.warning("%s is not a pixel. Such rows (%d in all) get no position.", place, count)
    return pixels_px


def read_points(path: Path, columns: OwnHeaders = None) -> tuple[Floats, Floats, list[str]]:
    """Pixels, ground positions, and a name for each point."""
    table = read_columns(path, _POINT_HEADERS, columns)
    table.require(*_POINT_HEADERS)
    names = [f"line {line}" for line in table.table.lines]
    return _pairs(table, "u", "v"), _pairs(table, "x_m", "y_m"), names


def read_pole_table(path: Path, columns: OwnHeaders = None) -> PoleTable:
    """Reads CTtracking's digidat.csv: one row per mark; rows with no height are animals."""
    table = read_columns(path, _POLE_HEADERS, columns)
    table.require(*MARK_HEADERS)
    heights_m = table.numbers("height")
    rows = np.flatnonzero(np.isfinite(heights_m))
    if animals := len(table) - len(rows):
        log.info("%d rows have no height, so are taken as animal positions, not poles.", animals)
    _check_one_deployment(table.table)
    names, pixels_px = table.text("image_name"), np.c_[table.numbers("u"), table.numbers("v")]
    for row in rows:
        if not names[row] or np.isnan(pixels_px[row]).any():
            raise CalibrationError(
                f"line {table.table.lines[row]} has a height but no image name or no pixel. "
                "Fill it in, or delete the row."
            )
    taped_m = table.numbers("distance")[rows] if "distance" in table else None
    pole_names = [names[row] for row in rows]
    return PoleTable(pole_names, pixels_px[rows], heights_m[rows], taped_m, _stated_size(table))


def _stated_size(table: Columns) -> tuple[int, int] | None:
    if not all(name in table for name in _SIZE_COLUMNS):
        return None
    sizes_px = np.column_stack([table.numbers(name) for name in _SIZE_COLUMNS])
    sizes_px = np.unique(sizes_px[np.all((sizes_px >= 10) & (sizes_px < 1e5), axis=1)], axis=0)
    if len(sizes_px) > 1:
        raise CalibrationError("Its pictures have several sizes. Give each size its own file.")
    return (int(sizes_px[0, 0]), int(sizes_px[0, 1])) if len(sizes_px) else None


def _pairs(table: Columns, *names: str) -> Floats:
    return np.column_stack([table.numbers(name, allow_missing=False) for name in names])


def _check_one_deployment(table: Table) -> None:
    for column in ("deployment", "deployment_id", "folder"):
        if column in table and len(values := sorted(set(table.text(column)) - {""})) > 1:
            raise CalibrationError(
                f"Its {column} column has several values ({', '.join(values[:3])}). "
                "A calibration is for one camera position: give each its own file."
            )
