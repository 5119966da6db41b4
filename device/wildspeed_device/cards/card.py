"""Opens a card, folder or video: lists its files, reads their headers and times every frame."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from wildspeed_device.cards.file_names import TimePattern
from wildspeed_device.cards.files.decoding import decode
from wildspeed_device.cards.files.duplicates import distinct_files, without_strays
from wildspeed_device.cards.files.scan import list_files, read_headers, sidecar_keywords
from wildspeed_device.cards.labels.applying import FileLabel, labelled
from wildspeed_device.cards.labels.keywords import keyword_labels, names_people
from wildspeed_device.cards.media import FileProblem, FoundFile, MediaFile, Stream
from wildspeed_device.cards.timing.clock_faults import KnownTime, date_clockless_videos, date_files
from wildspeed_device.cards.timing.streams import make_streams
from wildspeed_device.cards.timing.video import date_from_stills
from wildspeed_device.frames import Frame

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

logger = logging.getLogger(__name__)

_HEADERS_PER_BATCH = 128
_MANY_FILES = 5000


@dataclass(frozen=True)
class Card:
    # What file names are relative to.
    root: Path
    files: list[FoundFile]
    streams: list[Stream]
    # Why files were not used, by name. Decoding adds those whose damage lies past their header.
    problems: dict[str, FileProblem]
    # What the user should know, in whole sentences.
    notices: list[str]

    def media_files(self) -> Iterator[MediaFile]:
        """The readable stills and videos, stream by stream."""
        return chain.from_iterable(self.streams)

    def frames(self) -> Iterator[Frame]:
        """The decoded frames, in time order within each stream."""
        return decode(self.root, self.media_files(), self.problems)


def open_card(
    path: Path,
    zone: tzinfo | None = None,
    fps: float | None = None,
    *,
    time_pattern: str | None = None,
    known_times: Sequence[KnownTime] = (),
    species_tag: str | None = None,
    mapper: Mapper = map,
) -> Card:
    """Returns the card with every header read and every frame timed.

    `zone` is for stamps with no offset, `fps` the stated frame rate, and `time_pattern` a strptime
    pattern for times in file names. `known_times` correct the clock. `species_tag` is the keyword
    above the species. `mapper` may read headers in parallel.
    """
    pattern = TimePattern(time_pattern) if time_pattern else None
    files = list_files(path)
    if len(files) > _MANY_FILES:
        logger.info("Reading the times of %s files in %s.", f"{len(files):,}", path)
    root = path if path.is_dir() else path.parent
    batches = [
        files[at : at + _HEADERS_PER_BATCH] for at in range(0, len(files), _HEADERS_PER_BATCH)
    ]
    headers = chain.from_iterable(mapper(partial(read_headers, root.absolute()), batches))
    problems: dict[str, FileProblem] = {}
    notices: list[str] = []
    items = distinct_files(zip(files, headers, strict=True), problems)
    if pattern:
        items = _with_name_times(items, pattern, notices)
    items = without_strays(items, problems)
    items = _with_keywords(items, sidecar_keywords(root, files), species_tag, notices)
    items, known_times = date_clockless_videos(items, known_times)
    items = date_from_stills(items)
    undated = [item for item in items if item.header.stamp_s is None]
    items = [item for item in items if item.header.stamp_s is not None]
    items = date_files(items, zone, known_times, notices) + undated
    return Card(root, files, make_streams(items, fps, notices), problems, notices)


def _with_name_times(
    items: list[MediaFile], pattern: TimePattern, notices: list[str]
) -> list[MediaFile]:
    def named(item: MediaFile) -> MediaFile:
        found = pattern.read(item.media.file)
        return item.stamped(found, "file_name") if found else item

    items = list(map(named, items))
    if others := [item.media.file for item in items if item.header.time_source != "file_name"]:
        notices.append(
            f"{len(others):,} names, such as {others[0]}, do not fit the time pattern. "
            "Those files keep their own times."
        )
    return items


def _with_keywords(
    items: list[MediaFile],
    sidecars: dict[str, tuple[str, ...]],
    species_tag: str | None,
    notices: list[str],
) -> list[MediaFile]:
    def keywords(item: MediaFile) -> tuple[str, ...]:
        name = item.media.file.casefold()
        return sidecars.get(name) or sidecars.get(name.rpartition(".")[0]) or item.header.keywords

    tagged = list(map(keywords, items))
    labels = keyword_labels(tagged, species_tag)
    if unclear := [words for words in tagged if words and labels[words] is None]:
        notices.append(
            f"{len(unclear):,} files have keywords that name no one species, such as "
            f"{', '.join(unclear[0])[:120]!r}. Name the tag above the species with --species-tag."
        )
    said = {
        words: FileLabel(label, by_person=True, shows_people=names_people(words))
        for words, label in labels.items()
    }
    return [
        labelled(item, said[words]) if words else item
        for item, words in zip(items, tagged, strict=True)
    ]
