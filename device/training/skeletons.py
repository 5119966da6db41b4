"""Bodies of every build as tapered capsules, about one unit long or tall.

Axes are forward, right and up, from the ground beneath the trunk. The benchmarks' animals are
built by other code, so that the finder is scored on shapes that it never saw.
"""

import numpy as np
from numpy.random import Generator

from wildspeed.arrays import Floats

Point = tuple[float, float, float]
# Rows of two ends, their two radii, and a shade. The first is the trunk, and the second the head.
Skeleton = Floats


def random_skeleton(shape_seed: int, phase: float) -> Skeleton:
    """One seed gives one animal, at any `phase` of its stride."""
    rng = np.random.default_rng(shape_seed)
    builds = (_quadruped, _upright, _bird, _lump)
    return np.array(builds[rng.choice(4, p=(0.66, 0.15, 0.08, 0.11))](rng, phase))


def _limb(
    start: Point, end: Point, start_radius: float, end_radius: float, shade: float = 1
) -> Floats:
    return np.array([*start, *end, start_radius, end_radius, shade])


def _towards(start: Point, length: float, rise_rad: float, aside: float = 0) -> Point:
    """Never below the ground."""
    forward, right, up = start
    return (
        forward + length * np.cos(rise_rad),
        right + aside,
        max(up + length * np.sin(rise_rad), 0.04),
    )


def _leg(
    hip: Point, swing: float, phase: float, radii: Floats, shade: float, bend: float
) -> list[Floats]:
    reach = swing * np.sin(phase)
    lift = max(0.0, np.cos(phase)) ** 2 * min(0.6 * swing, 0.25 * hip[2])
    knee = hip[0] + reach / 2 + bend * (0.15 * hip[2] + lift), hip[1], (hip[2] + lift) / 2
    foot = hip[0] + reach, hip[1], lift + radii[2]
    return [
        _limb(hip, knee, radii[0], radii[1], shade**0.5),
        _limb(knee, foot, radii[1], radii[2], shade),
    ]


def _quadruped(rng: Generator, phase: float) -> list[Floats]:
    girth = rng.uniform(0.09, 0.26)
    spine = girth + rng.uniform(0.03, rng.choice([0.3, 0.45, 0.7]))
    reach, tilt = rng.uniform(0.36, 0.5) - girth, rng.normal(0, 0.02)
    rump, chest = (-reach, 0, spine - tilt), (reach, 0, spine + tilt)
    head = _towards(
        chest, girth + rng.uniform(0, 0.28), rng.normal(0.25, 0.65), rng.normal(0, 0.05)
    )
    skull = rng.uniform(0.055, 0.13)
    nose = _towards(head, rng.uniform(0, 0.17), rng.normal(-0.4, 0.4), rng.normal(0, 0.04))
    ends = girth * rng.uniform(0.6, 1.05, 2)
    limbs = [
        _limb(rump, chest, *ends),
        _limb(head, nose, skull, skull * rng.uniform(0.3, 0.9), np.exp(rng.normal(0, 0.12))),
        _limb(
            (-reach / 3, 0, spine), (reach / 3, 0, spine), *[girth * rng.uniform(0.85, 1.05)] * 2
        ),
    ]
    if rng.random() < 0.8:
        limbs.append(_limb(chest, head, ends[1] * rng.uniform(0.4, 0.9), 0.8 * skull))
    ear = rng.choice([0, 0.05, 0.08, 0.2]) + skull
    for side in (-0.06, 0.06):
        limbs.append(_limb(head, _towards(head, ear, rng.normal(1.8, 0.2), side), 0.035, 0.013))
    root = -reach - 0.8 * ends[0], 0, spine
    tip = _towards(root, rng.uniform(0, 0.65), rng.normal(3.5, 0.6), 0.1 * np.sin(phase))
    if rng.random() < 0.75:
        limbs.append(_limb(root, tip, *rng.uniform(0.012, rng.choice([0.035, 0.075]), 2)))
    slender = rng.uniform(0.013, rng.choice([0.035, 0.035, 0.07]))
    radii = np.array(
        [max(slender, girth * rng.uniform(0, 0.6)), slender * rng.uniform(1, 1.3), slender]
    )
    shade, bend = np.exp(rng.normal(-0.05, 0.14)), rng.choice([0, 1]) * rng.random()
    swing, stance = rng.uniform(0.04, 0.12 + 0.3 * spine), rng.uniform(0.2, 0.34)
    width, lag = rng.uniform(0, 0.6) * girth, rng.choice([1, 1, 0.5, 1.5]) * np.pi
    for along, side in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        hip = along * stance, side * width, spine
        step = phase + np.pi * (side > 0) + lag * (along > 0)
        limbs += _leg(hip, swing, step, radii, shade, along * bend)
    return limbs


