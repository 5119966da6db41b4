"""One animal followed second by second, as both cameras and a collar would record it."""

import numpy as np
import pandas as pd

from wildspeed.movement import make_track


def fine_survey(days, interval_s, *, speed_m_s=0.15, leg_m=4.0, turn_sd_rad=1.2, seed=0):
    """The cameras' passages, the collar's track, and the true day range in km.

    The animal walks from 06:00 to 14:00, changes speed every minute, and turns at random.
    Cameras are 2 m squares, 20 m apart.
    """
    rng = np.random.default_rng(seed)
    seconds = np.arange(days * 8 * 3600)
    clock_s = seconds // (8 * 3600) * 86_400 + 6 * 3600 + seconds % (8 * 3600)
    steps_m = np.repeat(speed_m_s * rng.lognormal(-0.18, 0.6, len(seconds) // 60), 60)
    turns_rad = rng.normal(0, turn_sd_rad, len(seconds)) * (
        rng.random(len(seconds)) < steps_m / leg_m
    )
    places = np.cumsum(steps_m * np.exp(1j * turns_rad.cumsum()))

    seen = np.flatnonzero((places.real % 20 < 2) & (places.imag % 20 < 2))
    frames = pd.DataFrame(
        {
            "step_m": steps_m[seen],
            "turn_deg": np.degrees(np.abs(np.angle(np.exp(1j * turns_rad[seen])))),
            "clock_s": clock_s[seen],
        }
    )
    passages = frames.groupby(np.cumsum(np.diff(seen, prepend=-2) > 1)).agg(
        distance_m=("step_m", "sum"),
        duration_s=("step_m", "size"),
        turns=("turn_deg", np.count_nonzero),
        total_turn_deg=("turn_deg", "sum"),
        time=("clock_s", "first"),
    )
    passages = passages.assign(
        species="agouti", time=pd.to_datetime(passages.time + 1_600_041_600, unit="s")
    )

    fixes_s = np.arange(0, days * 86_400, interval_s)
    fixes = np.interp(fixes_s, clock_s, places)
    track = make_track("collar", fixes_s, np.column_stack([fixes.real, fixes.imag]))
    return passages, track, steps_m.sum() / days / 1000
