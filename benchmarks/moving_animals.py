"""Surveys of known density: animals walk through a trigger zone, and cameras take bursts.

Nothing here is drawn from a density model, or shares code with the estimators.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import pi, radians, remainder

import numpy as np

from benchmarks.surveys import NOCTURNAL
from wildspeed.arrays import Bools, Floats
from wildspeed.durations import DAY_S
from wildspeed.records import (
    Clock,
    Deployment,
    Effort,
    Label,
    Measurement,
    Passage,
    PixelTrack,
    Position,
    Record,
)

START_UNIX_S = 19_800 * DAY_S
SPEED_LOG_SD = 0.5
# Every animal that comes this near a camera is followed.
_REACH_M = 14.0
_ALONG_M = np.arange(0, 36, 0.05)
# So gentle that no animal circles within reach.
_MAX_CURVATURE_PER_M = 0.06
_CLOCK = Clock(source="exif", zero_unix_s=0, zone_stated=True)


@dataclass(frozen=True)
class Trap:
    """A sensor's sector, whose range differs from passage to passage, and the camera behind it."""

    range_m: float = 7.0
    range_log_sd: float = 0.15
    sensor_deg: float = 40.0
    # Each passage's angle is anywhere within this of `sensor_deg`.
    sensor_spread_deg: float = 0.0
    # The mean distance that an animal walks in the sector before the sensor notices it.
    unnoticed_m: float = 0.0
    view_deg: float = 44.0
    # Nearer ground is beneath the view.
    nearest_m: float = 0.8
    lag_s: float = 0.2
    burst_frames: int = 6
    frame_interval_s: float = 0.5
    recovery_s: float = 2.0


@dataclass(frozen=True)
class Walk:
    """An arc that enters the circle of reach at `start_s`. Places are x + iy, facing +y."""

    start_s: float
    speed_m_s: float
    places_m: Floats
    # Whether the sensor would fire at each place.
    senses: Bools

    def at(self, times_s: Floats) -> Floats:
        along_m = (times_s - self.start_s) * self.speed_m_s
        return np.asarray(np.interp(along_m, _ALONG_M, self.places_m, np.nan, np.nan))

    def bursts(self, trap: Trap) -> Iterator[Floats]:
        """Exposure times. The camera fires whenever it is ready and the sensor has the animal."""
        sensed_s, ready_s = self.start_s + _ALONG_M[self.senses] / self.speed_m_s, -np.inf
        while len(sensed_s := sensed_s[sensed_s >= ready_s]):
            times_s = (
                sensed_s[0] + trap.lag_s + np.arange(trap.burst_frames) * trap.frame_interval_s
            )
            ready_s = times_s[-1] + trap.recovery_s - trap.lag_s
            yield times_s


def _off_axis_rad(places_m: Floats) -> Floats:
    return np.asarray(np.abs(np.arctan2(places_m.real, places_m.imag)))


def walks(
    rng: np.random.Generator, density_km2: float, speed_m_s: float, days: int, trap: Trap
) -> list[Walk]:
    """The walks that trigger one camera. `speed_m_s` is the population's mean while active."""
    active_m2 = density_km2 / 1e6 * NOCTURNAL.level
    n = rng.poisson(active_m2 * speed_m_s * 2 * _REACH_M * days * DAY_S)
    # Animals cross any line in proportion to their speed.
    speeds_m_s = speed_m_s * rng.lognormal(SPEED_LOG_SD**2 / 2, SPEED_LOG_SD, n)
    entry = np.exp(2j * pi * rng.random((n, 1)))
    heading = -entry * np.exp(1j * np.arcsin(rng.uniform(-1, 1, (n, 1))))
    bend = rng.uniform(-1, 1, (n, 1)) * _MAX_CURVATURE_PER_M
    places_m = _REACH_M * entry + heading * np.expm1(1j * bend * _ALONG_M) / (1j * bend)
    ranges_m = np.minimum(trap.range_m * rng.lognormal(0, trap.range_log_sd, (n, 1)), _REACH_M - 1)
    own = rng.spawn(1)[0]
    angles_rad = np.radians(trap.sensor_deg + trap.sensor_spread_deg * own.uniform(-1, 1, (n, 1)))
    senses = (abs(places_m) < ranges_m) & (_off_axis_rad(places_m) < angles_rad / 2)
    senses &= senses.cumsum(axis=1) * _ALONG_M[1] > own.exponential(trap.unnoticed_m, (n, 1))
    starts_s = START_UNIX_S + DAY_S * rng.integers(days, size=n) + 3600 * NOCTURNAL.hours(rng, n)
    chosen = np.flatnonzero(senses.any(axis=1))
    return [Walk(starts_s[i], speeds_m_s[i], places_m[i], senses[i]) for i in chosen]


