"""Sorts shots into streams: one view on one clock, in time order, with every frame timed."""

import heapq
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, pairwise

from msgspec.structs import replace

from device.cards.bursts import (
    LONGEST_STEP_S,
    UNKNOWN_TIMING,
    time_stamped,
    time_trigger_stamped,
    time_unstamped,
)
from device.cards.clips import time_videos
from device.cards.clocks import has_stopped
from device.cards.media import Shot
from device.cards.names import camera_folder, natural_order

Stream = list[Shot]

# A video that starts this soon after a still, or the other way round, has the same trigger.
_SAME_TRIGGER_S = 10.0
_SHORTEST_LAPSE_S = 55
_FEWEST_LAPSES = 3


def make_streams(shots: Sequence[Shot], fps: float | None, notices: list[str]) -> list[Stream]:
    views: dict[Hashable, list[Shot]] = defaultdict(list)
    for shot in shots:
        header, clock = shot.header, shot.clock
        kind = header.video is None, shot.stamp_s is None
        views[header.camera, header.size_px, kind, shot.epoch, clock.correction_s].append(shot)
    by_view = [_by_camera(view) for view in views.values()]
    streams = [stream for cameras in by_view for stream in cameras]
    makes = {shot.header.camera for shot in shots} - {""}
    if len(makes) > 1 or len(streams) > len(by_view):
        notices.append(
            "These folders seem to hold more than one camera, and are taken as one deployment. "
            "List each camera's folder in a deployments table."
        )
    videos = [time_videos(stream, fps, notices) for stream in streams if stream[0].header.video]
    stills = [stream for stream in streams if not stream[0].header.video]
    return _numbered(_time_stills(stills, fps, bool(videos), notices) + videos)


def _by_camera(shots: list[Shot]) -> list[Stream]:
    """Folders that overlap in time are different cameras, unless they share one file count."""
    if shots[0].stamp_s is None:
        return [shots]
    folders: dict[str, Stream] = defaultdict(list)
    for shot in sorted(shots, key=_taken):
        folders[camera_folder(shot.media)].append(shot)
    if len(folders) > 1:
        merged = list(
            heapq.merge(*folders.values(), key=lambda shot: (_taken(shot), _number(shot)))
        )
        onward = [
            _number(shot) > _number(before)
            for before, shot in pairwise(merged)
            if camera_folder(shot.media) != camera_folder(before.media)
        ]
        if statistics.fmean(onward) >= 0.9:
            return [merged]
    streams: list[Stream] = []
    for folder in folders.values():
        free = next((one for one in streams if one[-1].time_s <= folder[0].time_s), None)
        if free is None:
            streams.append(folder)
        else:
            free += folder
    return streams


def _taken(shot: Shot) -> tuple[float, int, int]:
    return shot.time_s, shot.header.trigger.event or 0, shot.header.trigger.sequence or 0


def _number(shot: Shot) -> int:
    return shot.media.numbering()[1] or 0


def _time_stills(
    streams: list[Stream], fps: float | None, has_videos: bool, notices: list[str]
) -> list[Stream]:
    # On a card with videos, the stated rate is theirs, unless the stills have no times at all.
    stamped_fps = None if has_videos else fps
    timed = []
    cameras: dict[Hashable, list[Stream]] = defaultdict(list)
    for stream in streams:
        if stream[0].stamp_s is None or has_stopped(stream):
            timed.append(time_unstamped(stream, fps))
        elif _has_one_stamp_a_burst(stream):
            timed.append(time_trigger_stamped(_with_lapses(stream), stamped_fps))
        else:
            cameras[stream[0].header.camera, stream[0].header.size_px].append(_with_lapses(stream))
    if untimed := sum(len(stream) for stream in timed if stream[0].timing == UNKNOWN_TIMING):
        notices.append(
            f"{untimed:,} stills have no stamps that show their rate, so they give no speeds. "
            "Give the rate with --fps, or the times in their names with --time-pattern."
        )
    for group in cameras.values():
        shots = iter(time_stamped(group, stamped_fps))
        timed += [_doubt_order(list(islice(shots, len(stream))), notices) for stream in group]
    return timed


def _has_one_stamp_a_burst(stream: Stream) -> bool:
    """Some cameras give a whole burst its trigger's time. Others' bursts cross into new seconds."""
    gaps_s = (shot.time_s - before.time_s for before, shot in pairwise(stream))
    quick_s = [gap_s for gap_s in gaps_s if gap_s <= LONGEST_STEP_S]
    ties = quick_s.count(0)
    return ties >= max(1, len(quick_s) / 2) and not any(0 < gap_s <= 1 for gap_s in quick_s)


