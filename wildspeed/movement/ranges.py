"""Home ranges as table rows and as GeoJSON."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wildspeed.files import write_whole
from wildspeed.movement.dilation import dilated_areas_km2
from wildspeed.movement.kernel import Bandwidth, KernelRange, kernel_range
from wildspeed.movement.track import Track

log = logging.getLogger(__name__)

RANGE_COLUMNS = ("id", "method", "isopleth", "width_m", "area_km2", "reference_area_km2", "status")
# Below this share of the reference rule's area, the kernel has broken up into paths and beds.
_BROKEN_UP = 0.5


@dataclass(frozen=True)
class HomeRange:
    rows: list[dict[str, object]]
    features: list[dict[str, Any]]
    in_degrees: bool


def home_range(
    track: Track, isopleths: Sequence[float], bandwidth_m: Bandwidth, radii_m: Sequence[float]
) -> HomeRange:
    kernel = kernel_range(track.xy_m, bandwidth_m)
    reference_km2 = kernel_range(track.xy_m, "reference").areas_km2(isopleths).tolist()
    rows: list[dict[str, object]] = [
        {
            "id": track.id,
            "method": "kernel",
            "isopleth": isopleth,
            "width_m": math.sqrt(math.prod(kernel.bandwidth_m)),
            "area_km2": area_km2,
            "reference_area_km2": wide_km2,
            "status": "ok"
            if area_km2 > _BROKEN_UP * wide_km2
            else "only the ground close to fixes",
        }
        for isopleth, area_km2, wide_km2 in zip(
            isopleths, kernel.areas_km2(isopleths).tolist(), reference_km2, strict=True
        )
    ]
    for radius_m in radii_m:
        (area_km2,) = dilated_areas_km2(track, [radius_m]).tolist()
        rows.append(
            {
                "id": track.id,
                "method": "dilation",
                "width_m": radius_m,
                "area_km2": area_km2,
                "status": "ok",
            }
        )
    return HomeRange(rows, _features(track, kernel, isopleths), track.projection is not None)


def write_geojson(path: Path, ranges: Sequence[HomeRange]) -> None:
    if not all(each.in_degrees for each in ranges):
        log.warning(
            "%s is in the tracks' own metres, but maps expect longitude and latitude. "
            "Name the tracks' reference system, as in --crs EPSG:32611.",
            path,
        )
    features = [feature for each in ranges for feature in each.features]
    write_whole(path, msgspec.json.encode({"type": "FeatureCollection", "features": features}))


def _features(
    track: Track, kernel: KernelRange, isopleths: Sequence[float]
) -> list[dict[str, Any]]:
    """One MultiPolygon for each isopleth, the widest first so that a map shows them all."""
    from contourpy import FillType, contour_generator

    contours = contour_generator(
        kernel.x_m, kernel.y_m, kernel.share.T, fill_type=FillType.OuterOffset
    )
    levels = sorted(isopleths, reverse=True)
    features = []
    for level, height, area_km2 in zip(
        levels, kernel.heights(levels), kernel.areas_km2(levels), strict=True
    ):
        outlines: Any = contours.filled(height, 2.0)
        polygons = [_rings(track, *outline) for outline in zip(*outlines, strict=True)]
        features.append(
            {
                "type": "Feature",
                "properties": {"id": track.id, "isopleth": level, "area_km2": float(area_km2)},
                "geometry": {"type": "MultiPolygon", "coordinates": polygons},
            }
        )
    return features


def _rings(track: Track, xy_m: Any, offsets: Any) -> list[list[list[float]]]:
    """The outline anticlockwise and then its holes, as contourpy and GeoJSON both have them."""
    places = track.on_the_map(xy_m)
    if track.projection:
        # Longitudes run on past 180, or a range on the antimeridian would circle the world.
        places[:, 0] -= 360 * np.rint((places[:, 0] - track.projection.longitude) / 360)
    rounded = places.round(7 if track.projection else 2)
    return [ring.tolist() for ring in np.split(rounded, offsets[1:-1])]
