import errno
import shutil
import signal
import socket
import ssl
import stat
import tomllib
from contextlib import ExitStack
from unittest.mock import Mock
from urllib.parse import urlsplit

import psutil
import pytest
from click.testing import CliRunner

from tests.documented import commands
from tests.server.samples import row, survey
from tests.server.senders import sending
from tests.services import free_port, mosquitto, serving, wait_for
from wildspeed.cli import command
from wildspeed.files import write_whole
from wildspeed.records.folder import RecordFolder
from wildspeed_server import serving as serving_module

PASSWORD = "correct horse"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command in this process, which spares starting Python each time."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WILDSPEED_PASSWORD", PASSWORD)

    def run(*arguments, status=0):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


def test_the_manuals_commands_run(run, tmp_path, monkeypatch):
    served = []
    # Those would listen on the network, or need a database; the tests below start real servers.
    monkeypatch.setattr(serving_module, "serve", lambda _, options, __: served.append(options))
    (tmp_path / "speeds.csv").write_text("species,speed_m_s\n" + "fox,0.5\nfox,0.7\n" * 3)
    outputs = {tuple(words[:2]): run(*words) for words in commands("docs/server.md")}
    assert "\nfox,6," in outputs["estimate", "survey"]
    assert [options.is_public for options in served] == [False, True, False]
    assert run("admin", "units", "--data", "survey-copy") == "ash\tnever seen\noak\trevoked\n"
    assert run("admin", "users", "--data", "survey-copy") == "ana\teditor\n"
    ash = tomllib.loads((tmp_path / "ash.toml").read_text())
    assert ash["broker"] == "mqtts://survey.example.org:1883"


def test_a_server_shows_imports_at_once_and_survives_being_killed(run, tmp_path):
    data, port = tmp_path / "data", free_port()
    run(
        "enrol", "early", "--data", data, "--broker", f"mqtt://127.0.0.1:{port}", "-o", "early.toml"
    )
    RecordFolder.create(tmp_path / "card").write("all", survey(40))
    with (
        serving(data, "--mqtt-port", port) as server,
        server.http.stream("GET", "/api/events") as stream,
    ):
        events = (line for line in stream.iter_lines() if line.startswith("data:"))
        first = next(events)
        run("import", "card", "--data", data)
        assert next(events) != first
        assert server.http.get("/api/estimates.csv").text == run(
            "estimate", "card", "--format", "csv"
        )
        with sending(tmp_path / "early.toml") as unit:
            assert unit.send(row("acknowledged")) == [None]
            server.process.kill()

    with serving(data, "--mqtt-port", port) as server, server.http.stream("GET", "/api/events"):
        run("enrol", "late", "--data", data, "-o", "late.toml")
        with sending(tmp_path / "late.toml") as unit:
            assert unit.send(row("more", deployment="late")) == [None]
        assert [each["passage_id"] for each in server.passages()[40:]] == ["acknowledged", "more"]
        children = psutil.Process(server.process.pid).children()
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        wait_for(lambda: not any(map(is_alive, children)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_tls_is_one_step(run, tmp_path, broker):
    data = tmp_path / "data"
    run("admin", "tls", "localhost", "--data", data)
    with ExitStack() as stack:
        options = []
        if broker == "mosquitto":
            options = ["--broker", stack.enter_context(mosquitto(data)).replace("mqtt:", "mqtts:")]
        run("enrol", "oak", "--data", data, "-o", "oak.toml")
        server = stack.enter_context(serving(data, *options))
        wait_for(lambda: server.http.get("/health").is_success)
        assert server.broker.startswith("mqtts://")
        with sending(tmp_path / "oak.toml", broker=server.broker) as unit:
            assert unit.send(row("a")) == [None]
        address = urlsplit(server.broker)
        with (
            socket.create_connection((address.hostname, address.port)) as line,
            pytest.raises(ssl.SSLCertVerificationError),
        ):
            ssl.create_default_context().wrap_socket(line, server_hostname="localhost")
    assert stat.S_IMODE((data / "tls" / "server.key").stat().st_mode) == 0o600


def test_a_public_server_needs_a_login(run, wildspeed, tmp_path):
    data, public = tmp_path / "data", ("--public-name", "survey.example")
    assert "admin user" in wildspeed("serve", "--data", data, "--port", 0, *public, status=2).stderr
    run("admin", "user", "ana", "--data", data)
    with serving(data, *public) as server:
        assert server.http.get("/api/passages.csv").status_code == 401
        assert server.http.get("/api/passages.csv", auth=("ana", PASSWORD)).status_code == 200
        port = urlsplit(server.url).port
        busy = wildspeed("serve", "--data", tmp_path / "other", "--port", port, status=2)
        assert "choose another port with --port" in busy.stderr


def test_enrolling_never_locks_a_unit_out(run, tmp_path):
    unit_file = tmp_path / "oak.toml"
    enrol = ("enrol", "oak", "--data", "data", "-o")
    (tmp_path / "file").touch()
    run(*enrol, tmp_path / "file" / "oak.toml", status=2)
    run(*enrol, unit_file, "--timezone", "Europe/London")
    first = tomllib.loads(unit_file.read_text())
    assert stat.S_IMODE(unit_file.stat().st_mode) == 0o600
    assert "already enrolled" in run(*enrol, unit_file, status=2)
    run("admin", "revoke", "oak", "--data", "data")
    run(*enrol, unit_file)
    second = tomllib.loads(unit_file.read_text())
    assert second.pop("password") != first.pop("password")
    assert second == first


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("enrol a/b -o u.toml", "cannot be a name"),
        ("enrol a -o u.toml --broker localhost", "not a broker's address"),
        ("enrol a -o u.toml --timezone Mars", "not a time zone"),
        ("admin revoke a", "not a server's data folder"),
        ("admin user a --password short", "at least 10"),
        ("admin tls mqtts://a:1", "not a host name"),
        ("serve --workers 2", "outside broker"),
    ],
)
def test_bad_input_is_explained(run, arguments, words):
    assert words in run(*arguments.split(), "--data", "data", status=2)


