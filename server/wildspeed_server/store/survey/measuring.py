"""Measures stored passages again, when an edit or a later run changes a track or calibration."""

from functools import cache, partial
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from wildspeed.errors import CalibrationError
from wildspeed.records import (
    CalibrationRecord,
    Deployment,
    Measurement,
    Passage,
    Status,
    deployment_id,
)
from wildspeed_server.store.codec import load_record, pack, unpack

if TYPE_CHECKING:
    from wildspeed_calibration.geometry.model import Calibration


def load_calibration(connection: Connection, calibration_id: str | None) -> "Calibration | None":
    from wildspeed_calibration.geometry.model import Calibration

    record = load_record(connection, CalibrationRecord, calibration_id)
    return Calibration.from_record(record) if record else None


def stated_calibration_id(connection: Connection, deployment: str) -> str | None:
    """Returns the ID of the calibration that the deployment's own record names."""
    record = load_record(connection, Deployment, deployment_id(deployment))
    return record.calibration_id if record else None


class Measurer:
    """Measures passages with the stored calibrations, each of which is loaded once."""

    def __init__(self, connection: Connection) -> None:
        self._calibration = cache(partial(load_calibration, connection))

    def measured(self, passage: Passage, calibration_id: str | None) -> Passage:
        """Returns the passage measured afresh from its track."""
        bare = replace(passage, status=Status.NOT_MEASURED, measurement=Measurement())
        return self._measure(bare, calibration_id)

    @staticmethod
    def unshifted(passage: Passage) -> Passage:
        """Returns it without any camera shift, as that was relative to another view."""
        assert passage.track is not None
        fault = None if passage.track.fault == Status.CAMERA_MOVED else passage.track.fault
        return replace(passage, track=replace(passage.track, realignment=None, fault=fault))

    def in_place_of(self, new: Passage, former: Passage) -> Passage:
        """Returns `new`, measured with `former`'s calibration if it came with none of its own."""
        if new.calibration_id or not (new.track and former.track and former.calibration_id):
            return new
        # Only a replay with a calibration watches for knocks.
        moved = former.track.fault == Status.CAMERA_MOVED
        fault = former.track.fault if moved else new.track.fault
        track = replace(new.track, realignment=former.track.realignment, fault=fault)
        return self._measure(replace(new, track=track), former.calibration_id)

    def _measure(self, passage: Passage, calibration_id: str | None) -> Passage:
        from wildspeed_calibration.measure import measure

        try:
            # Through its stored form, which refuses the wild values that a wild track can give.
            return unpack(pack(measure(passage, self._calibration(calibration_id))), Passage)
        except CalibrationError:
            # The pictures have changed shape, say, so the camera no longer has that view.
            return measure(passage, None)
        except (ValueError, msgspec.ValidationError):
            return passage
