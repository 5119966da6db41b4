"""Tracks as a table that `read_tracks` reads."""

from collections.abc import Sequence
from typing import TextIO

from wildspeed.movement.track import Track
from wildspeed.tables import csv_lines

_ROWS_AT_ONCE = 50_000


def write_tracks(stream: TextIO, tracks: Sequence[Track]) -> None:
    """As CSV, in longitude and latitude where they are known. Times are UTC."""
    degrees = tracks[0].projection is not None
    stream.write("id,time,longitude,latitude\n" if degrees else "id,time,x,y\n")
    line = "%s,%sZ,%.8f,%.8f\n" if degrees else "%s,%sZ,%.3f,%.3f\n"
    for track in tracks:
        # Only the id needs the CSV writer's care, and millions of rows are quicker without it.
        name = next(csv_lines([track.id], [])).removesuffix("\n")
        moments = track.times_utc
        unit = "ms" if (track.time_s % 1).any() else "s"
        for first in range(0, len(track), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            times = moments[block].astype(f"datetime64[{unit}]").astype(str).tolist()
            x, y = track.on_the_map(track.xy_m[block]).T.tolist()
            stream.write("".join([line % (name, *fix) for fix in zip(times, x, y, strict=True)]))
