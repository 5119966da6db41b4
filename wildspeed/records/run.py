"""What a replay has read: the scope of each run, and the bursts of its card."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from wildspeed.records.base import BaseRecord, NonNegative, Part, RecordId, Seconds, Text, stable_id
from wildspeed.records.clock import Clock, Timing
from wildspeed.records.passage import Exclusion
from wildspeed.records.track import Side


class Run(BaseRecord, frozen=True, kw_only=True, tag="run"):
    """One replay of a card. It replaces what earlier runs found in the same files.

    Send it before the records that it lists. The server then waits until all of them have come.
    """

    # Its scope: the keys of the files that it read.
    keys: list[RecordId]
    # The IDs of its passages and its effort.
    records: list[RecordId]

    @classmethod
    def of(cls, keys: Iterable[str], ids: Iterable[str]) -> "Run":
        """Returns the run with these files and records. Its ID depends on the files alone."""
        scope = sorted(set(keys))
        return cls(id=stable_id("run", *scope), keys=scope, records=sorted(set(ids)))


class BurstFile(Part, frozen=True, kw_only=True):
    name: Text  # as tracks name it
    key: RecordId | None = None
    # See `wildspeed.fingerprints`. The next card can be at the same path, with the same names.
    fingerprint: Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,16}-[0-9a-f]{1,8}\Z")] | None = None
    # Of the photo, or of a video's first frame, on the burst's clock.
    time_s: Seconds
    # None for a photo.
    frame_interval_s: Annotated[float, Meta(ge=1e-4, le=1e9)] | None = None
    duration_s: NonNegative = 0.0  # of a video


class Burst(BaseRecord, frozen=True, kw_only=True, tag="burst"):
    """One trigger's files, whether or not anything was found in them. Only `import` reads it."""

    deployment: Text
    clock: Clock
    timing: Timing = Timing()
    size_px: tuple[Side, Side]
    files: Annotated[list[BurstFile], Meta(min_length=1)]
    # Set where it lies outside the deployment, or shows the camera being set up.
    exclusion: Exclusion | None = None
    may_show_person: bool = False
