"""The queue of cards and tables to add. It is kept on disk, so a restart resumes it.

cards/jobs/ID/job.json   what was asked, and how it went
cards/jobs/ID/replay/    a card's results, which are also its checkpoints
cards/tables/NAME        the latest table of that name, at the path that identifies it to `import`
cards/lenses.json
cards/uploads/
"""

import logging
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from wildspeed.errors import WildspeedError
from wildspeed.files import write_whole
from wildspeed.records.folder import RecordFolder, is_record_folder
from wildspeed_server.cards.command import Command, CommandProgress
from wildspeed_server.cards.folders import CardFolders
from wildspeed_server.cards.lenses import with_known_lenses
from wildspeed_server.cards.sources import (
    CardSource,
    Source,
    TableSource,
    card_commands,
    check_cards,
    table_command,
)
from wildspeed_server.cards.uploads import Uploads
from wildspeed_server.errors import ConflictError, NotFoundError

MAX_MESSAGES = 40
# A service manager signals the command as well as the server, which stops a little later.
SHUTDOWN_WAIT_S = 5.0
ERROR_PREFIX = "Error: "
KILLED = "It was stopped, perhaps for lack of memory. Close other programs, and try again."
CRASHED = "wildspeed itself failed. Please report the lines below."
IMPORTING = CommandProgress("importing")

logger = logging.getLogger(__name__)


