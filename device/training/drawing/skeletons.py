"""Bodies of every build and posture as tapered capsules, about one unit long or tall.

Axes are forward, right and up, from the ground beneath the trunk's centre. The benchmarks' animals
are built by other code, so that the detector is scored on shapes that it never saw.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import cos, exp, pi, sin
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from device.training.drawing.textures import log_uniform, one_of

Point = tuple[float, float, float]
# Tails and antlers that are thinner than this are left out of the bounding box.
_LEAST_BOXED_RADIUS = 0.02


class _Build(NamedTuple):
    """The ranges of a four-legged animal's proportions, and the kinds of tail that it may have."""

    girth: tuple[float, float]
    clearance: tuple[float, float]  # under the belly
    arch: tuple[float, float]  # of the back, in girths
    ear: tuple[float, float]
    tails: str
    sits_share: float = 0.03
    stripe_share: float = 0.05


# Any proportions at all, and those of the families that cameras see most.
_ANY = _Build((0.1, 0.27), (0.02, 0.45), (-0.1, 0.3), (0, 0.16), "stub rat rope brush plume", 0.08)
_BUILDS = (
    *[_ANY] * 5,
    *[_Build((0.11, 0.16), (0.13, 0.33), (-0.2, 0.1), (0.02, 0.06), "stub rope rope")] * 2,  # cats
    *[_Build((0.11, 0.17), (0.17, 0.4), (-0.1, 0.1), (0.05, 0.12), "brush")] * 2,  # dogs
    *[_Build((0.14, 0.22), (0.3, 0.65), (-0.1, 0.15), (0.06, 0.16), "stub")] * 2,  # deer, cattle
    _Build((0.18, 0.27), (0.08, 0.25), (0, 0.4), (0.02, 0.08), "stub"),  # pigs, bears, agoutis
    _Build((0.15, 0.26), (0.02, 0.12), (0, 0.5), (0.03, 0.1), "rat rope", 0.12),  # rats, armadillos
    *[_Build((0.14, 0.25), (0.02, 0.12), (0, 0.5), (0, 0.05), "plume", 0.15)] * 3,  # squirrels
    *[_Build((0.16, 0.26), (0.04, 0.15), (0, 0.4), (0, 0.03), "plume", 0, 0.8)] * 2,  # skunks
    _Build((0.12, 0.22), (0.04, 0.2), (0, 0.5), (0, 0.05), "stub brush", 0.05, 0.3),  # badgers
    _Build((0.18, 0.27), (0.02, 0.12), (0.1, 0.5), (0.18, 0.32), "stub", 0.4),  # rabbits
)


@dataclass
class Skeleton:
    # The heights of the trunk's centre, and of the back above it.
    trunk_height: float
    back_height: float
    eye: Point = (0, 0, 0)
    # Two ends, their two radii, a shade, whether it is in the box, and how far it is drawn forward.
    capsules: list[tuple[float, ...]] = field(default_factory=list)

    def add(
        self,
        start: Point,
        end: Point,
        radii: tuple[float, float],
        shade: float = 1,
        boxed: bool = True,
        forward: float = 0,
    ) -> None:
        self.capsules.append((*start, *end, *radii, shade, boxed, forward))


def random_skeleton(shape_seed: int, phase: float, pose: float) -> Skeleton:
    """Returns the animal that a seed gives.

    `phase` is that of its stride, in radians. A change of 1 in `pose` turns its head and tail.
    """
    rng = np.random.default_rng(shape_seed)
    builds = (_quadruped, _upright, _bird, _lump, _oval, _lizard, _vehicle)
    shares = 0.68, 0.77, 0.855, 0.905, 0.955, 0.985
    return builds[int(np.searchsorted(shares, rng.random()))](rng, phase, pose)


def _towards(start: Point, length: float, rise_rad: float, turn_rad: float = 0) -> Point:
    """Never below the ground."""
    level = length * cos(rise_rad)
    up = max(start[2] + length * sin(rise_rad), 0.03)
    return start[0] + level * cos(turn_rad), start[1] + level * sin(turn_rad), up


def _moved(point: Point, forward: float = 0, right: float = 0, up: float = 0) -> Point:
    return point[0] + forward, point[1] + right, point[2] + up


