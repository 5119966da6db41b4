"""A unit, a broker and a server under random blows: kills, and disks that take no more.

Run as a module, this is the unit: it saves numbered passages and prints each one that is safe.
It never makes one twice, so nothing that it loses can come back.
"""

import itertools
import random
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from device.unit.connection import Broker
from device.unit.link import Link
from device.unit.outbox import Outbox, OutboxError
from device.unit.settings import read_settings
from device.unit.storage import Storage, open_outbox
from tests.device.unit.samples import passage, saved
from wildspeed.records import Passage
from wildspeed.records.folder import RecordFolder

NUMBERS_PER_LIFE = 10_000
ROOT = Path(__file__).parents[3]


@dataclass(frozen=True)
class Outcome:
    saved: int
    lost: int
    doubled: int


def undergo(folder, blows, *, with_mosquitto, backlog=0, seed=0):
    """`blows` are pairs such as ("kill", "unit"), ("kill", "broker") and ("fill", "server")."""
    from tests import services

    rng = random.Random(seed)
    data, state, port = folder / "data", folder / "state", services.free_port()
    url, unit_file = f"mqtt://127.0.0.1:{port}", folder / "ridge.toml"

    def run(*arguments):
        subprocess.run([*services.WILDSPEED, *map(str, arguments)], check=True, capture_output=True)

    run("enrol", "ridge", "--data", data, "--broker", url, "-o", unit_file)
    if with_mosquitto:
        run("admin", "mosquitto", "--data", data, "--port", port)
    with closing(Outbox(state)) as outbox:
        outbox.put(passage(n, id=f"old-{n}") for n in range(backlog))
    promised = {f"old-{n}" for n in range(backlog)}
    lives = itertools.count()
    stacks = {part: ExitStack() for part in ("unit", "server", "broker")}
    processes, servers = {}, []

    def start(part):
        if part == "broker":
            program = services.find_program("mosquitto", "/usr/sbin")
            command = [program, "-c", data / "mosquitto" / "mosquitto.conf"]
            process = stacks[part].enter_context(
                services.running(command, stderr=subprocess.DEVNULL)
            )
            services.wait_for(lambda: services.is_listening(port))
        elif part == "server":
            options = ("--broker", url) if with_mosquitto else ("--mqtt-port", port)
            servers.append(stacks[part].enter_context(services.serving(data, *options)))
            process = servers[-1].process
        else:
            command = [sys.executable, "-m", __name__, unit_file, state, next(lives)]
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": ROOT}
            process = stacks[part].enter_context(services.running(command, text=True, **options))
            promised.add(process.stdout.readline().strip())
        processes[part] = process

    def kill(part):
        assert processes[part].poll() is None, f"the {part} died by itself"
        for process in _family(processes[part]):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if part == ("broker" if with_mosquitto else "server"):
            services.wait_for(lambda: not services.is_listening(port))
        if part == "unit":
            promised.update(processes[part].stdout.read().split())
        stacks[part].close()

    with stacks["broker"], stacks["server"], stacks["unit"]:
        for part in ["broker"] * with_mosquitto + ["server", "unit"]:
            start(part)
        for blow, part in blows:
            time.sleep(rng.uniform(0, 0.6))
            if blow == "fill":
                _refuse_writes(_family(processes[part]), rng.uniform(0.3, 1))
            else:
                kill(part)
                start(part)
        kill("unit")
        (folder / "empty").mkdir()
        run("capture", "--unit", unit_file, "--source", folder / "empty", "--state", state)
        arrived = [row["passage_id"] for row in servers[-1].passages()]
    promised |= {record.id for record in saved(state, Passage)}
    return Outcome(len(promised), len(promised - set(arrived)), len(arrived) - len(set(arrived)))


def _family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def _refuse_writes(processes, duration_s):
    """Every write to a file fails, as on a full disk, without needing one."""
    for size_bytes in (0, psutil.RLIM_INFINITY):
        for process in processes:
            process.rlimit(psutil.RLIMIT_FSIZE, (size_bytes, psutil.RLIM_INFINITY))
        time.sleep(duration_s * (size_bytes == 0))


def _be_the_unit(unit_file, state, life):
    with open_outbox(Path(state)) as outbox:
        storage = Storage(RecordFolder.create(Path(state)), outbox, send_thumbnails=True)
        storage.recover()
        Link(Broker.of(read_settings(Path(unit_file))), outbox, announce=True).start()
        for number in range(NUMBERS_PER_LIFE):
            record = passage(number, id=f"life-{life}-{number}")
            with suppress(OSError, OutboxError):
                storage.keep(record.id, [record])
                print(record.id, flush=True)
            time.sleep(0.02)


if __name__ == "__main__":
    _be_the_unit(*sys.argv[1:])
