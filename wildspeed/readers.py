"""Readers that other packages register for folders of their own, such as the server's."""

from importlib.metadata import distribution
from pathlib import Path
from types import ModuleType


def registered_reader(path: Path) -> ModuleType | None:
    """A module with `read_survey(path)` and `read_records(path)`, if one accepts this path."""
    entries = distribution("wildspeed").entry_points.select(group="wildspeed.readers")
    readers = (entry.load() for entry in entries)
    return next((reader for reader in readers if reader.accepts(path)), None)
