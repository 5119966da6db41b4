"""Copies passages' frames into the data folder, as the card goes back to the forest.

Frames that may show people are not copied. An editor can still see them while the card is at hand.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace
from PIL import Image, ImageOps

from wildspeed.errors import MediaError
from wildspeed.files import write_whole
from wildspeed.fingerprints import fingerprint, has_fingerprint
from wildspeed.records.counting import may_show
from wildspeed.suffixes import STILL_SUFFIXES
from wildspeed.videos import open_video, timed_frames, video_stream
from wildspeed_server.errors import NotFoundError
from wildspeed_server.folder import DataFolder
from wildspeed_server.store import Store
from wildspeed_server.store.database import batches_of
from wildspeed_server.store.survey.frames import (
    FrameList,
    load_frame_lists,
    picture_path,
    save_frame_lists,
    withheld_frames,
)
from wildspeed_server.store.survey.materialise import current_passages, derive_again, find_numbers
from wildspeed_server.store.survey.passage_detail import PassageDetail
from wildspeed_server.store.tables import passages

VIDEO_FRAME_SIDE_PX = 1280
JPEG_QUALITY = 80
# Waiting for the disk takes most of the time, and writes that wait together share one flush.
WRITES_AT_ONCE = 16


def import_pictures(
    frame_lists: Iterable[FrameList],
    root: Path,
    folder: DataFolder,
    store: Store,
    problems: list[str],
) -> int:
    """Saves the lists, copies their pictures from under `root`, and returns how many it copied.

    Every list is saved before any picture is copied, so that all people's frames are known.
    """
    root, ids, absent = root.resolve(), [], set[str]()
    for batch in batches_of(frame_lists):
        with store.reading() as connection:
            earlier = load_frame_lists(connection, [each.id for each in batch])
        located = (_located(each, earlier.get(each.id), root, absent, problems) for each in batch)
        filled = [each for each in located if each.frames]
        _save(store, [each for each in filled if each != earlier.get(each.id)])
        ids += [each.id for each in filled]
    if absent:
        problems.append(
            f"{len(absent):,} of the passages' files are not in {root}, or have changed. "
            "If the card is elsewhere, put it back there and import again."
        )
    return copy_pictures(store, folder, ids, problems)


def copy_pictures(
    store: Store, folder: DataFolder, passage_ids: Iterable[str], problems: list[str]
) -> int:
    """Copies the pictures that these passages lack and may show, and returns how many."""
    copied = 0
    for ids in batches_of(passage_ids):
        lacking = _lacking_pictures(store, ids)
        paths = {each.id: {f: _original(each, f) for f in each.fingerprints} for each in lacking}
        wanted: dict[Path, set[int]] = defaultdict(set)
        for each in lacking:
            with store.reading() as connection:
                private = withheld_frames(connection, each)
            for frame in each.frames:
                is_wanted = not frame.picture and (frame.file, frame.frame) not in private
                if is_wanted and (path := paths[each.id].get(frame.file)):
                    wanted[path].add(frame.frame)
        if wanted:
            names = _copy_frames(folder, wanted, problems)
            named = [_named(each, paths[each.id], wanted, names) for each in lacking]
            with store.writing() as transaction:
                save_frame_lists(transaction, named)
            copied += len(names)
    return copied


def _lacking_pictures(store: Store, ids: Sequence[str]) -> list[FrameList]:
    """The lists that lack any, of those passages that may be shown."""
    with store.reading() as connection:
        found = load_frame_lists(connection, ids)
        lacking = [name for name in found if not all(each.picture for each in found[name].frames)]
        numbers = find_numbers(connection, passages.c.id.in_(lacking))
    return [found[each.id] for each in current_passages(store, numbers) if may_show(each)]


def is_at_hand(detail: PassageDetail) -> bool:
    """Returns whether `read_any_frame` can find any of the passage's pictures."""
    if detail.any_thumbnail or any(frame.picture for frame in detail.all_frames):
        return True
    return any(_original(each, file) for each in detail.frame_lists for file in each.fingerprints)


def read_any_frame(detail: PassageDetail, folder: DataFolder, index: int) -> bytes:
    """Returns a frame as JPEG, whoever it shows, from the card if need be. It stores nothing."""
    for frame in detail.all_frames[index : index + 1]:
        if frame.picture:
            with suppress(FileNotFoundError):
                return picture_path(folder, frame.picture).read_bytes()
        for path in filter(None, (_original(each, frame.file) for each in detail.frame_lists)):
            for _, jpeg in _read_frames(path, [frame.frame]):
                return jpeg
        if detail.any_thumbnail and frame.offset_s == detail.thumbnail_offset_s:
            return detail.any_thumbnail.jpeg
    raise NotFoundError(
        "That picture was not copied, and its file is not where the card was imported from. "
        "Put the card back there."
    )


