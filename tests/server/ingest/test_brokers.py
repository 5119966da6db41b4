"""The same promises through the embedded broker with SQLite, and Mosquitto with PostgreSQL."""

import itertools
import json
import queue
import socket
import subprocess
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from click.testing import CliRunner
from paho.mqtt import client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.server.samples import row
from tests.server.senders import sending
from tests.services import DEADLINE_S, find_program, mosquitto, running, serving, wait_for
from wildspeed.records import wire
from wildspeed_server.commands import admin

numbers = itertools.count()


@pytest.fixture(scope="module", params=["embedded", "mosquitto"])
def server(request, tmp_path_factory):
    data, options = tmp_path_factory.mktemp("broker") / "data", []
    with ExitStack() as stack:
        if request.param == "mosquitto":
            database = request.getfixturevalue("postgresql_url")
            options = ["--broker", stack.enter_context(mosquitto(data))]
            options += ["--database", database, "--workers", 2]
        server = stack.enter_context(serving(data, *options))
        # Mosquitto drops what comes before a worker subscribes, and these senders never resend.
        wait_for(lambda: server.http.get("/health").is_success)
        yield server


def is_admitted(unit_file, **changes):
    with sending(unit_file, **changes) as sender:
        return sender.admitted


@pytest.fixture
def enrol(server):
    def enrol():
        unit_file = server.enrol(f"unit-{next(numbers)}")
        # Mosquitto takes a moment to read its new passwords.
        wait_for(lambda: is_admitted(unit_file))
        return unit_file

    return enrol


def ids(server, deployment):
    return sorted(
        each["passage_id"] for each in server.passages() if each["deployment"] == deployment
    )


def describe(server, name):
    return next(
        unit for unit in server.http.get("/api/units").json()["units"] if unit["name"] == name
    )


def test_what_is_acknowledged_is_stored_once(server, enrol):
    passages = [row(f"once-{number:03}", deployment="once") for number in range(200)]
    with sending(enrol()) as unit:
        for qos in (0, 1, 2):
            assert unit.send(*passages, qos=qos) == [None] * 200
            assert ids(server, "once") == [passage.id for passage in passages]


def test_malformed_and_oversized_messages_get_their_reasons(server, enrol):
    with sending(enrol()) as unit:
        answers = unit.send(b"hello", b"\x01" * 2_100_000, row("good", deployment="mixed"))
    assert "not a wildspeed record" in answers[0]
    assert "over the limit" in answers[1]
    assert ids(server, "mixed") == ["good"]
    listed = server.http.get("/api/rejections").json()["rejections"]
    assert sorted(each["bytes"] for each in listed if each["unit"] == unit.name) == [5, 2_100_000]


@pytest.mark.parametrize("server", ["embedded"], indirect=True)
def test_a_huge_message_does_not_hold_up_the_next(server, enrol):
    with sending(enrol()) as unit:
        unit.publish(b"\x01" * 30_000_000)
        assert unit.send(row("next", deployment="huge")) == [None]
    assert describe(server, unit.name)["rejected"] == 1


def test_strangers_are_refused(enrol):
    unit_file = enrol()
    assert not is_admitted(unit_file, password=None)
    assert not is_admitted(unit_file, password="wrong")
    assert not is_admitted(unit_file, name="nobody")


def test_a_revoked_unit_is_cut_off_and_refused(server, enrol):
    unit_file = enrol()
    with sending(unit_file) as unit:
        server.http.post(f"/api/units/{unit.name}/revoke", json={}).raise_for_status()
        unit.publish(row("late", deployment="revoked"))
        wait_for(lambda: not unit.client.is_connected())
    assert not is_admitted(unit_file)
    assert ids(server, "revoked") == []


def test_a_unit_cannot_use_anothers_topics_or_client_id(server, enrol):
    first, second = enrol(), enrol()
    with sending(first, client_id="same") as owner, sending(second, client_id="same") as other:
        assert not is_admitted(first, client_id="same", password="wrong")
        for topic in ("#", "wildspeed/+/records", wire.acknowledgements_topic(owner.name)):
            other.subscribe(topic)
        other.publish(row("forged", deployment="topics"), topic=wire.records_topic(owner.name))
        other.publish(b"[]", topic=wire.acknowledgements_topic(owner.name))
        assert other.send(row("own", deployment="elsewhere")) == [None]
        assert owner.inbox.empty()
        assert owner.send(row("true", deployment="topics")) == [None]
        # Any message of the owner's would have come before this answer, and `send` would object.
        assert other.send(row("own-too", deployment="elsewhere")) == [None]
    assert ids(server, "topics") == ["true"]


def test_a_lost_link_shows_as_offline(server, enrol):
    unit_file = enrol()
    topic = wire.status_topic(unit_file.stem)
    with sending(unit_file, will=(topic, "offline")) as unit:
        unit.publish(b"online", topic=topic)
        wait_for(lambda: describe(server, unit.name)["online"])
        unit.client.socket().shutdown(socket.SHUT_RDWR)
        wait_for(lambda: not describe(server, unit.name)["online"])


