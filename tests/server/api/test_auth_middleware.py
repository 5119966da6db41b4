import numpy as np
import pytest
from msgspec.structs import replace

from tests.server.answers import get, sqlite_only
from tests.server.pages import walks
from wildspeed.records import Exclusion
from wildspeed_calibration.photos import Photo, with_reference
from wildspeed_server.store.intake.arrivals import put_records
from wildspeed_server.store.users import User, remove_user, set_user

PASSWORD = "correct horse"


@pytest.fixture
def guarded(open_api, store):
    set_user(store, User("editor", "editor"), PASSWORD)
    set_user(store, User("viewer", "viewer"), PASSWORD)
    with open_api(store, login_required=True) as client:
        yield client


def log_in(api, name, password=PASSWORD):
    return api.post("/api/login", json={"name": name, "password": password})


@sqlite_only
def test_only_the_servers_own_names_are_answered(api):
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:9", "[::1]:8000", "survey.example"):
        assert api.get("/api/units", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "", "["):
        assert api.get("/api/units", headers={"Host": host}).status_code == 403, host


@sqlite_only
def test_another_sites_page_can_neither_read_nor_write(api):
    for origin in ("http://other.example", "http://127.0.0.1:8001", "null"):
        headers = {"Origin": origin}
        assert api.get("/api/passages.csv", headers=headers).status_code == 403
        assert api.post("/api/units", json={"name": "a"}, headers=headers).status_code == 403
    form = api.post("/api/units", content='{"name": "a"}', headers={"Content-Type": "text/plain"})
    assert form.status_code == 415
    assert get(api, "units")["units"] == []
    own = api.post("/api/units", json={"name": "a"}, headers={"Origin": "http://127.0.0.1:8000"})
    assert own.status_code == 200
    assert "frame-ancestors 'none'" in own.headers["Content-Security-Policy"]


@sqlite_only
def test_no_path_leaves_the_data_folder(api, folder):
    outside = folder.path.parent / "private.jpg"
    outside.write_bytes(b"secret")
    for name in ("..%2F..%2Fprivate", "..%5C..%5Cprivate", "%2E%2E", str(outside)[:-4]):
        assert api.get(f"/api/pictures/{name}.jpg").status_code == 404
    assert api.get("/static/..%2F..%2Ffolder.py").status_code == 404
    assert api.post("/api/units", json={"name": "../x"}).status_code == 400


@sqlite_only
def test_a_stranger_gets_nothing_from_any_route(guarded):
    open_routes = {"/health", "/login", "/api/session", "/api/login", "/api/logout", "/static"}
    routes = [route for route in guarded.app.routes if route.path not in open_routes]
    assert len(routes) > 25
    for route in routes:
        answer = guarded.request(min(route.methods), route.path, json={})
        assert answer.status_code == (401 if route.path.startswith(("/api", "/metrics")) else 303)
    assert guarded.get("/units?a=1").headers["Location"] == "/login?next=%2Funits%3Fa%3D1"
    assert (get(guarded, "session")["role"], get(guarded, "session")["broker"]) == (None, None)


def test_roles_and_logins(guarded, store):
    assert (
        log_in(guarded, "viewer", "wrong").status_code == log_in(guarded, "\0").status_code == 401
    )
    assert "HttpOnly" in log_in(guarded, "viewer").headers["Set-Cookie"]
    assert get(guarded, "units") == {"units": []}
    assert guarded.post("/api/units", json={"name": "a"}).status_code == 403
    remove_user(store, "viewer")
    assert guarded.get("/api/units").status_code == 401

    log_in(guarded, "editor")
    assert guarded.post("/api/units", json={"name": "a"}).status_code == 200
    cookie = {"Cookie": f"wildspeed_login={guarded.cookies['wildspeed_login']}"}
    assert guarded.get("/api/units", headers=cookie).status_code == 200
    guarded.post("/api/logout", json={})
    assert guarded.get("/api/units", headers=cookie).status_code == 401
    assert guarded.get("/metrics", auth=("editor", PASSWORD)).status_code == 200


@sqlite_only
def test_roles_hold_on_loopback_as_soon_as_there_is_a_user(api, store):
    assert get(api, "session")["role"] == "editor"
    set_user(store, User("viewer", "viewer"), PASSWORD)

    assert api.get("/api/units").status_code == 401
    log_in(api, "viewer").raise_for_status()
    assert get(api, "units") == {"units": []}
    assert api.post("/api/units", json={"name": "a"}).status_code == 403


@sqlite_only
def test_a_viewer_gets_no_picture_that_may_show_a_person(guarded, store):
    view = with_reference(walks.CAMERA, Photo("view", np.zeros((720, 960, 3), np.uint8)))
    person = replace(walks.walk("oak", 0, 0.5), exclusion=Exclusion.PERSON)
    put_records(store, [view.to_record(), person, walks.thumbnail(person)])

    for name, status in (("editor", 200), ("viewer", 403)):
        log_in(guarded, name)
        assert guarded.get(f"/api/passages/{person.id}/originals/2.jpg").status_code == status
        assert guarded.get(f"/api/passages/{person.id}/thumbnail.jpg").status_code == 404
        assert guarded.get("/api/poles?deployment=oak").status_code == status
        document = get(guarded, f"calibrations/{view.id}")["document"]
        assert ("reference_jpeg" in document) == (name == "editor")


@sqlite_only
def test_guessing_is_cut_short(guarded):
    statuses = [log_in(guarded, "editor", f"guess {n}").status_code for n in range(11)]
    assert statuses == [401] * 10 + [429]
