"""Takes a request for an edit: once, however often it is sent."""

import logging
import threading

import msgspec

from wildspeed.records import stable_id
from wildspeed_server.edit_requests import deployments, passages
from wildspeed_server.folder import DataFolder
from wildspeed_server.live.read_model import ReadModel
from wildspeed_server.store import Store
from wildspeed_server.store.survey.edits import Details, Edit, Merge, Review
from wildspeed_server.store.survey.history import find_repeat, make_edit

Request = (
    Review
    | Merge
    | passages.PositionRequest
    | passages.PositionsRequest
    | passages.SplitRequest
    | deployments.Calibrate
    | deployments.ClockRequest
    | deployments.PeriodRequest
    | deployments.Move
    | Details
)

logger = logging.getLogger(__name__)
# Each edit is completed from the state that the last one left. One server has a data folder.
_one_at_a_time = threading.Lock()


def submit(
    store: Store, folder: DataFolder, read_model: ReadModel, asked: Request, user: str | None
) -> int:
    """Makes the edit and returns its ID. A repeat, such as a double click, returns the first's."""
    with _one_at_a_time:
        if isinstance(asked, deployments.Calibrate):
            # The same words make another edit once the camera has had a new calibration.
            meant: object = deployments.recalibration(store, read_model.current(), asked)
        else:
            meant = asked
        request_hash = stable_id(user, msgspec.json.encode(meant))
        if repeated := find_repeat(store, request_hash):
            return repeated
        edit, frames = _completed(store, read_model, asked)
        edit_id = make_edit(store, edit, user, request_hash, frames)
    if isinstance(asked, Review):
        _copy_released_pictures(store, folder, asked)
    return edit_id


def _completed(store: Store, read_model: ReadModel, asked: Request) -> tuple[Edit, str]:
    """The edit to store, and the words for its frames."""
    match asked:
        case passages.PositionRequest() | passages.PositionsRequest() | passages.SplitRequest():
            return passages.frame_edit(store, asked)
        case Merge():
            passages.check_merge(store, asked)
        case deployments.Calibrate():
            return deployments.recalibration(store, read_model.current(), asked), ""
        case deployments.ClockRequest():
            return deployments.clock_correction(store, read_model.current(), asked), ""
        case deployments.PeriodRequest():
            return deployments.stated_period(read_model.current(), asked), ""
        case deployments.Move():
            return deployments.camera_move(store, read_model.current(), asked), ""
    return asked, ""


def _copy_released_pictures(store: Store, folder: DataFolder, review: Review) -> None:
    """Copies the pictures of reviewed passages that had been taken for people."""
    from wildspeed_server.importing.pictures import copy_pictures

    problems: list[str] = []
    copy_pictures(store, folder, review.passages, problems)
    for problem in problems:
        logger.warning("%s", problem)
