"""UNIT.toml: what `enrol` writes and a unit needs to reach its server."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from wildspeed.errors import WildspeedError

# A unit's name is its MQTT user name and a level of its topics.
UnitName = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z")]


class UnitFile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: UnitName
    # mqtt://HOST:PORT or mqtts://HOST:PORT; None for a unit with no link.
    broker: str | None = None
    password: str | None = None
    # PEM text of the authority that signed the broker's certificate.
    ca_certificate: str | None = None
    timezone: str = "UTC"
    deployment: str | None = None


Settings = TypeVar("Settings", bound=UnitFile)


def read_unit_file(path: Path, kind: type[Settings]) -> Settings:
    """Read it as `UnitFile`, or as a subclass that adds the device's own settings."""
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise WildspeedError(
            f"{path} is not a valid unit file: {error}. Correct it, or enrol the unit again."
        ) from error
