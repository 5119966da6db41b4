"""Descriptions and recognised labels in the store, and the pictures that descriptions come from."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select, true, union

from wildspeed.arrays import Image
from wildspeed.crops import Box, boxes
from wildspeed.records import DETECTED, Label, Passage, Thumbnail, stable_id
from wildspeed.species.descriptions import VERSION, best_positions, decoded
from wildspeed_server.folder import DataFolder
from wildspeed_server.store import Store
from wildspeed_server.store.codec import load_record, pack, tag, unpack
from wildspeed_server.store.database import batches_of
from wildspeed_server.store.survey.frames import (
    FrameList,
    load_thumbnail,
    picture_path,
    tracked_frames,
)
from wildspeed_server.store.survey.materialise import derive_again, original_passages
from wildspeed_server.store.tables import context, descriptions, facts, passages, recognitions

_PICTURE_KINDS = tag(Thumbnail), tag(FrameList)


@dataclass(frozen=True)
class PassageViews:
    """The JPEGs in which to describe a passage, each with the animal's box."""

    passage_id: str
    views: list[tuple[bytes, Box]]

    @property
    def digest(self) -> str:
        return stable_id(*((len(jpeg), jpeg[-64:], box) for jpeg, box in self.views))

    def greys(self) -> list[tuple[Image, Box]]:
        return [(grey, box) for jpeg, box in self.views if (grey := decoded(jpeg)) is not None]


def _key_start(picture_change: int) -> str:
    return f"{VERSION} {picture_change} "


def undescribed(store: Store, since: int) -> dict[int, int]:
    """Passages whose pictures are newer than their description, among those changed `since`.

    Returns the change that last wrote a picture, by the passage's number.
    """
    changed = union(
        select(passages.c.id)
        .join(facts, facts.c.number == passages.c.number)
        .where(facts.c.change > since),
        select(context.c.subject).where(
            context.c.kind.in_(_PICTURE_KINDS), context.c.change > since
        ),
    )
    # `+ ""` has SQLite start from the few that changed. At first, the pictures are fewer.
    is_picture = (context.c.kind + "" if since else context.c.kind).in_(_PICTURE_KINDS)
    query = (
        select(passages.c.number, descriptions.c.key, func.max(context.c.change))
        .join(context, context.c.subject == passages.c.id)
        .outerjoin(descriptions, descriptions.c.passage_id == passages.c.id)
        .where(is_picture, passages.c.id.in_(changed) if since else true())
        .group_by(passages.c.number, descriptions.c.key)
    )
    any_picture = select(context.c.kind).where(context.c.kind.in_(_PICTURE_KINDS)).limit(1)
    with store.reading() as connection:
        rows = connection.execute(query).all() if connection.scalar(any_picture) else []
        return {
            n: change for n, key, change in rows if not (key or "").startswith(_key_start(change))
        }


def load_pictures(store: Store, folder: DataFolder, number: int) -> PassageViews:
    """Frames from a card where there are any, or else the thumbnail. None of a suspected person."""
    (passage,) = original_passages(store, [number])
    if passage.track is None or (passage.suggestion and passage.suggestion.source == DETECTED):
        return PassageViews(passage.id, [])
    with store.reading() as connection:
        views = list(_frames(connection, folder, passage))
        thumbnail = None if views else load_thumbnail(connection, passage.id)
    if thumbnail and (box := boxes(passage.track).get(thumbnail.position)):
        views = [(thumbnail.jpeg, box)]
    return PassageViews(passage.id, views)


def _frames(
    connection: Connection, folder: DataFolder, passage: Passage
) -> Iterator[tuple[bytes, Box]]:
    assert passage.track is not None
    frame_list = load_record(connection, FrameList, passage.id)
    copies = {(f.file, f.frame): f.picture for f in frame_list.frames} if frame_list else {}
    names = {
        index: name
        for index, frame in enumerate(tracked_frames(passage.track))
        if (name := copies.get((frame.file, frame.frame)))
    }
    for index, box in best_positions(passage.track, names).items():
        with suppress(FileNotFoundError):
            yield picture_path(folder, names[index]).read_bytes(), box


def description_of(store: Store, pictures: PassageViews) -> bytes | None:
    """The stored description, if it is of these very pictures."""
    query = select(descriptions.c.key, descriptions.c.vector).where(
        descriptions.c.passage_id == pictures.passage_id
    )
    with store.reading() as connection:
        row = connection.execute(query).first()
    is_same = row and row.key.startswith(f"{VERSION} ") and row.key.endswith(pictures.digest)
    return row.vector if row and is_same else None


def save_descriptions(store: Store, described: Sequence[tuple[PassageViews, int, bytes]]) -> None:
    """Takes each passage's pictures, the change that wrote them, and its description."""
    rows = [
        {"passage_id": each.passage_id, "key": _key_start(change) + each.digest, "vector": vector}
        for each, change, vector in described
    ]
    with store.writing() as transaction:
        transaction.upsert(descriptions, rows)


def described_numbers(store: Store) -> list[int]:
    query = (
        select(passages.c.number)
        .join(descriptions, descriptions.c.passage_id == passages.c.id)
        .where(descriptions.c.key.startswith(f"{VERSION} "), func.length(descriptions.c.vector) > 0)
    )
    with store.reading() as connection:
        return sorted(connection.scalars(query))


def load_descriptions(store: Store, numbers: Sequence[int]) -> Iterator[bytes]:
    """The descriptions of these described passages, in order."""
    query = select(passages.c.number, descriptions.c.vector).join(
        descriptions, descriptions.c.passage_id == passages.c.id
    )
    for part in batches_of(numbers):
        with store.reading() as connection:
            found = dict(connection.execute(query.where(passages.c.number.in_(part))).all())
        yield from (found[number] for number in part)


def load_recognitions(store: Store) -> dict[int, Label]:
    query = select(passages.c.number, recognitions.c.label).join(
        recognitions, recognitions.c.passage_id == passages.c.id
    )
    with store.reading() as connection:
        return {number: unpack(label, Label) for number, label in connection.execute(query)}


def save_recognitions(store: Store, labels: Mapping[int, Label | None]) -> None:
    """Gives passages, by number, their recognised labels, or takes them away for None."""
    with store.writing() as transaction:
        query = select(passages.c.number, passages.c.id).where(passages.c.number.in_(labels))
        ids = dict(transaction.connection.execute(query).all())
        transaction.connection.execute(
            delete(recognitions).where(recognitions.c.passage_id.in_(ids.values()))
        )
        rows = [{"passage_id": ids[n], "label": pack(each)} for n, each in labels.items() if each]
        transaction.upsert(recognitions, rows)
        derive_again(transaction, list(labels))
