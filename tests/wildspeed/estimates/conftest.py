import numpy as np
import pandas as pd
import pytest

from benchmarks import surveys


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def foxes(rng):
    """Sixty passages at six sites, over ten days."""
    sites = np.arange(60) % 6
    hours = 24 * rng.integers(10, size=60) + surveys.NOCTURNAL.hours(rng, 60)
    return pd.DataFrame(
        {
            "species": "fox",
            "site": [f"S{site}" for site in sites],
            "time": (pd.Timestamp("2024-03-15") + pd.to_timedelta(hours, "h")).round("min"),
            "speed_m_s": surveys.observed_speeds(rng, sites).round(4),
        }
    )
