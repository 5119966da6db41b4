"""`capture --source`: a card, video or simulation in place of the camera."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from wildspeed.errors import MediaError
from wildspeed.records import Effort, Passage, Record, Run, Thumbnail, stable_id
from wildspeed.records.folder import RecordFolder, is_record_folder
from wildspeed.records.matching import Keyed, match_animals
from wildspeed.zones import parse_zone
from wildspeed_calibration.geometry.model import Calibration, load_calibration
from wildspeed_device.cards import Card
from wildspeed_device.cards.files.scan import list_files
from wildspeed_device.frames import Frame
from wildspeed_device.replay.chunks.scope import run_record, time_lapse_keys
from wildspeed_device.replay.chunks.tracking import track_chunk
from wildspeed_device.replay.inputs.deployment_spec import DeploymentSpec
from wildspeed_device.replay.inputs.prepare import Prepared, prepare
from wildspeed_device.replay.inputs.unit_records import saved_folder
from wildspeed_device.tracking import Pipeline
from wildspeed_device.unit.capture.recent_frames import RecentFrames
from wildspeed_device.unit.settings import UnitSettings
from wildspeed_device.unit.storage.deployment import begin_deployment
from wildspeed_device.unit.storage.outbox import Outbox
from wildspeed_device.unit.storage.state_folder import StateFolder, readable_records, segment_name

log = logging.getLogger(__name__)

SIMULATION_SUFFIX = ".simulation.json"
NAMED_FILES = 5

Found = tuple[Passage, Thumbnail | None]


@dataclasses.dataclass(frozen=True)
class Playback:
    settings: UnitSettings
    calibration_file: Path | None
    outbox: Outbox

    def play(self, source: Path, fps: float | None) -> int:
        """Save and queue a source's passages, and return their number."""
        if is_record_folder(self._state):
            self._storage(RecordFolder.open(self._state)).recover()
        if saved := saved_folder(source):
            return self._forward(saved)
        if source.name.endswith(SIMULATION_SUFFIX):
            return self._simulate(source)
        if source.is_dir() and all(Path(m.file).name.startswith(".") for m in list_files(source)):
            return 0
        return self._play_card(source, fps)

    @property
    def _state(self) -> Path:
        return self.outbox.path.parent

    def _storage(self, folder: RecordFolder) -> StateFolder:
        return StateFolder(folder, self.outbox, self.settings.send_thumbnails)

    def _play_card(self, source: Path, fps: float | None) -> int:
        zone = parse_zone(self.settings.timezone)
        plan = DeploymentSpec(path=source, calibration=self.calibration_file, zone=zone, fps=fps)
        prepared = prepare(plan)
        card = prepared.card
        for notice in card.notices:
            log.warning("%s", notice)
        calibration = self._calibration()
        storage = self._storage(RecordFolder.create(self._state, media_root=self._root_of(card)))
        deployment = begin_deployment(storage, self.settings, calibration)
        count = _keep_run(prepared, _card_records(prepared, deployment), storage)
        _report_problems(card, source, is_fatal=source.is_file() and not count)
        return count

    def _calibration(self) -> Calibration | None:
        return load_calibration(self.calibration_file) if self.calibration_file else None

    def _root_of(self, card: Card) -> Path | None:
        """None once a state folder has had a second source: cameras reuse their file names."""
        root = card.root.resolve()
        if not is_record_folder(self._state):
            return root
        return root if RecordFolder.open(self._state).manifest.media_root == str(root) else None

    def _simulate(self, source: Path) -> int:
        from wildspeed_device.virtual.source import open_simulation

        simulation = open_simulation(source)
        calibration = self._calibration() or simulation.calibration
        storage = self._storage(RecordFolder.create(self._state, simulated=True))
        deployment = begin_deployment(storage, self.settings, calibration)
        count, start_s = 0, None
        for passage, thumbnail in _track(simulation.frames(), deployment, calibration):
            _keep(storage, passage, thumbnail)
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
        if self.calibration_file:
            log.warning("%s holds measured records, so the calibration is not used.", card.path)
        storage = self._storage(RecordFolder.create(self._state, simulated=card.manifest.simulated))
        count = 0
        for path in card.segment_paths():
            records = readable_records(path)
            storage.keep(segment_name(card, path), records)
            count += sum(isinstance(record, Passage) for record in records)
        return count


def _track(
    frames: Iterable[Frame], deployment: str, calibration: Calibration | None
) -> Iterator[Found]:
    pipeline, recent = Pipeline(deployment, calibration), RecentFrames()
    for frame in frames:
        recent.add(frame)
        yield from recent.finish(pipeline.push(frame))
    yield from recent.finish(pipeline.finish())


def _card_records(prepared: Prepared, deployment: str) -> list[Record]:
    """Returns what `replay` finds on the card, filed under the unit's deployment."""
    records: list[Record] = [
        replace(each, deployment=deployment)
        for each in prepared.records
        if isinstance(each, Effort)
    ]
    for chunk in prepared.chunks:
        tracked = track_chunk(dataclasses.replace(chunk, deployment=deployment))
        prepared.card.problems.update(tracked.notes.problems)
        for fault in tracked.notes.faults:
            log.warning("%s", fault)
        records += msgspec.json.Decoder(Record).decode_lines(tracked.records)
    return records


def _keep_run(prepared: Prepared, records: list[Record], storage: StateFolder) -> int:
    """Saves a card's records in place of those of its earlier runs, and counts the passages."""
    run = run_record(records, time_lapse_keys(prepared.card))
    storage.keep(f"runs/{run.id}", [run])
    thumbnails = {each.passage_id: each for each in records if isinstance(each, Thumbnail)}
    for record in records:
        if isinstance(record, Passage):
            _keep(storage, record, thumbnails.get(record.id))
        elif isinstance(record, Effort):
            storage.keep(f"effort/{record.id}", [record])
    passages = [record for record in records if isinstance(record, Passage)]
    _remove_replaced(run, passages, storage.folder)
    return len(passages)


def _remove_replaced(run: Run, passages: list[Passage], folder: RecordFolder) -> None:
    """So that the folder holds what a server counts once it has the run."""
    found, scope = set(run.records), set(run.keys)
    paths = (path for path in folder.segment_paths("passages") if path.stem not in found)
    others = _keyed(record for path in paths for record in readable_records(path))
    earlier = [each for each in others if not scope.isdisjoint(each[1])]
    matches = match_animals(_keyed(passages), earlier)
    for each in earlier:
        if matches.replaces(each, scope):
            folder.segment_path(f"passages/{each[0].id}").unlink(missing_ok=True)


def _keyed(records: Iterable[Record]) -> Iterator[Keyed]:
    for record in records:
        if isinstance(record, Passage) and record.footage:
            yield record, set(record.footage.keys)


def _keep(storage: StateFolder, passage: Passage, thumbnail: Thumbnail | None) -> None:
    storage.keep(f"passages/{passage.id}", [passage, thumbnail] if thumbnail else [passage])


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