@pytest.mark.parametrize(
    "opening", [b"GET / HTTP/1.1\r\n\r\n" * 9, b"\x10\xff\xff\xff\x7f", b"\x10\x02ab"]
)
def test_what_is_not_mqtt_is_hung_up_on(server, opening):
    address = urlsplit(server.broker)
    with socket.create_connection((address.hostname, address.port), timeout=60) as line:
        line.sendall(opening)
        with suppress(ConnectionResetError):
            assert line.recv(100) == b""


def run_admin(server, *arguments):
    result = CliRunner().invoke(admin, [*arguments, "--data", str(server.data)])
    assert result.exit_code == 0, result.output
    return result.stdout


def add_observer(server):
    """Options for Mosquitto's clients, once the broker admits the new account."""
    lines = run_admin(server, "observer", f"observer-{next(numbers)}").splitlines()
    account, address = dict(line.split("\t") for line in lines), urlsplit(server.broker)
    options = ["-h", address.hostname, "-p", str(address.port)]
    options += ["-u", account["user"], "-P", account["password"]]
    wait_for(lambda: can_subscribe(options))
    return options


def can_subscribe(options):
    command = [find_program("mosquitto_sub"), *options, "-t", "#", "-E"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("version", ["31", "311", "5"])
def test_an_observer_hears_each_passage_and_nothing_of_the_units_own(server, enrol, version):
    deployment, unit_file = f"watched-{version}", enrol()
    topics = ["-t", "#", "-t", "wildspeed/+/+", "-t", wire.records_topic(unit_file.stem)]
    command = ["stdbuf", "-oL", "mosquitto_sub", *add_observer(server), "-V", version, *topics]
    with running([*command, "-d", "-F", "heard %t %p"], stdout=subprocess.PIPE, text=True) as sub:
        next(line for line in sub.stdout if line.startswith("Subscribed"))
        with sending(unit_file) as unit:
            unit.publish(b"online", topic=wire.status_topic(unit.name))
            for name in ("first", "first", "second"):
                unit.send(row(f"{name}-{version}", deployment=deployment))
        heard = (line.split(maxsplit=2)[1:] for line in sub.stdout if line.startswith("heard"))
        messages = []
        while len(messages) < 2:
            topic, payload = next(heard)
            assert topic == wire.PASSAGES_TOPIC
            messages += [each for each in [json.loads(payload)] if each["deployment"] == deployment]
    listed = {each["passage_id"]: each for each in server.passages()}
    assert [each["passage_id"] for each in messages] == [f"first-{version}", f"second-{version}"]
    for message in messages:
        assert message["new"] and not any("latitude" in key or key == "site" for key in message)
        for column in ("species", "start", "status", "speed_m_s"):
            assert str(message[column]) == listed[message["passage_id"]][column]


def test_an_observer_cannot_publish_and_can_be_revoked(server, enrol):
    options, unit = add_observer(server), enrol().stem
    name = options[5]
    for topic in (wire.PASSAGES_TOPIC, wire.records_topic(name), wire.records_topic(unit)):
        command = ["mosquitto_pub", *options, "-V", "5", "-q", "1", "-t", topic, "-m", "{}"]
        assert "Not authorized" in subprocess.run(command, capture_output=True, text=True).stderr
    assert name in run_admin(server, "observers").split()
    assert server.http.post("/api/units", json={"name": name}).is_client_error
    run_admin(server, "revoke", name)
    wait_for(lambda: not can_subscribe(options))


def test_a_client_like_home_assistant_gets_its_subscriptions_number_back(server, enrol):
    _, host, _, port, _, name, _, password = add_observer(server)
    events = queue.Queue()
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
    client.username_pw_set(name, password)
    client.will_set("homeassistant/status", "offline")
    client.on_subscribe = lambda *_: events.put(None)
    client.on_message = lambda _c, _u, message: events.put(message)
    client.connect(host, int(port))
    client.publish("homeassistant/status", "online")
    client.subscribe([(f"homeassistant/kind-{n}/+/+/config", 0) for n in range(500)])
    numbered = Properties(PacketTypes.SUBSCRIBE)
    numbered.SubscriptionIdentifier = 300
    client.subscribe(wire.PASSAGES_TOPIC, properties=numbered)
    client.loop_start()
    assert events.get(timeout=DEADLINE_S) is events.get(timeout=DEADLINE_S) is None
    with sending(enrol()) as unit:
        unit.send(row("numbered", deployment="home"))
    assert events.get(timeout=DEADLINE_S).properties.SubscriptionIdentifier == [300]
    client.disconnect()
    client.loop_stop()


def test_a_dead_worker_is_replaced(server, enrol):
    children = psutil.Process(server.process.pid).children()
    worker = next(child for child in children if "spawn_main" in " ".join(child.cmdline()))
    worker.kill()
    wait_for(lambda: not worker.is_running() and server.http.get("/health").is_success)
    with sending(enrol()) as unit:
        assert unit.send(*(row(f"again-{n}", deployment="again") for n in range(4))) == [None] * 4