def _tone(rng: Generator, usual: float, bold_share: float) -> float:
    """A part's shade against the coat's: much the same, or now and then black or white."""
    return exp(rng.normal(0, 1.0 if rng.random() < bold_share else usual))


def _add_leg(
    body: Skeleton,
    hip: Point,
    swing: float,
    phase: float,
    radii: tuple[float, float, float],
    shade: float,
    bend: float,
    paw: float = 0,
) -> None:
    reach = swing * sin(phase)
    lift = max(0.0, cos(phase)) ** 2 * min(0.6 * swing, 0.25 * hip[2])
    knee = hip[0] + reach / 2 + bend * (0.15 * hip[2] + lift), hip[1], 0.45 * hip[2] + lift / 2
    foot = hip[0] + reach, hip[1], lift + radii[2]
    body.add(hip, knee, radii[:2], shade**0.3)
    body.add(knee, foot, radii[1:], shade)
    if paw:
        body.add(foot, _moved(foot, paw), (radii[2], radii[2]), shade)


def _add_head(
    rng: Generator, body: Skeleton, chest: Point, girth: float, neck: float, ear: float, pose: float
) -> None:
    turn_rad = rng.normal(0, one_of(rng, 0.1, 0.3, 0.8)) + 0.3 * sin(1.3 * pose)
    rise_rad = rng.normal(one_of(rng, -0.5, 0.1, 0.3, 0.8), 0.25) + 0.3 * sin(pose)
    head = _towards(chest, girth + neck, rise_rad, turn_rad)
    skull, shade = rng.uniform(0.055, 0.125), _tone(rng, 0.12, 0.12)
    nose = _towards(head, rng.uniform(0.02, 0.19), rng.normal(-0.45, 0.35), 1.8 * turn_rad)
    body.eye = _moved(head, (nose[0] - head[0]) / 2, (nose[1] - head[1]) / 2)
    if rng.random() < 0.93:
        body.add(chest, head, (girth * rng.uniform(0.45, 1), skull * rng.uniform(0.65, 1)))
    body.add(head, nose, (skull, skull * rng.uniform(0.2, 0.8)), shade)
    ear, lean_rad = skull + ear, rng.normal(1.9, 0.3)
    ear_radii = rng.uniform(0.025, 0.05), rng.uniform(0.01, 0.035)
    antler = rng.uniform(0.15, 0.45) * (rng.random() < 0.07)
    splay, ear_shade = rng.uniform(0.04, 0.12), shade * _tone(rng, 0.2, 0.05)
    for side in (-1, 1):
        tip = _moved(_towards(head, ear, lean_rad + rng.normal(0, 0.15)), right=side * splay)
        body.add(head, tip, ear_radii, ear_shade, forward=-0.05)
        if antler:
            fork = _moved(head, -0.05, side * 0.1, antler / 2 + skull)
            for start, end in ((head, fork), (fork, _moved(fork, 0.1, side * 0.05, antler / 2))):
                body.add(start, end, (0.014, 0.01), ear_shade, boxed=False)


def _add_tail(
    rng: Generator, body: Skeleton, kind: str, root: Point, pose: float, shade: float
) -> None:
    """A stub, a rat's, a cat's, a fox's brush, or the plume of a squirrel or a skunk."""
    lengths, thicknesses, rises_rad = {
        "stub": ((0.02, 0.25), (0.015, 0.05), (3.7, 0.9)),
        "rat": ((0.4, 1.0), (0.008, 0.018), (3.5, 0.3)),
        "rope": ((0.35, 0.8), (0.022, 0.045), (3.8, 0.55)),
        "brush": ((0.35, 0.7), (0.045, 0.09), (3.6, 0.35)),
        "plume": ((0.6, 1.15), (0.09, 0.23), (one_of(rng, 3.15, 2.8, 2.3), 0.35)),
    }[kind]
    length, radius = rng.uniform(*lengths), rng.uniform(*thicknesses)
    rise_rad = rng.normal(*rises_rad) + 0.25 * sin(0.7 * pose)
    curl_rad, sway_rad = rng.normal(0.04, 0.26), rng.normal(0, 0.2) + 0.12 * sin(1.7 * pose)
    is_bushy, has_rings = radius > 0.045, rng.random() < 0.12
    profile = (
        (rng.uniform(0.3, 0.7), 0.8, 1, 1, 0.9, 0.55) if is_bushy else (1.3, 1.1, 1, 0.9, 0.8, 0.7)
    )
    tip_shade = _tone(rng, 0.1, 0.3)
    # Long hairs catch the light at the rim of a plume.
    fringe = rng.uniform(1.2, 2.6) if kind == "plume" and rng.random() < 0.45 else 0
    for joint in range(5):
        end = _towards(root, length / 5, rise_rad + joint * curl_rad, joint * sway_rad)
        radii = radius * profile[joint], radius * profile[joint + 1]
        end = end[0], end[1], max(end[2], radii[1])
        tone = shade * (0.45 if has_rings and joint % 2 else 1) * (tip_shade if joint == 4 else 1)
        if fringe:
            body.add(root, end, radii, tone * fringe, forward=-0.25)
            radii = 0.72 * radii[0], 0.72 * radii[1]
        body.add(root, end, radii, tone, boxed=radius > _LEAST_BOXED_RADIUS)
        root = end


