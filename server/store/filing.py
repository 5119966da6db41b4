"""Which deployment a record is filed under. No unit can write into another's."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select

from server.store.database import Transaction
from server.store.tables import deployments, units
from wildspeed.records import deployment_id

MAX_STEM_LENGTH = 900  # leaves room for a unit's name within the limit on text

Claim = tuple[str, str | None]  # a deployment's name as sent, and the unit that sent it


@dataclass(frozen=True, slots=True)
class Filing:
    name: str
    # The ID of the deployment from which this one descends by moves, or else its own.
    family: str
    owner: str | None


def file_claims(transaction: Transaction, claims: Collection[Claim]) -> dict[Claim, Filing]:
    """The first unit to use a name owns it. Another's records go under `name (unit)`."""
    ids = {deployment_id(name) for name, _ in claims}
    rows = transaction.connection.execute(select(deployments).where(deployments.c.id.in_(ids)))
    known = {row.name: Filing(row.name, row.family, row.owner) for row in rows}
    filings = {}
    for name, unit in claims:
        filing = known.get(name)
        if filing is None or unit not in (None, filing.owner):
            filing = _claim(transaction, name, unit)
        filings[name, unit] = filing
    return filings


def find_filing(transaction: Transaction, name: str) -> Filing | None:
    query = select(deployments).where(deployments.c.id == deployment_id(name))
    row = transaction.connection.execute(query).first()
    return Filing(row.name, row.family, row.owner) if row else None


def save_filing(transaction: Transaction, filing: Filing) -> None:
    row = {"name": filing.name, "family": filing.family, "owner": filing.owner}
    transaction.upsert(deployments, [{"id": deployment_id(filing.name), **row}])


def _claim(transaction: Transaction, name: str, unit: str | None) -> Filing:
    filing = find_filing(transaction, name)
    if filing and filing.owner:
        if unit in (None, filing.owner):
            return filing
    elif unit in (None, name) or not _is_unit(transaction, name):
        filing = Filing(name, filing.family if filing else deployment_id(name), unit)
        save_filing(transaction, filing)
        return filing
    stem = name if len(name) <= MAX_STEM_LENGTH else deployment_id(name)
    return _claim(transaction, f"{stem} ({unit})", unit)


def _is_unit(transaction: Transaction, name: str) -> bool:
    """A unit's own name is its default deployment, even before it has sent anything."""
    return bool(transaction.connection.execute(select(units).where(units.c.name == name)).first())
