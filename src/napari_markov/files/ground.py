"""Areas on the WGS 84 ellipsoid."""

from typing import Any

import numpy as np
from rasterio import warp

from napari_markov.core.arrays import Array

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_STEP = 0.25  # pixels


def ground_areas(transform: Any, crs: Any, shape: tuple[int, ...]) -> Array:
    """In square metres, of the middle pixel of each row."""
    rows, column = np.arange(shape[0]) + 0.5, shape[1] / 2

    def angles(across: float, down: float) -> Array:
        points = np.reshape(transform[:6], (2, 3)) @ np.broadcast_arrays(column + across, rows + down, 1.0)
        return np.asarray(np.radians(points if crs.is_geographic else warp.transform(crs, "EPSG:4326", *points)))

    centres = angles(0, 0)
    along, down = (((angles(*step) - centres + np.pi) % (2 * np.pi) - np.pi) / _STEP for step in np.eye(2) * _STEP)
    latitudes = centres[1]
    radii = _RADIUS**2 * (1 - _ECCENTRICITY_SQUARED) / (1 - _ECCENTRICITY_SQUARED * np.sin(latitudes) ** 2) ** 2
    return np.asarray(radii * abs(np.cos(latitudes) * (along[0] * down[1] - along[1] * down[0])))
