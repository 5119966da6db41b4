"""The folders in which editors may choose cards, and the check that no path leaves them."""

import os
import string
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wildspeed.errors import WildspeedError
from wildspeed.fingerprints import fingerprint
from wildspeed.records.folder import MANIFEST_NAME, RecordFolder, is_record_folder
from wildspeed.suffixes import STILL_SUFFIXES, VIDEO_SUFFIXES
from wildspeed_server.errors import NotFoundError

MOUNT_POINTS = (
    [f"{letter}:/" for letter in string.ascii_uppercase[3:]]
    if os.name == "nt"
    else ["/media", "/run/media", "/mnt", "/Volumes"]
)


def card_roots(given: Sequence[Path], *, is_public: bool) -> list[Path]:
    """Return the folders given or, on a loopback-only server, the home folder and mounted media."""
    if given or is_public:
        return list(given)
    return [Path.home(), *map(Path, MOUNT_POINTS)]


def is_readable(path: Path) -> bool:
    """Unlike `Path.exists`, never raises for a locked folder or an impossible name."""
    return os.access(path, os.R_OK)


def is_media(name: str) -> bool:
    suffix = Path(name).suffix.lower()
    return not name.startswith(".") and (suffix in STILL_SUFFIXES or suffix in VIDEO_SUFFIXES)


def measured_folder(card: Path) -> Path | None:
    """Return the records of a replay's results or a field unit's card, which need no tracking."""
    return next(filter(is_record_folder, (card, card / "var/lib/wildspeed")), None)


def _camera_of(picture: Path) -> str | None:
    """Return a photo's make, model and size, or None if it names no model, as videos do not."""
    from PIL import Image

    from wildspeed.exif.tags import read_tags

    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(picture) as image:
        if model := read_tags(image).model:
            return f"{model} at {image.width} × {image.height}"
    return None


@dataclass(frozen=True)
class CardFolders:
    allowed: Sequence[Path]
    # The server's own data folder, which holds keys and is no card.
    data: Path

    def roots(self) -> list[Path]:
        """Return the allowed folders that exist now, since cards come and go."""
        return list(dict.fromkeys(root.resolve() for root in self.allowed if is_readable(root)))

    def allows(self, path: Path) -> bool:
        """Return whether the path, after following every link, lies in an allowed folder."""
        real = Path(os.path.realpath(path))
        return not real.is_relative_to(self.data) and any(map(real.is_relative_to, self.roots()))

    def resolve(self, text: str) -> Path:
        """Return the real path. One that is absent and one that is forbidden get the same error."""
        path = Path(text)
        if not (
            "\0" not in text and path.is_absolute() and is_readable(path) and self.allows(path)
        ):
            raise NotFoundError(
                f"{text} is not among the folders that this server may read. "
                "Check that the card is plugged in, and choose it again."
            )
        return path.resolve()

    def contents(self, folder: Path) -> tuple[list[Path], int]:
        """Return the subfolders that may be chosen, and the number of pictures and videos."""
        try:
            with os.scandir(folder) as found:
                # A name that is not Unicode could not come back from the browser.
                entries = [e for e in found if not e.name.startswith(".") and e.name.isprintable()]
        except OSError as error:
            raise WildspeedError(f"{folder} cannot be opened: {error.strerror}.") from error
        inner = (Path(entry) for entry in entries if entry.is_dir())
        return sorted(filter(self.allows, inner)), sum(is_media(entry.name) for entry in entries)

    def identify(self, card: Path) -> tuple[str, str | None]:
        """Return a checksum that tells the card from the next in its slot, and its camera model.

        Both are its first picture's. A card that is measured already has neither.
        """
        if self.data.is_relative_to(card):
            raise WildspeedError(f"{card} holds the survey itself. Choose one camera's folder.")
        if measured_folder(card):
            return "", None
        for path in self._walk(card):
            if is_media(path.name) and path.is_file():
                with suppress(OSError), path.open("rb") as stream:
                    return fingerprint(stream, 0), _camera_of(path)
        raise WildspeedError(f"{card} holds no pictures or videos. Choose the camera's folder.")

    def check_links(self, card: Path) -> None:
        """Refuse a card through which a command could read beyond the allowed folders."""
        for path in self._walk(card):
            if (
                path.name.lower() == MANIFEST_NAME
                and is_record_folder(path.parent)
                and not self.allows(RecordFolder.open(path.parent).media_root)
            ):
                raise WildspeedError(
                    f"The pictures of {path.parent} lie outside the folders that this server may "
                    "read. Choose the card itself."
                )

    def _walk(self, card: Path) -> Iterator[Path]:
        """Yield every entry under the card and its links, in order. Refuses a link out."""
        waiting, seen = [card], {card}
        for top in waiting:
            for folder, inner, files in os.walk(top):
                inner.sort()
                for path in (Path(folder, name) for name in [*sorted(files), *inner]):
                    if path.is_symlink():
                        if not self.allows(path):
                            raise WildspeedError(
                                f"{path} is a link to outside the folders that this server may "
                                "read. Remove the link, or copy what it leads to."
                            )
                        if (real := Path(os.path.realpath(path))) not in seen:
                            seen.add(real)
                            waiting.append(real)
                    yield path
