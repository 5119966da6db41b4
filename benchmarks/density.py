"""Bias and coverage of both density methods, on surveys of moving animals of known density."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure
from benchmarks.moving_animals import Trap, survey_records
from wildspeed.estimates import Estimate, Survey, distance_sampling, estimate

SURVEYS = 120
# Slow animals are the denser, so that both give about 650 passages at 40 sites in 30 days.
ANIMALS = {"0.15 m/s": (20.0, 0.15), "1 m/s": (3.0, 1.0)}
TRAPS = {
    "usual camera": (Trap(), SURVEYS),
    "sharp range": (Trap(range_log_sd=0), SURVEYS // 4),
    "vague range": (Trap(range_m=6, range_log_sd=0.3), SURVEYS // 4),
    "vague range and angle": (
        Trap(range_m=4.5, range_log_sd=0.3, sensor_deg=30, sensor_spread_deg=14),
        SURVEYS // 4,
    ),
    "dull sensor": (Trap(unnoticed_m=0.5), SURVEYS // 4),
    "slow camera": (
        Trap(lag_s=0.6, burst_frames=3, frame_interval_s=1, recovery_s=5),
        SURVEYS // 4,
    ),
}


def densities(
    seed: int, density_km2: float, speed_m_s: float, trap: Trap
) -> dict[str, Estimate | None]:
    """By both methods, and in a quarter of the surveys also with the detection models not used."""
    records = list(survey_records(np.random.default_rng(seed), density_km2, speed_m_s, trap=trap))
    survey = Survey.from_records(records)
    found = {
        "random encounter model": estimate(survey, replicates=199)["fox"].density,
        "distance sampling": distance_sampling(records, replicates=199)["fox"].whole,
    }
    if seed < SURVEYS // 4:
        found["the first by a point transect"] = estimate(survey, cosines=0, replicates=20)[
            "fox"
        ].density
        found["the second by QAIC"] = distance_sampling(records, key="auto", replicates=0)[
            "fox"
        ].whole
    return found


def run() -> Iterator[Figure]:
    for camera, (trap, n) in TRAPS.items():
        for speed, (density_km2, speed_m_s) in ANIMALS.items():
            surveys = [densities(seed, density_km2, speed_m_s, trap) for seed in range(n)]
            for method in surveys[0]:
                found = [each for survey in surveys if (each := survey.get(method))]
                ratios = np.array([each.value / density_km2 for each in found])
                covered = sum(each.low <= density_km2 <= each.high for each in found)
                work, se = f"{method}, {speed}, {camera}", 100 * ratios.std() / np.sqrt(len(found))
                yield Figure(
                    f"{work}: bias (SE {se:.1f})",
                    100 * (ratios.mean() - 1),
                    "%",
                    target="within 5%",
                )
                yield Figure(
                    f"{work}: coverage in {len(found)}",
                    100 * covered / len(found),
                    "%",
                    target="90% or more",
                )
