"""Which passages a card replaces, among those that do not name their footage.

Version 0.1's do not, nor do empty bursts. `server.store.succession` settles all the others.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from msgspec.structs import replace
from sqlalchemy import select

from server.store import Store
from server.store.albums import Album, own_stills
from server.store.deriving import original_passages, parts
from server.store.packing import tag, unpack
from server.store.succession import note_footage
from server.store.tables import context, passages
from wildspeed.records import Effort, Passage, deployment_id, stable_id
from wildspeed.records.folder import RecordFolder

# Longer than any trail camera's clip.
SAME_FILE_S = 3600
# Of the animals that come into view in one frame.
RANKS = range(10)
UNKNOWN_RUN = "unknown"


@dataclass(frozen=True)
class Absent:
    """A stored passage that the card does not hold, without its bulk."""

    number: int
    id: str
    deployment: str
    start_s: float
    names_footage: bool
    files: frozenset[str]
    first_frame: int


def find_retracked(store: Store, card: RecordFolder) -> list[int]:
    """Their numbers. Their footage is noted where the card names it, so that reviews pass on."""
    stored, held = _related_passages(store, card)
    by_name: dict[str, list[Absent]] = defaultdict(list)
    for old in _absent(store, [stored[name] for name in stored.keys() - held]):
        for file in old.files:
            by_name[file.rpartition("/")[2]].append(old)
    stale, noted = set(), []
    for new in card.records([]) if by_name else ():
        if not (isinstance(new, Passage) and new.track):
            continue
        names = {file.rpartition("/")[2] for file in new.track.files}
        for old in {old.number: old for name in names for old in by_name[name]}.values():
            if _shares_footage(old, new, stored):
                stale.add(old.number)
                if new.footage:
                    noted.append((old.id, replace(new.footage, run=UNKNOWN_RUN)))
    for part in parts(noted):
        with store.writing() as transaction:
            note_footage(transaction, part)
    return sorted(stale)


def _related_passages(store: Store, card: RecordFolder) -> tuple[dict[str, int], set[str]]:
    """Numbers, by ID, in each deployment that has had any of the card; and the card's own IDs."""
    held, families = set(), set()
    for record in card.records([]):
        if isinstance(record, Passage | Effort):
            held.add(record.id)
            families.add(deployment_id(record.deployment))
    efforts = select(context.c.family).where(context.c.kind == tag(Effort))
    same_path = passages.c.source == stable_id(card.path.resolve())
    with store.reading() as connection:
        families.update(connection.scalars(select(passages.c.family).where(same_path).distinct()))
        for ids in parts(held):
            families.update(connection.scalars(efforts.where(context.c.id.in_(ids))))
            query = select(passages.c.family).where(passages.c.id.in_(ids))
            families.update(connection.scalars(query))
        numbers = select(passages.c.id, passages.c.number).where(
            passages.c.family.in_(families), ~passages.c.superseded
        )
        return dict(connection.execute(numbers).all()), held


def _absent(store: Store, numbers: Sequence[int]) -> Iterator[Absent]:
    for part in parts(numbers):
        originals = list(original_passages(store, part))
        untracked = [passage.id for passage in originals if passage.track is None]
        query = select(context.c.original).where(
            context.c.kind == tag(Album), context.c.id.in_(untracked)
        )
        with store.reading() as connection:
            albums = [unpack(packed, Album) for packed in connection.scalars(query)]
        pictured = {album.id: album.stills for album in albums}
        for number, passage in zip(part, originals, strict=True):
            if stills := own_stills(passage.track) if passage.track else pictured.get(passage.id):
                files = frozenset(still.file for still in stills if still.file)
                own = passage.id, passage.deployment, passage.start_s, bool(passage.footage)
                yield Absent(number, *own, files, stills[0].frame)


def _shares_footage(old: Absent, new: Passage, stored: Mapping[str, int]) -> bool:
    """Cameras reuse their file names, so a name proves nothing by itself."""
    if new.footage:
        if old.names_footage:
            return False
        # An ID was made from the file's key, the first frame, and the animal's rank in it.
        starts = (f"{key}:{old.first_frame}" for key in new.footage.keys)
        if any(stable_id(*start) == old.id for start in product(starts, RANKS)):
            return True
    if old.deployment != new.deployment or not (new.track and old.files & set(new.track.files)):
        return False
    is_dated = new.clock.trusted and new.start is not None
    return new.id in stored or (is_dated and abs(new.start_s - old.start_s) < SAME_FILE_S)
