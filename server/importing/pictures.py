"""Copying passages' frames into the data folder, since the card goes back to the forest."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace
from PIL import ExifTags, Image, ImageOps

from server.folder import DataFolder
from server.importing.stills import Catalogue, is_still
from server.store import Store
from server.store.albums import Album, load_album, picture_path, save_albums
from wildspeed.errors import MediaError
from wildspeed.files import write_whole
from wildspeed.records import Passage
from wildspeed.records.folder import RecordFolder

VIDEO_FRAME_SIDE_PX = 1280
JPEG_QUALITY = 80
ALBUMS_AT_ONCE = 500
# A playlist named .avi must not make the decoder open other files or addresses.
VIDEO_FORMATS = "avi,mov,matroska,mpegts,mpeg,asf,h264,hevc,mjpeg,m4v"

Names = dict[tuple[str, int], str]  # of pictures, by file and frame


def import_pictures(
    card: RecordFolder, folder: DataFolder, store: Store, problems: list[str]
) -> str:
    catalogue = Catalogue(card.path / "media.csv")
    for passage in _passages(card):
        catalogue.learn(passage)
    albums = [catalogue.album(passage) for passage in _passages(card)]
    with store.reading() as connection:
        albums = [_with_earlier(album, load_album(connection, album.id)) for album in albums]
    wanted: dict[str, set[int]] = defaultdict(set)
    for still in (still for album in albums for still in album.stills):
        if still.file and still.picture is None:
            wanted[still.file].add(still.frame)

    names: Names = {}
    absent = 0
    for file, frames in wanted.items():
        try:
            for frame, jpeg in _read_frames(card.media_root, file, frames):
                names[file, frame] = _keep(folder, jpeg)
        except FileNotFoundError:
            absent += 1
        except MediaError as error:
            problems.append(str(error))
    if absent:
        problems.append(
            f"{absent:,} of the passages' files are not in {card.media_root}. "
            "If the card is elsewhere, put it back there and import again."
        )
    filled = [
        album for album in (_filled(folder, album, names) for album in albums) if album.stills
    ]
    for start in range(0, len(filled), ALBUMS_AT_ONCE):
        with store.writing() as transaction:
            save_albums(transaction, filled[start : start + ALBUMS_AT_ONCE])
    return f"Copied {len(names):,} pictures." if names else ""


def _passages(card: RecordFolder) -> Iterator[Passage]:
    return (record for record in card.records(damaged=[]) if isinstance(record, Passage))


def _with_earlier(album: Album, earlier: Album | None) -> Album:
    """Pictures from an earlier import stay, even if they have since left the card."""
    names = {(s.file, s.frame): s.picture for s in (earlier.stills if earlier else ())}
    return replace(
        album, stills=[replace(s, picture=names.get((s.file, s.frame))) for s in album.stills]
    )


def _filled(folder: DataFolder, album: Album, names: Names) -> Album:
    stills = [replace(s, picture=s.picture or names.get((s.file, s.frame))) for s in album.stills]
    stills = [still for still in stills if still.picture]
    size_px = None
    if stills and is_still(stills[0].file):
        with Image.open(picture_path(folder, str(stills[0].picture))) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation, 1) in range(5, 9)
            size_px = (image.height, image.width) if turned else image.size
    return replace(album, stills=stills, size_px=size_px)


def _keep(folder: DataFolder, jpeg: bytes) -> str:
    """Named by content, so that animals in one frame share it."""
    name = hashlib.blake2b(jpeg, digest_size=16).hexdigest()
    if not picture_path(folder, name).is_file():
        write_whole(picture_path(folder, name), jpeg)
    return name


def _read_frames(root: Path, file: str, frames: Collection[int]) -> Iterator[tuple[int, bytes]]:
    path = (root / file).resolve()
    # A record is a stranger's text, and must not publish other pictures on this computer.
    if not path.is_relative_to(root.resolve()):
        raise MediaError(f"{file} is outside {root}, so it was not copied.")
    if not path.is_file():
        raise FileNotFoundError(path)
    if is_still(file):
        yield 0, _read_still(path)
    else:
        yield from _read_video(path, frames)


def _read_still(path: Path) -> bytes:
    try:
        with Image.open(path) as image:
            if image.format in ("JPEG", "MPO"):
                return path.read_bytes()
            return _jpeg(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise MediaError(f"{path} was not copied, as it cannot be read: {error}.") from error


def _read_video(path: Path, frames: Collection[int]) -> Iterator[tuple[int, bytes]]:
    import av

    try:
        options = {"format_whitelist": VIDEO_FORMATS}
        with av.open(str(path), options=options, metadata_errors="replace") as container:
            for index, frame in zip(
                range(max(frames) + 1), container.decode(video=0), strict=False
            ):
                if index in frames:
                    scale = min(1, VIDEO_FRAME_SIDE_PX / max(frame.width, frame.height))
                    width, height = round(frame.width * scale), round(frame.height * scale)
                    image = Image.fromarray(frame.reformat(width, height, "rgb24").to_ndarray())
                    yield index, _jpeg(image.rotate(frame.rotation, expand=True))
    except (av.FFmpegError, IndexError) as error:
        raise MediaError(f"Some frames of {path} were not copied: {error}.") from error


def _jpeg(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=JPEG_QUALITY)
    return stream.getvalue()
