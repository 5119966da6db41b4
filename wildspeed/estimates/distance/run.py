"""From tracks or a flatfile to each species' density by distance sampling."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from wildspeed.errors import EstimateError
from wildspeed.estimates.analysis.run import Analysis
from wildspeed.estimates.distance.density import distance_density
from wildspeed.estimates.distance.flatfile import read_flatfile
from wildspeed.estimates.distance.results import DistanceEstimate
from wildspeed.estimates.distance.settings import DistanceSettings
from wildspeed.estimates.distance.snapshots import GroundTrack
from wildspeed.estimates.distance.tracks import TrackedSurvey, noting_tracks
from wildspeed.estimates.distance.transects import PointTransects
from wildspeed.estimates.models.interval import Estimate
from wildspeed.estimates.reading.cells import Source
from wildspeed.estimates.reading.sources import read_survey
from wildspeed.estimates.survey.labels import spellings
from wildspeed.estimates.survey.settings import EVERY_SPECIES, Settings
from wildspeed.estimates.survey.tables import Survey
from wildspeed.records import UNLABELLED, Record

_READING = ("times", "deployments", "columns", "timezone", "day_first", "angle_unit")
_OWN = tuple(each.name for each in fields(DistanceSettings))
# What only tracks can use.
_NOT_OF_FLATFILES = (
    *("deployments", "pool", "by", "start", "end", "strata", "area_km2", "drop_calibrations"),
    *("exclude_trails", "unlabelled", "snapshot_s", "recovery_s"),
)


def distance_sampling(
    source: Source | Iterable[Source | Record], **options: Any
) -> DistanceEstimate:
    """Every species' density, by camera-trap distance sampling.

    `source` is a Distance flatfile, as a path or a DataFrame; or records with tracks; or one or
    more replays' folders, servers' folders and Camtrap DP packages. The keywords are the fields
    of `DistanceSettings`, those of `Settings`, and those of `read_survey`.
    """
    unusable = [name for name in _NOT_OF_FLATFILES if options.get(name)]
    reading = {name: options.pop(name) for name in _READING if name in options}
    settings = DistanceSettings(**{name: options.pop(name) for name in _OWN if name in options})
    shared = Settings.of(**options)
    sources = [source] if isinstance(source, str | PathLike | pd.DataFrame) else source
    if isinstance(sources, list | tuple) and any(map(_is_table, sources)):
        table = next(filter(_is_table, sources))
        work = _of_flatfile(table, settings, shared, reading)
        if len(sources) > 1 or unusable:
            raise EstimateError(
                "A flatfile holds the whole survey, so it takes "
                f"{f'no {unusable[0]}' if unusable else 'no other input'}. Edit the file itself."
            )
        named = ("DataFrame" if isinstance(table, pd.DataFrame) else str(table),)
        return _estimate(work, settings, shared, named)
    tracks: dict[str, GroundTrack | None] = {}
    surveys = _surveys(sources, tracks, reading.pop("angle_unit", None))
    if reading.get("times") is not None:
        raise EstimateError("Tracks have their own times. A table of times is for a flatfile.")
    analysis = Analysis(read_survey(surveys, **reading), shared)
    survey = TrackedSurvey(analysis, tracks, settings)
    work = {each.name: partial(survey.transects, each) for each in analysis.asked_for}
    return _estimate(work, settings, shared, analysis.survey.sources, analysis)


def _is_table(source: object) -> bool:
    if not isinstance(source, str | PathLike):
        return isinstance(source, pd.DataFrame)
    return not (Path(source).is_dir() or Path(source).suffix.lower() in {".zip", ".json"})


def _surveys(sources: Any, tracks: dict[str, GroundTrack | None], angle_unit: Any) -> list[Survey]:
    from wildspeed.exchange import read_records

    is_paths = isinstance(sources, list | tuple) and all(
        isinstance(e, str | PathLike) for e in sources
    )
    if not (is_paths and sources):
        return [Survey.from_records(noting_tracks(sources, tracks))]
    return [
        replace(
            Survey.from_records(noting_tracks(read_records(Path(path), angle_unit), tracks)),
            sources=(str(path),),
        )
        for path in sources
    ]


def _of_flatfile(
    source: Any, settings: DistanceSettings, shared: Settings, reading: dict[str, Any]
) -> dict[str, Callable[[], PointTransects]]:
    every = read_flatfile(source, settings.angle_deg, reading.pop("columns", None))
    known = [each.species for each in every]
    asked = spellings(shared.species, known) or known
    if known != [UNLABELLED]:
        spellings([name for name in shared.borrow if name != EVERY_SPECIES], known)
    times = reading.pop("times", None)
    timed = (
        None
        if times is None
        else Analysis(read_survey(times, **reading), replace(shared, species=()))
    )

    def with_activity(transects: PointTransects) -> PointTransects:
        # A flatfile that names no species is of the one that the other inputs name.
        named = {*shared.activity_levels, *shared.borrow} - {EVERY_SPECIES}
        named |= {each.species for each in timed.groups.values()} if timed else set()
        name = (
            named.pop()
            if transects.species == UNLABELLED and len(named) == 1
            else transects.species
        )
        level = shared.loans(name).get("activity")
        if timed and not isinstance(level, Estimate):
            groups = {each.species: each for each in timed.groups.values()}
            level = groups[spellings([name], groups)[0]].part("activity")
        if isinstance(level, str) or (level is None and shared.activity_levels):
            raise EstimateError(f"No activity level is given for {level or name}.")
        note = (
            () if level else ("No activity level is applied, so this is of active animals only.",)
        )
        return replace(transects, activity=level, warnings=note)

    return {each.species: partial(with_activity, each) for each in every if each.species in asked}


def _estimate(
    work: Mapping[str, Callable[[], PointTransects]],
    settings: DistanceSettings,
    shared: Settings,
    sources: tuple[str, ...],
    analysis: Analysis | None = None,
) -> DistanceEstimate:
    densities, failures = [], {}
    for name, transects in work.items():
        try:
            densities.append(distance_density(transects(), settings, shared.seed))
        except EstimateError as error:
            failures[name] = f"No density estimate. {error}"
    warnings = analysis.warnings if analysis else ()
    return DistanceEstimate(
        tuple(densities), failures, settings, shared, sources, analysis, warnings
    )
