"""A live unit's memory over a million frames, which is 28 hours. Takes minutes."""

from collections.abc import Iterator

from benchmarks.harness import Figure
from benchmarks.unit import live_costs


def run() -> Iterator[Figure]:
    costs = live_costs(1_000_000, cycle=5000)
    yield Figure("Resident after 100,000 frames", costs.resident_mb[0], "MB", target="≤ 150 MB")
    yield Figure("Resident after a million frames", costs.resident_mb[-1], "MB", target="flat")
    yield Figure("Most resident at any tenth of the way", max(costs.resident_mb), "MB")
    yield Figure("Passages saved, of 200 crossings", costs.passages, "")