def _passage(
    rng: np.random.Generator, name: str, site: str, walk: Walk, trap: Trap
) -> Iterator[Passage]:
    """As a tracker with errors of 1% of range would record it, if it is in any picture."""
    bursts = list(walk.bursts(trap))
    times_s, burst = np.concatenate(bursts), np.repeat(range(len(bursts)), trap.burst_frames)
    places_m = walk.at(times_s)
    seen = (abs(places_m) > trap.nearest_m) & (_off_axis_rad(places_m) < radians(trap.view_deg / 2))
    if not seen.any():
        return
    start_s, offsets_s = float(times_s[seen][0]), (times_s[seen] - times_s[seen][0]).tolist()
    places_m = places_m[seen] * (1 + rng.normal(0, 0.01, seen.sum()))
    speed_m_s = float(walk.speed_m_s * rng.normal(1, 0.05)) if seen.sum() > 1 else None
    heading_deg = 90 - float(np.angle(places_m[-1] - places_m[0], deg=True))
    positions = [
        Position(t, 0, 0, 1, 1, burst=b)
        for t, b in zip(offsets_s, burst[seen].tolist(), strict=True)
    ]
    yield Passage(
        id=name,
        deployment=site,
        clock=_CLOCK,
        start_s=start_s,
        end_s=start_s + offsets_s[-1],
        status="ok" if speed_m_s else "seen_once",
        label=Label(species="fox", source="truth"),
        track=PixelTrack(size_px=(1, 1), positions=positions),
        measurement=Measurement(
            ground_m=[(each.real, each.imag) for each in places_m.tolist()],
            speed_m_s=speed_m_s,
            first_distance_m=float(abs(places_m[0])),
            first_angle_deg=float(np.degrees(np.arctan2(places_m[0].real, places_m[0].imag))),
            heading_deg=remainder(heading_deg, 360) if speed_m_s else None,
        ),
    )


def site_records(
    rng: np.random.Generator, site: str, passing: list[Walk], days: int, trap: Trap
) -> Iterator[Record]:
    yield Deployment(id=site, name=site)
    end_s = START_UNIX_S + days * DAY_S
    yield Effort(id=site, deployment=site, clock=_CLOCK, start_s=START_UNIX_S, end_s=end_s)
    for index, walk in enumerate(passing):
        yield from _passage(rng, f"{site}-{index}", site, walk, trap)


def survey_records(
    rng: np.random.Generator,
    density_km2: float,
    speed_m_s: float,
    sites: int = 40,
    days: int = 30,
    trap: Trap = Trap(),
    site_cv: float = 0.5,
) -> Iterator[Record]:
    """A whole survey. Density varies between sites with this coefficient of variation."""
    for number in range(sites):
        local_km2 = density_km2 * (rng.gamma(site_cv**-2, site_cv**2) if site_cv else 1)
        passing = walks(rng, local_km2, speed_m_s, days, trap)
        yield from site_records(rng, f"S{number}", passing, days, trap)
