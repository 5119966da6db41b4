"""Edits in words, for the history."""

from datetime import timedelta

from msgspec import UNSET

from server.store.edits import ClockCorrection, Details, Edit, Recalibration, Retrack, Review, Split
from wildspeed.units import HOUR_S


def summarise(edit: Edit) -> str:
    match edit:
        case Review():
            return _summarise_review(edit)
        case Retrack():
            return f"Corrected the positions of passage {edit.passage}"
        case Recalibration():
            return f"Applied calibration {edit.calibration_id} to {edit.deployment}"
        case ClockCorrection():
            times = "untrusted times" if edit.only_untrusted else "times"
            direction = "back" if edit.shift_s < 0 else "forward"
            shift = timedelta(seconds=round(abs(edit.shift_s)))
            zone = "" if edit.utc_offset_s is None else f", at UTC{edit.utc_offset_s / HOUR_S:+g}"
            return f"Put the {times} of {edit.deployment} {direction} by {shift}{zone}"
        case Details():
            words = ", ".join(name.removesuffix("_deg").replace("_", " ") for name in edit.given())
            return f"Described {edit.deployment}: {words or 'no change'}"
        case Split():
            return f"Moved the camera of {edit.deployment}, starting {edit.name}"


def _summarise_review(review: Review) -> str:
    count = len(set(review.passages))
    subject = f"{count:,} passage{'' if count == 1 else 's'}"
    marks = []
    if review.species is not UNSET:
        marks.append((review.species or "").strip() or "unlabelled")
    if review.exclusion is not UNSET:
        marks.append(review.exclusion.replace("_", " ") if review.exclusion else "included")
    if not marks:
        return f"Accepted {subject}"
    return (
        f"{'Marked' if review.species is UNSET else 'Labelled'} {subject} as {' and '.join(marks)}"
    )