def _doubt_order(stream: Stream, notices: list[str]) -> Stream:
    """Only their names order the stills of one second, and exports often have random names."""
    pairs = [(a, b) for a, b in pairwise(stream) if b.time_s - a.time_s <= LONGEST_STEP_S]
    ties = [(a, b) for a, b in pairs if a.stamp_s == b.stamp_s and not _are_in_turn(a, b)]
    if not ties:
        return stream
    # A count that rolls over goes back too.
    backward = [
        natural_order(b.media.file) < natural_order(a.media.file) and _number(a) % 1000 != 999
        for a, b in pairs
        if a.stamp_s != b.stamp_s and a.media.folder == b.media.folder
    ]
    if sum(backward) <= len(backward) / 4:
        return stream
    notices.append(
        "The names are not in the order of the pictures, so stills that share a second, such as "
        f"{ties[0][0].media.file}, cannot be ordered. Their bursts give no speeds. Use the files "
        "as the camera named them."
    )
    tied = {shot.key for _, shot in ties}
    doubted: Stream = []
    for burst in _bursts(stream):
        is_tied = any(shot.key in tied for shot in burst)
        doubted += [replace(shot, timing=UNKNOWN_TIMING) for shot in burst] if is_tied else burst
    return doubted


def _are_in_turn(before: Shot, shot: Shot) -> bool:
    is_next = shot.media.numbering() == (before.media.numbering()[0], _number(before) + 1)
    return is_next or shot.header.trigger.sequence is not None


def _with_lapses(stream: Stream) -> Stream:
    """Marks lone stills that come at a steady period, on a card whose triggers give bursts."""
    gaps_s = [float("inf"), *(b.time_s - a.time_s for a, b in pairwise(stream)), float("inf")]
    lone = [at for at in range(len(stream)) if min(gaps_s[at : at + 2]) > LONGEST_STEP_S]
    minutes = Counter(round((stream[b].time_s - stream[a].time_s) / 60) for a, b in pairwise(lone))
    period_s = 60 * max(minutes, key=lambda key: minutes[key], default=0)
    numbered = stream[0].header.trigger.event is not None
    if numbered or len(lone) == len(stream) or period_s < _SHORTEST_LAPSE_S:
        return stream
    seconds = {round(stream[at].time_s) for at in lone}
    offsets_s = [side * period_s + slip for side in (-1, 1) for slip in range(-2, 3)]
    steady = [at for at in lone if any(round(stream[at].time_s) + s in seconds for s in offsets_s)]
    # Retriggers after a fixed delay are steady too, but come only in short spells.
    periods = (stream[lone[-1]].time_s - stream[lone[0]].time_s) / period_s
    if len(steady) < max(_FEWEST_LAPSES, len(lone) / 2, periods / 10):
        return stream
    marked = list(stream)
    for at in steady:
        marked[at] = replace(stream[at], time_lapse=True)
    return marked


def _bursts(stream: Stream) -> Iterator[list[Shot]]:
    starts = [at for at, shot in enumerate(stream) if shot.burst or not at]
    return (stream[first:end] for first, end in pairwise([*starts, len(stream)]))


def _moment(shot: Shot) -> tuple[bool, float]:
    return shot.stamp_s is None, shot.true_start_s


def _numbered(streams: Iterable[Stream]) -> list[Stream]:
    """Numbers the card's bursts from 1. A video shares the number of its trigger's stills."""
    bursts = sorted(
        ((burst, place) for place, stream in enumerate(streams) for burst in _bursts(stream)),
        key=lambda pair: _moment(pair[0][0]),
    )
    numbered: dict[int, Stream] = defaultdict(list)
    number, unpaired = 0, None
    for burst, place in bursts:
        paired = unpaired is not None and _same_trigger(unpaired, burst[0])
        number += not paired
        unpaired = None if paired else burst[-1]
        numbered[place] += [replace(shot, burst=number) for shot in burst]
    return list(numbered.values())


def _same_trigger(before: Shot, shot: Shot) -> bool:
    return (
        (before.header.video is None) != (shot.header.video is None)
        and None not in (before.stamp_s, shot.stamp_s)
        and not (before.time_lapse or shot.time_lapse)
        and shot.true_start_s - before.true_end_s <= _SAME_TRIGGER_S
    )
