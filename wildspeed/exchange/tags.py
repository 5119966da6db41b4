"""The standard's `key:value | key:value` tags, which carry what its columns cannot."""

from collections.abc import Mapping
from urllib.parse import quote, unquote


def join_tags(values: Mapping[str, object]) -> str:
    return " | ".join(
        f"{_escape(key)}:{_escape(value)}" for key, value in values.items() if value is not None
    )


def split_tags(text: str) -> dict[str, str]:
    pairs = (tag.partition(":") for tag in text.split("|"))
    return {unquote(key.strip()): unquote(value.strip()) for key, colon, value in pairs if colon}


def _escape(value: object) -> str:
    return "".join(quote(letter) if letter in "%|:" else letter for letter in str(value))
