"""Applies reviews, placed positions, merges and splits to passages, in the order they were made."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec import UNSET
from msgspec.structs import replace
from sqlalchemy import Connection, select

from wildspeed.records import DETECTED, REVIEWED, UNLABELLED, Exclusion, Label, Passage
from wildspeed.records.counting import exclusion_named, is_doubtful_person, is_encounter, may_show
from wildspeed_server.store.codec import tag
from wildspeed_server.store.database import batches_of
from wildspeed_server.store.survey.edits import (
    Merge,
    PassageEdit,
    Placement,
    Review,
    Split,
    WholeTrack,
)
from wildspeed_server.store.survey.frames import (
    FrameRef,
    frames_around,
    load_frame_lists,
    seconds_after,
)
from wildspeed_server.store.survey.manual_tracks import (
    joined,
    split_in_two,
    with_placement,
    with_whole_track,
)
from wildspeed_server.store.tables import edit_targets, edits

# Marks that say what a passage is not, so that naming its species lifts them.
_LIFTED_BY_A_SPECIES = (
    Exclusion.PERSON,
    Exclusion.VEHICLE,
    Exclusion.FALSE_TRIGGER,
    Exclusion.EMPTY_BURST,
)

_decoder: msgspec.json.Decoder[PassageEdit] = msgspec.json.Decoder(PassageEdit)


@dataclass(frozen=True)
class StoredEdit:
    edit: PassageEdit
    undone: bool
    # Those that it was made on, and the passages that have replaced them.
    targets: list[str]


@dataclass(slots=True)
class EditedPassage:
    """A passage after its own edits. Its deployment's edits, and measuring, are still to come."""

    passage: Passage
    # The originals whose frames it can draw on.
    originals: list[Passage]
    # False once a later run has replaced it, or the split that made it is undone.
    is_current: bool = True
    is_reviewed: bool = False
    is_retracked: bool = False
    # Whether a review has said that it is excluded, or that it is not.
    is_marked: bool = False


