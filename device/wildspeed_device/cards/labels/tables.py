"""Tables with a label for each picture, as Timelapse, Wildlife Insights and others export them."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from wildspeed.errors import TableError
from wildspeed.records import DETECTED, RECOGNISED
from wildspeed.tables.columns import Columns, read_columns
from wildspeed.tables.formats import names_no_species, reason_named
from wildspeed.tables.labels import TICK_BOXES, file_paths, ticks, with_plain_labels
from wildspeed.tables.vocabulary import HEADERS, LABEL_HEADERS
from wildspeed_device.cards.labels.applying import FileLabel, LabelFile
from wildspeed_device.cards.labels.keywords import make_label

_SPELLINGS = {
    **{name: HEADERS[name] for name in ("species", "count", "time", "date", "label_source")},
    **{name: HEADERS[name] for name in ("deployment", "site")},
    **LABEL_HEADERS,
    "species": (*HEADERS["species"], "label", "prediction", "class"),
    "analyst": ("analyst", "observer", "classified_by", "reviewer", "created_by"),
    "confidence": (),
    "verified": (),
}
# The names that `--column` takes for a table of labels alone.
LABEL_COLUMNS = frozenset(_SPELLINGS) - {"deployment", "site"}
_MODEL_AS_ANALYST = "computer vision"


def read_label_table(path: Path, columns: Mapping[str, str] | None = None) -> LabelFile:
    """Each picture's label, count and people. `columns` maps our names to the table's headers."""
    named = {name: header for name, header in (columns or {}).items() if name in LABEL_COLUMNS}
    table = read_columns(path, _SPELLINGS, named)
    by_time = "file" not in table and "picture" in table and "time" in table
    if by_time:
        # WildTrax has ids in place of the pictures' names.
        table = table.with_cells({"file": table.text("picture")})
    table.require("file")
    table = with_plain_labels(table)
    table.require("species")
    kinds = ("count", "baited", "on_trail", "downtime", "tick_boxes", "individual")
    notices = table.unused_warnings(*kinds)
    paths, stamps_s = _distinct_paths(table, by_time)
    rows_of = defaultdict(list)
    for row, (file, source) in enumerate(zip(paths, table.text("label_source"), strict=True)):
        # What wildspeed suggested itself is no evidence when it comes back.
        if file and source not in {RECOGNISED, DETECTED}:
            rows_of[file].append(row)
    rows = _Rows(table, notices)
    files = {file: rows.file_label(own) for file, own in rows_of.items()}
    said = {file: label for file, label in files.items() if label.label or label.shows_people}
    return LabelFile(path.name, said, stamps_s, notices, by_time)


def _distinct_paths(table: Columns, by_time: bool) -> tuple[list[str], dict[str, float]]:
    """Each row's path, and the stamps of those that a path alone cannot place.

    Where one path stands for several pictures, their times and cameras are put before it.
    """
    paths = file_paths(table)
    cameras = table.text("deployment" if "deployment" in table else "site")
    stamps_s = _stamps_s(table)
    pictures = defaultdict(set)
    for path, camera, stamp_s in zip(paths, cameras, stamps_s, strict=True):
        pictures[path].add((camera, stamp_s))
    distinct, known_s = [], {}
    for path, camera, stamp_s in zip(paths, cameras, stamps_s, strict=True):
        is_shared = by_time or len(pictures[path]) > 1
        distinct.append(f"{stamp_s}/{camera}/{path}" if is_shared and path else path)
        if stamp_s is not None and (is_shared or "/" not in path):
            known_s[distinct[-1]] = stamp_s
    return distinct, known_s


def _stamps_s(table: Columns) -> list[float | None]:
    """The camera's wall clock in each row. Times only help to match files, so may be unreadable."""
    if "time" in table:
        try:
            times = table.times("time", unreadable=[])
        except TableError:
            return [None] * len(table)
        wall_s = (times.unix_s + times.utc_offset_s) // 1
        known = (times.has_date & times.has_time_of_day).tolist()
        return [stamp_s if ok else None for stamp_s, ok in zip(wall_s.tolist(), known, strict=True)]
    return [None] * len(table)


class _Rows:
    def __init__(self, table: Columns, notices: list[str]) -> None:
        self._name = table.table.path.name
        self._by_model = bool(table.format and table.format.by_model)
        self._species, self._scientific, self._analysts = (
            table.text(name) for name in ("species", "scientific_name", "analyst")
        )
        self._people, self._verified = (
            ticks(table.text(name)) or [False] * len(table) for name in ("person", "verified")
        )
        self._counts = _numbers(table, "count", notices)
        self._confidences = _numbers(table, "confidence", [])

    def file_label(self, rows: list[int]) -> FileLabel:
        """What the rows of one picture say together."""
        checked = [row for row in rows if self._is_by_person(row)]
        shows_people = any(
            self._people[row] or reason_named(self._species[row]) == "person" for row in rows
        )
        named = [row for row in checked or rows if not names_no_species(self._species[row])]
        # One false box does not make a picture empty.
        rows = [r for r in named if reason_named(self._species[r]) != "false_trigger"] or named
        if not rows:
            return FileLabel(shows_people=shows_people)
        names = {self._species[row] for row in rows}
        if any(self._people[row] for row in rows) and not any(map(reason_named, names)):
            names.add(TICK_BOXES["person"])
        analyst, confidence = self._analysts[rows[-1]], max(self._confidences[row] for row in rows)
        label = make_label(
            names,
            f"{analyst[:100]} in {self._name}" if analyst else self._name,
            confidence if 0 <= confidence <= 1 and not checked else None,
            self._scientific[rows[0]],
        )
        count = sum(self._counts[row] for row in rows if 1 <= self._counts[row] < 1e6)
        stated = round(count) if count and len(names) == 1 else None
        return FileLabel(label, bool(checked), stated, shows_people)

    def _is_by_person(self, row: int) -> bool:
        if self._by_model:
            return self._verified[row]
        return self._analysts[row].casefold() != _MODEL_AS_ANALYST


def _numbers(table: Columns, name: str, notices: list[str]) -> list[float]:
    unreadable: list[int] = []
    numbers: list[float] = table.numbers(name, unreadable=unreadable).tolist()
    if unreadable:
        notices.append(
            f"{table.table.place(unreadable[0])}: {name} {table.text(name)[unreadable[0]][:40]!r} "
            f"is not a number. Such cells ({len(unreadable):,}) are taken as blank."
        )
    return numbers
