"""Adding cards and tables, by the real commands in real subprocesses."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from PIL import ExifTags, Image

from tests.device.cards.making import calibration, write_visits
from tests.server.answers import get, table
from tests.server.samples import replayed, row
from tests.services import wait_for
from wildspeed.records import Footage
from wildspeed.records.folder import RecordFolder
from wildspeed_calibration.geometry.model import save_calibration
from wildspeed_server.cards.folders import card_roots
from wildspeed_server.cards.jobs import CardJobs
from wildspeed_server.cards.sources import CardSource
from wildspeed_server.importing import ImportOptions, import_path
from wildspeed_server.store import open_store
from wildspeed_server.store.users import User, set_user


@pytest.fixture
def store(folder):
    with open_store(folder) as store:
        yield store


@pytest.fixture
def root(tmp_path):
    """The one allowed folder, beside one that is private."""
    for name in ("cards/oak/DCIM", "cards/pond", "private"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "IMG_0001.JPG").write_text(name)
    return tmp_path / "cards"


@pytest.fixture
def api(open_api, store, root):
    with open_api(store, card_roots=[root]) as client:
        yield client


def add(api, kind="card", **fields):
    source = json.loads(json.dumps({"type": kind, **fields}, default=str))
    return api.post("/api/cards", json={"sources": [source]})


def upload(api, name, text):
    headers = {"Content-Type": "application/octet-stream"}
    answer = api.post("/api/uploads", params={"name": name}, content=text, headers=headers)
    return answer.raise_for_status().json()["upload"]


def job_in(api, *states):
    return wait_for(lambda: [job for job in get(api, "cards")["jobs"] if job["state"] in states])[
        -1
    ]


def test_a_card_comes_in_whole_through_a_cancel_and_a_restart(open_api, store, root):
    card = write_visits(root / "--ash  1", fractions=True)
    save_calibration(calibration(), root / "cal.json")
    place = {"site": "--Ash", "latitude_deg": 51.5, "longitude_deg": -0.1, "on_trail": True}
    with open_api(store, card_roots=[root]) as api:
        fields = {"deployment": "ash", "covariates": {"habitat": "wood"}, **place}
        add(api, folder=card, calibration=root / "cal.json", **fields).raise_for_status()
        job = job_in(api, "running")
        assert api.post(f"/api/cards/{job['id']}/cancel", json={}).json()["state"] == "cancelled"
        api.post(f"/api/cards/{job['id']}/again", json={}).raise_for_status()
        job_in(api, "running")
        assert table(api, "passages") == []

    with open_api(store, card_roots=[root]) as api:
        job = job_in(api, "done", "failed")
        assert (job["state"], job["error"]) == ("done", None)
        assert "--" not in " ".join(job["messages"]).replace(card.name, "")
        passages = get(api, "passages")["passages"]
        assert [passage["status"] for passage in passages] == ["ok"] * 3
        assert api.get(passages[0]["thumbnail"]).status_code == 200
        (deployment,) = get(api, "deployments")["deployments"]
        assert deployment.items() >= {"name": "ash", "habitat": "wood", **place}.items()
        assert "ash" in api.get(f"/api/cards/{job['id']}/report.html").text

        api.post(f"/api/cards/{job['id']}/withdraw", json={}).raise_for_status()
        assert {row["status"] for row in table(api, "passages")} == {"superseded"}

        # The next card takes its place in the reader.
        shutil.rmtree(card)
        shutil.copytree(root / "pond", card)
        api.post(f"/api/cards/{job['id']}/again", json={}).raise_for_status()
        assert "no longer the card that was added" in job_in(api, "failed")["error"]


def test_taking_back_a_replay_spares_the_one_that_has_taken_its_place(api, folder, root):
    results = RecordFolder.create(root / "results", media_root=root)

    def replay(name):
        passage = row(name, footage=Footage(keys=[f"file-{name}"], run="chunk"))
        results.write("all", replayed(passage))

    replay("first")
    add(api, folder=results.path).raise_for_status()
    job = job_in(api, "done", "failed")
    replay("second")
    list(import_path(results.path, folder.path, ImportOptions()))

    api.post(f"/api/cards/{job['id']}/withdraw", json={}).raise_for_status()
    assert [each["status"] for each in table(api, "passages")] == ["superseded", "ok"]


def test_a_lens_is_remembered_for_its_camera_model_and_size(folder, root):
    def card(name, model, size_px=(64, 48), **lens):
        exif = Image.Exif()
        exif[ExifTags.Base.Model] = model
        (root / name).mkdir()
        Image.new("L", size_px).save(root / name / "1.jpg", exif=exif)
        return CardSource(folder=str(root / name), **lens)

    def fields_of_view_deg(*cards):
        # A new queue each time, as after a restart. It runs nothing.
        return [job.source.hfov_deg for job in CardJobs(folder.path, [root]).add(cards)]

    assert fields_of_view_deg(card("a", "X"), card("b", "X", hfov_deg=40)) == [40, 40]
    later = card("c", "X"), card("d", "Y"), card("e", "X", (64, 36)), card("f", "")
    assert fields_of_view_deg(*later) == [40, None, None, None]
    disputed = card("g", "X", hfov_deg=41), card("h", "X", hfov_deg=55), card("i", "X")
    assert fields_of_view_deg(*disputed) == [41, 55, None]


def test_an_import_is_not_cancelled_half_way(api, folder):
    # The import waits for this lock.
    with FileLock(folder.path / ".opening.lock"):
        add(api, "table", upload=upload(api, "speeds.csv", "species,speed_m_s\nfox,0.5"))
        (job,) = wait_for(lambda: [job for job in get(api, "cards")["jobs"] if job["progress"]])
        assert api.post(f"/api/cards/{job['id']}/cancel", json={}).status_code == 409


def test_a_table_that_fails_says_which_field_mends_it(api):
    text = "species,x\n" + "".join(f"fox,0.{n}\n" for n in range(1, 8))
    source = {
        "type": "table",
        "upload": upload(api, "../../sheet.csv", text),
    }
    api.post("/api/cards", json={"sources": [source]}).raise_for_status()
    job = job_in(api, "done", "failed")
    assert job["error"].startswith("sheet.csv") and "“Column names”" in job["error"]

    source["columns"] = {"speed_m_s": "x"}
    api.post(f"/api/cards/{job['id']}/again", json={"source": source}).raise_for_status()

    assert job_in(api, "done", "failed")["state"] == "done"
    assert [row["species"] for row in table(api, "passages")] == ["fox"] * 7

    api.post(f"/api/cards/{job['id']}/withdraw", json={}).raise_for_status()
    assert {row["status"] for row in table(api, "passages")} == {"superseded"}


def test_an_uploaded_table_with_its_times_gives_the_commands_estimates(api, wildspeed, tmp_path):
    speeds, times = tmp_path / "speeds.csv", tmp_path / "times.csv"
    speeds.write_text("species,speed_m_s\n" + "".join(f"fox,0.{n}\n" for n in range(1, 8)))
    times.write_text("species,time\n" + "".join(f"fox,{n % 9:02}:{n:02}\n" for n in range(40)))
    files = {"upload": speeds, "times": times}
    add(api, "table", **{k: upload(api, p.name, p.read_text()) for k, p in files.items()})
    assert job_in(api, "done", "failed")["error"] is None

    printed = wildspeed("estimate", speeds, "--times", times, "--format", "csv").stdout
    (expected,), (row,) = csv.DictReader(printed.splitlines()), table(api, "estimates")
    assert float(row["day_range_km"]) == pytest.approx(float(expected["day_range_km"]))


def test_a_deployments_table_from_another_computer_finds_its_cards(api, root):
    text = (
        "Card;Station;Lat;Long;Start date;Stratum\n"
        "D:\\Survey\\oak;Oak;51,53;-0,15;25/04/2024 12:05;north\n"
        ";pond;;;26/04/2024;south\n"
        "../private;;;;;\n"
    )
    body = {"upload": upload(api, "sites.csv", text), "folders": [str(root)]}

    answer = api.post("/api/cards/match", json=body).raise_for_status().json()

    oak, pond = answer["cards"]
    assert (oak["folder"], oak["latitude_deg"]) == (str(root / "oak"), 51.53)
    assert (oak["start"], oak["covariates"]) == ("2024-04-25T12:05:00", {"stratum": "north"})
    assert (pond["folder"], pond["start"]) == (str(root / "pond"), "2024-04-26")
    (problem,) = answer["problems"]
    assert problem.startswith("sites.csv, line 4: ../private was not found")


def test_no_path_or_link_leads_outside_the_allowed_folders(api, root):
    private = root.parent / "private"
    (root / "shortcut").symlink_to(private)
    (root / "alias").symlink_to(root / "pond")
    assert get(api, "folders")["folders"] == [str(root)]
    listing = api.get("/api/folders", params={"path": str(root)}).json()
    assert [Path(each).name for each in listing["folders"]] == ["alias", "oak", "pond"]
    assert listing["parent"] is None

    for path in (private, root / "..", root / "shortcut", f"{root}/../private", "cards", "/\0"):
        assert api.get("/api/folders", params={"path": str(path)}).status_code == 404
        assert add(api, folder=path).status_code in (400, 404)
    for name in ("calibration", "lens", "labels", "tracks"):
        assert add(api, folder=root / "oak", **{name: private / "IMG_0001.JPG"}).status_code == 404
    assert add(api, "table", upload="../../private").status_code == 400

    # A link deep in a card, and a manifest that points elsewhere.
    (root / "oak" / "DCIM" / "more").symlink_to(root / "pond")
    (root / "pond" / "zz.jpg").symlink_to(private / "IMG_0001.JPG")
    (root / "unit").mkdir()
    (root / "unit" / "wildspeed.json").write_text('{"format": 1, "media_root": "../../private"}')
    (root / "pi/var/lib/wildspeed").mkdir(parents=True)
    manifest = json.dumps({"format": 1, "media_root": str(private)})
    (root / "pi/var/lib/wildspeed/wildspeed.json").write_text(manifest)
    for name in ("oak", "unit", "pi"):
        add(api, folder=root / name).raise_for_status()
    wait_for(lambda: {job["state"] for job in get(api, "cards")["jobs"]} == {"failed"})
    assert all("outside the folders" in job["error"] for job in get(api, "cards")["jobs"])


def test_slips_are_refused_at_once_and_start_nothing(api, root):
    (root / "empty").mkdir()
    for words, fields in {
        "holds no pictures": {"folder": root / "empty"},
        "both latitude and longitude": {"latitude_deg": 5},
        "Latitude must be a number of at most 90": {"latitude_deg": 95},
        "fetched before it was left": {"start": "2024-05-02", "end": "2024-05-01T10:00"},
        "Mars": {"timezone": "Mars"},
    }.items():
        assert words in add(api, **{"folder": root / "oak", **fields}).json()["error"]
    both = [{"type": "card", "folder": str(root / name)} for name in ("oak", "oak/DCIM")]
    assert "listed twice" in api.post("/api/cards", json={"sources": both}).json()["error"]
    assert get(api, "cards")["jobs"] == []


def test_a_viewer_sees_no_folder_and_no_job(api, store, root):
    set_user(store, User("reader", "viewer"), "correct horse")
    api.auth = ("reader", "correct horse")
    for path in ("folders", f"folders?path={root}", "cards", "cards/1/report.html"):
        assert api.get(f"/api/{path}").status_code == 403
    assert add(api, folder=root / "oak").status_code == 403


def test_only_a_loopback_server_allows_folders_unasked(tmp_path):
    assert Path.home() in card_roots([], is_public=False)
    assert card_roots([], is_public=True) == []
    assert card_roots([tmp_path], is_public=False) == [tmp_path]
