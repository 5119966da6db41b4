"""1,000 units through Mosquitto into a store of a million passages, with the pages in use.

`python -m benchmarks fleet` takes about ten minutes and 5 GB of disk, mostly to fill the stores.
"""

import resource
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks import crowd
from benchmarks.harness import Figure
from tests.services import Server, mosquitto, postgresql, serving
from wildspeed_server.folder import DataFolder
from wildspeed_server.store import open_store

UNITS = 1000
STORED = 1_000_000
RATE_HZ = 2000
DURATION_S = 30
PAGE_ROUTES = (
    *("overview", "overview?site=site of unit-7", "estimates.csv", "summary", "passages"),
    *("passages?order=review", "passages?order=time", "deployments", "units"),
)


def run() -> Iterator[Figure]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8 * UNITS), most_files))
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        crowd.fill(data, STORED, UNITS)
        yield from under_load("SQLite", data)
        with postgresql() as database:
            open_store(DataFolder.open(data), database).engine.dispose()
            yield from under_load("PostgreSQL, two workers", data, "--workers", 2)


def under_load(name: str, data: Path, *options: object) -> Iterator[Figure]:
    passwords = crowd.enrol(data, UNITS)
    records = list(crowd.passages(RATE_HZ * DURATION_S, UNITS, seed=time.time_ns()))
    options = "--recognise", *options
    with mosquitto(data) as broker, serving(data, "--broker", broker, *options) as server:
        started_s = time.perf_counter()
        server.http.get("/api/estimates.csv", timeout=None)
        yield Figure(
            f"{name}: loading the survey after a start", time.perf_counter() - started_s, "s"
        )
        before, ingest_cpu_s = _count(server), _ingest_cpu_s(server)
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(crowd.send, broker, passwords, records, RATE_HZ)
            waits_s = _browse(server, sending)
        traffic, added = sending.result(), _count(server) - before
        ingest_cpu_s = _ingest_cpu_s(server) - ingest_cpu_s
        peak_mb = _peak_mb(server)
        yield Figure(
            f"{name}: committed and acknowledged",
            added / traffic.elapsed_s,
            "a second",
            target=f"the {RATE_HZ:,} offered",
            peak_mb=peak_mb,
        )
        yield Figure(f"{name}: for each second of ingest CPU", added / ingest_cpu_s, "passages")
        yield Figure(
            f"{name}: lost, doubled or rejected",
            abs(added - len(records)) + traffic.rejected,
            "",
            target="0",
        )
        yield Figure(
            f"{name}: wait for an acknowledgement, 99th percentile",
            statistics.quantiles(traffic.delays_s, n=100)[-1],
            "s",
        )
        for route, seconds in waits_s.items():
            yield Figure(
                f"{name}: {route}, slowest of {len(seconds)}",
                max(seconds),
                "s",
                target="under 1 s",
            )


def _browse(server: Server, sending: Future[crowd.Traffic]) -> dict[str, list[float]]:
    waits_s = defaultdict(list)
    while not sending.done():
        for route in PAGE_ROUTES:
            started_s = time.perf_counter()
            with server.http.stream("GET", f"/api/{route}", timeout=None) as answer:
                if route.endswith(".csv"):
                    waits_s[f"start of /api/{route}"].append(time.perf_counter() - started_s)
                answer.raise_for_status().read()
            waits_s[f"whole /api/{route}"].append(time.perf_counter() - started_s)
            time.sleep(0.2)
    return waits_s


def _count(server: Server) -> int:
    return int(server.http.get("/api/passages?limit=0", timeout=None).json()["total"])


def _ingest_cpu_s(server: Server) -> float:
    return sum(
        sum(child.cpu_times()[:2]) for child in psutil.Process(server.process.pid).children()
    )


def _peak_mb(server: Server) -> float:
    """The sum of each of the server's processes' own peaks."""
    web = psutil.Process(server.process.pid)
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in [web, *web.children()])
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024