def _located(
    new: FrameList, earlier: FrameList | None, root: Path, absent: set[str], problems: list[str]
) -> FrameList:
    """Returns the list with its card's folder, its fingerprints and any earlier copies."""
    known = (earlier.fingerprints if earlier else {}) | new.fingerprints
    located, fingerprints = replace(new, root=str(root), fingerprints=known), {}
    for file in dict.fromkeys(frame.file for frame in new.frames if frame.file):
        path = (root / file).resolve()
        # A record is a stranger's text, and must not publish other pictures on this computer.
        if not path.is_relative_to(root):
            problems.append(f"{file} is outside {root}, so it was not copied.")
        elif file in known:
            fingerprints[file] = known[file]
            absent.update([] if _original(located, file) else [file])
        elif path.is_file():
            with path.open("rb") as stream:
                fingerprints[file] = fingerprint(stream, 0)
        else:
            absent.add(file)
    names = {frame.name: frame.picture for frame in (earlier.frames if earlier else ())}
    named = (replace(frame, picture=names.get(frame.name)) for frame in new.frames)
    frames = [frame for frame in named if frame.picture or frame.file in fingerprints]
    return replace(located, frames=frames, fingerprints=fingerprints)


def _save(store: Store, frame_lists: Sequence[FrameList]) -> None:
    own = passages.c.id.in_([each.id for each in frame_lists])
    with store.reading() as connection:
        numbers = find_numbers(connection, own)
    pairs = zip(numbers, current_passages(store, numbers), strict=True)
    private = {number for number, passage in pairs if not may_show(passage)}
    with store.writing() as transaction:
        save_frame_lists(transaction, frame_lists)
        # Positions that were placed by hand take their times from these frames.
        edited = find_numbers(transaction.connection, own, passages.c.current.is_not(None))
        derive_again(transaction, sorted({*private, *edited}))


def _original(frame_list: FrameList, file: str) -> Path | None:
    """The file, unless it is gone, or another has taken its name."""
    if frame_list.root is None or file not in frame_list.fingerprints:
        return None
    path = (Path(frame_list.root) / file).resolve()
    with suppress(OSError):
        is_within = path.is_relative_to(frame_list.root) and path.is_file()
        return path if is_within and has_fingerprint(path, frame_list.fingerprints[file]) else None
    return None


def _named(
    frame_list: FrameList,
    paths: Mapping[str, Path | None],
    wanted: Mapping[Path, set[int]],
    names: Mapping[tuple[Path, int], str],
) -> FrameList:
    """Returns the list with its new pictures, and without the frames that could not be read."""
    frames = []
    for frame in frame_list.frames:
        path = paths.get(frame.file)
        if frame.picture or path is None or frame.frame not in wanted.get(path, ()):
            frames.append(frame)
        elif name := names.get((path, frame.frame)):
            frames.append(replace(frame, picture=name))
    return replace(frame_list, frames=frames)


def _copy_frames(
    folder: DataFolder, wanted: Mapping[Path, set[int]], problems: list[str]
) -> dict[tuple[Path, int], str]:
    """Returns each copy's name. That is its content's hash, so animals in one frame share it."""

    def read() -> Iterator[tuple[Path, int, bytes]]:
        for path, numbers in wanted.items():
            try:
                yield from ((path, number, jpeg) for number, jpeg in _read_frames(path, numbers))
            except MediaError as error:
                problems.append(str(error))

    names = {}
    with ThreadPoolExecutor(WRITES_AT_ONCE) as pool:
        for batch in batches_of(read(), WRITES_AT_ONCE):
            new = {}
            for path, number, jpeg in batch:
                names[path, number] = name = hashlib.blake2b(jpeg, digest_size=16).hexdigest()
                if not picture_path(folder, name).is_file():
                    new[picture_path(folder, name)] = jpeg
            list(pool.map(partial(write_whole, private=True), new, new.values()))
    return names


def _read_frames(path: Path, frames: Collection[int]) -> Iterator[tuple[int, bytes]]:
    if path.suffix.lower() in STILL_SUFFIXES:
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
        with open_video(path) as container:
            if (stream := video_stream(container)) is None:
                raise MediaError(f"{path} was not copied, as it holds no video.")
            numbered = enumerate(timed_frames(container, stream))
            for index, (_, frame) in islice(numbered, max(frames) + 1):
                if frame and index in frames:
                    scale = min(1, VIDEO_FRAME_SIDE_PX / max(frame.width, frame.height))
                    width, height = round(frame.width * scale), round(frame.height * scale)
                    image = Image.fromarray(frame.reformat(width, height, "rgb24").to_ndarray())
                    yield index, _jpeg(image.rotate(frame.rotation, expand=True))
    except av.FFmpegError as error:
        raise MediaError(f"Some frames of {path} were not copied: {error}.") from error


def _jpeg(image: Image.Image) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=JPEG_QUALITY)
    return stream.getvalue()
