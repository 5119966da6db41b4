"""`capture --source`: a card, video or simulation in place of the camera."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from calibration.model import Calibration
from device.frames import Frame
from device.tracking import Pipeline
from device.unit.deployment import begin_deployment
from device.unit.outbox import Outbox
from device.unit.recent import RecentFrames
from device.unit.settings import Settings
from device.unit.storage import Storage, readable_records, segment_name
from wildspeed.errors import MediaError
from wildspeed.records import Effort, Passage, stable_id
from wildspeed.records.folder import RecordFolder, is_record_folder
from wildspeed.zones import parse_zone

log = logging.getLogger(__name__)

SIMULATION_SUFFIX = ".simulation.json"


def play(
    source: Path,
    fps: float | None,
    settings: Settings,
    calibration: Calibration | None,
    outbox: Outbox,
) -> int:
    """Track a source into the outbox's folder, and return the number of passages."""
    state = outbox.path.parent
    if is_record_folder(state):
        Storage(RecordFolder.open(state), outbox, settings.send_thumbnails).recover()
    if is_record_folder(source):
        return _forward(RecordFolder.open(source), calibration, outbox, settings)
    simulated = source.name.endswith(SIMULATION_SUFFIX)
    if simulated:
        from device.virtual.source import open_simulation

        simulation = open_simulation(source)
        frames, calibration = simulation.frames(), calibration or simulation.calibration
    else:
        frames = _card_frames(source, fps, settings)
    first = next(frames, None)
    if first is None:
        return 0
    if calibration:
        calibration.for_size(first.full_size_px)
    media_root = None if simulated else _media_root(source, state)
    folder = RecordFolder.create(state, media_root=media_root, simulated=simulated)
    storage = Storage(folder, outbox, settings.send_thumbnails)
    deployment = begin_deployment(storage, settings, calibration)
    return _track(itertools.chain([first], frames), deployment, calibration, storage)


def _card_frames(source: Path, fps: float | None, settings: Settings) -> Iterator[Frame]:
    from device.cards import open_card

    card = open_card(source, zone=parse_zone(settings.timezone), fps=fps)
    for notice in card.notices:
        log.warning("%s", notice)
    yield from card.frames()
    unused = defaultdict(list)
    for file, problem in card.problems.items():
        unused[problem.status].append(f"{card.root / file} {problem.cause}".strip())
    if unused and source.is_file():
        status, (cause,) = unused.popitem()
        raise MediaError(f"{cause}: {status}. Give a card, a folder of pictures or a whole video.")
    for status, files in unused.items():
        log.warning("Not used (%s): %s files, such as %s", status, len(files), "; ".join(files[:5]))


def _forward(
    card: RecordFolder, calibration: Calibration | None, outbox: Outbox, settings: Settings
) -> int:
    """Another unit's card is already tracked. Its records go as they are, with their own IDs."""
    if calibration:
        log.warning("%s holds measured records, so the calibration is not used.", card.path)
    folder = RecordFolder.create(outbox.path.parent, simulated=card.manifest.simulated)
    storage = Storage(folder, outbox, settings.send_thumbnails)
    count = 0
    for path in card.segment_paths():
        records = readable_records(path)
        storage.keep(segment_name(card, path), records)
        count += sum(isinstance(record, Passage) for record in records)
    return count


def _media_root(source: Path, state: Path) -> Path | None:
    """None once a state folder has had a second source: cameras reuse their file names."""
    root = (source if source.is_dir() else source.parent).resolve()
    if is_record_folder(state) and RecordFolder.open(state).manifest.media_root != str(root):
        return None
    return root


def _track(
    frames: Iterable[Frame], deployment: str, calibration: Calibration | None, storage: Storage
) -> int:
    recent = RecentFrames()
    effort: Effort | None = None
    count = 0

    def passages() -> Iterator[Passage]:
        nonlocal effort
        pipeline = Pipeline(deployment, calibration)
        for frame in frames:
            recent.add(frame)
            effort = _extended(effort, frame, deployment)
            yield from pipeline.push(frame)
        yield from pipeline.finish()

    def keep_effort() -> None:
        if effort:
            storage.keep(f"effort/{effort.id}", [effort])

    for passage in passages():
        keep_effort()
        thumbnail = recent.thumbnail(passage)
        storage.keep(f"passages/{passage.id}", [passage, thumbnail] if thumbnail else [passage])
        count += 1
    keep_effort()
    return count


def _extended(effort: Effort | None, frame: Frame, deployment: str) -> Effort | None:
    """A card shows only that the camera was watching from its first dated frame to its last."""
    unix_s = frame.clock.unix_s(frame.time_s)
    if unix_s is None or not frame.clock.trusted:
        return effort
    effort = effort or Effort(
        id=stable_id("effort", deployment, frame.key),
        deployment=deployment,
        clock=replace(frame.clock, zero_unix_s=0.0, correction_s=0.0),
        start_s=unix_s,
        end_s=unix_s,
        inferred=True,
    )
    end_s = max(effort.end_s, unix_s)
    return replace(effort, end_s=end_s, revision=min(int(end_s - effort.start_s), 2**31 - 1))
