"""Isopleths as GeoJSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wildspeed.movement.kernel import KernelRange
from wildspeed.movement.track import Track


def isopleth_features(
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
