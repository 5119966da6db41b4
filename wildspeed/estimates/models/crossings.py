"""The detection zone's mean profile width, from the tracks that cross the camera's axis.

If every line that crosses a stretch of the axis is recorded, those lines are a share
`2 · length / (π · width)` of all recorded lines (Cauchy's formula), whatever the zone's shape.
"""

from dataclasses import dataclass
from math import hypot, radians, sqrt

import numpy as np

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.cluster_bootstrap import MIN_SITES, Correction, ratio_of_totals
from wildspeed.estimates.models.detection import ENTRY, MIN_POSITIONS, Detection, require_positions
from wildspeed.estimates.models.interval import Estimate, t_multiplier

# The stretch holds this share of the first distances. It starts beyond the nearest, whose ground
# may be beneath the view, and ends well within the sensor's reach.
_NEAREST_SHARE, _STRETCH_SHARE = 0.1, 0.3
# Its ends fade over these shares to each side, so that no one passage's place matters much.
_NEAR_FADE, _FAR_FADE = 0.05, 0.1


@dataclass(frozen=True)
class AxisCrossings:
    length_m: float
    # The share of the first distances that lie along the stretch.
    share: float
    # For each passage with a first distance: 1 if it crosses, and less at the stretch's ends.
    crosses: Floats
    has_heading: Bools
    site: Ints

    @classmethod
    def of(
        cls, distances_m: Floats, angles_deg: Floats, headings_deg: Floats, site: Ints
    ) -> "AxisCrossings":
        """From each passage's first position, its heading and its site's code (-1 for none).

        A passage whose heading is NaN counts at its first distance, since animals enter the
        zone's sides at the rate at which they cross its axis.
        """
        known = distances_m >= 0
        first_m, angles, headings = distances_m[known], angles_deg[known], headings_deg[known]
        with np.errstate(divide="ignore", invalid="ignore"):
            on_axis_m = (
                first_m * np.sin(np.radians(headings - angles)) / np.sin(np.radians(headings))
            )
        has_heading = ~np.isnan(on_axis_m)
        on_axis_m = np.where(has_heading, on_axis_m, first_m)
        # A small sample needs a longer stretch, as a kernel density needs a wider kernel.
        share = max(_STRETCH_SHARE, max(len(first_m), 2) ** -0.2)
        ends = np.repeat([_NEAREST_SHARE, _NEAREST_SHARE + share], 2)
        corners = (ends + np.array([-_NEAR_FADE, _NEAR_FADE, -_FAR_FADE, _FAR_FADE])).clip(max=1)
        # NumPy sorts far faster than it selects several quantiles.
        corners_m = np.quantile(np.sort(first_m), corners) if len(first_m) else np.zeros(4)
        length_m = float(corners_m[2:].mean() - corners_m[:2].mean())
        crosses = np.interp(on_axis_m, corners_m, [0, 1, 1, 0])
        return cls(length_m, share, crosses, has_heading, site[known])

    @property
    def are_enough(self) -> bool:
        """False for a small sample, few headings, or animals that keep to paths beside the axis."""
        expected = self.share * len(self.crosses)
        return float(self.crosses[self.has_heading].sum()) >= max(MIN_POSITIONS, expected / 3)

    def radius(self, angle_deg: float, min_positions: int = MIN_POSITIONS) -> Detection:
        """The radius in metres of the sector of this angle that has the zone's mean width."""
        require_positions(n := len(self.crosses), min_positions, "first_distance_m")
        # Less one, as for any count between two of a sample's own quantiles.
        if (crossed := float(self.crosses.sum()) - 1) < 1 or not self.length_m:
            raise EstimateError("Too few tracks cross the middle of the view to show a zone.")
        value = 2 * self.length_m * n / crossed / (2 + radians(angle_deg))
        cv = sqrt(self.crosses @ self.crosses / crossed**2 - 1 / n)
        excess_cv, degrees_of_freedom = self._between_sites(cv)
        margin = hypot(t_multiplier(crossed) * cv, t_multiplier(degrees_of_freedom) * excess_cv)
        return Detection(
            **vars(Estimate.from_margin(value, value * hypot(cv, excess_cv), margin)),
            model=ENTRY,
            aic={},
            n=n,
            truncation=np.inf,
            kept_share=1,
            function=None,
        )

    def _between_sites(self, binomial_cv: float) -> tuple[float, float]:
        """The CV that sites add, as animals keep to paths at each, and its degrees of freedom."""
        sizes, crossed = (np.bincount(self.site + 1, each) for each in (None, self.crosses))
        if np.count_nonzero(seen := sizes > 0) < MIN_SITES:
            return 0.0, np.inf
        cv = ratio_of_totals(crossed[seen] * 1.0, sizes[seen] * 1.0).cv
        correction = Correction.for_sites(sizes[seen], 0)
        return sqrt(max(cv**2 - binomial_cv**2, 0)), correction.degrees_of_freedom
