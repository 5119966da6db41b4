"""The sources of `replay --labels`: folder names, tables and detectors' output."""

from collections.abc import Mapping
from pathlib import Path

from wildspeed_device.cards.labels.applying import LabelFile
from wildspeed_device.cards.labels.detectors import read_detector_output

FOLDERS = "folders"


def read_label_file(path: Path, columns: Mapping[str, str] | None = None) -> LabelFile:
    """A table's or a detector's labels. `columns` maps our names to a table's headers."""
    if path.suffix.lower() == ".json":
        return read_detector_output(path)
    from wildspeed_device.cards.labels.tables import read_label_table

    return read_label_table(path, columns)
