"""Bringing replays' folders, units' cards, tables and Camtrap DP packages into the store."""

from wildspeed_server.importing.sources import (
    ImportOptions,
    import_path,
    withdraw_path,
    withdraw_sources,
)

__all__ = ["ImportOptions", "import_path", "withdraw_path", "withdraw_sources"]
