"""Distance sampling, pole finding and recognition, by the routes that other areas leave out."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.adding import upload
from benchmarks.cards import rendered_visits, repeat_visits
from benchmarks.harness import SHARED_DATA, Figure, call_figure, command_figure, time_command
from benchmarks.moving_animals import survey_records
from tests.services import serving, wait_for
from wildspeed.estimates import distance_sampling
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration import calibrate_poles
from wildspeed_device.replay.api import replay


def _distance(work: Path, sites: int) -> Iterator[Figure]:
    records, data = work / f"{sites} sites", work / f"data of {sites} sites"
    RecordFolder.create(records).write(
        "all", list(survey_records(np.random.default_rng(1), 20, 0.15, sites))
    )
    yield call_figure(f"`distance_sampling`, {sites} sites", partial(distance_sampling, records), 1)
    time_command("import", records, "--data", data)
    with serving(data) as server:
        yield call_figure(
            f"/api/distance, {sites} sites, just after a start",
            lambda: server.http.get("/api/distance", timeout=None).raise_for_status(),
            1,
        )


def _poles(work: Path) -> Iterator[Figure]:
    visit = SHARED_DATA / "london" / "S03a" / "setup"
    photos = sorted(visit.iterdir())
    name = f"{len(photos)} real photos"
    yield call_figure(f"`calibrate_poles`, {name}", partial(calibrate_poles, visit, hfov_deg=40), 1)
    with serving(work / "poles") as server:

        def find() -> None:
            body = {"uploads": [upload(server, photo) for photo in photos]}
            assert server.http.post("/api/poles/find", json=body, timeout=None).json()["marks"]

        yield call_figure(f"Upload {name}, and find the pole", find, 1)


def _recognition(card: Path, files: int) -> Iterator[Figure]:
    out, data = card.with_name("out"), card.with_name("data")
    count = len(replay(card, out, timezone="UTC").passages)
    name = f"{files} files, {count} passages"
    # With no labels there is nothing to learn, and replay would not describe the passages.
    labels = card.with_name("labels.csv")
    rows = (f"IMG_{n:04}.JPG,{'fox' if n <= 32 else 'badger'}" for n in range(1, 65))
    labels.write_text("\n".join(["file,species", *rows]))
    command = "replay", card, "--out", card.with_name("command"), "--labels", labels, "--recognise"
    yield command_figure(f"`replay --recognise`, {name}", *command)
    call = partial(
        replay, card, card.with_name("python"), timezone="UTC", labels=labels, recognise=True
    )
    yield call_figure(f"`replay(recognise=True)`, {name}", call, 1)
    time_command("import", out, "--data", data)
    with serving(data, "--recognise") as server:
        started_s = time.perf_counter()
        for state in ("busy", "ready"):
            wait_for(
                lambda state=state: server.http.get("/api/species/status").json()["state"] == state,
                deadline_s=3600,
            )
        yield Figure(f"The server describes {name}", time.perf_counter() - started_s, "s")


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for sites in (40, 400):
            yield from _distance(work, sites)
        yield from _poles(work)
        visits = rendered_visits(work / "source", (640, 480), 8)
        for files in (200, 2000):
            yield from _recognition(repeat_visits(work / str(files) / "card", visits, files), files)
