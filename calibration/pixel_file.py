"""The table of pixels that `locate` answers."""

import logging
from pathlib import Path

import numpy as np

from wildspeed.arrays import Floats
from wildspeed.tables import read_table

log = logging.getLogger(__name__)

PIXEL_ALIASES = {"u": ("u_px", "x", "x_px"), "v": ("v_px", "y", "y_px")}


def read_pixels(path: Path) -> Floats:
    """NaN where a cell is blank or no number, so that every row can be answered."""
    table = read_table(path, required=("u", "v"), aliases=PIXEL_ALIASES)
    unreadable: list[int] = []
    pixels_px = np.column_stack([table.numbers(name, unreadable=unreadable) for name in "uv"])
    if unreadable:
        place, count = table.place(min(unreadable)), len(set(unreadable))
        log.warning("%s is not a pixel. Such rows (%d in all) get no position.", place, count)
    return pixels_px
