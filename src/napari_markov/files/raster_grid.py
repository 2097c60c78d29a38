"""A raster's place on the ground."""

from dataclasses import dataclass, field
from math import hypot
from typing import Any

import numpy as np
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from napari_markov.files.ground import ground_areas
from napari_markov.files.scan import Grid, PixelSize, Placement

_SAME_PLACE = 0.05  # pixels


@dataclass(frozen=True, eq=False)
class RasterGrid:
    shape: tuple[int, ...]
    location: dict[str, Any]  # as `rasterio.open` takes it: crs, and transform, gcps or rpcs
    nodata: float | None = None
    bands: list[tuple[str | None, dict[str, str]]] = field(default_factory=list)  # each one's description and tags

    @property
    def placement(self) -> Placement | None:
        """Rows run south, so their coordinate is minus the northing. A rotated grid is shown upright."""
        if (transform := self.location.get("transform")) is None:
            return None
        a, b, c, d, e, f = transform[:6]
        scale = (-e, a) if b == d == 0 else (hypot(b, e), hypot(a, d))
        crs = self.location["crs"]
        unit = "m" if crs and crs.linear_units == "metre" else "pixel"
        return Placement(scale, (-(f + (d + e) / 2), c + (a + b) / 2), ("south", "east"), unit)

    @property
    def pixel_size(self) -> PixelSize | None:
        """On the ground. A projected grid is taken at its word, except Mercator's, which swells with latitude."""
        transform, crs = self.location.get("transform"), self.location.get("crs")
        if transform is None or not crs or not (crs.is_geographic or crs.is_projected):
            return None
        if crs.is_projected and crs.to_dict().get("proj") != "merc":
            return PixelSize(abs(transform.determinant) * crs.linear_units_factor[1] ** 2, "m²")
        return PixelSize(ground_areas(transform, crs, self.shape), "m²")

    def to_json(self) -> dict[str, Any]:
        spelling: dict[str, Any] = {
            "crs": lambda crs: crs.to_wkt() if crs else None,
            "transform": lambda transform: list(transform[:6]),
            "gcps": lambda points: [[p.row, p.col, p.x, p.y, p.z] for p in points],
            "rpcs": lambda rpcs: rpcs.to_dict(),
        }
        return {"location": {name: spelling[name](value) for name, value in self.location.items()}}

    @classmethod
    def from_json(cls, fields: dict[str, Any], shape: tuple[int, ...]) -> "RasterGrid":
        reading: dict[str, Any] = {
            "crs": lambda text: rasterio.CRS.from_wkt(text) if text else rasterio.CRS(),
            "transform": lambda numbers: rasterio.Affine(*numbers),
            "gcps": lambda rows: [GroundControlPoint(*row) for row in rows],
            "rpcs": lambda numbers: RPC(**numbers),
        }
        return cls(shape, {name: reading[name](value) for name, value in fields["location"].items()})

    def difference(self, other: Grid) -> str | None:
        if not isinstance(other, RasterGrid):
            return "only one of them is NIfTI"
        mine, theirs = self.location, other.location
        if mine.get("crs") and theirs.get("crs") and not _same_crs(mine["crs"], theirs["crs"]):
            return "their coordinate systems differ"
        if "gcps" in mine and "gcps" in theirs and _points(mine["gcps"]) != _points(theirs["gcps"]):
            return "their control points differ"
        if "transform" not in mine or "transform" not in theirs:
            return None
        corners = np.array([[x * self.shape[1], y * self.shape[0], 1] for y, x in np.ndindex(2, 2)]).T
        moved = np.linalg.solve(*(np.reshape(tuple(place["transform"]), (3, 3)) for place in (mine, theirs))) @ corners
        apart = abs(moved - corners).max()
        return f"their corners lie up to {apart:.3g} pixels apart" if apart > _SAME_PLACE else None


def _same_crs(first: Any, second: Any) -> bool:
    """Formats spell one system in different ways."""
    return bool(first == second or first.to_dict() == second.to_dict())


def _points(gcps: Any) -> list[tuple[float, ...]]:
    return [(point.row, point.col, point.x, point.y) for point in gcps]
