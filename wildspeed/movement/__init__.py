"""The random walk of Berthelot, Bansaye and Calenge (2013), for GPS telemetry.

`wildspeed.movement.correction` joins telemetry to the cameras' day range.
"""

from wildspeed.movement.cleaning import make_track
from wildspeed.movement.comparison import Comparison, compare
from wildspeed.movement.dilation import dilated_areas_km2
from wildspeed.movement.fit import fit_walk
from wildspeed.movement.fitted import WalkFit
from wildspeed.movement.kernel import KernelRange, choose_bandwidth, kernel_range
from wildspeed.movement.lengths import step_length_fits
from wildspeed.movement.model import AfterRest, Inactive, StepLaw, Walk, Weights
from wildspeed.movement.observers import linear_counts, mesh_counts, rotating_counts
from wildspeed.movement.reading import read_tracks
from wildspeed.movement.rhythm import active_hours, by_hour, memory, periodogram
from wildspeed.movement.selection import independence_tests, rank_models
from wildspeed.movement.simulation import simulate
from wildspeed.movement.track import Track
from wildspeed.movement.writing import write_tracks

__all__ = [
    "AfterRest",
    "Comparison",
    "Inactive",
    "KernelRange",
    "StepLaw",
    "Track",
    "Walk",
    "WalkFit",
    "Weights",
    "active_hours",
    "by_hour",
    "choose_bandwidth",
    "compare",
    "dilated_areas_km2",
    "fit_walk",
    "independence_tests",
    "kernel_range",
    "linear_counts",
    "make_track",
    "memory",
    "mesh_counts",
    "periodogram",
    "rank_models",
    "read_tracks",
    "rotating_counts",
    "simulate",
    "step_length_fits",
    "write_tracks",
]
