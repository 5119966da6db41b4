"""report.html: estimates, tracks drawn on their frames, and what was left out."""

from collections.abc import Iterable

from device.cards.media import FileStatus
from device.replay.summary import Summary
from wildspeed.records import Exclusion, Record, Status
from wildspeed.reports import render_page

FEWEST_SPEEDS = 5

MEANINGS: dict[str, str] = {
    Status.NO_CALIBRATION: "No calibration fits these frames, so pixels cannot become metres.",
    Status.SEEN_ONCE: "The animal is in one frame only.",
    Status.HIDDEN: "Cover hides the animal, or the ground beneath it.",
    Status.AT_FRAME_EDGE: "Too much of the animal is outside the frame.",
    Status.OUTSIDE_CALIBRATION: "The track is off the calibrated ground.",
    Status.TOO_FAR: "The animal is too far away for its distance to be measured.",
    Status.POOR_TRACK: "The track is too broken or uncertain to give a path.",
    Status.NO_TIMING: "The time between its frames is not known well enough.",
    Status.CAMERA_MOVED: "The camera has moved since it was calibrated.",
    Exclusion.PERSON: "A person.",
    Exclusion.VEHICLE: "A vehicle.",
    Exclusion.FALSE_TRIGGER: "Labelled as empty.",
    Exclusion.SETUP: "A visit to set up or fetch the camera.",
    Exclusion.OUTSIDE_DEPLOYMENT: "Before the deployment's start, or after its end.",
    Exclusion.REACTION: "The animal reacted to the camera.",
    FileStatus.HIDDEN: "A computer's own hidden files.",
    FileStatus.NOT_MEDIA: "Neither a picture nor a video.",
    FileStatus.UNSUPPORTED: "A kind of file that cannot be read here.",
    FileStatus.DUPLICATE: "A copy, thumbnail or conversion of another file, which was used.",
    FileStatus.NO_TIME: "No stamp, so it cannot be placed among the stills beside it.",
    FileStatus.EMPTY: "No content.",
    FileStatus.CORRUPT: "Damaged. A video's other frames were used.",
    FileStatus.TRUNCATED: "Cut short. A video was used as far as it goes.",
    FileStatus.TOO_LARGE: "Over the size limit.",
    FileStatus.TOO_SMALL: "Too small to be a camera's frame.",
    FileStatus.TRACKER_FAULT: "wildspeed itself failed, so this visit's passages may be missing.",
    FileStatus.UNREADABLE: "The file could not be opened or read.",
}


def render_report(summary: Summary, records: Iterable[Record]) -> str:
    estimable = max(summary.speeds.values(), default=0) >= FEWEST_SPEEDS
    estimates = _estimates(records) if estimable else []
    context = {"summary": summary, "meanings": MEANINGS, "estimates": estimates}
    return render_page("device.replay", "replay.html", **context)


def _estimates(records: Iterable[Record]) -> list[dict[str, object]]:
    # Loading this takes longer than replaying a small card.
    from wildspeed.estimates import Survey, estimate

    return [
        species.row() | {"warnings": species.warnings}
        for species in estimate(Survey.from_records(records))
    ]
