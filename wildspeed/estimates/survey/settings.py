"""The choices behind an analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from math import inf
from typing import Any

import msgspec

from wildspeed.durations import DAY_S
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.activity import ADJUSTMENT
from wildspeed.estimates.models.cluster_bootstrap import REPLICATES, SEED, check_replicates
from wildspeed.estimates.models.detection import ENTRY, MIN_POSITIONS, TRUNCATION, Cut
from wildspeed.estimates.models.detection_function import DetectionModel
from wildspeed.estimates.models.interval import Estimate
from wildspeed.estimates.models.speed_distributions import check_estimator
from wildspeed.estimates.survey.labels import species_key
from wildspeed.records.counting import MAX_SPEED_M_S, MIN_SPEED_M_S

EVERY_SPECIES = "*"
BORROWED_PARTS = ("speed", "activity", "radius", "angle")
PRESETS: dict[str, dict[str, Any]] = {
    "camtrapDensity": {
        "distribution": "harmonic",
        "key": "half-normal",
        "approximate_sun": True,
        "activity_by_individual": True,
        "weight_by_effort": False,
        "keep_baited": True,
        "check_times": False,
        "unlabelled": "ignore",
        "fit_paths": False,
        "scale_by_share": True,
        "min_positions": 5,
    }
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The name of the preset that gave the defaults. See `of`.
    preset: str | None = None

    # All of them, if none is named.
    species: Sequence[str] = ()
    # New names, each with the species that it joins.
    pool: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # A column, such as habitat or sex, whose groups each get their own estimates.
    by: str | None = None
    # The first and last day that count, on the local clock.
    start: date | None = None
    end: date | None = None
    # Cameras placed at random sometimes fall on trails, so trails stay unless asked.
    exclude_trails: bool = False
    keep_baited: bool = False
    keep_rough_calibrations: bool = False
    # Deployments or sites whose speeds and positions are left out. Their encounters still count.
    drop_calibrations: Sequence[str] = ()
    # Leave untrusted times out of activity, and encounters outside the effort out of trap rate.
    check_times: bool = True
    # "share" divides encounters with no species among the species, and "ignore" counts them for
    # none. None ignores a few, and gives no trap rate where there are many.
    unlabelled: str | None = None

    # Or "harmonic", for the harmonic mean.
    distribution: str = "lognormal"
    # Speeds count only strictly between these.
    min_speed_m_s: float = MIN_SPEED_M_S
    max_speed_m_s: float = MAX_SPEED_M_S
    speed_errors: bool = True
    # Fit a path to a Camtrap DP package's positions where it states no speed. Otherwise such events
    # have none, unless the package states none at all: then their steps are summed.
    fit_paths: bool = True

    # None is solar time wherever coordinates and dates are known.
    solar_time: bool | None = None
    # For deployments that have no coordinates of their own.
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    # See `solar_hours`.
    approximate_sun: bool = False
    adjustment: float = ADJUSTMENT
    # For activity, an encounter this soon after the last one at its camera is left out.
    independence_min: float = 0.0
    # Repeat each encounter by its count.
    activity_by_individual: bool = False
    weight_by_effort: bool = True

    # Of the detection functions. None is "entry" where enough tracks cross the camera's axis,
    # and else AIC's choice of half-normal and hazard-rate.
    key: str | None = None
    cosines: int | None = None
    # Of the radius: metres, or a share to leave out.
    truncation: str | float = TRUNCATION
    min_positions: int = MIN_POSITIONS
    # See `rem_density`.
    scale_by_share: bool = False

    # For each species, or "*" for all: its speed, activity, radius, angle or zone (the last two),
    # as the species to take it from, an `Estimate`, or a value and standard error.
    borrow: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # Activity levels from elsewhere, by species, in place of this survey's.
    activity_levels: Mapping[str, Estimate] = field(default_factory=dict)

    # The deployments' column that names their strata. By default `stratum`, where areas are known.
    strata: str | None = None
    # The whole area, or each stratum's. By default the deployments' `area_km2`.
    area_km2: float | Mapping[str, float] | None = None

    resample_sites: bool = True
    target_cv: float = 0.1
    replicates: int = REPLICATES
    seed: int = SEED

    @classmethod
    def of(cls, **chosen: Any) -> "Settings":
        """The settings chosen, and for the rest those of any `preset` among them."""
        if not (asked := chosen.get("preset")):
            return cls(**chosen)
        if not (name := next((n for n in PRESETS if n.casefold() == asked.casefold()), None)):
            raise EstimateError(f"{asked!r} is not a preset. Use {', '.join(PRESETS)}.")
        chosen["preset"] = name
        return cls(**PRESETS[name] | chosen)

    def __post_init__(self) -> None:
        for name in ("species", "drop_calibrations"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, (value,))
        if self.key == "auto":
            object.__setattr__(self, "key", None)
        for name in ("start", "end"):
            object.__setattr__(self, name, _day(getattr(self, name)))
        borrow = {species: _loans(parts) for species, parts in self.borrow.items()}
        object.__setattr__(self, "borrow", borrow)
        check_estimator(self.distribution)
        check_replicates(self.replicates)
        Cut.parse(self.truncation)
        DetectionModel("uniform" if self.key in (None, ENTRY) else str(self.key), self.cosines or 0)
        levels = [
            *self.activity_levels.values(),
            *(each.get("activity") for each in borrow.values()),
        ]
        areas = self.area_km2.values() if isinstance(self.area_km2, Mapping) else [self.area_km2]
        demands = {
            "The speed limits must be 0 or more, and the lower must be below the upper.": (
                0 <= self.min_speed_m_s < self.max_speed_m_s
            ),
            "Give the target precision as a share, such as 0.1 for a CV of 10%.": (
                0.001 <= self.target_cv < 1
            ),
            "The bandwidth adjustment must be from 0.01 to 100.": 0.01 <= self.adjustment <= 100,
            "unlabelled must be share or ignore.": self.unlabelled in (None, "share", "ignore"),
            "The seed must be 0 or more.": self.seed >= 0,
            "An activity level is a share of the day, so it cannot be over 1.": all(
                level.value <= 1 for level in levels if isinstance(level, Estimate)
            ),
            "The first day must not be after the last.": self.period_s[0] < self.period_s[1],
            "The independence interval must be from 0 to 1,440 minutes.": (
                0 <= self.independence_min <= 1440
            ),
            "An area must be above 0 km².": all(area is None or 0 < area < inf for area in areas),
            "A detection function needs at least 3 positions.": self.min_positions >= 3,
        }
        for remedy, met in demands.items():
            if not met:
                raise EstimateError(remedy)

    @property
    def period_s(self) -> tuple[float, float]:
        """The first moment that counts and the first that does not, as `local_s`."""
        epoch = date(1970, 1, 1)
        return (
            (self.start - epoch).total_seconds() if self.start else -inf,
            (self.end - epoch).total_seconds() + DAY_S if self.end else inf,
        )

    @property
    def lenders(self) -> list[str]:
        """The species that others borrow from."""
        sources = (source for parts in self.borrow.values() for source in parts.values())
        return [source for source in sources if isinstance(source, str)]

    def loans(self, species: str) -> dict[str, str | Estimate]:
        """What this species borrows: each part, with its value or the species that gives it."""
        key, loans = species_key(species), dict(self.borrow.get(EVERY_SPECIES, {}))
        for name, level in self.activity_levels.items():
            loans |= {"activity": level} if species_key(name) == key else {}
        for name, parts in self.borrow.items():
            loans |= parts if species_key(name) == key else {}
        return {
            part: source
            for part, source in loans.items()
            if not (isinstance(source, str) and species_key(source) == key)
        }

    def plain(self) -> dict[str, object]:
        """The settings as values that JSON can hold. An `Estimate` is its value and error."""
        plain: dict[str, object] = msgspec.json.decode(msgspec.json.encode(_plain(vars(self))))
        return plain


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, Estimate):
        return [value.value, value.se]
    # NumPy's numbers and arrays
    return value.tolist() if hasattr(value, "tolist") else value


def _day(value: date | str | None) -> date | None:
    try:
        day = date.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise EstimateError(f"{value!r} is not a date. Write it as 2024-01-31.") from None
    return day and date(day.year, day.month, day.day)


def _loans(parts: Mapping[str, Any]) -> dict[str, str | Estimate]:
    loans: dict[str, str | Estimate] = {}
    for part, source in parts.items():
        if part == "zone" and isinstance(source, str):
            loans |= {"radius": source, "angle": source}
        elif part not in BORROWED_PARTS:
            raise EstimateError(
                f"{part!r} cannot be borrowed in this way. Use {', '.join(BORROWED_PARTS)}, "
                "or zone with the name of a species."
            )
        elif isinstance(source, str | Estimate):
            loans[part] = source
        elif isinstance(source, Sequence) and len(source) == 2:
            loans[part] = Estimate.from_se(*source)
        else:
            raise EstimateError(f"A borrowed {part} needs its value and its standard error.")
    return loans
