"""Adding a card as the dashboard does, and importing it again, at a usual size and ten times it."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from benchmarks import crowd
from benchmarks.cards import rendered_visits, repeat_visits
from benchmarks.harness import Figure, command_figure, time_command
from tests.server.samples import replayed
from tests.services import Server, serving, wait_for
from wildspeed.records import Footage
from wildspeed.records.folder import RecordFolder

CARD_FILES = (500, 5000)
SURVEY_PASSAGES = (2000, 20_000)
CAMERAS = 10
FILES_PER_PASSAGE = 5


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        visits = rendered_visits(source, (640, 480), 8)
        for files in CARD_FILES:
            work = Path(scratch, f"card of {files}")
            yield from _card(
                repeat_visits(work / "card", visits, files), source / "cal.json", files
            )
        for count in SURVEY_PASSAGES:
            yield from _survey(Path(scratch, f"survey of {count}"), count)


def upload(server: Server, path: Path) -> str:
    """Returns the ID of the uploaded file."""
    headers = {"Content-Type": "application/octet-stream"}
    answer = server.http.post(
        "/api/uploads", params={"name": path.name}, content=path.read_bytes(), headers=headers
    )
    return answer.raise_for_status().json()["upload"]


def job_s(server: Server, route: str, body: object) -> float:
    """Returns how long the job takes that this request starts."""
    started_s = time.perf_counter()
    server.http.post(route, json=body).raise_for_status()
    wait_for(lambda: _latest_job(server)["state"] in ("done", "failed"), deadline_s=3600)
    assert (error := _latest_job(server)["error"]) is None, error
    return time.perf_counter() - started_s


def _latest_job(server: Server) -> dict[str, object]:
    return server.http.get("/api/cards").json()["jobs"][-1]


def _card(card: Path, calibration: Path, files: int) -> Iterator[Figure]:
    """The baseline is `replay` and `import` from the command line."""
    out, data = card.with_name("out"), card.with_name("data")
    replay = time_command("replay", card, "--calibration", calibration, "--out", out)
    first = command_figure(f"`import` of {files:,} files' replay", "import", out, "--data", data)
    yield first
    yield command_figure("The same again", "import", out, "--data", data)
    source = {"type": "card", "folder": str(card), "calibration": str(calibration)}
    with serving(
        card.with_name("served"), "--cards", card, "--cards", calibration.parent
    ) as server:
        wall_s = job_s(server, "/api/cards", {"sources": [source]})
        yield Figure(f"Add cards, {files:,} files", wall_s, "s", replay.wall_s + first.value)
        changed = {"source": source | {"site": "Oak ride"}}
        again = f"/api/cards/{_latest_job(server)['id']}/again"
        yield Figure("Change its site", job_s(server, again, changed), "s")


def _survey(work: Path, count: int) -> Iterator[Figure]:
    """Tracking anew gives every passage another ID, so each must be matched to its predecessor."""
    passages = list(crowd.passages(count, CAMERAS, seed=0))
    for run_name, words in (("first", "tracked once"), ("second", "tracked anew")):
        results = RecordFolder.create(work / run_name)
        for camera in range(CAMERAS):
            own = [
                replace(each, id=run_name + each.id, footage=_footage(each.id, run_name))
                for each in passages[camera::CAMERAS]
            ]
            results.write(f"card-{camera}", replayed(*own))
        arguments = "import", results.path, "--data", work / "data", "--no-pictures"
        yield command_figure(f"`import` of {count:,} passages, {words}", *arguments)


def _footage(passage_id: str, run_name: str) -> Footage:
    return Footage(keys=[f"{passage_id}-{n}" for n in range(FILES_PER_PASSAGE)], run=run_name)
