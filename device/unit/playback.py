"""`capture --source`: a card, video or simulation in place of the camera."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from calibration.model import Calibration
from device.cards import Card, open_card
from device.cards.deployments import Period, card_effort
from device.frames import Frame
from device.replay.saved import saved_folder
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
NAMED_FILES = 5


@dataclass(frozen=True)
class Playback:
    settings: Settings
    calibration: Calibration | None
    outbox: Outbox

    def play(self, source: Path, fps: float | None) -> int:
        """Save and queue a source's passages, and return their number."""
        if is_record_folder(self._state):
            self._storage(RecordFolder.open(self._state)).recover()
        if saved := saved_folder(source):
            return self._forward(saved)
        if source.name.endswith(SIMULATION_SUFFIX):
            return self._simulate(source)
        card = open_card(source, zone=parse_zone(self.settings.timezone), fps=fps)
        for notice in card.notices:
            log.warning("%s", notice)
        count = self._play_card(card)
        _report_problems(card, source, is_fatal=source.is_file() and not count)
        return count

    @property
    def _state(self) -> Path:
        return self.outbox.path.parent

    def _storage(self, folder: RecordFolder) -> Storage:
        return Storage(folder, self.outbox, self.settings.send_thumbnails)

    def _play_card(self, card: Card) -> int:
        frames = card.frames()
        first = next(frames, None)
        if first is None:
            return 0
        if self.calibration:
            self.calibration.for_size(first.full_size_px)
        storage = self._storage(RecordFolder.create(self._state, media_root=self._root_of(card)))
        deployment = begin_deployment(storage, self.settings, self.calibration)
        for effort in card_effort(card, deployment, Period()):
            storage.keep(f"effort/{effort.id}", [effort])
        kept = _track(itertools.chain([first], frames), deployment, self.calibration, storage)
        return sum(1 for _ in kept)

    def _root_of(self, card: Card) -> Path | None:
        """None once a state folder has had a second source: cameras reuse their file names."""
        root = card.root.resolve()
        if not is_record_folder(self._state):
            return root
        return root if RecordFolder.open(self._state).manifest.media_root == str(root) else None

    def _simulate(self, source: Path) -> int:
        from device.virtual.source import open_simulation

        simulation = open_simulation(source)
        calibration = self.calibration or simulation.calibration
        storage = self._storage(RecordFolder.create(self._state, simulated=True))
        deployment = begin_deployment(storage, self.settings, calibration)
        count, start_s = 0, None
        for passage in _track(simulation.frames(), deployment, calibration, storage):
            count, start_s = count + 1, start_s or passage.start_s
            effort = Effort(
                id=stable_id("effort", deployment, start_s),
                revision=count,
                deployment=deployment,
                clock=passage.clock,
                start_s=start_s,
                end_s=passage.end_s,
            )
            storage.keep(f"effort/{effort.id}", [effort])
        return count

    def _forward(self, card: RecordFolder) -> int:
        """A unit's own card is already tracked. Its records go as they are, with their own IDs."""
        if self.calibration:
            log.warning("%s holds measured records, so the calibration is not used.", card.path)
        storage = self._storage(RecordFolder.create(self._state, simulated=card.manifest.simulated))
        count = 0
        for path in card.segment_paths():
            records = readable_records(path)
            storage.keep(segment_name(card, path), records)
            count += sum(isinstance(record, Passage) for record in records)
        return count


def _track(
    frames: Iterable[Frame], deployment: str, calibration: Calibration | None, storage: Storage
) -> Iterator[Passage]:
    """Each passage, once it is saved."""
    pipeline, recent = Pipeline(deployment, calibration), RecentFrames()

    def passages() -> Iterator[Passage]:
        for frame in frames:
            recent.add(frame)
            yield from pipeline.push(frame)
        yield from pipeline.finish()

    for passage in passages():
        thumbnail = recent.thumbnail(passage)
        storage.keep(f"passages/{passage.id}", [passage, thumbnail] if thumbnail else [passage])
        yield passage


def _report_problems(card: Card, source: Path, *, is_fatal: bool) -> None:
    unused = defaultdict(list)
    for file, problem in card.problems.items():
        if is_fatal:
            raise MediaError(
                f"{source} cannot be used: {problem.cause or problem.status}. "
                "Give a card, a folder of pictures or a whole video."
            )
        unused[problem.status].append(f"{file} ({problem.cause})" if problem.cause else file)
    for status, files in unused.items():
        named = ", ".join(files[:NAMED_FILES]) + ", ..." * (len(files) > NAMED_FILES)
        log.warning("Files left out of %s as %s: %d. %s", source, status, len(files), named)
