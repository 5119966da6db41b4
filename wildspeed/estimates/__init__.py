"""Travel speed, activity, day range and density, from arrays, DataFrames or files."""

from wildspeed.effort import effort_days
from wildspeed.estimates.analysis.reference import ReferenceComparison, compare_with_reference
from wildspeed.estimates.analysis.results import SurveyEstimate
from wildspeed.estimates.analysis.run import estimate
from wildspeed.estimates.analysis.sensitivity import sensitivity
from wildspeed.estimates.analysis.species_estimate import ESTIMATE_COLUMNS, SpeciesEstimate
from wildspeed.estimates.distance.results import DISTANCE_COLUMNS, DistanceEstimate
from wildspeed.estimates.distance.run import distance_sampling
from wildspeed.estimates.distance.settings import DistanceSettings
from wildspeed.estimates.models.activity import Activity, estimate_activity
from wildspeed.estimates.models.detection import Detection, detection_angle, detection_radius
from wildspeed.estimates.models.interval import Estimate, WaldTest, day_range, wald_test
from wildspeed.estimates.models.overlap import Overlap, activity_overlap
from wildspeed.estimates.models.rem import Density, rem_density, trap_rate
from wildspeed.estimates.models.solar import solar_hours
from wildspeed.estimates.models.speed import Speed, estimate_speed, fit_speed, harmonic_mean
from wildspeed.estimates.models.speed_diagnostics import (
    cutoff_sensitivity,
    influence,
    passages_needed,
    running_estimate,
    speed_histogram,
)
from wildspeed.estimates.models.speed_distributions import SpeedFit
from wildspeed.estimates.reading.sources import read_survey
from wildspeed.estimates.reading.species_tables import read_activity_levels
from wildspeed.estimates.reading.table_records import table_records
from wildspeed.estimates.regression.scaling import (
    Scaling,
    mass_scaling,
    precision_trend,
    randomisation_test,
)
from wildspeed.estimates.regression.speed_model import SpeedModel, speed_model
from wildspeed.estimates.reporting.report import Report, ReportSection
from wildspeed.estimates.survey.labels import species_key
from wildspeed.estimates.survey.settings import Settings
from wildspeed.estimates.survey.tables import Survey
from wildspeed.records.survey_row import survey_row
from wildspeed.reports.plotting import draw_with

draw_with(__name__, ".reporting.figures")

__all__ = [
    "DISTANCE_COLUMNS",
    "ESTIMATE_COLUMNS",
    "Activity",
    "Density",
    "Detection",
    "DistanceEstimate",
    "DistanceSettings",
    "Estimate",
    "Overlap",
    "ReferenceComparison",
    "Report",
    "ReportSection",
    "Scaling",
    "Settings",
    "SpeciesEstimate",
    "Speed",
    "SpeedFit",
    "SpeedModel",
    "Survey",
    "SurveyEstimate",
    "WaldTest",
    "activity_overlap",
    "compare_with_reference",
    "cutoff_sensitivity",
    "day_range",
    "detection_angle",
    "detection_radius",
    "distance_sampling",
    "effort_days",
    "estimate",
    "estimate_activity",
    "estimate_speed",
    "fit_speed",
    "harmonic_mean",
    "influence",
    "mass_scaling",
    "passages_needed",
    "precision_trend",
    "randomisation_test",
    "read_activity_levels",
    "read_survey",
    "rem_density",
    "running_estimate",
    "sensitivity",
    "solar_hours",
    "species_key",
    "speed_histogram",
    "speed_model",
    "survey_row",
    "table_records",
    "trap_rate",
    "wald_test",
]
