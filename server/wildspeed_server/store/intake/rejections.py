"""Messages that can never be stored, kept with the reason."""

import time

from sqlalchemy import delete, select

from wildspeed.records import wire
from wildspeed_server.store.database import Transaction
from wildspeed_server.store.tables import rejections

# The unit keeps its own copy, so these bounds lose nothing and stop one unit filling the disk.
MAX_KEPT_PER_UNIT = 1000
MAX_KEPT_BYTES = 20_000
MAX_REASON_LENGTH = 500


def set_aside(transaction: Transaction, unit: str, message: bytes, reason: str) -> str:
    """Stores a rejected message, and returns its reason, made short and printable."""
    reason = "".join(filter(str.isprintable, reason[:MAX_REASON_LENGTH]))
    row = {
        "unit": unit,
        "digest": wire.digest(message),
        "time_unix_s": time.time(),
        "reason": reason,
        "size_bytes": len(message),
        "message": message[:MAX_KEPT_BYTES],
    }
    transaction.upsert(rejections, [row])
    own = rejections.c.unit == unit
    newest = select(rejections.c.time_unix_s).where(own).order_by(rejections.c.time_unix_s.desc())
    too_old = (
        rejections.c.time_unix_s <= newest.offset(MAX_KEPT_PER_UNIT).limit(1).scalar_subquery()
    )
    transaction.connection.execute(delete(rejections).where(own, too_old))
    return reason