def _quadruped(rng: Generator, phase: float, pose: float) -> Skeleton:
    build = _BUILDS[rng.integers(len(_BUILDS))]
    girth, clearance = rng.uniform(*build.girth), rng.uniform(*build.clearance)
    reach = max(rng.uniform(0.38, 0.52) - girth, 0.08)
    posture = rng.random()
    sits, gallops = posture < build.sits_share, posture > 0.9
    tilt_rad = rng.uniform(0.4, 1.3) if sits else rng.normal(-0.03, 0.22 if gallops else 0.09)
    spine = girth + (reach * sin(tilt_rad) if sits else clearance)
    arch = rng.uniform(*build.arch) * girth
    bend = rng.normal(0, one_of(rng, 0.01, 0.06))
    along, up = reach * cos(tilt_rad), reach * sin(tilt_rad)
    rump = (-along, bend, spine - up - arch / 2)
    chest = (along, bend, spine + up - arch / 2)
    middle = (0, -bend, spine + arch / 2)
    girths = girth * rng.uniform(0.75, 1.12), girth, girth * rng.uniform(0.65, 1.05)
    body = Skeleton(spine, middle[2] + girth / max(cos(tilt_rad), 0.6))

    # A trunk is deeper than it is wide, so it is a back above a belly.
    depth, belly = rng.uniform(0, 0.35), _tone(rng, 0.15, 0.1)
    stripe = exp(one_of(rng, -1, 1, 1, 1) * rng.uniform(0.5, 2.6))
    stripe *= rng.random() < build.stripe_share
    layers = [(-depth, 1 - depth, belly, 0.0), (depth, 1 - depth, 1.0, 0.02)]
    if stripe:
        width = rng.uniform(0.25, 0.65)
        layers.append((1 - width, width, stripe, 0.1))
    for end, end_girth in ((rump, girths[0]), (chest, girths[2])):
        half_shade = _tone(rng, 0.03, 0.04)
        for rise, share, shade, forward in layers:
            ends = _moved(middle, up=rise * girth), _moved(end, up=rise * end_girth)
            radii = share * girth, share * end_girth
            body.add(*ends, radii, shade * half_shade, forward=forward)
    neck = rng.uniform(0, 0.1 + 0.5 * clearance)
    _add_head(rng, body, chest, girths[2], neck, rng.uniform(*build.ear), pose)
    if rng.random() < 0.93:
        root = _moved(rump, -0.8 * girths[0], up=rng.uniform(-0.2, 0.5) * girths[0])
        shade = stripe if stripe and rng.random() < 0.7 else _tone(rng, 0.2, 0.2)
        _add_tail(rng, body, str(rng.choice(build.tails.split())), root, pose, shade)

    slender = rng.uniform(0.013, one_of(rng, 0.028, 0.04, 0.065))
    shade, flex = 0.95 * _tone(rng, 0.15, 0.1), one_of(rng, 0, 1, 1) * rng.random()
    swing = rng.uniform(0.03, 0.12 + 0.3 * spine) * (1.6 if gallops else 1)
    stance, paw = rng.uniform(0.85, 1.3), one_of(rng, 0, 0.03, 0.05)
    width, lag = rng.uniform(0.1, 0.6) * girth, one_of(rng, 1, 1, 0.5, 1.5) * pi
    thigh = rng.uniform(0, 0.85) if rng.random() < 0.8 else 0
    for end, way in ((chest, 1), (rump, -1)):
        leg_radii = max(slender, girth * thigh * (0.85 - 0.15 * way)), 1.2 * slender, slender
        for side in (-1, 1):
            hip = end[0] * stance, end[1] + side * width, end[2]
            step = phase + (0.4 if gallops else pi) * (side > 0) + lag * (way > 0)
            far_shade = shade * exp(rng.normal(0, 0.08))
            _add_leg(
                body, hip, 0.03 if sits else swing, step, leg_radii, far_shade, way * flex, paw
            )
    return body