def linked_ids(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Returns these IDs with those of all passages that merges and splits tie to them."""
    linking = select(edits.c.id).where(edits.c.kind.in_([tag(Merge), tag(Split)]))
    found, new = set(ids), set(ids)
    while new:
        own = select(edit_targets.c.edit_id).where(edit_targets.c.passage_id.in_(new))
        query = select(edit_targets.c.passage_id).where(
            edit_targets.c.edit_id.in_(linking.where(edits.c.id.in_(own)))
        )
        new = set(connection.scalars(query)) - found
        found |= new
    return found


def load_edits(connection: Connection, ids: Collection[str]) -> list[StoredEdit]:
    """Returns the edits of these passages, oldest first, with their targets among them."""
    found: dict[int, StoredEdit] = {}
    query = select(edit_targets.c.passage_id, *edits.c["id", "undone", "body"]).join(
        edits, edits.c.id == edit_targets.c.edit_id
    )
    for batch in batches_of(ids):
        for row in connection.execute(query.where(edit_targets.c.passage_id.in_(batch))):
            if row.id not in found:
                found[row.id] = StoredEdit(_decoder.decode(row.body), row.undone, [])
            found[row.id].targets.append(row.passage_id)
    return [found[edit_id] for edit_id in sorted(found)]


def apply_passage_edits(
    connection: Connection, originals: Iterable[Passage], superseded: Collection[str]
) -> dict[str, EditedPassage]:
    """Returns, by ID, those of the passages that have edits. Give every linked passage too."""
    by_id = {passage.id: passage for passage in originals}
    stored = load_edits(connection, by_id)
    found = {
        name: EditedPassage(by_id[name], [by_id[name]], is_current=name not in superseded)
        for each in stored
        for name in each.targets
    }
    for each in stored:
        if isinstance(each.edit, Split):
            found[each.edit.part].is_current = False
    for each in (each for each in stored if not each.undone):
        edit, targets = each.edit, [found[name] for name in sorted(each.targets)]
        if isinstance(edit, Merge):
            _merge([target for target in targets if _counts(target)])
        elif isinstance(edit, Split):
            _split(connection, edit, targets, found)
        else:
            for target in targets:
                _apply(connection, edit, target)
    return found


def _counts(edited: EditedPassage) -> bool:
    return edited.is_current and edited.passage.exclusion != Exclusion.MERGED


def _apply(
    connection: Connection, edit: Review | Placement | WholeTrack, target: EditedPassage
) -> None:
    passage = target.passage
    if isinstance(edit, Review):
        target.passage, target.is_reviewed = _reviewed(passage, edit), True
        target.is_marked |= edit.exclusion is not UNSET
        return
    frame_lists = load_frame_lists(connection, [each.id for each in target.originals])
    frames = frames_around(passage, target.originals, frame_lists)
    if isinstance(edit, Placement):
        target.passage = with_placement(passage, edit, frames, frame_lists.get(passage.id))
    else:
        target.passage = with_whole_track(passage, edit.track, frames)
    target.is_retracked = True


def _reviewed(passage: Passage, review: Review) -> Passage:
    label, exclusion, may_show_person = passage.label, passage.exclusion, passage.may_show_person
    if review.species is not UNSET:
        species = (review.species or "").strip()
        # A name that is only confirmed keeps its scientific name.
        known = label if label and label.species == species else None
        scientific_name = known.scientific_name if known else None
        label = Label(species=species, source=REVIEWED, scientific_name=scientific_name)
        if species in ("", UNLABELLED):
            label = None
        elif not exclusion_named(species):
            exclusion = None if exclusion in _LIFTED_BY_A_SPECIES else exclusion
            may_show_person &= not _is_machines_person(passage)
        elif exclusion != Exclusion.EMPTY_BURST and exclusion in _LIFTED_BY_A_SPECIES:
            exclusion = None
    if review.exclusion is not UNSET:
        exclusion = review.exclusion
        if exclusion is None and review.species is UNSET and exclusion_named(passage.species):
            label = None
    return replace(
        passage,
        label=label,
        # Only undoing the merge makes it count again.
        exclusion=passage.exclusion if passage.exclusion == Exclusion.MERGED else exclusion,
        may_show_person=may_show_person,
        count=passage.count if review.count is UNSET else review.count,
    )


def _is_machines_person(passage: Passage) -> bool:
    return is_doubtful_person(passage) or bool(passage.label and passage.label.source == DETECTED)


def _merge(targets: Sequence[EditedPassage]) -> None:
    """Joins them into the earliest. A later run may have found them as one passage already."""
    if len(targets) < 2:
        return
    first, *others = sorted(
        targets, key=lambda each: seconds_after(each.passage, targets[0].passage)
    )
    for other in others:
        before, later = first.passage, other.passage
        passage = joined(before, later) if is_encounter(later) else before
        first.passage = replace(
            passage,
            label=before.label or later.label,
            may_show_person=before.may_show_person or not may_show(later),
        )
        first.is_retracked |= passage is not before
        first.originals = [*first.originals, *other.originals]
        other.passage = replace(later, exclusion=Exclusion.MERGED)


def _split(
    connection: Connection,
    edit: Split,
    targets: Sequence[EditedPassage],
    found: Mapping[str, EditedPassage],
) -> None:
    part = found[edit.part]
    for whole in (target for target in targets if target is not part and _counts(target)):
        if halves := split_in_two(whole.passage, edit, _frames(connection, whole)):
            whole.passage, part.passage = halves
            whole.is_retracked = part.is_retracked = part.is_current = True
            part.originals, part.is_marked = whole.originals, whole.is_marked
            return


def _frames(connection: Connection, edited: EditedPassage) -> list[FrameRef]:
    frame_lists = load_frame_lists(connection, [each.id for each in edited.originals])
    return frames_around(edited.passage, edited.originals, frame_lists)
