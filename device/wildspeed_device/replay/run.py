"""A whole replay: prepare each deployment, track what is not yet done, and write the results."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from wildspeed.errors import MediaError, WildspeedError
from wildspeed.files import write_whole
from wildspeed.records import Burst, Passage
from wildspeed.records.unit_file import UnitFile, read_unit_file
from wildspeed.records.views import PASSAGE_COLUMNS, POSITION_COLUMNS, passage_row, position_rows
from wildspeed.suffixes import TABLE_SUFFIXES
from wildspeed_device.cards.files.scan import list_files
from wildspeed_device.cards.labels.sources import read_label_file
from wildspeed_device.cards.media import FileStatus, FoundFile
from wildspeed_device.replay.chunks.splitting import Chunk
from wildspeed_device.replay.chunks.tracking import Tracked, track_chunk
from wildspeed_device.replay.inputs.deployment_spec import AUTO, DeploymentSpec, read_survey_table
from wildspeed_device.replay.inputs.prepare import Prepared, prepare
from wildspeed_device.replay.inputs.unit_records import saved_folder
from wildspeed_device.replay.progress import Progress, showing_progress
from wildspeed_device.replay.results.checkpoints import Checkpoints, open_checkpoints
from wildspeed_device.replay.results.estimating import Estimator, estimate_here
from wildspeed_device.replay.results.report import load_report, render_report
from wildspeed_device.replay.results.summary import Summary
from wildspeed_device.replay.results.tables import MEDIA_COLUMNS, MediaList, write_table
from wildspeed_device.replay.workers import Workers, open_workers

logger = logging.getLogger(__name__)

_MOST_LISTED_FILES = 5

_Task = tuple[Chunk, int]  # with its decoding threads


def run_replay(
    spec: DeploymentSpec,
    out: Path,
    *,
    jobs: int,
    scheduler: str | None = None,
    unit_file: Path | None = None,
    estimator: Estimator = estimate_here,
    echo: Callable[[str], None] = print,
    json_progress: bool = False,
    recognise: bool = False,
    species_model: Path | None = None,
) -> None:
    """Replays `spec.path` into the folder `out`, on `jobs` cores or a Dask `scheduler`.

    The path is a card, a folder, a video, or a deployments table whose blanks `spec` fills.
    With a `unit_file`, the records are also sent to that unit's server. `recognise` suggests
    species from the labels, with the model in the folder `species_model`, or a downloaded one.
    """
    is_survey = spec.path.suffix.lower() in TABLE_SUFFIXES and not spec.path.is_dir()
    _check_columns(spec, is_survey)
    specs = read_survey_table(spec) if is_survey else [spec]
    _check_request(specs, out, unit_file)
    if recognise:
        from wildspeed.species.model import weights_file

        # Before hours of tracking, and before a progress bar hides the download's.
        weights_file(species_model)
    root = specs[0].media_root or _media_root(spec.path)
    title = spec.path.resolve().name.encode(errors="replace").decode()
    summary = Summary(title, _is_simulated(specs))
    with ExitStack() as resources:
        workers = resources.enter_context(open_workers(jobs, scheduler))
        media = MediaList(resources.enter_context(tempfile.TemporaryFile()))
        with showing_progress(as_json=json_progress) as progress:
            deployments = _prepared(specs, out, workers, summary, progress)
            # Earlier results stay as they are until something can replace them.
            first = next(deployments)
            checkpoints = resources.enter_context(open_checkpoints(out))
            files = _files(specs) if is_survey else first.card.files
            progress.start(sum(file.size_bytes for file in files))
            chunks = _unfinished(chain([first], deployments), checkpoints, media, summary, progress)
            _track(chunks, workers, checkpoints, summary, progress)
            checkpoints.write_runs()
            said = ""
            if recognise or checkpoints.descriptions.exists():
                from wildspeed_device.replay.results import recognising

                if recognise:
                    said = recognising.recognise(
                        checkpoints, root, species_model, workers, progress
                    )
                else:
                    recognising.rewrite(checkpoints, {})
            progress.enter("writing")
        _write_views(checkpoints, media, summary, estimator)
        checkpoints.finish(root, simulated=summary.simulated)
        echo(f"{summary.headline()} {said}".strip() + f" See {out / 'report.html'}")
        if unit_file:
            _send(checkpoints, unit_file)
            echo("The server has acknowledged every record.")
    if unread := summary.files[FileStatus.UNREADABLE]:
        raise MediaError(
            f"{unread:,} files in {spec.path} could not be read, so their time does not count as "
            "effort. If the card dropped out, connect it and run the same command again."
        )
    if summary.damaged and not (summary.files[FileStatus.OK] or summary.passages):
        raise MediaError(f"No file in {spec.path} could be used, for the reasons above.")
    if summary.failures:
        raise WildspeedError(
            f"{len(summary.failures)} of the {len(specs)} deployments in {spec.path} were left "
            "out, for the reasons above. Correct them and run the same command again."
        )


def _check_columns(spec: DeploymentSpec, is_survey: bool) -> None:
    if not spec.columns:
        return
    from wildspeed.tables.deployments import CARD_COLUMNS
    from wildspeed_device.cards.labels.tables import LABEL_COLUMNS
    from wildspeed_device.replay.inputs.manual_tracks import TRACK_HEADERS

    known = {
        *(CARD_COLUMNS if is_survey else ()),
        *(LABEL_COLUMNS if is_survey or spec.labels else ()),
        *(TRACK_HEADERS if is_survey or spec.tracks else ()),
    }
    if not known:
        raise WildspeedError(
            "--column has no effect without a table of deployments, labels or tracks."
        )
    for name in spec.columns.keys() - known:
        raise WildspeedError(f"--column {name} is none of: {', '.join(sorted(known))}.")


def _check_request(specs: list[DeploymentSpec], out: Path, unit_file: Path | None) -> None:
    if any(out.resolve() == spec.path.resolve() for spec in specs):
        raise WildspeedError(f"{out} is the card itself. Give another folder as --out.")
    if unit_file and read_unit_file(unit_file, UnitFile).broker is None:
        raise WildspeedError(f"{unit_file} names no broker. Enrol the unit with --broker.")
    if _is_simulated(specs) and (len(specs) > 1 or unit_file):
        raise WildspeedError("A simulated unit's records cannot join a survey or go to a server.")


def _is_simulated(specs: list[DeploymentSpec]) -> bool:
    return any(saved.manifest.simulated for spec in specs if (saved := saved_folder(spec.path)))


def _media_root(path: Path) -> Path:
    if (saved := saved_folder(path)) and saved.manifest.media_root:
        return saved.media_root
    return path if path.is_dir() else path.parent


def _files(specs: list[DeploymentSpec]) -> Iterator[FoundFile]:
    for spec in specs:
        # Its own turn will report a folder that cannot be read.
        with suppress(WildspeedError, OSError):
            yield from list_files(spec.path)


def _prepared(
    specs: list[DeploymentSpec],
    out: Path,
    workers: Workers,
    summary: Summary,
    progress: Progress,
) -> Iterator[Prepared]:
    """Yields each deployment that can be read. One that cannot is recorded as a failure."""
    label_files = lru_cache(maxsize=4)(partial(read_label_file, columns=specs[0].columns))
    auto = None
    if any(spec.calibration == AUTO for spec in specs):
        from wildspeed_device.replay.inputs.auto_calibration import AutoCalibrator

        auto = AutoCalibrator(specs, out, workers.map)
    folders: dict[str, str] = {}
    for spec in specs:
        progress.enter("reading", spec.name or spec.folder)
        try:
            prepared = prepare(spec, workers.map, label_files, auto)
            if (twin := folders.setdefault(prepared.key, spec.folder)) != spec.folder:
                raise MediaError(f"{spec.path} holds the same pictures as {twin}. Delete one row.")
            yield prepared
        except (WildspeedError, OSError) as error:
            if len(summary.failures) + 1 == len(specs):
                raise
            logger.warning("%s is left out. %s", spec.folder, error)
            summary.failures.append(f"{spec.folder}: {error}")


def _unfinished(
    deployments: Iterable[Prepared],
    checkpoints: Checkpoints,
    media: MediaList,
    summary: Summary,
    progress: Progress,
) -> Iterator[Chunk]:
    """Yields the chunks that have no checkpoint yet."""
    for prepared in deployments:
        checkpoints.begin_card(prepared)
        for notice in prepared.card.notices:
            logger.warning("%s%s", f"{prepared.name}: " if prepared.prefix else "", notice)
        if prepared.pole_visits:
            from wildspeed_device.replay.inputs.auto_calibration import save_visits

            save_visits(prepared.pole_visits, checkpoints.path)
        summary.add_card(prepared)
        media.add(prepared)
        for chunk in prepared.chunks:
            if checkpoints.expect(chunk.name):
                progress.skip(chunk.size_bytes)
            else:
                yield chunk


def _track(
    chunks: Iterator[Chunk],
    workers: Workers,
    checkpoints: Checkpoints,
    summary: Summary,
    progress: Progress,
) -> None:
    def here(task: _Task) -> Tracked:
        chunk, threads = task[0], 0 if workers.cores == 1 else workers.cores
        frame_bytes = chunk.size_bytes / sum(
            media_file.frame_count for media_file in chunk.media_files
        )
        tracked = track_chunk(chunk, threads, lambda: progress.advance(frame_bytes))
        return replace(tracked, size_bytes=0)

    tasks = _tasks(chunks, workers.cores, progress.total_bytes)
    for tracked in workers.map(_track_apart, tasks, here):
        checkpoints.save(tracked)
        for fault in tracked.notes.faults:
            logger.warning("%s", fault)
            summary.faults.append(fault)
        progress.advance(tracked.size_bytes)
        # Afterwards, this would leave the other cores idle.
        load_report()


def _tasks(chunks: Iterator[Chunk], cores: int, left_bytes: int) -> Iterator[_Task]:
    """Yields each chunk with its decoding threads: the last get some, as cores fall idle."""
    for chunk in chunks:
        left_bytes -= chunk.size_bytes
        yield chunk, 2 if left_bytes <= (cores - 1) * chunk.size_bytes else 0


def _track_apart(task: _Task) -> Tracked:
    return track_chunk(*task)


def _write_views(
    checkpoints: Checkpoints, media: MediaList, summary: Summary, estimator: Estimator
) -> None:
    fetch_estimates = estimator(checkpoints.segment_paths())
    files = map(summary.count_file, media.rows(checkpoints.problems))
    write_table(checkpoints.path / "media.csv", MEDIA_COLUMNS, files)
    for row in summary.damaged[:_MOST_LISTED_FILES]:
        logger.warning("%s: %s (%s).", row["file"], row["status"].replace("_", " "), row["note"])
    if (more := summary.damaged_count - _MOST_LISTED_FILES) > 0:
        logger.warning("media.csv lists %d more files that could not be used.", more)
    counted = map(summary.count_record, checkpoints.records())
    passages = (record for record in counted if isinstance(record, Passage))
    rows = (passage_row(passage, summary.places.get(passage.deployment)) for passage in passages)
    write_table(checkpoints.path / "passages.csv", PASSAGE_COLUMNS, rows)
    passages = (record for record in checkpoints.records() if isinstance(record, Passage))
    positions = chain.from_iterable(map(position_rows, passages))
    write_table(checkpoints.path / "positions.csv", POSITION_COLUMNS, positions)
    estimates = fetch_estimates() if summary.is_estimable else ([], [])
    write_whole(checkpoints.path / "report.html", render_report(summary, estimates).encode())


def _send(checkpoints: Checkpoints, unit_file: Path) -> None:
    from wildspeed_device.unit.delivery.uploader import deliver

    records = (record for record in checkpoints.records() if not isinstance(record, Burst))
    rejections = deliver(records, unit_file, checkpoints.state)
    if rejections:
        raise WildspeedError(
            f"The server set aside {len(rejections):,} records, the first because: "
            f"{rejections[0]} They are safe in {checkpoints.path}."
        )
