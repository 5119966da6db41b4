"""What every benchmark shares: a way to time work, and the figure that it reports."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    # The same work done the usual way, in the same unit.
    baseline: float | None = None
    target: str = ""
    peak_mb: float | None = None


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float | None = None


def time_call(work: Callable[[], object], repeats: int = 3) -> Cost:
    """The quickest of a few runs in this process."""
    costs = []
    for _ in range(repeats):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        work()
        costs.append(Cost(time.perf_counter() - wall_s, time.process_time() - cpu_s))
    return min(costs, key=lambda cost: cost.wall_s)


def time_process(*command: object) -> Cost:
    """One whole process, with the children that it waits for."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time, because a child of this large process would inherit its peak memory.
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *map(str, command)]
        started_s = time.perf_counter()
        result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        wall_s = time.perf_counter() - started_s
        if result.returncode:
            raise RuntimeError(f"{command} failed: {os.fsdecode(result.stderr)}")
        user_s, system_s, peak_kb = map(float, usage.read().split())
    return Cost(wall_s, user_s + system_s, peak_kb / 1024)


def time_command(*arguments: object) -> Cost:
    """One whole `wildspeed` process."""
    return time_process(sys.executable, "-m", "wildspeed", *arguments)


def command_figure(work: str, *arguments: object, target: str = "") -> Figure:
    cost = time_command(*arguments)
    return Figure(work, cost.wall_s, "s", target=target, peak_mb=cost.peak_mb)


def call_figure(work: str, call: Callable[[], object], repeats: int = 3) -> Figure:
    return Figure(work, 1000 * time_call(call, repeats).wall_s, "ms")