@pytest.mark.parametrize(("name", "data"), [("ash", "data"), ("oak", "other")])
def test_enrolling_never_loses_the_file_that_was_there(run, tmp_path, name, data):
    unit_file = tmp_path / "unit.toml"
    run("enrol", "oak", "--data", "data", "-o", unit_file)
    contents = [unit_file.read_bytes()]
    run("enrol", name, "--data", data, "-o", unit_file)
    contents.append(unit_file.read_bytes())
    run("enrol", "elm", "--data", data, "-o", unit_file)
    kept = sorted(tmp_path.glob("unit.toml.earlier-*"))
    assert [path.read_bytes() for path in kept] == contents
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600}


def test_a_new_password_keeps_the_role(run):
    run("admin", "user", "ana", "--role", "editor", "--data", "survey")
    for name in ("ana", "bo"):
        run("admin", "user", name, "--data", "survey")
    assert run("admin", "users", "--data", "survey") == "ana\teditor\nbo\tviewer\n"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(errno.ENOSPC, "The disk is full")])
def test_a_backup_that_is_cut_short_is_refused_until_it_is_made_again(
    run, tmp_path, monkeypatch, failure
):
    run("admin", "user", "ana", "--data", "survey")
    for name in "abc":
        write_whole(tmp_path / "survey" / "pictures" / name / "picture.jpg", b"")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copy", Mock(side_effect=failure))
        said = run(
            "admin", "backup", "copy", "--data", "survey", status=1 + isinstance(failure, OSError)
        )
    assert len(said) < 200
    assert "cut short" in run("serve", "--data", "copy", status=2)
    run("admin", "backup", "copy", "--data", "survey")
    assert run("admin", "users", "--data", "copy") == "ana\tviewer\n"
    assert len(list(tmp_path.glob("copy/pictures/*/*.jpg"))) == 3
