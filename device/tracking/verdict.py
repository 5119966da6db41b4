"""Is a trail an animal, or wind, light, rain or an insect?"""

import math
from statistics import median

from device.tracking.trails import Trail


def evidence(trail: Trail) -> float:
    """Above 1 for an animal. Speed plays no part, so that slow and fast animals count alike."""
    silhouettes = [glimpse.silhouette for glimpse in trail.glimpses]
    size_px = median(each.size_px for each in silhouettes)
    strength = median(each.strength for each in silhouettes)
    prominence = median(glimpse.prominence for glimpse in trail.glimpses)
    first = silhouettes[0]
    reach_px = max(
        math.hypot(each.core_u - first.core_u, each.core_v - first.core_v) for each in silhouettes
    )
    travel = min(reach_px / size_px, 3.0) * min(1.0, (len(silhouettes) - 1) / 4)
    return (
        (strength - 1)
        * min(size_px / 15, 2)
        * (prominence + travel)
        * min(len(silhouettes), 4) ** 0.5
        / 2
    )
