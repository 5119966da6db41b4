"""Making, undoing and listing edits."""

import time
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from wildspeed.errors import WildspeedError
from wildspeed.records import Passage, deployment_id
from wildspeed_server.errors import ConflictError, NotFoundError
from wildspeed_server.store.codec import pack, tag, unpack
from wildspeed_server.store.database import Store, Transaction
from wildspeed_server.store.survey.deployment_edits import DeploymentEdits
from wildspeed_server.store.survey.edits import (
    CameraMove,
    DeploymentEdit,
    Edit,
    Merge,
    PassageEdit,
    Review,
    Split,
    summarise,
    target_ids,
)
from wildspeed_server.store.survey.frames import save_frame_lists
from wildspeed_server.store.survey.materialise import derive_again, find_numbers, next_number
from wildspeed_server.store.survey.ownership import Ownership, find_ownership, save_ownership
from wildspeed_server.store.survey.passage_detail import PassageDetail
from wildspeed_server.store.tables import current_form, deployments, edit_targets, edits, passages

# Measuring this many takes a fraction of a second, after which the units' records get a turn.
PASSAGES_PER_TURN = 200
TURN_GAP_S = 0.02


def make_edit(
    store: Store, edit: Edit, user: str | None, request_hash: str | None = None, frames: str = ""
) -> int:
    """Stores an edit, derives every passage that it touches again, and returns its ID.

    `request_hash` is what `find_repeat` will know it by. `frames` names its frames for the history.
    """
    with store.writing() as transaction:
        connection = transaction.connection
        edit_id = int(connection.scalar(select(func.max(edits.c.id))) or 0) + 1
        row = {"id": edit_id, "time_unix_s": time.time(), "kind": tag(type(edit))}
        if isinstance(edit, PassageEdit):
            edit = _checked(connection, edit)
            ids = target_ids(edit)
            row |= {"summary": _summary(connection, edit, frames), "body": _body(edit)}
            row["passage_id"] = min(ids) if len(ids) == 1 else None
            if isinstance(edit, Split):
                _add_part(transaction, edit)
                ids.add(edit.part)
            targets = [{"passage_id": passage_id, "edit_id": edit_id} for passage_id in ids]
            connection.execute(insert(edit_targets), targets)
        else:
            row |= {"summary": summarise(edit), "body": msgspec.json.encode(edit)}
            row["family"] = _family(transaction, edit)
        row |= {"user_name": user, "request_hash": request_hash, "change": transaction.change}
        connection.execute(insert(edits), row | {"undone": False, "pending": True})
        if isinstance(edit, Split):
            # The new passage must never be without its row of the index.
            derive_again(transaction, find_numbers(connection, passages.c.id == edit.part))
    _apply(store, edit_id)
    return edit_id


def find_repeat(store: Store, request_hash: str) -> int | None:
    """Returns the edit that this request made, unless a later one has the same subject."""
    same = select(edits).where(edits.c.request_hash == request_hash, ~edits.c.undone)
    with store.reading() as connection:
        if (made := connection.execute(same.order_by(edits.c.id.desc())).first()) is None:
            return None
        own = select(edit_targets.c.passage_id).where(edit_targets.c.edit_id == made.id)
        sharing = select(edit_targets.c.edit_id).where(edit_targets.c.passage_id.in_(own))
        subject = edits.c.family == made.family if made.family else edits.c.id.in_(sharing)
        later = select(edits.c.id).where(subject, edits.c.id > made.id, ~edits.c.undone)
        return None if connection.scalar(later.limit(1)) else int(made.id)


def set_undone(store: Store, edit_id: int, undone: bool, user: str | None = None) -> None:
    """Undoes an edit, or redoes it. Asking twice changes nothing more."""
    with store.writing() as transaction:
        connection, own = transaction.connection, edits.c.id == edit_id
        if (row := connection.execute(select(edits).where(own)).first()) is None:
            raise NotFoundError(f"There is no edit {edit_id}.")
        if row.undone != undone:
            if row.kind == tag(CameraMove):
                _check_move(transaction, msgspec.json.decode(row.body, type=CameraMove), undone)
            values = {"undone": undone, "undone_by": user if undone else None, "pending": True}
            connection.execute(update(edits).where(own).values(**values, change=transaction.change))
    _apply(store, edit_id)


def finish_pending(store: Store) -> None:
    """Completes the edits that a crash or an outage cut short."""
    with store.reading() as connection:
        pending = connection.scalars(select(edits.c.id).where(edits.c.pending)).all()
    for edit_id in pending:
        _apply(store, edit_id)


def list_edits(
    store: Store, conditions: Sequence[ColumnElement[bool]], limit: int, offset: int = 0
) -> tuple[int, Sequence[Row[Any]]]:
    """Returns how many edits match, and a page of them, newest first."""
    shown = [column for column in edits.c if column is not edits.c.body]
    query = select(*shown).where(*conditions).order_by(edits.c.id.desc())
    with store.reading() as connection:
        total = connection.scalar(select(func.count()).select_from(edits).where(*conditions))
        return total or 0, connection.execute(query.limit(limit).offset(offset)).all()


def of_passage(passage_id: str) -> ColumnElement[bool]:
    """Returns the condition that an edit applies to this passage."""
    return edits.c.id.in_(
        select(edit_targets.c.edit_id).where(edit_targets.c.passage_id == passage_id)
    )


