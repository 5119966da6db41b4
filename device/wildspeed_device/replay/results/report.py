"""report.html: estimates, tracks drawn on their frames, and what was left out."""

from collections import Counter

from msgspec.structs import replace

from wildspeed.effort import effort_days
from wildspeed.records import UNRELIABLE_GRADES, Effort, Exclusion, Status, counting
from wildspeed.reports import load_page, render_page
from wildspeed_device.cards.media import FileStatus
from wildspeed_device.replay.results.estimating import Estimates
from wildspeed_device.replay.results.summary import DeploymentSummary, Summary

_Row = dict[str, str]

_PAGE = "wildspeed_device.replay.results", "replay.html"

_MEANINGS: dict[str, str] = {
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
    Exclusion.UNTRIGGERED: "A field unit's lens saw it, but its sensor did not.",
    counting.ZERO_SPEED: "The animal did not move.",
    counting.TOO_SLOW: f"Its speed is {counting.MIN_SPEED_M_S} m/s or less.",
    counting.TOO_FAST: f"Its speed is {counting.MAX_SPEED_M_S:g} m/s or more.",
    counting.BAITED: "Bait changes how animals move.",
    **{
        f"{grade}_calibration": f"Its calibration is {grade}, so estimates leave its speed out."
        for grade in UNRELIABLE_GRADES
    },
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
    FileStatus.TOO_NARROW: "Too long and narrow to be a camera's frame.",
    FileStatus.TRACKER_FAULT: "wildspeed itself failed, so this visit's passages may be missing.",
    FileStatus.UNREADABLE: "The file could not be opened or read.",
}


def load_report() -> None:
    load_page(*_PAGE)


def render_report(summary: Summary, estimates: Estimates) -> str:
    table, warnings = estimates
    return render_page(
        *_PAGE,
        summary=summary,
        unreliable_grades=UNRELIABLE_GRADES,
        estimates=table,
        warnings=warnings,
        deployments=[_deployment_row(each) for each in summary.deployments.values()],
        without_speed=_reasons(summary.passages, "Passages"),
        unused=_reasons(summary.files, "Files"),
        damaged=[
            {"File": row["file"], "Status": row["status"], "Cause": row["note"]}
            for row in summary.damaged
        ],
    )


def _deployment_row(deployment: DeploymentSummary) -> _Row:
    frame_intervals = (
        f"{interval_s:.3f}{f' ± {interval_s * error:.3f}' if error else ''} s by {light}"
        for light, (interval_s, error) in deployment.frame_intervals.items()
    )
    return {
        "Deployment": deployment.name,
        "Days": _days(deployment.efforts),
        "Files": f"{deployment.media_files:,}",
        "Bursts": f"{deployment.bursts:,}",
        "Passages": f"{deployment.passages:,}",
        "Speeds": f"{deployment.speeds:,}",
        "Calibration": ", ".join(sorted(deployment.grades)),
        "Between stills": ", ".join(frame_intervals),
    }


def _days(efforts: list[Effort]) -> str:
    if stated := sum(effort_days(efforts).values()):
        return f"{stated:.1f}"
    spans = effort_days(replace(each, inferred=False) for each in efforts)
    return f"{sum(spans.values()):.1f} between pictures"


def _reasons(counts: Counter[str], kind: str) -> list[_Row]:
    return [
        {kind: f"{count:,}", "Status": status, "Meaning": _MEANINGS.get(status, "")}
        for status, count in counts.most_common()
        if status != Status.OK
    ]
