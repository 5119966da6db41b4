"""A survey's tracks as point transects, with the encounters, effort and activity of `estimate`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from wildspeed.arrays import Floats, Ints
from wildspeed.durations import DAY_S
from wildspeed.errors import EstimateError
from wildspeed.estimates.analysis.run import NO_EFFORT, Analysis, Group
from wildspeed.estimates.distance.settings import DistanceSettings
from wildspeed.estimates.distance.snapshots import (
    MAX_EXTRAPOLATION_S,
    CameraTiming,
    GroundTrack,
    take_snapshots,
)
from wildspeed.estimates.distance.transects import PointTransects
from wildspeed.estimates.models.cluster_bootstrap import SiteSample
from wildspeed.estimates.survey.selection import is_current
from wildspeed.estimates.survey.tables import TIME_ONLY
from wildspeed.records import Exclusion, Passage, Record, Status

# The view ends where all but this share of the animals' time lies within it.
_SHARE_BEYOND_VIEW = 0.02
_NOTABLE_SHARE = 0.1
_MAX_EXTRAPOLATED_SHARE = 1 / 3
_BEYOND_REACH = (Status.TOO_FAR, Status.OUTSIDE_CALIBRATION)


def noting_tracks(
    records: Iterable[Record], tracks: dict[str, GroundTrack | None]
) -> Iterator[Record]:
    """The records, while each passage's ground track goes into `tracks` by its ID."""
    revisions: dict[str, int] = {}
    for record in records:
        if isinstance(record, Passage) and record.revision >= revisions.get(record.id, 0):
            revisions[record.id], tracks[record.id] = record.revision, GroundTrack.of(record)
        yield record


class TrackedSurvey:
    def __init__(
        self, analysis: Analysis, tracks: dict[str, GroundTrack | None], settings: DistanceSettings
    ) -> None:
        if not analysis.effort.days.any():
            raise EstimateError(NO_EFFORT)
        self._analysis, self._settings, survey = analysis, settings, analysis.survey
        self._tracks = [tracks.get(name) for name in survey.passages.get("passage_id", ())]
        known = [each for each in self._tracks if each]
        if not known:
            raise EstimateError(
                "No passage has positions on the ground. Replay with a calibration, or give a "
                "Camtrap DP package that has individualPositionRadius on its media rows."
            )
        self._timing = CameraTiming.of(known, settings.recovery_s)
        self._has_track = np.array([bool(each) for each in self._tracks]) & analysis.selection.zone
        # Too far to place is as good as undetected, but a near animal with no track is missing.
        self._is_beyond = survey.is_in("status", _BEYOND_REACH)
        self._reacts = survey.is_in("status", [Exclusion.REACTION]) | survey.flags(
            "likely_reaction"
        )

    @cached_property
    def _seconds(self) -> Floats:
        """Each deployment's effort, less the recovery time that no track is followed through."""
        effort, survey = self._analysis.effort, self._analysis.survey
        triggered = effort.deployment[is_current(survey) & ~survey.flags(TIME_ONLY)]
        blind_s = [
            max(self._timing.recovery_s(name) - MAX_EXTRAPOLATION_S, 0) for name in effort.names
        ]
        lost_s = np.bincount(triggered, minlength=len(effort.days)) * np.append(blind_s, 0)
        return np.asarray(np.maximum(effort.days * DAY_S - lost_s, 0))

    def transects(self, group: Group) -> PointTransects:
        analysis, effort, warnings = self._analysis, self._analysis.effort, list[str]()
        rates = analysis.trap_rates
        counted, chosen = rates.counted(group.group, group.rows, warnings)
        unlabelled = rates.unlabelled(counted, chosen)
        if not len(rows := counted[self._has_track[counted]]):
            raise EstimateError("None of its encounters has positions on the ground.")
        tracks = [track for row in rows if (track := self._tracks[row])]
        taken = take_snapshots(tracks, self._timing, self._settings.snapshot_s)
        if not (~taken.is_extrapolated).any():
            raise EstimateError("No track lasts until a snapshot moment.")
        seen_deg = taken.angle_deg[~taken.is_extrapolated]
        angle_deg = self._settings.angle_deg or 2 * np.quantile(seen_deg, 1 - _SHARE_BEYOND_VIEW)
        in_view = taken.angle_deg <= angle_deg / 2
        snapshot_rows = rows[taken.track[in_view]]

        # One camera site is one transect, however many deployments it had in a stratum.
        numbers, names, areas_km2 = zip(*rates.sampled_strata(chosen, warnings), strict=True)
        keys = effort.sites * len(rates.strata.names) + rates.strata.stratum
        _, example, inverse = np.unique(keys[chosen], return_index=True, return_inverse=True)
        site_of = np.full(len(chosen), len(example))
        site_of[chosen], example = inverse, np.flatnonzero(chosen)[example]
        site = site_of[effort.deployment]

        def individuals(some: Ints) -> Floats:
            return np.bincount(site[some], rates.group_sizes[some], len(example)).astype(float)

        is_known = (self._has_track | self._is_beyond)[counted]
        warnings += self._doubts(rows, counted[~is_known], taken.is_extrapolated[in_view].mean())
        transects = PointTransects(
            species=group.name,
            strata=list(names),
            areas_km2=np.array(areas_km2),
            sites=[effort.site_names[number] for number in effort.sites[example]],
            stratum=np.searchsorted(numbers, rates.strata.stratum[example]),
            moments=np.bincount(inverse, self._seconds[chosen]) / self._settings.snapshot_s,
            circle_share=np.full(len(example), angle_deg / 360),
            site=site[snapshot_rows],
            distance_m=taken.distance_m[in_view].round(3),
            size=rates.group_sizes[snapshot_rows],
            passage=taken.track[in_view],
            is_central=None
            if self._settings.angle_deg
            else taken.angle_deg[in_view] <= angle_deg / 4,
            tracked=individuals(counted[is_known]),
            untracked=individuals(counted[~is_known]) + np.bincount(inverse, unlabelled[chosen]),
            activity=group.part("activity"),
            warnings=tuple(warnings),
        )
        if "activity" in group.loans:
            return transects
        replicates = partial(_activity_replicates, group, site[group.activity_rows])
        return replace(transects, activity_replicates=replicates)

    def _doubts(self, tracked: Ints, untracked: Ints, extrapolated_share: float) -> Iterator[str]:
        if len(untracked) > _NOTABLE_SHARE * len(tracked):
            yield (
                f"{len(untracked):,} of {len(tracked) + len(untracked):,} encounters have no track "
                "on the ground, and count as the mean of the others. If only the clear or long "
                "ones were tracked, density is too high."
            )
        if extrapolated_share > _MAX_EXTRAPOLATED_SHARE:
            yield (
                f"{extrapolated_share:.0%} of the snapshots lie beyond the ends of their tracks. "
                "Longer bursts, or a shorter delay between them, would show more."
            )
        if (reactions := np.count_nonzero(self._reacts[tracked])) > _NOTABLE_SHARE * len(tracked):
            yield f"{reactions:,} passages may be reactions to the camera, which raise density."


def _activity_replicates(group: Group, site: Ints, weights: Floats) -> Floats:
    # The last column is for the cameras that count for activity alone.
    draws = np.column_stack([weights, np.ones(len(weights))]).astype(np.float32)
    logs = group.fit_activity(SiteSample(site, weights.shape[1], draws)).site_replicates
    assert logs is not None
    return np.exp(logs)