def _upright(rng: Generator, phase: float, pose: float) -> Skeleton:
    """A person, or with short legs an animal that stands up."""
    hips = rng.uniform(0.42, 0.52) if rng.random() < 0.85 else rng.uniform(0.15, 0.3)
    girth, lean = rng.uniform(0.07, 0.11) + 0.4 * max(0.42 - hips, 0), rng.normal(0.01, 0.03)
    lean += 0.02 * sin(pose)
    top, legs = exp(rng.normal(0, 0.5)), exp(rng.normal(0, 0.5))
    body = Skeleton((hips + 0.85 - girth / 2) / 2, 0.85, (lean + 0.04, 0, 0.93))
    body.add((0, 0, hips + girth / 2), (lean, 0, 0.85 - girth), (girth, girth), top)
    body.add((lean, 0, 0.92), (lean + 0.01, 0, 0.94), (0.06, 0.06), exp(rng.normal(0, 0.4)))
    if rng.random() < 0.2:
        body.add((-0.1, 0, 0.6), (-0.1, 0, 0.75), (0.07, 0.07), exp(rng.normal(0, 0.5)))
    swing, build = rng.uniform(0, 0.22), rng.uniform(0.8, 1.2)
    for side in (-1, 1):
        step = phase + pi * (side > 0)
        hand = -0.6 * swing * sin(step), side * (girth + 0.04), 0.47
        body.add((lean, side * girth, 0.79), hand, (0.04, 0.025), top)
        radii = 0.06 * build, 0.042 * build, 0.028 * build
        _add_leg(body, (0, side * 0.05, hips), swing, step, radii, legs, 0.4, 0.05)
    return body


def _bird(rng: Generator, phase: float, pose: float) -> Skeleton:
    girth, tilt = rng.uniform(0.15, 0.27), rng.uniform(-0.04, 0.12)
    spine = girth + rng.uniform(0.03, one_of(rng, 0.2, 0.5))
    rump, chest = (-0.12, 0, spine - tilt), (0.11, 0, spine + tilt)
    head = _towards(chest, girth + rng.uniform(0.03, 0.35), rng.normal(0.6, 0.6) + 0.5 * sin(pose))
    body = Skeleton(spine, spine + girth, head)
    body.add(rump, chest, (0.8 * girth, girth))
    wing = _moved(rump, -0.15, up=0.03), _moved(chest, -0.03, up=0.04)
    body.add(*wing, (0.3 * girth, 0.75 * girth), _tone(rng, 0.3, 0.2), forward=0.1)
    beak = _towards(head, rng.uniform(0.1, 0.2), -0.2)
    body.add(head, beak, (rng.uniform(0.05, 0.11), 0.012), _tone(rng, 0.2, 0.2))
    body.add(chest, head, (0.65 * girth, rng.uniform(0.035, 0.08)), _tone(rng, 0.1, 0.1))
    tail = _towards(rump, rng.uniform(0.25, 0.75), rng.normal(3.2, 0.4))
    body.add(rump, tail, (0.65 * girth, rng.uniform(0.02, 0.08)), _tone(rng, 0.2, 0.15))
    for side in (-1, 1):
        step = phase + pi * (side > 0)
        _add_leg(body, (0, side * 0.06, spine), 0.13, step, (0.04, 0.014, 0.012), 0.9, -0.6, 0.06)
    return body


