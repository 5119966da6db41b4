"""A survey as tables: its passages, its deployments and the time that they watched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools, Floats
from wildspeed.effort import is_counted, local_start_s
from wildspeed.errors import EstimateError, TableError
from wildspeed.estimates.survey.labels import (
    common_spellings,
    joined_labels,
    labels_in,
    renamed_labels,
    species_key,
    species_labels,
    tidy_labels,
)
from wildspeed.records import Deployment, Effort, Passage, Record
from wildspeed.records.survey_row import survey_row
from wildspeed.tables.vocabulary import column_named

# A covariate of the deployment that stands in for imported rows that name no place.
UNPLACED = "unplaced"
SIMULATED = "These data are simulated."
# Flags for the rows of a table of times, and for the rows whose own times they replace.
TIME_ONLY = "time_only"
TIME_REPLACED = "time_replaced"

_LABEL_COLUMNS = ("deployment", "site", "status", "individual", "calibration_id")


def _deployment_row(deployment: Deployment) -> dict[str, Any]:
    fields = ("site", "latitude_deg", "longitude_deg", "baited", "on_trail")
    own = {name: getattr(deployment, name) for name in fields}
    return {**deployment.covariates, "deployment": deployment.name, **own}


def _effort_row(effort: Effort) -> dict[str, Any]:
    return {
        "deployment": effort.deployment,
        "local_s": local_start_s(effort),
        "duration_s": effort.end_s - effort.start_s,
        "downtime": float(effort.downtime),
        "utc_offset_s": effort.clock.utc_offset_s if effort.clock.has_zone else np.nan,
    }


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Build one with `read_survey`, `from_records` or `from_columns`.

    `passages` has a row for each encounter, with `species` and any of the columns of `survey_row`.
    `local_s` is seconds since 1970 on the local clock; a bare time of day falls on the first day.
    `deployments` is indexed by name. `effort` has `deployment`, `local_s`, `duration_s` and
    perhaps `downtime` and `utc_offset_s`. Any offset is NaN where the zone is unknown.
    """

    passages: pd.DataFrame
    deployments: pd.DataFrame = field(default_factory=pd.DataFrame)
    effort: pd.DataFrame = field(default_factory=pd.DataFrame)
    sources: tuple[str, ...] = ()
    # What the reader wants the user to know.
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_columns(cls, passages: Any, context: Iterable[Record] = ()) -> "Survey":
        """From a DataFrame or dict in `survey_row`'s terms, and deployment and effort records."""
        frame = pd.DataFrame(passages, copy=False).reset_index(drop=True)
        frame["species"] = species_labels(frame.get("species", [None] * len(frame)))
        for name in set(_LABEL_COLUMNS) & set(frame):
            frame[name] = tidy_labels(frame[name])
        records = list(context)
        deployments = [_deployment_row(each) for each in records if isinstance(each, Deployment)]
        # A span from first picture to last is not the time that a camera watched.
        effort = [
            _effort_row(each) for each in records if isinstance(each, Effort) and is_counted(each)
        ]
        return cls(frame)._with(pd.DataFrame(deployments), pd.DataFrame(effort))

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> "Survey":
        """Of records with one ID, the highest revision counts."""
        revisions: dict[tuple[type, str], int] = {}
        rows: dict[str, dict[str, Any]] = {}
        context: dict[tuple[type, str], Record] = {}
        simulated = False
        for record in records:
            key = (type(record), record.id)
            if record.revision < revisions.get(key, 0):
                continue
            revisions[key] = record.revision
            if isinstance(record, Passage):
                rows[record.id] = {**record.covariates, **survey_row(record)}
                simulated |= record.clock.source == "simulated"
            elif isinstance(record, Deployment | Effort):
                context[key] = record
        survey = cls.from_columns(list(rows.values()), context.values())
        return replace(survey, warnings=survey.warnings + (SIMULATED,) * simulated)

    def with_deployments(self, deployments: pd.DataFrame, effort: pd.DataFrame) -> "Survey":
        """The survey with what these tables say of its deployments, or of their sites."""
        names = tidy_labels(deployments["deployment"]).astype(object)
        sites = self.deployments.reindex(columns=["site"])["site"].dropna().map(str)
        known = self.deployments.index.union(self._own_labels("deployment").categories)
        at_site = sites[sites.isin(names) & ~sites.isin(known)]
        survey = self
        if len(at_site):
            # A site's row describes each of its deployments, and its effort replaces all of theirs.
            of_sites = (
                deployments.groupby(names).first().loc[at_site].assign(deployment=at_site.index)
            )
            deployments = pd.concat([deployments[~pd.Index(names).isin(at_site)], of_sites])
            timed = at_site[at_site.isin(tidy_labels(effort["deployment"]).astype(object))]
            survey = self._with(deployments, pd.DataFrame())._as_sites(timed)
        survey = survey._with(deployments[: 0 if len(at_site) else None], effort)
        labels = survey.deployment_labels.categories
        if not (len(at_site) or labels.isin(names).any()):
            raise TableError(
                f"The deployments table names none of the sites or deployments of "
                f"{' and '.join(self.sources) or 'the survey'} "
                f"({', '.join([*sites.unique()[:3], *labels[:3]]) or 'it has no such column'}). "
                "Use the same names in both."
            )
        return survey

    def _as_sites(self, sites: pd.Series) -> "Survey":
        """With these deployments, the index, merged into one for each site, and without effort."""
        if not len(sites):
            return self
        labels = self._own_labels("deployment")
        merged = renamed_labels(
            labels, [*(sites.get(name, name) for name in labels.categories), None]
        )
        passages = self.passages.assign(deployment=merged, calibration_id=self.calibration_labels)
        described = self.deployments.rename(index=sites).groupby(level=0).first()
        effort = self.effort
        effort = effort[~effort["deployment"].isin(sites.index)] if len(effort) else effort
        return replace(self, passages=passages, deployments=described, effort=effort)

    def _with(self, deployments: pd.DataFrame, effort: pd.DataFrame) -> "Survey":
        """What these tables say of a deployment replaces what was known."""
        known, watched = self.deployments, self.effort
        if len(deployments):
            names = tidy_labels(deployments["deployment"]).astype(object)
            added = deployments.drop(columns="deployment").groupby(names).first()
            known = added.combine_first(known) if len(known) else added
        if len(effort):
            effort = effort.assign(deployment=tidy_labels(effort["deployment"]).astype(object))
            if len(watched):
                is_down = watched.reindex(columns=["downtime"])["downtime"] > 0
                others = watched[is_down | ~watched["deployment"].isin(effort["deployment"])]
                effort = pd.concat([others, effort], ignore_index=True)
            watched = effort
        return replace(self, deployments=known, effort=watched)

    def with_times(self, times: "Survey") -> "Survey":
        """Take activity from another table's encounters, for the species that it has."""
        own = self.passages
        species = species_labels(joined_labels([own["species"], times.passages["species"]]))
        replaced = np.isin(species.codes[: len(own)], np.unique(species.codes[len(own) :]))
        parts = [own.assign(**{TIME_REPLACED: replaced}), times.passages]
        frame = stack_rows(parts).assign(species=species)
        frame[TIME_ONLY] = np.arange(len(frame)) >= len(own)
        sources, warnings = self.sources + times.sources, self.warnings + times.warnings
        return replace(self, passages=frame, sources=sources, warnings=warnings)

    def with_traits(self, traits: pd.DataFrame) -> "Survey":
        """Give each passage its species' traits, such as mass, where it has none of its own."""
        species = self.passages["species"].array
        known = traits.drop(columns="species").groupby(traits["species"].map(species_key)).first()
        each = known.reindex(species.categories.map(species_key)).iloc[species.codes]
        added = {name: each[name].array for name in each if name not in self.passages}
        return replace(self, passages=self.passages.assign(**added))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.passages, *self.deployments]))

    def numbers(self, name: str) -> Floats:
        """A value for each passage, from the passage or else its deployment; NaN where neither."""
        values = np.broadcast_to(np.nan, len(self))
        if name in self.passages:
            values = _floats(self.passages[name])
        if name in self.deployments and self.deployments[name].notna().any():
            stated = _floats(self._of_deployments(name))
            inherited = np.append(stated, np.nan)[self.deployment_labels.codes]
            values = np.where(np.isnan(values), inherited, values)
        return values

    def flags(self, name: str, default: bool = False) -> Bools:
        if name not in self.passages:
            if name not in self.deployments or (self.deployments[name] == default).all():
                return np.full(len(self), default)
        elif self.passages[name].dtype == bool:
            return np.asarray(self.passages[name])
        return np.asarray(self.numbers(name) != 0 if default else self.numbers(name) > 0)

    def labels(self, name: str) -> pd.Categorical:
        """As `numbers`, for text."""
        labels = self._own_labels(name)
        if name in self.deployments:
            stated = tidy_labels(self._of_deployments(name))
            labels = _or_else(labels, stated.take(self.deployment_labels.codes, allow_fill=True))
        return labels

    def is_in(self, name: str, values: Iterable[str]) -> Bools:
        """Whether each passage's label in this column is one of `values`."""
        return labels_in(self.labels(name), values)

    def column_named(self, header: str) -> str:
        """Our name for a column that the user names, such as `mass_kg` for `Mass`."""
        if name := column_named(header, self.columns):
            return name
        if header == "site" and "deployment" in self.columns:
            return header
        raise EstimateError(f"There is no column {header!r}. Use {', '.join(self.columns)}.")

    def column(self, name: str) -> Floats | pd.Categorical:
        """A covariate, as numbers if that is what it holds."""
        if name == "site":
            return self.site_labels
        sources = [table[name] for table in (self.passages, self.deployments) if name in table]
        numeric = all(pd.api.types.is_numeric_dtype(source) for source in sources)
        return self.numbers(name) if numeric else common_spellings(self.labels(name))

    @cached_property
    def deployment_labels(self) -> pd.Categorical:
        """Sites serve where passages name no deployment, or where only sites are described."""
        named, sites = self._own_labels("deployment"), self._own_labels("site")
        described = self.deployments.index
        if sites.categories.isin(described).sum() > named.categories.isin(described).sum():
            return _or_else(sites, named)
        return _or_else(named, sites)

    @property
    def site_labels(self) -> pd.Categorical:
        """A deployment with no stated site is a site of its own."""
        sites = _or_else(self.labels("site"), self.deployment_labels)
        codes = np.where(self.flags(UNPLACED), -1, sites.codes)
        return pd.Categorical.from_codes(codes, sites.categories, validate=False)

    @property
    def calibration_labels(self) -> pd.Categorical:
        """A deployment with no stated calibration has one of its own."""
        return _or_else(self.labels("calibration_id"), self.deployment_labels)

    def _own_labels(self, name: str) -> pd.Categorical:
        if name in self.passages:
            column = self.passages[name]
            return column.array if name in _LABEL_COLUMNS else tidy_labels(column)
        return pd.Categorical.from_codes(np.full(len(self), -1, np.int8), pd.Index([], str))

    def _of_deployments(self, name: str) -> pd.Series:
        return self.deployments[name].reindex(self.deployment_labels.categories)

    def __len__(self) -> int:
        return len(self.passages)

    def __repr__(self) -> str:
        species = self.passages["species"].nunique()
        return f"Survey of {len(self):,} rows and {species} species, with {', '.join(self.columns)}"


def _floats(column: pd.Series) -> Floats:
    if column.dtype == np.float64:
        return np.asarray(column)
    numbers = pd.to_numeric(column, errors="coerce")
    return np.asarray(numbers.to_numpy(dtype=float, na_value=np.nan))


def _or_else(first: pd.Categorical, second: pd.Categorical) -> pd.Categorical:
    if first.categories.empty:
        return second
    if second.categories.empty or not first.isna().any():
        return first
    categories = first.categories.union(second.categories)
    codes = [each.set_categories(categories).codes for each in (first, second)]
    return pd.Categorical.from_codes(np.where(codes[0] < 0, codes[1], codes[0]), categories)


def stack_rows(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Rows of tables with different columns. Text stays categorical, and flags become numbers."""
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [frame.get(name, pd.Series(np.nan, frame.index)) for frame in frames]
        if all(pd.api.types.is_numeric_dtype(part) for part in parts):
            columns[name] = np.concatenate([part.to_numpy(float) for part in parts])
        else:
            columns[name] = joined_labels(parts)
    return pd.DataFrame(columns, copy=False)
