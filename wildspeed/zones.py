"""Time zones as users name them. The zone is never taken from this computer."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from wildspeed.errors import WildspeedError

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(\d{1,2})(?::?([0-5]\d))?", re.IGNORECASE)
MAX_OFFSET_HOURS = 14


def parse_zone(name: str) -> tzinfo:
    """A zone from `Europe/London`, `UTC`, `UTC-5` or `+05:30`."""
    name = name.strip().replace("\N{MINUS SIGN}", "-")
    if name.upper() in {"UTC", "GMT", "Z"}:
        return UTC
    if (match := _OFFSET.fullmatch(name)) and int(match[2]) <= MAX_OFFSET_HOURS:
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise WildspeedError(
            f"{name!r} is not a time zone. Give a name such as Europe/London, "
            "or an offset such as -05:00."
        ) from error
