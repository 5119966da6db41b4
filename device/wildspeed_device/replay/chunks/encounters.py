"""From a chunk's passages to its records: one encounter per animal, and what to leave out."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_field
from itertools import groupby

from msgspec.structs import replace

from wildspeed.records import (
    Burst,
    BurstFile,
    Clock,
    Exclusion,
    Footage,
    Passage,
    Record,
    Status,
    Thumbnail,
    stable_id,
)
from wildspeed.records.counting import exclusion_of, is_encounter, may_show
from wildspeed_device.cards.deployments import Span
from wildspeed_device.cards.media import MediaFile
from wildspeed_device.replay.chunks.privacy import visit_numbers, without_people

_ROUNDING_S = 0.002


@dataclass(frozen=True)
class Encounter:
    """A passage with its thumbnail and the files that show it."""

    passage: Passage
    thumbnail: Thumbnail | None
    # The files that were taken while it lasted.
    media_files: Sequence[MediaFile]

    @classmethod
    def among(
        cls, media_files: Sequence[MediaFile], passage: Passage, thumbnail: Thumbnail | None
    ) -> "Encounter":
        end = bisect_right(
            media_files, passage.end_s + _ROUNDING_S, key=lambda media_file: media_file.time_s
        )
        first = bisect_left(
            media_files, passage.start_s - _ROUNDING_S, key=lambda media_file: media_file.end_s
        )
        return cls(passage, thumbnail, media_files[min(first, max(end - 1, 0)) : max(end, 1)])


def one_per_trigger(views: list[list[Encounter]]) -> Iterator[Encounter]:
    """Yields one view's encounters for each trigger: stills or video, whichever measured best."""
    numbered = [(number, one) for number, view in enumerate(views) for one in view]
    numbered.sort(key=lambda pair: (pair[1].media_files[0].burst, pair[1].passage.start_s))
    rivals: dict[int, list[Encounter]] = {}
    last_burst = 0
    for number, encounter in numbered:
        if encounter.media_files[0].burst > last_burst:
            yield from _best_view(list(rivals.values()))
            rivals = {}
        rivals.setdefault(number, []).append(encounter)
        last_burst = max(last_burst, encounter.media_files[-1].burst)
    yield from _best_view(list(rivals.values()))


def _best_view(views: list[list[Encounter]]) -> Iterator[Encounter]:
    def merit(view: list[Encounter]) -> tuple[bool, int]:
        passages = [encounter.passage for encounter in view]
        frames = sum(len(passage.track.positions) for passage in passages if passage.track)
        return any(passage.status == Status.OK for passage in passages), frames

    best = max(views, key=merit, default=[])
    others = [encounter.passage for view in views if view is not best for encounter in view]
    # Keywords and detectors often cover the stills alone.
    labels = {passage.label.species: passage.label for passage in others if passage.label}
    label = labels.popitem()[1] if len(labels) == 1 else None
    exclusions = {passage.exclusion for passage in others}
    exclusion = exclusions.pop() if len(exclusions) == 1 else None
    shows_person = not all(map(may_show, others))
    for encounter in best:
        passage = encounter.passage
        if passage.label is None and others:
            passage = replace(passage, label=label, exclusion=passage.exclusion or exclusion)
        if shows_person and may_show(passage):
            passage = replace(passage, may_show_person=True)
        yield replace_field(encounter, passage=passage)