def family_of(deployment: str) -> ColumnElement[str]:
    """Returns the ID that a deployment shares with those that its camera moved from or to."""
    query = select(deployments.c.family).where(deployments.c.id == deployment_id(deployment))
    return query.scalar_subquery()


def _apply(store: Store, edit_id: int) -> None:
    with store.reading() as connection:
        family, change, pending = connection.execute(
            select(*edits.c["family", "change", "pending"]).where(edits.c.id == edit_id)
        ).one()
        if not pending:
            return
        targets = select(edit_targets.c.passage_id).where(edit_targets.c.edit_id == edit_id)
        touched = passages.c.family == family if family else passages.c.id.in_(targets)
        numbers = find_numbers(connection, touched)
    for start in range(0, max(len(numbers), 1), PASSAGES_PER_TURN):
        time.sleep(TURN_GAP_S if start else 0)
        with store.writing() as transaction:
            derive_again(transaction, numbers[start : start + PASSAGES_PER_TURN])
            if start + PASSAGES_PER_TURN >= len(numbers):
                # Unless it has been undone or redone meanwhile, which is another's to finish.
                same = update(edits).where(edits.c.id == edit_id, edits.c.change == change)
                transaction.connection.execute(same.values(pending=False))


def _checked(connection: Connection, edit: PassageEdit) -> PassageEdit:
    """Returns the edit without the passages that it is to leave alone."""
    if not (ids := target_ids(edit)):
        raise WildspeedError("The edit names no passages.")
    query = select(passages.c.id, passages.c.superseded).where(passages.c.id.in_(ids))
    superseded = dict(connection.execute(query).all())
    if missing := ids - superseded.keys():
        raise NotFoundError(f"There is no passage {min(missing)}. Nothing was changed.")
    if all(superseded.values()):
        raise ConflictError(
            "A later import has replaced that passage, so the edit would count for nothing. "
            "Reload the page."
        )
    if not (isinstance(edit, Review) and edit.only_unreviewed):
        return edit
    reviewed = (
        select(edit_targets.c.passage_id)
        .join(edits, edits.c.id == edit_targets.c.edit_id)
        .where(edit_targets.c.passage_id.in_(ids), edits.c.kind == tag(Review), ~edits.c.undone)
    )
    if not (waiting := ids - set(connection.scalars(reviewed))):
        raise ConflictError("Someone has reviewed that in the meantime. Nothing was changed.")
    return msgspec.structs.replace(edit, passages=sorted(waiting))


def _body(edit: PassageEdit) -> bytes:
    """Returns the edit as JSON, without its list of passages, which `edit_targets` holds."""
    is_listed = isinstance(edit, Review | Merge)
    return msgspec.json.encode(msgspec.structs.replace(edit, passages=[]) if is_listed else edit)


def _summary(connection: Connection, edit: PassageEdit, frames: str) -> str:
    summary, ids = f"{summarise(edit)} {frames}".strip(), target_ids(edit)
    if len(ids) > 1 and not isinstance(edit, Merge):
        return summary
    query = select(current_form).where(passages.c.id.in_(ids)).order_by(passages.c.number)
    passage = unpack(connection.scalars(query.limit(1)).one(), Passage)
    date = f", {passage.start:%Y-%m-%d %H:%M:%S}" if passage.start else ""
    return f"{summary} ({passage.species} at {passage.deployment}{date})"


def _add_part(transaction: Transaction, edit: Split) -> None:
    """Stores the passage that a split makes. Each derivation cuts it afresh from the whole."""
    connection = transaction.connection
    if find_numbers(connection, passages.c.id == edit.part):
        return
    part, frame_list = PassageDetail.read(connection, edit.passage).later_part(edit)
    whole = connection.execute(select(passages).where(passages.c.id == edit.passage)).one()
    own = {"number": next_number(connection), "id": part.id, "original": pack(part)}
    connection.execute(insert(passages), whole._asdict() | own | {"source": None})
    save_frame_lists(transaction, [frame_list])


def _family(transaction: Transaction, edit: DeploymentEdit) -> str:
    ownership = find_ownership(transaction, edit.deployment)
    if ownership is None:
        raise NotFoundError(f"There is no deployment called {edit.deployment}.")
    if isinstance(edit, CameraMove):
        _check_move(transaction, edit, undone=False)
        save_ownership(transaction, Ownership(edit.name, ownership.family, ownership.owner))
    return ownership.family


def _check_move(transaction: Transaction, move: CameraMove, undone: bool) -> None:
    """Refuses to make, undo or redo a move where that would break the camera's chain of them."""
    standing = DeploymentEdits(transaction.connection)
    if undone:
        if later := standing.of_kind(CameraMove, move.name):
            raise ConflictError(
                f"The camera moved on from {move.name} to {later[0].name}. Undo that move first."
            )
        return
    origin, taken = (find_ownership(transaction, name) for name in (move.deployment, move.name))
    assert origin is not None
    if deployment_id(standing.lineage(move.deployment).names[0]) != origin.family:
        raise ConflictError(f"The move that began {move.deployment} is undone. Redo that first.")
    # The name of a move that was undone is free again.
    is_free = taken is None or (
        taken.family == origin.family != deployment_id(move.name)
        and not standing.lineage(move.name).moves
    )
    if move.name == move.deployment or not is_free:
        raise WildspeedError(
            f"There is already a deployment called {move.name}. Choose another name."
        )
