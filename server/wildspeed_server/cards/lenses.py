"""The lens last given for each camera model and picture size, for later cards that state none."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wildspeed.files import write_whole
from wildspeed_server.cards.sources import CardSource

# A field of view in degrees, or a lens's file or preset.
StatedLens = tuple[float | None, str | None]


def with_known_lenses(
    path: Path, cards: Sequence[tuple[CardSource, str | None]]
) -> list[CardSource]:
    """Returns the cards, each given with its camera, with the lenses that they lack.

    The file at `path` then remembers theirs. A camera for which they disagree is forgotten.
    """
    known: dict[str, StatedLens] = {}
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(path.read_bytes(), type=dict[str, StatedLens])
    stated = {
        (camera, (card.hfov_deg, card.lens))
        for card, camera in cards
        if camera and (card.hfov_deg or card.lens)
    }
    known |= dict(stated)
    disputed = {camera for camera, lens in stated if known[camera] != lens}
    known = {camera: lens for camera, lens in known.items() if camera not in disputed}
    write_whole(path, msgspec.json.encode(known))
    return [
        replace(card, hfov_deg=known[camera][0], lens=known[camera][1])
        if card.lacks_lens and camera in known
        else card
        for card, camera in cards
    ]