def encounter_records(
    encounters: Sequence[Encounter],
    streams: Iterable[Sequence[MediaFile]],
    deployment: str,
    prefix: str,
    excluded: Sequence[Span],
) -> list[Record]:
    """Returns the passages, thumbnails and bursts of `streams`: the files that were read.

    `prefix` goes before each file's name. `excluded` is the time outside the deployment.
    """
    run = stable_id(*(encounter.passage.id for encounter in encounters))
    records: list[Record] = []
    by_burst = defaultdict(list)
    for stream in streams:
        for each in stream:
            by_burst[each.burst].append(each)
        triggered = (each for each in stream if not each.time_lapse)
        for _, files in groupby(triggered, lambda each: each.burst):
            records.append(_burst(list(files), deployment, prefix, excluded))
    for encounter in _with_group_sizes(encounters, visit_numbers(records)):
        # Another run may prefer a trigger's video to its stills, and must be seen to cover both.
        own = list(encounter.media_files)
        triggers = (each for burst in {each.burst for each in own} for each in by_burst[burst])
        own += [each for each in triggers if each.header.video or own[0].header.video]
        footage = Footage(keys=sorted({each.key for each in own}), run=run)
        exclusion = _exclusion(encounter, excluded)
        passage = replace(encounter.passage, footage=footage, exclusion=exclusion)
        records.append(with_prefix(passage, prefix))
        if encounter.thumbnail:
            records.append(encounter.thumbnail)
    return list(without_people(records))


def _with_group_sizes(
    encounters: Sequence[Encounter], visit_of: dict[str, int]
) -> Iterator[Encounter]:
    """Yields the encounters with counts that add up to each visit's stated number of animals.

    People give one count to a whole visit, which the tracker may find as one passage or as many.
    """
    groups = defaultdict(list)
    for encounter in encounters:
        if is_encounter(passage := encounter.passage):
            visit = visit_of.get(encounter.media_files[-1].key, passage.id)
            groups[visit, passage.species].append(encounter)
    counts: dict[str, int] = {}
    for (_, species), group in groups.items():
        own = (each for encounter in group for each in encounter.media_files)
        stated = (
            each.count or 0 for each in own if not each.label or each.label.species == species
        )
        each_count, remainder = divmod(max([len(group), *stated]), len(group))
        counts |= {one.passage.id: each_count + (n < remainder) for n, one in enumerate(group)}
    for encounter in encounters:
        count = counts.get(encounter.passage.id, 1)
        yield replace_field(encounter, passage=replace(encounter.passage, count=count))


def with_prefix(passage: Passage, prefix: str) -> Passage:
    """Returns the passage with `prefix` before the name of each of its files."""
    if not (prefix and (track := passage.track)):
        return passage
    return replace(passage, track=replace(track, files=[prefix + file for file in track.files]))


def _burst(files: list[MediaFile], deployment: str, prefix: str, excluded: Sequence[Span]) -> Burst:
    first = files[0]
    is_setup = any(each.exclusion == Exclusion.SETUP for each in files)
    return Burst(
        id=stable_id("burst", first.key),
        deployment=deployment,
        clock=first.clock,
        timing=first.timing,
        size_px=first.header.size_px,
        files=[
            BurstFile(
                name=prefix + each.media.file,
                key=each.key,
                fingerprint=each.header.fingerprint,
                time_s=each.time_s,
                frame_interval_s=each.frame_interval_s,
                duration_s=round(each.end_s - each.time_s, 3),
            )
            for each in files
        ],
        exclusion=Exclusion.SETUP if is_setup else _outside(first.clock, first.time_s, excluded),
        may_show_person=any(each.shows_people for each in files),
    )


def _outside(clock: Clock, time_s: float, excluded: Sequence[Span]) -> Exclusion | None:
    unix_s = clock.unix_s(time_s)
    if unix_s is None or not clock.trusted:
        return None
    return next((reason for from_s, to_s, reason in excluded if from_s <= unix_s < to_s), None)


def _exclusion(encounter: Encounter, excluded: Sequence[Span]) -> Exclusion | None:
    passage = encounter.passage
    said = {each.exclusion for each in encounter.media_files}
    if Exclusion.SETUP in said:
        return Exclusion.SETUP
    own = Exclusion.FALSE_TRIGGER if said == {Exclusion.FALSE_TRIGGER} else exclusion_of(passage)
    outside = _outside(passage.clock, passage.start_s, excluded)
    # Wider dates lift this one, which must not turn a person or an empty frame into wildlife.
    return (own or outside) if outside == Exclusion.OUTSIDE_DEPLOYMENT else (outside or own)