class CardJob(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    added_unix_s: float
    source: Source
    card_id: Annotated[str, Meta(description="Made from the card's first picture.")] = ""
    camera: Annotated[str | None, Meta(description="That picture's model and size.")] = None
    state: Literal["waiting", "running", "done", "failed", "cancelled", "withdrawn"] = "waiting"
    progress: CommandProgress | None = None
    messages: Annotated[list[str], Meta(description="Results and warnings.")] = []
    error: str | None = None
    deployments: Annotated[list[str], Meta(description="Those that a card has become.")] = []
    runs: Annotated[list[str], Meta(description="The replays that it has imported.")] = []
    marks_file: Annotated[str | None, Meta(description="Of its last pole visit, if any.")] = None
    is_checked: Annotated[bool, Meta(description="Whether its calibration was confirmed.")] = False


class CardJobs:
    """Runs one job at a time, oldest first, as `replay` uses every core."""

    def __init__(self, data: Path, card_roots: Sequence[Path]) -> None:
        self.folders = CardFolders(card_roots, data)
        self.uploads = Uploads(data / "cards" / "uploads")
        # Rises when a job is added or removed, or changes state.
        self.version = 0
        self._data = data
        self._jobs: dict[str, CardJob] = {}
        self._running: tuple[str, Command | None] | None = None
        self._changed = threading.Condition()
        self._stopping = threading.Event()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Take up the jobs on disk, and run them in a thread until the block ends."""
        for path in self._job_folder("*").parent.glob("*/job.json"):
            try:
                job = msgspec.json.decode(path.read_bytes(), type=CardJob)
            except msgspec.DecodeError as error:
                logger.warning("%s is damaged, so add that card again: %s", path, error)
            else:
                self._jobs[job.id] = (
                    replace(job, state="waiting") if job.state == "running" else job
                )
        thread = threading.Thread(target=self._work, name="cards", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._stopping.set()
                self._stop_command()
                self._changed.notify_all()
            thread.join(SHUTDOWN_WAIT_S)

    def list(self) -> Sequence[CardJob]:
        with self._changed:
            return sorted(self._jobs.values(), key=lambda job: job.added_unix_s)

    def get(self, job_id: str) -> CardJob:
        if job_id not in self._jobs:
            raise NotFoundError("That card is no longer listed.")
        return self._jobs[job_id]

    def sweep_uploads(self) -> None:
        self.uploads.sweep({id_ for job in self.list() for id_ in _uploads(job.source).values()})

    def is_at_hand(self, job: CardJob) -> bool:
        """Return whether the job's card is where it was."""
        with suppress(WildspeedError):
            if isinstance(job.source, CardSource):
                card_id, _ = self.folders.identify(self.folders.resolve(job.source.folder))
                return card_id == job.card_id
        return False

    def replay_folder(self, job_id: str) -> Path:
        return self._job_folder(self.get(job_id).id) / "replay"

    def add(self, sources: Sequence[Source]) -> Sequence[CardJob]:
        """Queue all of these, or refuse them all."""
        check_cards([each for each in sources if isinstance(each, CardSource)], self.folders)
        jobs = [self._new(secrets.token_hex(8), source) for source in sources]
        with self._changed:
            return list(map(self._save, self._with_lenses(jobs)))

    def run_again(self, job_id: str, source: Source | None) -> CardJob:
        """Queue a job again, as it was or changed. What it has tracked already is kept."""
        check_cards([source] if isinstance(source, CardSource) else [], self.folders)
        job = self._new(job_id, source) if source else self.get(job_id)
        with self._changed:
            self._check_idle(job_id)
            if source:
                (job,) = self._with_lenses([replace(job, runs=self.get(job_id).runs)])
            return self._save(replace(job, state="waiting", messages=[], error=None))

    def cancel(self, job_id: str) -> CardJob:
        with self._changed:
            job = self.get(job_id)
            if job.state not in ("waiting", "running"):
                return job
            if job.progress == IMPORTING:
                # Its passages may count already, while its pictures are copied.
                raise ConflictError(f"{job.title} is nearly in. Wait, and then take it back.")
            if job.state == "running":
                self._stop_command()
            return self._save(replace(job, state="cancelled", progress=None))

    def withdraw(self, job_id: str) -> CardJob:
        """Take back what a job has imported, whatever is in its card's place by now."""
        from wildspeed_server.importing import withdraw_path, withdraw_sources

        with self._changed:
            self._check_idle(job_id)
        job = self.get(job_id)
        if isinstance(job.source, TableSource) and job.state == "done":
            withdraw_path(self.uploads.file(job.source.upload), self._data)
        elif job.runs:
            withdraw_sources(job.runs, self._data)
        else:
            raise WildspeedError(f"{job.title} has imported no table or replay to take back.")
        job = replace(job, messages=[], error=None, runs=[], marks_file=None)
        with self._changed:
            return self._save(replace(job, state="withdrawn"))

    def confirm_calibration(self, deployment: str) -> None:
        with self._changed:
            for job in self.list():
                if deployment in job.deployments:
                    self._save(replace(job, is_checked=True))

    def remove(self, job_id: str) -> CardJob:
        """Forget a job and its checkpoints. What it has imported stays."""
        with self._changed:
            self._check_idle(job_id)
            job = self._jobs.pop(job_id)
            self.version += 1
        shutil.rmtree(self._job_folder(job_id), ignore_errors=True)
        return job

    def _new(self, job_id: str, source: Source) -> CardJob:
        if isinstance(source, CardSource):
            folder = self.folders.resolve(source.folder)
            title = source.deployment or folder.name
            card_id, camera = self.folders.identify(folder)
        else:
            title, card_id, camera = self.uploads.file(source.upload).name, "", None
        job = CardJob(id=job_id, title=title, added_unix_s=time.time(), source=source)
        return replace(job, card_id=card_id, camera=camera)

    def _with_lenses(self, jobs: Sequence[CardJob]) -> Sequence[CardJob]:
        cards = {j.id: (j.source, j.camera) for j in jobs if isinstance(j.source, CardSource)}
        filled = with_known_lenses(self._data / "cards" / "lenses.json", [*cards.values()])
        sources = dict(zip(cards, filled, strict=True))
        return [replace(job, source=sources.get(job.id, job.source)) for job in jobs]

    def _check_idle(self, job_id: str) -> None:
        job = self.get(job_id)
        if job.state == "running":
            raise WildspeedError(f"{job.title} is being added. Cancel it first.")
        # One that has just been cancelled takes a moment to end.
        self._changed.wait_for(lambda: not self._running or self._running[0] != job_id)

    def _job_folder(self, job_id: str) -> Path:
        return self._data / "cards" / "jobs" / job_id

    def _save(self, job: CardJob) -> CardJob:
        self._jobs[job.id] = job
        self.version += 1
        self._changed.notify_all()
        write_whole(self._job_folder(job.id) / "job.json", msgspec.json.encode(job))
        return job

    def _stop_command(self) -> None:
        if self._running and self._running[1]:
            self._running[1].stop()

    def _work(self) -> None:
        while job := self._next_job():
            try:
                self._run(job)
                error = None
            except (WildspeedError, OSError) as failure:
                error = str(failure)
            except Exception as failure:
                logger.exception("Adding %s failed.", job.title)
                error = f"wildspeed itself failed ({failure!r}). Please report the server's log."
            self._finish(job.id, error)

    def _next_job(self) -> CardJob | None:
        with self._changed:
            while not self._stopping.is_set():
                if job := next((job for job in self.list() if job.state == "waiting"), None):
                    self._running = job.id, None
                    # On disk it stays waiting, which is what a restart should find.
                    self._jobs[job.id] = replace(job, state="running", messages=[])
                    self.version += 1
                    return job
                self._changed.wait()
        return None

    def _finish(self, job_id: str, error: str | None) -> None:
        with self._changed:
            self._running = None
            self._changed.notify_all()
            if self._is_wanted(job_id):
                job = replace(self._jobs[job_id], progress=None, error=error)
                try:
                    self._save(replace(job, state="failed" if error else "done"))
                except OSError as failure:
                    logger.warning("%s will be added again after a restart: %s", job.title, failure)

    def _is_wanted(self, job_id: str) -> bool:
        return self._jobs[job_id].state == "running" and not self._stopping.is_set()

    def _run(self, job: CardJob) -> None:
        for arguments in self._commands(job):
            with self._changed:
                if not self._is_wanted(job.id):
                    return
                self._running = job.id, (command := Command(arguments))
                is_import = arguments[0] == "import"
                self._note(job.id, IMPORTING if is_import else CommandProgress("reading"))
            error: list[str] = []
            for output in command.output():
                if isinstance(output, str) and (error or output.startswith(ERROR_PREFIX)):
                    error.append(output.removeprefix(ERROR_PREFIX))
                else:
                    self._note(job.id, output)
            if is_import and is_record_folder(Path(arguments[1])):
                # Even one that has failed may have stored its passages.
                self._note_results(job.id, RecordFolder.open(Path(arguments[1])))
            if command.exit_status == -signal.SIGTERM:
                self._stopping.wait(SHUTDOWN_WAIT_S)
            if status := command.exit_status:
                raise WildspeedError(" ".join(error) or (KILLED if status < 0 else CRASHED))

    def _note_results(self, job_id: str, results: RecordFolder) -> None:
        from wildspeed_server.importing.folders import FolderImport

        found, out = FolderImport(results, []), self.replay_folder(job_id)
        marks = sorted(out.glob("calibrations/*.digidat.csv"), key=lambda p: (len(p.name), p.name))
        marks_file = marks[-1].relative_to(out).as_posix() if marks else None
        with self._changed:
            job = replace(self._jobs[job_id], deployments=sorted(found.deployments))
            runs = sorted({*job.runs, *found.run_ids})
            self._jobs[job_id] = replace(job, runs=runs, marks_file=marks_file)

    def _note(self, job_id: str, output: CommandProgress | str) -> None:
        with self._changed:
            job = self._jobs[job_id]
            if job.state != "running":
                return
            if isinstance(output, str):
                self._jobs[job_id] = replace(job, messages=[*job.messages, output][-MAX_MESSAGES:])
            else:
                self._jobs[job_id] = replace(job, progress=output)

    def _commands(self, job: CardJob) -> Sequence[Sequence[str]]:
        source = job.source
        if isinstance(source, TableSource):
            files = {name: self.uploads.file(id_) for name, id_ in _uploads(source).items()}
            named = self._data / "cards" / "tables" / files["upload"].name
            named.parent.mkdir(exist_ok=True)
            files["upload"] = shutil.copyfile(files["upload"], named)
            return [table_command(source, files, self._data)]
        if self.folders.identify(self.folders.resolve(source.folder))[0] != job.card_id:
            raise WildspeedError(
                f"{source.folder} is no longer the card that was added. Put that card back, or "
                "add this one afresh."
            )
        if not job.card_id:
            self._note(job.id, "It is measured already, so it keeps its own place and dates.")
        elif source.lacks_lens:
            self._note(job.id, "No field of view was given, so no poles were sought on it.")
        elif others := self._cameras_with_lens_of(source) - {job.camera}:
            self._note(job.id, f"Check the field of view: {min(others)} was given the same.")
        return card_commands(source, self.folders, self.replay_folder(job.id), self._data)

    def _cameras_with_lens_of(self, card: CardSource) -> set[str]:
        return {
            job.camera
            for job in self.list()
            if job.camera and card.hfov_deg and getattr(job.source, "hfov_deg", 0) == card.hfov_deg
        }


def _uploads(source: Source) -> dict[str, str]:
    names = ("upload", "times", "deployments") if isinstance(source, TableSource) else ()
    return {name: getattr(source, name) for name in names if getattr(source, name)}
