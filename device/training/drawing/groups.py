"""Groups of animals, and how they move from one frame to the next."""

from dataclasses import dataclass, replace
from math import cos, exp, pi, sin

from numpy.random import Generator

from device.training.drawing.figures import Figure
from device.training.drawing.textures import SIZE_PX, log_uniform, one_of

MOST_ANIMALS = 8
_SIZES_PX = (
    *[(7, 30)] * 6,
    *[(24, 70)] * 11,
    *[(50, 130)] * 8,
    *[(110, 300)] * 3,
    (200, 700),
)
_PITCHES_RAD = (0.01, 0.08), *[(0.06, 0.5)] * 7, (0.2, 0.6), (0.5, 1.1), (0.8, 1.45)


@dataclass(frozen=True)
class Walker:
    figure: Figure
    # How far it goes in one step, in body lengths, and how much its pose changes.
    pace_units: float
    unrest: float

    def stepped(self, rng: Generator, steps: float) -> "Walker":
        """Returns it so many steps later, or earlier."""
        figure, step_units = self.figure, steps * self.pace_units * rng.uniform(0.4, 1.6)
        heading_rad = figure.heading_rad + rng.normal(0, 0.4 * min(abs(step_units), 0.6))
        ahead = complex(cos(heading_rad), -sin(heading_rad) * sin(figure.pitch_rad))
        growth = exp(-step_units * sin(heading_rad) * cos(figure.pitch_rad) / figure.distance_units)
        moved = replace(
            figure,
            phase=figure.phase + 7 * step_units,
            pose=figure.pose + steps * self.unrest * rng.normal(),
            heading_rad=heading_rad,
            unit_px=figure.unit_px * min(max(growth, 0.6), 1.5),
            ground_px=figure.ground_px + step_units * figure.unit_px * ahead,
        )
        return replace(self, figure=moved)


def random_walkers(rng: Generator, groups: int) -> list[Walker]:
    """Returns the animals of so many groups, anywhere on the canvas or at its edge."""
    pitch_rad = log_uniform(rng, *_PITCHES_RAD[rng.integers(len(_PITCHES_RAD))])
    walkers = [each for _ in range(groups) for each in _group(rng, pitch_rad)]
    return walkers[:MOST_ANIMALS]


def _group(rng: Generator, pitch_rad: float) -> list[Walker]:
    unit_px = log_uniform(rng, *_SIZES_PX[rng.integers(len(_SIZES_PX))])
    distance_units = log_uniform(rng, 2.2 if unit_px > 60 else 5, 30)
    width, height = SIZE_PX
    u, v = rng.uniform(0, width), rng.uniform(0.15, 0.9) * height + 0.25 * unit_px
    if (edge := rng.random()) < 0.16:
        u = width * (edge < 0.08) + rng.normal(0, 0.35 * unit_px)
    elif edge < 0.21:
        v = height + rng.uniform(-0.1, 0.5) * unit_px
    place_px, slope = complex(u, v), rng.normal(0, one_of(rng, 0.02, 0.1))
    shape_seed, coat_seed = rng.integers(2**32, size=2).tolist()
    paces_units = (0, 0, log_uniform(rng, 0.01, 0.1), *(log_uniform(rng, 0.06, 0.5),) * 3)
    pace_units = one_of(rng, *paces_units, *(log_uniform(rng, 0.3, 3.5),) * 5)
    unrest = log_uniform(rng, 0.15, 2) * (pace_units > 0 or rng.random() < 0.65)
    is_in_file, walkers = rng.random() < 0.5, []
    heading_rad = one_of(rng, 0, pi) + rng.normal(0, one_of(rng, 0.3, 0.8, 3))
    smear = log_uniform(rng, 0.03, 0.5) * min(pace_units, 1) * (rng.random() < 0.4)
    for _ in range(int(one_of(rng, *[1] * 14, 2, 2, 2, 3, 5)) if unit_px < 130 else 1):
        view = heading_rad, pitch_rad, distance_units, slope, unit_px, place_px
        smear_px = round(smear * unit_px * abs(cos(heading_rad)))
        phase, pose = rng.uniform(0, 20 * pi, 2)
        figure = Figure(shape_seed, coat_seed, phase, pose, *view, smear_px)
        walkers.append(Walker(figure, pace_units * exp(rng.normal(0, 0.15)), unrest))
        left_px, _, right_px, *_ = figure.keypoints_px
        across = (1 if is_in_file else one_of(rng, -1, 1)) * log_uniform(rng, 0.45, 1.9)
        down = rng.normal(0, 0.1 if is_in_file else one_of(rng, 0.08, 0.3))
        place_px += complex(across * (right_px - left_px), down * unit_px)
        unit_px *= exp(rng.normal(0, 0.12))
        if not is_in_file:
            heading_rad += one_of(rng, 0, 0, pi) + rng.normal(0, 0.4)
            if rng.random() < 0.4:
                shape_seed, coat_seed = shape_seed + 1, coat_seed + 2
    return walkers
