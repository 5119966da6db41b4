"""The time whose pictures could not be read, which is no effort.

An unread visit takes with it the wait since the last one that was read. The visits that remain
then keep their own waits, so the trap rate stays unbiased.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from statistics import median

from msgspec.structs import replace

from wildspeed.durations import VISIT_GAP_S
from wildspeed.records import Effort, stable_id
from wildspeed.suffixes import VIDEO_SUFFIXES
from wildspeed_device.cards import Card
from wildspeed_device.cards.deployments import Period
from wildspeed_device.cards.media import FileProblem, FileStatus, FoundFile, MediaFile, split_visits

# A damaged video still gives its other frames.
_VIDEO_UNREAD = {FileStatus.UNREADABLE, FileStatus.TRACKER_FAULT}
_HEADER_UNREAD = {FileStatus.UNREADABLE, FileStatus.EMPTY, FileStatus.CORRUPT, FileStatus.TRUNCATED}


def was_read(media_file: MediaFile, problems: Mapping[str, FileProblem]) -> bool:
    """True if the file's frames reached the tracker."""
    problem = problems.get(media_file.media.file)
    return problem is None or bool(media_file.header.video and problem.status not in _VIDEO_UNREAD)


def undecoded_time(
    media_files: Iterable[MediaFile],
    earlier: Iterable[MediaFile],
    problems: Mapping[str, FileProblem],
    deployment: str,
) -> Iterator[Effort]:
    """Yields downtime for each visit of which no file was read. `earlier` files precede these."""
    dated = (each for each in media_files if each.stamp_s is not None and not each.time_lapse)
    before = max(earlier, key=lambda each: each.true_end_s, default=None)
    for visit in split_visits(sorted(dated, key=lambda each: each.true_start_s)):
        first = visit[0]
        if not any(was_read(each, problems) for each in visit):
            follows = before and _on_one_clock(before, first)
            start_s = before.true_end_s if before and follows else first.true_start_s
            yield _downtime(first, start_s, visit[-1].true_end_s, deployment)
        before = visit[-1]


def unopened_time(card: Card, period: Period, deployment: str) -> Iterator[Effort]:
    """Yields downtime for files whose headers, and so whose times, could not be read.

    They lie between their neighbours in name order. If they amount to k usual visits, the time
    between those neighbours is k + 1 waits, of which k are lost.
    """
    dated = {each.media.name: each for each in card.media_files() if each.stamp_s is not None}
    kinds = {_is_video(each.media) for each in dated.values()}

    def is_lost(file: FoundFile) -> bool:
        problem = card.problems.get(file.file)
        return bool(problem and problem.status in _HEADER_UNREAD and _is_video(file) in kinds)

    files = [file for file in card.files if file.name in dated or is_lost(file)]
    if len(files) == len(dated):
        return
    in_order = sorted(dated.values(), key=lambda each: each.true_start_s)
    files_per_visit = median(map(len, split_visits(in_order)))
    starts_s = [each.true_start_s for each in in_order]
    groups = [list(group) for _, group in groupby(files, is_lost)]
    for previous, lost, following in zip([[], *groups], groups, [*groups[1:], []], strict=False):
        # A folder that cannot be opened holds any number of them.
        is_folder = any(file.file.endswith("/") for file in lost)
        lost_share = 1 if is_folder else 1 - 1 / (1 + round(len(lost) / files_per_visit))
        if not (is_lost(lost[0]) and lost_share):
            continue
        before = dated[previous[-1].name] if previous else None
        after = dated[following[0].name] if following else None
        start_s = before.true_end_s if before else period.start_s
        end_s = after.true_start_s if after else period.end_s
        known = before or after
        if known is None or start_s is None or end_s is None or end_s - start_s < VISIT_GAP_S:
            continue
        # Where names are not in time order, neighbours say nothing.
        is_silent = bisect_right(starts_s, start_s) == bisect_right(starts_s, end_s - 1)
        if is_silent and (not (before and after) or _on_one_clock(before, after)):
            yield _downtime(known, start_s, start_s + lost_share * (end_s - start_s), deployment)


def _is_video(file: FoundFile) -> bool:
    return file.suffix in VIDEO_SUFFIXES


def _on_one_clock(first: MediaFile, second: MediaFile) -> bool:
    both_trusted = first.clock.trusted and second.clock.trusted
    is_unbroken = both_trusted or first.clock_segment == second.clock_segment
    return first.stamp_s is not None and is_unbroken


def _downtime(known: MediaFile, start_s: float, end_s: float, deployment: str) -> Effort:
    return Effort(
        id=stable_id("downtime", known.key, round(end_s - known.true_start_s)),
        deployment=deployment,
        clock=replace(known.clock, correction_s=0.0),
        start_s=min(start_s, end_s),
        end_s=end_s,
        downtime=True,
    )
