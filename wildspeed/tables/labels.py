"""Each row's species, count and people, however the tool that wrote a table spreads them out."""

import operator
import re
from collections import defaultdict
from dataclasses import replace

from wildspeed.tables.columns import Columns
from wildspeed.tables.formats import names_no_species
from wildspeed.tables.headers import name_key
from wildspeed.tables.numbers import MISSING

# In the order in which they name a row that has no species.
TICK_BOXES = {"person": "human", **{box: box for box in ("setup", "vehicle", "animal", "empty")}}
# The columns that call for `with_plain_labels`.
LABEL_PARTS = (*TICK_BOXES, "genus", "common_name", "category", "file", "picture", "sequence")

_TICKED = re.compile(r"true|t|yes|y|x|vrai|wahr|verdadero|ja|oui|0*[1-9]\d*(\.0*)?", re.IGNORECASE)
_UNTICKED = re.compile(r"false|f|no|n|faux|falsch|falso|nein|non|0+(\.0*)?", re.IGNORECASE)
# WildTrax's "variable not applicable".
_NO_COUNT = MISSING | {"vna"}


def ticks(cells: list[str]) -> list[bool] | None:
    """Which cells are ticked, or None if they are not tick boxes or counts."""
    values = {cell: bool(_TICKED.fullmatch(cell)) for cell in set(cells)}
    others = (cell for cell, ticked in values.items() if not ticked)
    if all(_UNTICKED.fullmatch(cell) or cell.casefold() in MISSING for cell in others):
        return [values[cell] for cell in cells]
    return None


def with_plain_labels(columns: Columns, *, split_rows: bool = True) -> Columns:
    """The table with one whole name under `species`, and the binomial under `scientific_name`.

    A row with no species takes its name from its category or its tick boxes. With `split_rows`,
    a row that has a second species, as in `Species2`, becomes two rows.
    """
    if "file" in columns and "species" not in columns and ticks(columns.text("animal")) is None:
        found = {**columns.found, "species": columns.found["animal"]}
        columns = replace(columns, found=found).without("animal")
    boxes = [name for name in TICK_BOXES if name in columns]
    # A column headed Person may as well name the observer.
    columns = columns.without(*(name for name in boxes if ticks(columns.text(name)) is None))
    if split_rows:
        columns = _one_species_a_row(columns)
    names_rows = any(name in columns for name in ("category", *TICK_BOXES))
    has_parts = "species" in columns and any(name in columns for name in ("genus", "common_name"))
    if not (names_rows or has_parts or (columns.format and "species" in columns)):
        return columns
    names, scientific = _names(columns)
    names = [name or kind for name, kind in zip(names, columns.text("category"), strict=True)]
    for box, word in TICK_BOXES.items():
        if box in columns:
            ticked = zip(names, ticks(columns.text(box)) or (), strict=True)
            # Wildlife Insights leaves its model's `No CV Result` on what a person marks as blank.
            gives_way = names_no_species if box == "empty" else operator.not_
            names = [word if is_ticked and gives_way(name) else name for name, is_ticked in ticked]
    cells = {"species": names}
    if any(scientific):
        cells["scientific_name"] = scientific
    if "count" in columns:
        counts = columns.text("count")
        cells["count"] = ["" if cell.casefold() in _NO_COUNT else cell for cell in counts]
    return columns.with_cells(cells)


def file_paths(columns: Columns) -> list[str]:
    """Each row's file after its folder, if that has a column, and with forward slashes."""
    roots, folders, files = (
        [cell.replace("\\", "/") for cell in _filled(columns.text(name))]
        for name in ("root_folder", "relative_path", "file")
    )
    # Where Timelapse's tables of several cameras are joined, only their roots tell them apart.
    if len(set(roots)) > 1:
        folders = [f"{a}/{b}".strip("/") for a, b in zip(roots, folders, strict=True)]
    return [
        folder if folder.endswith(f"/{file}") else f"{folder}/{file}" if folder and file else file
        for folder, file in zip(folders, files, strict=True)
    ]


def _filled(cells: list[str]) -> list[str]:
    return ["" if cell in {"NA", "N/A", "#N/A"} else cell for cell in cells]


def _names(columns: Columns) -> tuple[list[str], list[str]]:
    species, genera, common, scientific = (
        _filled(columns.text(name))
        for name in ("species", "genus", "common_name", "scientific_name")
    )
    if "species" in columns.named or not _are_epithets(columns, species, genera, common):
        return species, ["" if names_no_species(name) else name for name in scientific]
    binomials = [
        f"{genus} {epithet}".strip() if genus else ""
        for genus, epithet in zip(genera, species, strict=True)
    ]
    binomials = ["" if name.casefold().startswith("no cv") else name for name in binomials]
    return [a or b or c for a, b, c in zip(common, binomials, species, strict=True)], binomials


def _are_epithets(
    columns: Columns, species: list[str], genera: list[str], common: list[str]
) -> bool:
    """Whether `species` holds only the second half of each scientific name."""
    if not name_key(columns.found.get("species", "")).startswith("species"):
        return False
    if columns.format and "genus" in columns.format.signature:
        return not any(g and s.startswith(f"{g} ") for g, s in zip(genera, species, strict=True))
    names = set(filter(None, species))
    if 2 * sum(name.islower() and " " not in name for name in names) <= len(names):
        return False
    if any(genera):
        return True
    meanings = defaultdict(set)
    for name, common_name in set(zip(species, common, strict=True)):
        if name and common_name:
            meanings[name].add(common_name.casefold())
    return "sapiens" in meanings or any(len(each) > 1 for each in meanings.values())


def _one_species_a_row(columns: Columns) -> Columns:
    """Further species, under `Species2` with `Count2` and so on, get rows of their own."""
    if "species" not in columns:
        return columns
    table, first = columns.table, name_key(columns.found["species"])
    stem, count_stem = (
        name_key(columns.found.get(name, name)).rstrip("0123456789")
        for name in ("species", "count")
    )
    numbers = [
        key[len(stem) :]
        for key in dict.fromkeys(map(name_key, table.columns))
        if key != first and key.startswith(stem) and key[len(stem) :].isdecimal()
    ]
    if not numbers:
        return columns
    rows, species, counts = list(range(len(table))), columns.text("species"), columns.text("count")
    for number in numbers:
        names = _filled(table.text(stem + number))
        own = table.text(count_stem + number) if count_stem + number in table else [""] * len(names)
        further = [row for row, name in enumerate(names) if name]
        rows += further
        species += [names[row] for row in further]
        counts += [own[row] for row in further]
    used = [each + number for each in (stem, count_stem) for number in numbers]
    split = replace(columns, table=table.take(rows).without_columns(used))
    return split.with_cells({"species": species, **({"count": counts} if any(counts) else {})})
