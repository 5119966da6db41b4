"""Rows on standard output: a table for people, or CSV or JSON for programs."""

import sys
from collections.abc import Sequence

from wildspeed.movement.data_frames import Rows
from wildspeed.movement.display import fit_tables, in_columns, shown, summary_tables
from wildspeed.movement.fitted import WalkFit
from wildspeed.movement.track import Track
from wildspeed.tables import write_csv
from wildspeed.terminal import print_json, print_table


def print_rows(title: str, rows: Rows, format_: str, columns: Sequence[str] = ()) -> None:
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    whole = in_columns(rows, columns)
    if format_ == "csv":
        write_csv(sys.stdout, columns, whole)
    elif format_ == "json":
        print_json(whole)
    else:
        print_table(title, shown(whole))


def print_fits(tracks: Sequence[Track], fits: Sequence[WalkFit]) -> None:
    for title, rows in summary_tables(tracks).items():
        print_table(title, rows)
    for fit in fits:
        first = fit.rows()[0]
        den = f"{first['den_x']:.8g}, {first['den_y']:.8g}"
        tables = fit_tables(fit)
        print_table(
            f"{fit.track.id}: weights ± standard errors, with the den at {den}", tables["weights"]
        )
        print_table("Models by AIC", tables["models"])
        print_table("Independence in conflicting states", tables["independence"])
        print_table("Step lengths by AIC", tables["lengths"])