def _lump(rng: Generator, phase: float, pose: float) -> Skeleton:
    """A hedgehog, a vole, a crouching rabbit: the belly is on the ground."""
    girth, taper = rng.uniform(0.15, 0.4), rng.uniform(0.4, 1)
    reach = 0.5 - taper * girth
    head = rng.uniform(0.25, 0.55), 0.1 * sin(pose), girth * rng.uniform(0.5, 1.7)
    body = Skeleton(girth, 2 * girth, head)
    for way in (-1, 1):
        end = way * reach, 0, girth * rng.uniform(taper, 1)
        body.add((0, 0, girth), end, (girth, taper * girth))
    if rng.random() < 0.65:
        skull = girth * rng.uniform(0.3, 0.55)
        body.add(head, _towards(head, skull, -0.3), (skull, skull / 3))
        ear = skull + one_of(rng, 0, 0.05, 0.1, 0.3)
        for side in (-0.07, 0.07):
            tip = _moved(_towards(head, ear, rng.normal(1.9, 0.25)), right=side)
            body.add(head, tip, (0.05, 0.035))
    if rng.random() < 0.35:
        _add_tail(rng, body, "rat", (-0.45, 0, 0.6 * girth), pose, _tone(rng, 0.2, 0.1))
    return body


def _oval(rng: Generator, phase: float, pose: float) -> Skeleton:
    """A tortoise, or any body whose limbs do not show. Only its moving tells it from a stone."""
    girth = rng.uniform(0.14, 0.45)
    body, reach = Skeleton(girth, 2 * girth, (0.4, 0, girth)), 0.5 - 2 * girth**2
    joints = [(x * reach, girth * (1 - 2 * reach * x**2) ** 0.5) for x in np.linspace(-1, 1, 9)]
    for (back, back_radius), (front, front_radius) in pairwise(joints):
        body.add((back, 0, girth), (front, 0, girth), (back_radius, front_radius))
    return body


def _lizard(rng: Generator, phase: float, pose: float) -> Skeleton:
    """Or with a thicker trunk, an otter or a pangolin."""
    girth = log_uniform(rng, 0.04, 0.11)
    spine, wave = girth + rng.uniform(0, 0.05), rng.uniform(0, 0.05)
    body = Skeleton(spine, spine + girth, (0.45, 0, spine + rng.uniform(0, 0.1) + 0.02 * sin(pose)))
    places = [0.55, 0.4, 0.2, 0, -0.2, -0.4, *(-0.4 - rng.uniform(0.05, 0.25) * np.arange(1, 4))]
    shares = 0.3, 0.7, 0.85, 1, 0.9, 0.55, 0.4, 0.25, 0.1
    joints = [
        (x, wave * sin(phase + 5 * x), body.eye[2] if x > 0.3 else spine * share**0.5)
        for x, share in zip(places, shares, strict=True)
    ]
    for n in range(len(joints) - 1):
        radii = girth * shares[n], girth * shares[n + 1]
        body.add(joints[n], joints[n + 1], radii, boxed=n < 6)
    for hip, lag in ((joints[2], 0.0), (joints[4], pi)):
        for side in (-1, 1):
            elbow = _moved(hip, 0.08 * side * sin(phase + lag), side * (girth + 0.06))
            body.add(hip, elbow, (0.035, 0.025))
            body.add(elbow, (elbow[0] + 0.04, 1.2 * elbow[1], 0.015), (0.025, 0.015))
    return body


def _vehicle(rng: Generator, phase: float, pose: float) -> Skeleton:
    wheel, deck = rng.uniform(0.06, 0.11), rng.uniform(0.2, 0.28)
    roof, cab = deck + rng.uniform(0.08, 0.2), sorted(rng.uniform((-0.45, 0.05), (-0.05, 0.3)))
    body, glass = Skeleton(deck, roof, (0.5, 0, deck - 0.05)), _tone(rng, 0.8, 0)
    for right in (-0.15, 0, 0.15):
        for up in np.linspace(wheel + 0.04, roof - 0.04, 7):
            ends, shade = ((-0.46, 0.46), 1.0) if up < deck else (cab, glass)
            body.add((ends[0], right, up), (ends[1], right, up), (0.04, 0.04), shade)
    for hub in ((forward, right, wheel) for forward in (-0.3, 0.3) for right in (-0.18, 0.18)):
        body.add(hub, hub, (wheel, wheel), 0.3, forward=0.1)
    return body
