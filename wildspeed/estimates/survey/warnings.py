"""Plain warnings that go with a speed estimate."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincinv

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.estimates.models.cluster_bootstrap import FEW_SITES, MIN_SITES
from wildspeed.estimates.models.speed import Speed
from wildspeed.estimates.models.speed_diagnostics import influence, passages_needed
from wildspeed.estimates.models.speed_distributions import proper_name
from wildspeed.estimates.survey.labels import labels_in, species_key
from wildspeed.estimates.survey.selection import Selection, is_roughly_calibrated
from wildspeed.estimates.survey.settings import Settings
from wildspeed.estimates.survey.tables import Survey
from wildspeed.records import RECOGNISED, UNLABELLED

# The smallest sample that Rowcliffe et al. (2016) were willing to use.
FEW_SPEEDS = 26
FEW_TIMES = 50
POOR_FIT_DELTA_AIC = 6
_NOTABLE_CHANGE = 0.1
_NOTABLE_SHARE = 0.1
_NOTABLE_UNLABELLED = 0.02
_BURST_S = 5
# Beyond this, no one passage within the speed limits can move the estimate notably.
_MAX_DOMINATED = 5000


def speed_warnings(speed: Speed, n_sites: int, settings: Settings) -> Iterator[str]:
    if speed.n < FEW_SPEEDS:
        yield f"Only {speed.n} speeds: under {FEW_SPEEDS}, the estimate is rough."
    yield from _site_warnings(speed, n_sites)
    if speed.distribution in speed.fits:
        yield from _fit_warnings(speed)
    if speed.n < _MAX_DOMINATED:
        speed_m_s, change = influence(speed, 1).iloc[0]
        if abs(change) > _NOTABLE_CHANGE:
            yield (
                f"One passage, at {speed_m_s:.3g} m/s, dominates: without it the speed would "
                f"change by {change:+.0%}."
            )
    yield from _precision_warnings(speed, settings.target_cv)


def _fit_warnings(speed: Speed) -> Iterator[str]:
    name, delta_aic = proper_name(speed.distribution), speed.delta_aic[speed.distribution]
    best = min(speed.fits.values(), key=lambda fit: fit.aic)
    if delta_aic > POOR_FIT_DELTA_AIC and best.mean_m_s > 0:
        yield (
            f"The {name} fits much worse than the {proper_name(best.distribution)} "
            f"(ΔAIC {delta_aic:.1f}), which gives {best.mean_m_s:.3g} m/s."
        )
    # A large sample rejects every distribution, so speak only where the misfit matters.
    elif abs(speed.harmonic.value / speed.value - 1) > _NOTABLE_CHANGE and speed.fit_p < 0.01:
        yield (
            f"The {name} does not describe these speeds well. The harmonic mean, which needs no "
            f"distribution, gives {speed.harmonic.value:.3g} m/s."
        )


def cutoff_warnings(n_kept: int, n_too_slow: int, min_speed_m_s: float) -> Iterator[str]:
    if n_too_slow > _NOTABLE_SHARE * (n_kept + n_too_slow):
        yield (
            f"{n_too_slow:,} speeds are {min_speed_m_s:g} m/s or slower, and were cut. If this "
            "species really moves so slowly, the estimate is too high: lower the cut-off."
        )


def activity_warnings(local_s: Floats) -> Iterator[str]:
    if len(local_s) < FEW_TIMES:
        yield f"Only {len(local_s)} times of day: under {FEW_TIMES}, activity is rough."
    elif len(local_s) < np.ptp(local_s) / (10 * _BURST_S):
        # So sparse that chance alone would seldom put two encounters this close.
        gaps_s = np.diff(np.sort(local_s))
        if np.mean((gaps_s > 0) & (gaps_s <= _BURST_S)) > 0.5:
            yield (
                f"Most times are within {_BURST_S} s of another. If they are frames and not "
                "encounters, give one row for each encounter."
            )


def _site_warnings(speed: Speed, n_sites: int) -> Iterator[str]:
    if 0 < n_sites < MIN_SITES:
        yield (
            f"Few sites ({n_sites}): the interval holds for {'it' if n_sites == 1 else 'them'} "
            "alone, and is too narrow for a wider area."
        )
    elif speed.site_replicates is not None and n_sites < FEW_SITES:
        yield f"Few sites ({n_sites}): under {FEW_SITES}, the interval is itself uncertain."


def _precision_warnings(speed: Speed, target_cv: float) -> Iterator[str]:
    needed = passages_needed(speed, target_cv)
    if needed is None:
        yield (
            f"Calibration error alone is {speed.calibration_cv:.0%}: a CV of "
            f"{100 * target_cv:g}% needs better calibrations or more of them."
        )
    elif needed:
        where = "" if speed.site_replicates is None else " at new sites"
        yield (
            f"The speed's CV is {speed.cv:.1%}: about {needed:,} more "
            f"passage{'s' * (needed > 1)}{where} would bring it to {100 * target_cv:g}%."
        )


class RecordingWarnings:
    """Warnings about how the speeds were recorded."""

    def __init__(self, survey: Survey) -> None:
        self._slow = survey.numbers("frame_rate_hz") < 1
        self._on_trail = survey.flags("on_trail")
        self._suspect = survey.flags("likely_reaction")
        self._rough = is_roughly_calibrated(survey)

    def warnings(self, rows: Ints) -> Iterator[str]:
        slow, on_trail, suspect = (
            np.count_nonzero(flags[rows]) for flags in (self._slow, self._on_trail, self._suspect)
        )
        if slow > _NOTABLE_SHARE * len(rows):
            yield (
                f"{slow:,} of the speeds were filmed at under 1 frame a second, which misses "
                "fast animals."
            )
        if on_trail > _NOTABLE_SHARE * len(rows):
            yield (
                f"{on_trail:,} of the speeds are from trails. If cameras were aimed at trails on "
                "purpose, exclude them."
            )
        if suspect > _NOTABLE_SHARE * len(rows):
            yield f"{suspect:,} of the speeds may be reactions to the camera. Review them."
        if rough := np.count_nonzero(self._rough[rows]):
            yield f"{rough:,} of the speeds are from rough or poor calibrations."


def ungrouped_warnings(selection: Selection, by: str | None, has_effort: bool) -> Iterator[str]:
    left_out = selection.left_out
    if (
        by
        and has_effort
        and (n := left_out["rows"][left_out["reason"] == f"no {by}".replace("_", " ")].sum())
    ):
        yield (
            f"{n:,} encounters ({n / (n + selection.wildlife.sum()):.0%}) have no {by}, and count "
            "in no group. So the groups' trap rates and densities add up to less than the whole."
        )


def unlabelled_warnings(survey: Survey, encounters: Bools, settings: Settings) -> Iterator[str]:
    """Of the `encounters` of trap rate, those that count for no species."""
    species = survey.passages["species"].array
    kinds = ("unknown",) if settings.unlabelled == "share" else ("unknown", UNLABELLED)
    nameless = [name for name in species.categories if species_key(name) in kinds]
    if not nameless:
        return
    n, total = np.count_nonzero(encounters & labels_in(species, nameless)), encounters.sum()
    if _NOTABLE_UNLABELLED * total < n < total:
        yield f"{n:,} encounters ({n / total:.0%}) have no species, and count for none."


def recognition_notes(survey: Survey, wildlife: Bools) -> Iterator[str]:
    """How many labels a machine gave, and their error in cross-validation."""
    recognised = np.flatnonzero(survey.is_in("label_source", [RECOGNISED]) & wildlife)
    if not len(recognised):
        return
    note = f"{len(recognised):,} of {wildlife.sum():,} labels were recognised from pictures."
    wrong, checked = (
        np.nan_to_num(survey.numbers(f"recognition_{name}")[recognised])
        for name in ("wrong", "checked")
    )
    n_wrong, n = int(wrong[checked.argmax()]), int(checked.max())
    if not 0 <= n_wrong < n:
        yield f"{note} Their error was not measured."
        return
    # Clopper and Pearson's upper limit.
    highest = betaincinv(n_wrong + 1, n - n_wrong, 0.95)
    yield (
        f"{note} In cross-validation, {n_wrong:,} of {n:,} such labels were wrong: "
        f"{n_wrong / n:.1%}, and at most {highest:.0%} with 95% confidence."
    )


def wrong_unit(speeds_m_s: Floats, max_speed_m_s: float) -> str | None:
    """A message if the speeds seem to be in cm/s, whose slowest would give a plausible mean."""
    too_fast = np.count_nonzero(speeds_m_s >= max_speed_m_s)
    if too_fast < 3 or too_fast <= 0.25 * np.count_nonzero(speeds_m_s > 0):
        return None
    return (
        f"{too_fast:,} speeds are {max_speed_m_s:g} m/s or more, so they may be in another unit. "
        "Name the unit in the header, as in speed_cm_s, or raise the upper limit."
    )
