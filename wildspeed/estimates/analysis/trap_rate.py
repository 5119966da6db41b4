"""Each species' trap rate: which encounters and effort count, and how strata combine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats, Ints
from wildspeed.errors import EstimateError
from wildspeed.estimates.models.cluster_bootstrap import MIN_SITES, label_codes
from wildspeed.estimates.models.interval import Estimate
from wildspeed.estimates.models.rem import stratified_mean, trap_rate
from wildspeed.estimates.survey.effort import SurveyEffort
from wildspeed.estimates.survey.labels import species_key, tidy_labels
from wildspeed.estimates.survey.selection import (
    Selection,
    is_current,
    is_unlabelled,
    unrepresentative,
)
from wildspeed.estimates.survey.settings import Settings
from wildspeed.estimates.survey.strata import Strata
from wildspeed.estimates.survey.tables import TIME_ONLY, TIME_REPLACED, Survey

_MAX_SHARE_WITHOUT_SITE = 0.05
_MAX_SHARE_UNLABELLED = 0.1
# Every camera could have seen each of their groups. That is not so of a habitat or a season.
_OF_THE_ANIMAL = ("sex", "life_stage", "age", "age_class", "individual", "behavior", "behaviour")


@dataclass(frozen=True)
class StratumRate:
    name: str
    area_km2: float
    # For each site.
    individuals: Floats
    days: Floats
    # None where the species was not seen.
    per_day: Estimate | None


@dataclass(frozen=True, repr=False, eq=False)
class TrapRate(Estimate):
    """Individuals per camera-day. With strata, it is their mean weighted by area."""

    strata: tuple[StratumRate, ...]
    n_encounters: int
    # Of the strata together; NaN where it is unknown.
    area_km2: float

    @property
    def n_sites(self) -> int:
        return sum(len(each.days) for each in self.strata)

    @property
    def camera_days(self) -> float:
        return float(sum(each.days.sum() for each in self.strata))


class TrapRates:
    def __init__(
        self, survey: Survey, settings: Settings, effort: SurveyEffort, selection: Selection
    ) -> None:
        self._survey, self._settings, self._effort = survey, settings, effort
        self._counts, self._every_species = selection.trap_rate, selection.every_species
        self._is_unlabelled = is_unlabelled(survey)
        self._by = survey.column_named(settings.by) if settings.by else None
        self._is_replaced = survey.flags(TIME_REPLACED)
        self.group_sizes = np.broadcast_to(1.0, len(survey))
        if "count" in survey.passages and (survey.numbers("count") > 1).any():
            self.group_sizes = _group_sizes(survey)
        self.strata = Strata.of(survey, settings, effort)

    def deployments_of(self, group: str | None) -> Bools:
        """Those whose effort could have given this group's encounters."""
        chosen = self._effort.days > 0
        if group and self._by in self._survey.deployments:
            stated = tidy_labels(self._survey.deployments[self._by].reindex(self._effort.names))
            same = [species_key(name) == species_key(group) for name in stated.categories]
            chosen[:-1] &= np.array([*same, False])[stated.codes]
        return chosen

    def counted(self, group: str | None, rows: Ints, warnings: list[str]) -> tuple[Ints, Bools]:
        """The encounters among these rows that count, and the deployments whose effort does."""
        if self._by and self._by not in self._survey.deployments and self._by not in _OF_THE_ANIMAL:
            raise EstimateError(f"Effort by {self._by} needs that column in the deployments.")
        effort, chosen = self._effort, self.deployments_of(group) & self._representative
        encounters = rows[~self._is_replaced[rows]]
        deployment = effort.deployment[encounters]
        if np.mean(deployment == len(effort.names)) > _MAX_SHARE_WITHOUT_SITE:
            raise EstimateError("Many encounters have no site, so trap rate would be too low.")
        if unmatched := np.count_nonzero(effort.days[deployment] == 0):
            warnings.append(
                f"Trap rate and density leave out {unmatched:,} encounters at sites with no "
                "recorded effort. If a site's name is misspelt, they are too low."
            )
        if not len(counted := encounters[self._counts[encounters] & chosen[deployment]]):
            raise EstimateError("No encounter falls within the recorded effort.")
        return counted, chosen

    def unlabelled(self, counted: Ints, chosen: Bools) -> Floats:
        """For each deployment, the individuals that its unlabelled encounters add to `counted`.

        They may be wind, other species or this one, and the data cannot say which. So where there
        are many, the settings must.
        """
        rule, none = self._settings.unlabelled, np.zeros(len(chosen))
        if rule == "ignore" or self._is_unlabelled[counted[0]] or not self._is_unlabelled.any():
            return none
        each, labelled = (counts * chosen for counts in self._unlabelled_and_labelled)
        if rule == "share":
            return np.asarray(each * self.group_sizes[counted].sum() / labelled.sum())
        if (share := each.sum() / (each + labelled).sum()) > _MAX_SHARE_UNLABELLED:
            raise EstimateError(
                f"{each.sum():,} encounters ({share:.0%}) have no species. Label them. Or, if they "
                "are animals in the same mix as the rest, give --unlabelled share; if none is of "
                "this species, --unlabelled ignore."
            )
        return none

    def of(self, group: str | None, rows: Ints, warnings: list[str]) -> TrapRate:
        effort, (counted, chosen) = self._effort, self.counted(group, rows, warnings)
        individuals = self.unlabelled(counted, chosen) + np.bincount(
            effort.deployment[counted], self.group_sizes[counted], len(chosen)
        )
        strata = []
        for number, name, area_km2 in self.sampled_strata(chosen, warnings):
            within = chosen & (self.strata.stratum == number)
            sites = label_codes(effort.sites[within])
            seen, days = (
                np.bincount(sites, each[within]) * 1.0 for each in (individuals, effort.days)
            )
            rate = trap_rate(seen, days) if seen.any() else None
            strata.append(StratumRate(name, area_km2, seen, days, rate))
        areas_km2 = [each.area_km2 for each in strata]
        mean = stratified_mean([each.per_day for each in strata], np.nan_to_num(areas_km2, nan=1))
        return TrapRate(
            **vars(mean), strata=tuple(strata), n_encounters=len(counted), area_km2=sum(areas_km2)
        )

    def sampled_strata(self, chosen: Bools, warnings: list[str]) -> list[tuple[int, str, float]]:
        """The number, name and area of each stratum that has some of these deployments."""
        strata, by_place = self.strata, self._by in self._survey.deployments
        numbers = np.unique(strata.stratum[chosen]).tolist()
        if not by_place and (empty := [n for i, n in enumerate(strata.names) if i not in numbers]):
            warnings.append(f"No effort counts in {', '.join(empty)}, so its area is left out.")
        # A group of places covers an unknown part of a survey's one area.
        unknown = by_place and strata.names == [""]
        return [(i, strata.names[i], np.nan if unknown else strata.areas_km2[i]) for i in numbers]

    @cached_property
    def _unlabelled_and_labelled(self) -> list[Ints]:
        """Each deployment's encounters of the two kinds."""
        effort, kinds = self._effort, (self._is_unlabelled, ~self._is_unlabelled)
        return [
            np.bincount(effort.deployment[self._every_species & kind], minlength=len(effort.days))
            for kind in kinds
        ]

    @cached_property
    def _representative(self) -> Bools:
        """The deployments whose placement lets them count for trap rate."""
        kept = np.ones(len(self._effort.days), bool)
        columns = list(unrepresentative(self._settings).values())
        stated = self._survey.deployments.reindex(index=self._effort.names, columns=columns)
        kept[:-1] = ~(stated.astype(float) > 0).any(axis=1)
        for column in columns:
            kept[self._effort.deployment[self._survey.flags(column) & is_current(self._survey)]] = (
                False
            )
        return kept


def _group_sizes(survey: Survey) -> Floats:
    """Each row's count. A table of times with no groups takes the mean of the rows it replaced."""
    sizes = np.fmax(survey.numbers("count"), 1)
    if (is_replaced := survey.flags(TIME_REPLACED)).any():
        species, is_time = survey.passages["species"].array.codes, survey.flags(TIME_ONLY)
        if sizes[is_time].max(initial=1) == 1:
            means = pd.Series(sizes[is_replaced]).groupby(species[is_replaced]).mean()
            sizes[is_time] = means.reindex(species[is_time]).fillna(1)
    return np.asarray(sizes)


def few_site_warnings(sites: dict[str, int]) -> list[str]:
    """`sites` has the number in each stratum."""
    return [
        f"Few sites ({n}){f' in {name}' * bool(name)}: density says little about a wider area."
        for name, n in sites.items()
        if n < MIN_SITES
    ]
