"""Which unit owns each deployment name. No unit can write into another's deployment."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select

from wildspeed.records import deployment_id
from wildspeed_server.store.database import Transaction
from wildspeed_server.store.tables import deployments, units

MAX_STEM_LENGTH = 900  # leaves room for a unit's name within the limit on text

Claim = tuple[str, str | None]  # a deployment's name as sent, and the unit that sent it


@dataclass(frozen=True, slots=True)
class Ownership:
    name: str
    # The ID of the deployment from which this one descends by moves, or else its own.
    family: str
    owner: str | None


def claim_deployments(
    transaction: Transaction, claims: Collection[Claim]
) -> dict[Claim, Ownership]:
    """Returns where to file each claim: under its name, or `name (unit)` if another owns that."""
    ids = {deployment_id(name) for name, _ in claims}
    query = select(*deployments.c["name", "family", "owner"]).where(deployments.c.id.in_(ids))
    known = {row[0]: Ownership(*row) for row in transaction.connection.execute(query).all()}
    ownerships = {}
    for name, unit in claims:
        ownership = known.get(name)
        if ownership is None or unit not in (None, ownership.owner):
            ownership = _claim(transaction, name, unit)
        ownerships[name, unit] = ownership
    return ownerships


def find_ownership(transaction: Transaction, name: str) -> Ownership | None:
    query = select(deployments).where(deployments.c.id == deployment_id(name))
    row = transaction.connection.execute(query).first()
    return Ownership(row.name, row.family, row.owner) if row else None


def save_ownership(transaction: Transaction, ownership: Ownership) -> None:
    row = {"name": ownership.name, "family": ownership.family, "owner": ownership.owner}
    transaction.upsert(deployments, [{"id": deployment_id(ownership.name), **row}])


def _claim(transaction: Transaction, name: str, unit: str | None) -> Ownership:
    ownership = find_ownership(transaction, name)
    if ownership and ownership.owner:
        if unit in (None, ownership.owner):
            return ownership
    elif unit in (None, name) or not _is_unit(transaction, name):
        ownership = Ownership(name, ownership.family if ownership else deployment_id(name), unit)
        save_ownership(transaction, ownership)
        return ownership
    stem = name if len(name) <= MAX_STEM_LENGTH else deployment_id(name)
    return _claim(transaction, f"{stem} ({unit})", unit)


def _is_unit(transaction: Transaction, name: str) -> bool:
    """Returns whether a unit has this name, which reserves the deployment of that name for it."""
    return bool(transaction.connection.execute(select(units).where(units.c.name == name)).first())
