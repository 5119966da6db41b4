"""Bursts in which nothing was found, as passages: a sample to audit for misses, or all of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from sqlalchemy import Connection, select

from wildspeed.durations import VISIT_GAP_S
from wildspeed.records import Burst, Exclusion, Footage, Passage, Status, deployment_id, stable_id
from wildspeed.records.matching import NOT_FOUND_BY_A_RUN
from wildspeed_server.store.codec import tag
from wildspeed_server.store.database import batches_of
from wildspeed_server.store.survey.frames import FrameList, load_frame_lists
from wildspeed_server.store.survey.materialise import load_originals
from wildspeed_server.store.tables import context, file_keys, passages

AUDITED_PER_DEPLOYMENT = 30
# What set a camera off is in view at the start of its video.
AUDITED_VIDEO_S = 5.0
# Cameras reuse their file names, so a name proves nothing without a time.
SAME_FILE_S = 3600


def stored_bursts(connection: Connection, bursts: Sequence[Burst]) -> dict[str, Passage]:
    """Returns, by the burst's ID, the passage that an earlier import made of it."""
    found = {
        stored.passage.id: stored.passage
        for ids in batches_of(burst.id for burst in bursts)
        for stored in load_originals(connection, passages.c.id.in_(ids))
    }
    # Version 0.2 gave them other IDs, and no footage.
    listed = select(context.c.id).where(context.c.kind == tag(FrameList))
    keyless = load_originals(
        connection,
        passages.c.family.in_({deployment_id(burst.deployment) for burst in bursts}),
        passages.c.id.in_(listed),
        passages.c.id.not_in(select(file_keys.c.record_id)),
    )
    old = {each.passage.id: each.passage for each in keyless if each.passage.track is None}
    by_file = {
        (old[name].deployment, frame_list.frames[0].file): old[name]
        for name, frame_list in load_frame_lists(connection, old).items()
    }
    for burst in bursts if by_file else ():
        passage, first = by_file.get((burst.deployment, burst.files[0].name)), burst.files[0]
        then, now = passage and passage.start, burst.clock.date(first.time_s)
        if passage and then and now and abs((now - then).total_seconds()) < SAME_FILE_S:
            found[burst.id] = passage
    return found


def empty_passages(
    bursts: Sequence[Burst],
    occupied: Set[str],
    stored: Mapping[str, Passage],
    *,
    every: bool,
    audit: bool,
) -> Iterator[Passage]:
    """Yields a passage for each empty burst that is wanted, or that is `stored` already.

    `occupied` has the IDs of the bursts that hold a passage.
    `every` wants all others of photos, as false triggers. `audit` wants a random sample.
    """
    weights = _sample(bursts, occupied) if audit else {}
    for burst in (burst for burst in bursts if burst.id not in occupied):
        former, first, last = stored.get(burst.id), burst.files[0], burst.files[-1]
        is_listed = (every and not last.frame_interval_s) or (
            former is not None and former.exclusion == Exclusion.FALSE_TRIGGER
        )
        if not (is_listed or former or burst.id in weights):
            continue
        yield Passage(
            id=former.id if former else burst.id,
            deployment=burst.deployment,
            clock=burst.clock,
            start_s=first.time_s,
            end_s=max(first.time_s, last.time_s + AUDITED_VIDEO_S * bool(last.frame_interval_s)),
            status=Status.NOT_MEASURED,
            footage=Footage(keys=keys, run=NOT_FOUND_BY_A_RUN)
            if (keys := keys_of(burst))
            else None,
            exclusion=Exclusion.FALSE_TRIGGER if is_listed else Exclusion.EMPTY_BURST,
            may_show_person=_is_private(burst),
            audit_weight=weights.get(
                burst.id, None if audit or not former else former.audit_weight
            ),
        )


def keys_of(burst: Burst) -> list[str]:
    return [file.key for file in burst.files if file.key]


def _sample(bursts: Iterable[Burst], occupied: Set[str]) -> dict[str, float]:
    """By ID, how many of its deployment's empty bursts each one that is drawn stands for.

    It draws visits that have no passage, and one burst of each, so that no animal counts twice.
    """
    by_deployment = defaultdict(list)
    for burst in bursts:
        by_deployment[burst.deployment].append(burst)
    weights: dict[str, float] = {}
    for own in by_deployment.values():
        empty = [
            (min((burst.id for burst in visit), key=stable_id), len(visit))
            for visit in _visits(own)
            if not any(burst.id in occupied or _is_private(burst) for burst in visit)
        ]
        drawn = sorted(empty, key=lambda pair: stable_id("visit", pair[0]))[:AUDITED_PER_DEPLOYMENT]
        weights |= {name: size * len(empty) / len(drawn) for name, size in drawn}
    return weights


def _visits(bursts: Iterable[Burst]) -> list[list[Burst]]:
    """Returns the bursts grouped into visits. An undated burst is a visit of its own."""
    visits: list[list[Burst]] = []
    dated = []
    for burst in bursts:
        if (zero_s := burst.clock.unix_s(0)) is None:
            visits.append([burst])
        else:
            dated.append((zero_s + burst.files[0].time_s, zero_s, burst))
    end_s = -math.inf
    for start_s, zero_s, burst in sorted(dated, key=lambda each: each[0]):
        if start_s >= end_s:
            visits.append([])
        visits[-1].append(burst)
        last = burst.files[-1]
        # Version 0.2 did not record a video's length.
        duration_s = last.duration_s or VISIT_GAP_S * bool(last.frame_interval_s)
        end_s = max(end_s, zero_s + last.time_s + duration_s + VISIT_GAP_S)
    return visits


def _is_private(burst: Burst) -> bool:
    return burst.may_show_person or burst.exclusion is not None
