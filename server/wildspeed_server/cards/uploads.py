"""Files that editors have sent, each under its own name in a folder named by a random ID."""

import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from wildspeed.errors import WildspeedError
from wildspeed_server.errors import NotFoundError

MAX_NAME_BYTES = 200
UNUSED_LIFE_S = 3600


@dataclass(frozen=True)
class Uploads:
    path: Path

    def new(self, name: str) -> tuple[str, Path]:
        """Return a new upload's ID, and the path to write. Any folders in `name` are dropped."""
        name = PureWindowsPath(name).name.lstrip(". ")
        if not (name and name.isprintable() and len(name.encode()) <= MAX_NAME_BYTES):
            raise WildspeedError("The file's name is too long, or has odd characters. Rename it.")
        upload = secrets.token_hex(16)
        return upload, self.path / upload / name

    def file(self, upload: str) -> Path:
        found = next((self.path / upload).glob("[!.]*"), None)
        if found is None:
            raise NotFoundError("The uploaded file is no longer there. Choose it again.")
        return found

    @contextmanager
    def consumed(self, uploads: Sequence[str]) -> Iterator[list[Path]]:
        """Yield the uploads' files, and then delete them."""
        try:
            yield list(map(self.file, uploads))
        except WildspeedError as error:
            raise type(error)(self.by_name(str(error))) from error
        finally:
            for upload in uploads:
                shutil.rmtree(self.path / upload, ignore_errors=True)

    def by_name(self, message: str) -> str:
        """Return the message with each upload called as its sender knows it."""
        return re.sub(rf"{re.escape(str(self.path))}.\w+.", "", message)

    def sweep(self, needed: Collection[str]) -> None:
        """Delete the uploads that are not needed, once their senders have had time to use them."""
        for folder in self.path.glob("*"):
            with suppress(FileNotFoundError):
                changed_s = max(path.stat().st_mtime for path in (folder, *folder.iterdir()))
                if folder.name not in needed and changed_s < time.time() - UNUSED_LIFE_S:
                    shutil.rmtree(folder, ignore_errors=True)