def _upright(rng: Generator, phase: float) -> list[Floats]:
    """A person, or with short legs an animal that sits up."""
    hips = rng.uniform(0.42, 0.52) if rng.random() < 0.75 else rng.uniform(0.15, 0.3)
    girth, lean = rng.uniform(0.07, 0.11) + 0.4 * max(0.42 - hips, 0), rng.normal(0.01, 0.03)
    top, legs = np.exp(rng.normal(0, 0.35, 2))
    limbs = [
        _limb((0, 0, hips + girth / 2), (lean, 0, 0.85 - girth), girth, girth, top),
        _limb((lean, 0, 0.92), (lean + 0.01, 0, 0.94), 0.06, 0.06, np.exp(rng.normal(0, 0.3))),
    ]
    swing, radii = rng.uniform(0, 0.22), rng.uniform(0.8, 1.2) * np.array([0.06, 0.042, 0.028])
    for side in (-1, 1):
        step = phase + np.pi * (side > 0)
        hand = -0.6 * swing * np.sin(step), side * (girth + 0.04), 0.47
        limbs.append(_limb((lean, side * girth, 0.79), hand, 0.04, 0.025, top))
        limbs += _leg((0, side * 0.05, hips), swing, step, radii, legs, 0.4)
    return limbs


def _bird(rng: Generator, phase: float) -> list[Floats]:
    girth, tilt = rng.uniform(0.16, 0.27), rng.uniform(-0.02, 0.12)
    spine = girth + rng.uniform(0.04, 0.45)
    rump, chest = (-0.12, 0, spine - tilt), (0.1, 0, spine + tilt)
    head = _towards(chest, girth + rng.uniform(0.05, 0.35), rng.normal(0.7, 0.7))
    limbs = [
        _limb(rump, chest, 0.85 * girth, girth),
        _limb(head, _towards(head, 0.13, -0.2), rng.uniform(0.05, 0.1), 0.012),
        _limb(chest, head, 0.6 * girth, 0.04),
        _limb(
            rump, _towards(rump, rng.uniform(0.25, 0.6), rng.normal(3.2, 0.4)), 0.7 * girth, 0.03
        ),
    ]
    radii = np.array([0.04, 0.014, 0.012])
    for side in (-1, 1):
        limbs += _leg((0, side * 0.06, spine), 0.13, phase + np.pi * (side > 0), radii, 0.9, -0.6)
    return limbs


def _lump(rng: Generator, _phase: float) -> list[Floats]:
    """A hedgehog, a vole, a crouching rabbit: the belly is on the ground."""
    girth, taper = rng.uniform(0.15, 0.42), rng.uniform(0.4, 1)
    reach = 0.5 - taper * girth
    head = rng.uniform(0.2, 0.5), 0, girth * rng.uniform(0.5, 1.7)
    skull = girth * rng.uniform(0.25, 0.5) * (rng.random() < 0.6)
    return [
        _limb((0, 0, girth), (0.001, 0, girth), girth, girth),
        _limb(head, _towards(head, skull, -0.3), skull, skull / 3),
        *(
            _limb(
                (0, 0, girth),
                (along * reach, 0, girth * rng.uniform(taper, 1)),
                girth,
                taper * girth,
            )
            for along in (-1, 1)
        ),
    ]
