"""The walk written the plain way, one step at a time, sharing no logic with the product.

It can follow each reading of the paper that another author might choose.
"""

import math
import random
from datetime import UTC, datetime, timedelta

from wildspeed.movement import make_track

EIGHTH = math.pi / 4


def plain_walk(
    weights,
    steps,
    *,
    seed=0,
    headings="grid",
    after_rest="kept",
    jitter_m=0.0,
    den=(0.0, 0.0),
    start=None,
    radii_m=(),
):
    """The fixes. `weights` holds (inertia, immobility, attraction) for each distance class.

    headings: grid     eight compass directions
              blurred  the same, then spread over the direction's eighth of the circle
              turning  eight directions counted from the last heading, then spread
              sectors  any direction; inertia and attraction spread over an eighth each
              exact    any direction; inertia goes dead ahead, attraction straight at the den
    """
    rng = random.Random(seed)
    x, y = start or den
    heading, fixes = 0.0, [(x, y)]
    for _ in range(steps):
        distance = math.hypot(den[0] - x, den[1] - y)
        inertia, immobility, attraction = weights[sum(distance > r for r in radii_m)]
        if heading is None:
            inertia = 0
        bearing = math.atan2(den[1] - y, den[0] - x)
        choose = _among_eight if headings in {"grid", "blurred", "turning"} else _any_direction
        angle = choose(rng, headings, heading or 0.0, bearing, inertia, immobility, attraction)
        if angle is None:
            angle, length = rng.uniform(0, math.tau), rng.uniform(0, jitter_m)
            after = {"kept": heading, "lost": None, "jitter": angle}
            heading = after.get(after_rest, rng.uniform(0, math.tau))
        else:
            heading, length = angle, 0.0
            while length <= 10:
                length = rng.lognormvariate(2.94, 1.01)
        x, y = x + length * math.cos(angle), y + length * math.sin(angle)
        fixes.append((x, y))
    return fixes


def _among_eight(rng, headings, heading, bearing, inertia, immobility, attraction):
    zero = heading if headings == "turning" else 0.0
    matrix = [1.0] * 8 + [immobility]
    matrix[round((heading - zero) / EIGHTH) % 8] += inertia
    matrix[round((bearing - zero) / EIGHTH) % 8] += attraction
    (cell,) = rng.choices(range(9), matrix)
    if cell == 8:
        return None
    return zero + EIGHTH * (cell if headings == "grid" else cell + rng.uniform(-0.5, 0.5))


def _any_direction(rng, headings, heading, bearing, inertia, immobility, attraction):
    options = [rng.uniform(0, math.tau), heading, bearing, None]
    (angle,) = rng.choices(options, [8, inertia, attraction, immobility])
    if angle is None or headings == "exact":
        return angle
    return angle + EIGHTH * rng.uniform(-0.5, 0.5)


def plain_track(weights, steps, **options):
    return make_track(
        "animal", range(0, 600 * steps + 1, 600), plain_walk(weights, steps, **options)
    )


def fix_times(count, minutes=10):
    start = datetime(2021, 3, 1, tzinfo=UTC)
    return [start + timedelta(minutes=minutes * fix) for fix in range(count)]


def write_tracks(path, animals, header="id,time,x,y", decimals=2):
    """`animals` maps each id to its fixes."""
    lines = [
        f"{name},{time:%Y-%m-%dT%H:%M:%SZ},{x:.{decimals}f},{y:.{decimals}f}"
        for name, fixes in animals.items()
        for time, (x, y) in zip(fix_times(len(fixes)), fixes, strict=True)
    ]
    path.write_text("\n".join([header, *lines, ""]), encoding="utf-8")
    return path
