"""Estimated over true density, for each trigger. The baseline is a point transect."""

from collections.abc import Iterator
from itertools import product

from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from benchmarks.harness import Figure
from tests.device.unit.simulated_survey import (
    density_ratios,
    sharp_sector,
    varying_reach,
    varying_sector,
)

LINES = 3000
SECTORS = {
    "a sharp sector": (sharp_sector, LINES),
    "a reach that varies": (varying_reach, LINES),
    # Chance in the sectors is worth 5% of the result at 3,000 lines.
    "reach and angle that vary": (varying_sector, 6 * LINES),
}


def run() -> Iterator[Figure]:
    Device.pin_factory = MockFactory()
    for mode, name, speed_m_s in product(("pir", "asleep"), SECTORS, (0.3, 1.0)):
        sector, lines = SECTORS[name]
        ratio, baseline = density_ratios(speed_m_s, lines, mode, sector)
        yield Figure(f"`{mode}`, {name}, {speed_m_s} m/s", ratio, "", baseline, "0.95 to 1.05")
    for speed_m_s in (0.3, 1.0):
        ratio, baseline = density_ratios(speed_m_s, LINES // 3, "vision")
        yield Figure(f"`vision`, {speed_m_s} m/s", ratio, "", baseline, "0.95 to 1.05")
