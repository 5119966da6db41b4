"""The effective detection zone, from where animals first appear (Rowcliffe et al. 2011)."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wildspeed.arrays import Floats
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.detection_function import (
    LINE,
    POINT,
    DetectionFunction,
    DetectionModel,
    DistanceSample,
    fit_detection_function,
)
from wildspeed.estimates.models.interval import Estimate

MIN_POSITIONS = 20
TRUNCATION = "5%"
MAX_ANGLE_DEG = 90
# The model of `AxisCrossings.radius`.
ENTRY = "entry"

_CUT = re.compile(r"\s*(\d{1,6}(?:\.\d*)?|\.\d+)\s*(%|m|)\s*")


@dataclass(frozen=True)
class Cut:
    """A truncation: a distance in metres, or else the share of the distances to leave out."""

    value: float
    is_share: bool

    @classmethod
    def parse(cls, cut: str | float) -> "Cut":
        match = _CUT.fullmatch(cut if isinstance(cut, str) else f"{cut:f}")
        if not match or (match[2] == "%" and float(match[1]) >= 50):
            raise EstimateError(
                f"{cut!r} is not a truncation. Give metres, such as 12, or a share of the "
                "distances under 50%, such as 5%."
            )
        return cls(float(match[1]) / (100 if match[2] == "%" else 1), match[2] == "%")

    def far_m(self, distances_m: Floats) -> float:
        return float(np.quantile(distances_m, 1 - self.value)) if self.is_share else self.value

    def near_m(self, distances_m: Floats) -> float:
        return float(np.quantile(distances_m, self.value)) if self.is_share else self.value


@dataclass(frozen=True, repr=False, eq=False)
class Detection(Estimate):
    """An effective radius in metres, or an effective angle in degrees."""

    model: str
    aic: dict[str, float]
    n: int
    truncation: float
    # The share of positions within the truncation.
    kept_share: float
    # None for the entry model.
    function: DetectionFunction | None


def require_positions(n: int, fewest: int, column: str) -> None:
    if n < fewest:
        raise EstimateError(
            f"Too few values of {column} ({n}): a detection zone needs at least {fewest}."
        )


def _fit(
    values: Floats, cut: Cut, power: int, key: str | None, cosines: int | None, fewest: int
) -> Detection:
    terms = int(key == "uniform") if cosines is None else cosines
    keys = [key] if key else ["half-normal", "hazard-rate"]
    models = [DetectionModel(each, terms, min_shape=2) for each in keys]
    truncation = cut.far_m(values) if len(values) else 0.0
    kept = values[values <= truncation]
    column = "first_distance_m" if power == POINT else "first_angle_deg"
    require_positions(len(values if cut.is_share else kept), fewest, column)
    if np.ptp(kept) == 0:
        raise EstimateError("The first positions are all the same, so they show no detection zone.")
    sample = DistanceSample.exact(kept, 0, truncation, power)
    fits = [fit_detection_function(sample, model) for model in models]
    best = min(fits, key=lambda fit: fit.aic)
    # An angle reaches to both sides.
    value = truncation * best.p ** (1 / power) * (2 if power == LINE else 1)
    se = value * best.p_se / best.p / power
    return Detection(
        **vars(Estimate.from_se(value, se, max(len(kept) - len(best.parameters), 1))),
        model=best.model.name,
        aic={fit.model.name: fit.aic for fit in fits},
        n=len(kept),
        truncation=truncation,
        kept_share=len(kept) / len(values),
        function=best,
    )


def detection_radius(
    distances_m: ArrayLike,
    model: str | None = None,
    *,
    cosines: int | None = None,
    truncation: str | float = TRUNCATION,
    min_positions: int = MIN_POSITIONS,
) -> Detection:
    """The effective radius in metres, from a point transect. Missing distances are ignored.

    `model` is the key: half-normal, hazard-rate or uniform. By default AIC chooses between the
    first two. `truncation` is in metres, or a share to leave out, such as "5%".
    """
    distances = np.asarray(distances_m, dtype=float)
    known = distances[np.isfinite(distances) & (distances >= 0)]
    return _fit(known, Cut.parse(truncation), POINT, model, cosines, min_positions)


def detection_angle(
    angles_deg: ArrayLike,
    model: str | None = None,
    *,
    cosines: int | None = None,
    min_positions: int = MIN_POSITIONS,
) -> Detection:
    """The effective angle in degrees from side to side, from a line transect with no truncation.

    Missing angles, and angles behind the camera, are ignored. `model` is as for the radius.
    """
    angles = np.abs(np.asarray(angles_deg, dtype=float))
    return _fit(angles[angles <= MAX_ANGLE_DEG], Cut(0, True), LINE, model, cosines, min_positions)
