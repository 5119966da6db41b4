"""Bringing replays' folders, units' cards, tables and Camtrap DP packages into the store."""

from server.importing.sources import TableOptions, import_path

__all__ = ["TableOptions", "import_path"]
