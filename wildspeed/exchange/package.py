"""A data package on disk: a folder, its `datapackage.json`, or a zip of the folder."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

from wildspeed.errors import TableError
from wildspeed.tables import Table, read_table
from wildspeed.tables.sheets import MAX_TABLE_BYTES

DESCRIPTOR_NAME = "datapackage.json"
MAX_DESCRIPTOR_BYTES = 50_000_000

AngleUnit = Literal["degrees", "radians"]


class _Resource(msgspec.Struct):
    name: str = ""
    path: str | list[str] = ""


class Origin(msgspec.Struct, rename="camel"):
    """What wildspeed adds to the descriptor of its own exports."""

    angle_unit: AngleUnit
    simulated: bool = False


class Descriptor(msgspec.Struct):
    resources: list[_Resource]
    wildspeed: Origin | None = None


@dataclass(frozen=True)
class Package:
    path: Path  # as the user gave it
    root: Path | zipfile.Path
    descriptor: Descriptor

    def has(self, name: str) -> bool:
        return any(resource.name == name for resource in self.descriptor.resources)

    def table(
        self, name: str, required: Sequence[str], aliases: Mapping[str, Sequence[str]] | None = None
    ) -> Table:
        file = self._file(name)
        if isinstance(file, Path):
            return read_table(file, required, aliases=aliases)
        with tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder) / file.name
            with file.open("rb") as packed, unpacked.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
            try:
                return replace(
                    read_table(unpacked, required, aliases=aliases), path=Path(str(file))
                )
            except TableError as error:
                raise TableError(str(error).replace(str(unpacked), str(file))) from error

    def _file(self, name: str) -> Path | zipfile.Path:
        place = next((each.path for each in self.descriptor.resources if each.name == name), "")
        # A package comes from someone else, so it may name only files of its own.
        if not isinstance(place, str) or ".." in place or ":" in place or place[:1] in "/\\":
            raise TableError(
                f"{self.path} must list its {name} table as one file inside the package."
            )
        file = self.root / str(PurePosixPath(place))
        if not file.is_file():
            raise TableError(f"{self.path} lacks {place}. Copy the whole package.")
        return file


def is_camtrap_dp(path: Path) -> bool:
    if path.is_dir():
        return (path / DESCRIPTOR_NAME).is_file()
    return path.name == DESCRIPTOR_NAME or path.suffix.lower() == ".zip"


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    if path.is_dir() or path.name == DESCRIPTOR_NAME:
        folder = path if path.is_dir() else path.parent
        size_bytes = (folder / DESCRIPTOR_NAME).stat().st_size
        yield Package(path, folder, _descriptor(folder / DESCRIPTOR_NAME, size_bytes))
        return
    try:
        with zipfile.ZipFile(path) as archive:
            yield _zipped_package(path, archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise TableError(f"{path} cannot be unzipped ({error}). Download it again.") from error


def _zipped_package(path: Path, archive: zipfile.ZipFile) -> Package:
    members = archive.infolist()
    descriptors = [each for each in members if PurePosixPath(each.filename).name == DESCRIPTOR_NAME]
    if len(descriptors) != 1:
        raise TableError(
            f"{path} holds {len(descriptors)} files named {DESCRIPTOR_NAME}. "
            "Give a zip of one Camtrap DP package."
        )
    if max(member.file_size for member in members) > MAX_TABLE_BYTES:
        raise TableError(f"{path} holds a file over the limit of {MAX_TABLE_BYTES:,} bytes.")
    root = zipfile.Path(archive, descriptors[0].filename.removesuffix(DESCRIPTOR_NAME))
    return Package(path, root, _descriptor(root / DESCRIPTOR_NAME, descriptors[0].file_size))


def _descriptor(file: Path | zipfile.Path, size_bytes: int) -> Descriptor:
    if size_bytes > MAX_DESCRIPTOR_BYTES:
        raise TableError(f"{file} is over the limit of {MAX_DESCRIPTOR_BYTES:,} bytes.")
    try:
        return msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Descriptor)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TableError(f"{file} does not describe a Camtrap DP package: {error}.") from error
