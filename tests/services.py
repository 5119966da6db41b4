"""Real servers, brokers and databases on free loopback ports, each as a context manager."""

import csv
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

DEADLINE_S = 90
WILDSPEED = (sys.executable, "-m", "wildspeed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, deadline_s=DEADLINE_S):
    """The condition's first true value."""
    end_s = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < end_s, f"waited {deadline_s} s for {condition}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(DEADLINE_S)
            finally:
                process.kill()


@dataclass(frozen=True)
class Server:
    url: str
    broker: str
    data: Path
    process: subprocess.Popen
    http: httpx2.Client

    def enrol(self, name):
        """The path of a new unit's file."""
        answer = self.http.post("/api/units", json={"name": name}).raise_for_status()
        path = self.data.with_name(f"{name}.toml")
        path.write_text(answer.json()["unit_file"], encoding="utf-8")
        return path

    def passages(self):
        """The rows of passages.csv."""
        return self.table("/api/passages.csv")

    def table(self, route):
        return list(csv.DictReader(io.StringIO(self.http.get(route).raise_for_status().text)))


@contextmanager
def serving(data, *options):
    """`wildspeed serve`. Later options win, so give `--mqtt-port` to restart on the same port."""
    command = [*WILDSPEED, "serve", "--data", data, "--port", 0, "--mqtt-port", 0, *options]
    with running(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        addresses = re.findall(r"\w+://\S+", process.stdout.readline() + process.stdout.readline())
        assert len(addresses) == 2, "the server did not start"
        with httpx2.Client(base_url=addresses[0], timeout=DEADLINE_S, trust_env=False) as http:
            yield Server(addresses[0], addresses[1], Path(data), process, http)


@contextmanager
def mosquitto(data, port=None):
    """Mosquitto with the configuration generated for a data folder. Yields its URL."""
    program = find_program("mosquitto", "/usr/sbin")
    port = port or free_port()
    command = [*WILDSPEED, "admin", "mosquitto", "--data", str(data), "--port", str(port)]
    subprocess.run(command, check=True, capture_output=True)
    configuration = Path(data) / "mosquitto" / "mosquitto.conf"
    with running([program, "-c", configuration], stderr=subprocess.DEVNULL):
        wait_for(lambda: is_listening(port))
        yield f"mqtt://127.0.0.1:{port}"


@contextmanager
def postgresql(*settings):
    """A new PostgreSQL cluster. Yields the URL of its `postgres` database."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(find_program("initdb", *debian)).resolve().parent
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        initdb = [programs / "initdb", "-D", folder, "-U", "wildspeed", "-A", "trust"]
        subprocess.run([*initdb, "-E", "UTF8", "--locale=C", "--no-sync"], check=True, **options)
        flags = " ".join([f"-h 127.0.0.1 -p {port} -k {folder}", *(f"-c {s}" for s in settings)])
        control = [programs / "pg_ctl", "-D", folder, "-l", f"{folder}/log", "-w"]
        subprocess.run([*control, "-o", flags, "start"], check=True, **options)
        try:
            yield f"postgresql://wildspeed@127.0.0.1:{port}/postgres"
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], check=True, **options)
