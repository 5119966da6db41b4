"""The labels that name no wild animal, on a card or in a table."""

import re

from wildspeed.records import Exclusion

_WORDS = {
    Exclusion.PERSON: ("person", "people", "human", "humans", "homo sapiens"),
    Exclusion.VEHICLE: ("vehicle", "vehicles", "car"),
    Exclusion.FALSE_TRIGGER: (
        *("false trigger", "blank", "empty", "no animal", "none", "nothing", "misfire", "ghost"),
    ),
    Exclusion.SETUP: ("setup", "set up", "pickup", "pick up", "setup pickup", "calibration"),
}
_REASONS = {word: reason for reason, words in _WORDS.items() for word in words}


def exclusion_named(species: str) -> Exclusion | None:
    """Why a label such as `Human` or `false_trigger` is no wild animal."""
    return _REASONS.get(re.sub(r"[\W_]+", " ", species.casefold()).strip())
