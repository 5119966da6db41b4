"""The coefficients of variation that a number of sites and camera-days will give."""

from dataclasses import dataclass
from math import exp, hypot, sqrt

import numpy as np

from wildspeed.arrays import Floats

# What real surveys show. docs/planning.md names them.
# The standard deviation of log speed within a species, and between its sites.
SPEED_LOG_SD, SITE_LOG_SD = 0.85, 0.35
# The coefficient of variation of trap rate between sites.
SITE_RATE_CV = 1.0
MEASURED_SHARE = 0.3
# The CV that one site would give the activity level, and that one position would give the zone.
SITE_ACTIVITY_CV, UNIT_ZONE_CV = 0.25, 1.3


@dataclass(frozen=True, eq=False, kw_only=True)
class PrecisionModel:
    """Each error has a part that more days reduce, and a part that only more sites do."""

    encounters_per_day: float
    speeds_per_day: float
    positions_per_day: float
    # The CV from one speed, one position and one encounter. The last is over 1 for groups.
    unit_speed_cv: float
    unit_zone_cv: float = UNIT_ZONE_CV
    unit_count_cv: float = 1.0
    # Activity's CV with each of these numbers of independent encounters.
    activity_encounters: Floats
    activity_cvs: Floats
    # The CV from one site.
    site_speed_cv: float
    site_activity_cv: float = SITE_ACTIVITY_CV
    site_rate_cv: float

    def cvs(self, camera_days: float, sites: int) -> dict[str, float]:
        """The CV of speed, activity, day range, trap rate and density."""
        encounters = self.encounters_per_day * camera_days
        known = np.clip(encounters, *self.activity_encounters[[0, -1]])
        log_cv = np.interp(
            np.log(known), np.log(self.activity_encounters), np.log(self.activity_cvs)
        )
        # A kernel density's error falls with the 0.4th power of the sample.
        activity = hypot(
            exp(log_cv) * (known / encounters) ** 0.4, self.site_activity_cv / sqrt(sites)
        )
        speed = hypot(
            self.unit_speed_cv / sqrt(self.speeds_per_day * camera_days),
            self.site_speed_cv / sqrt(sites),
        )
        day_range = hypot(speed, activity, speed * activity)
        rate = hypot(self.unit_count_cv / sqrt(encounters), self.site_rate_cv / sqrt(sites))
        zone = self.unit_zone_cv / sqrt(self.positions_per_day * camera_days)
        return {
            "speed": speed,
            "activity": activity,
            "day range": day_range,
            "trap rate": rate,
            "density": hypot(day_range, rate, zone),
        }


def site_speed_cv(site_log_sd: float, site_rate_cv: float) -> float:
    """The CV of speed from one site. Busy sites give most of the speeds, so fewer sites count."""
    return site_log_sd * hypot(1, site_rate_cv)
