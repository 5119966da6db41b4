"""Rows on standard output: a table for people, or CSV or JSON for programs."""

import sys
from collections.abc import Mapping, Sequence

import msgspec

from wildspeed.movement.display import Shown, fit_tables, shown, summary_rows
from wildspeed.movement.fitted import WalkFit
from wildspeed.movement.track import Track
from wildspeed.tables import write_csv

Rows = Sequence[Mapping[str, object]]


def print_table(title: str, rows: Shown) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Text, so that brackets in users' names are not read as markup.
    table = Table(*rows[0], box=box.SIMPLE_HEAD, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(Text, row.values()))
    console = Console(width=None if sys.stdout.isatty() else 200)
    console.print(Text(title, style="bold"), table)


def print_rows(title: str, rows: Rows, format_: str, columns: Sequence[str] = ()) -> None:
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    whole = [{name: row.get(name) for name in columns} for row in rows]
    if format_ == "csv":
        write_csv(sys.stdout, columns, whole)
    elif format_ == "json":
        print(msgspec.json.format(msgspec.json.encode(whole)).decode())
    else:
        print_table(title, shown(whole))


def print_fits(tracks: Sequence[Track], fits: Sequence[WalkFit]) -> None:
    print_table("Tracks", summary_rows(tracks))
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
