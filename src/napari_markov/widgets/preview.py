"""The part of a layer that a preview covers: the slice on show, and around the middle of the view."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_markov.widgets.layers import geometry_of, shape_of

_PLANE_SIDE, _SLAB_SIDE = 320, 256  # a fraction of a second's work
_SLICES = 5  # of a volume: enough for its patches to reach across


@dataclass(frozen=True)
class Region:
    box: tuple[slice, ...]  # what is processed
    shown: tuple[slice, ...]  # and the slice of that which is shown
    geometry: dict[str, Any]

    def cut(self, data: Any) -> Any:
        """From the source, or from a layer that lies along its last axes."""
        return data[self.box[len(self.box) - data.ndim :]]


def region_on_show(viewer: Any, layer: Layer, spatial: tuple[int, ...] | None) -> Region:
    """`spatial` are the axes along which a method looks at neighbours; by default, all."""
    dims, shape = viewer.dims, shape_of(layer)
    extra = dims.ndim - layer.ndim
    plane = [axis - extra for axis in dims.order if axis >= extra][-2:]
    across = [
        axis
        for axis in range(layer.ndim)
        if axis not in plane and (spatial is None or axis in np.mod(spatial, layer.ndim))
    ]
    world = np.array(dims.point)
    world[list(dims.order[-2:])] = viewer.scene.camera.center[-2:]
    middle = np.clip(np.rint(layer.world_to_data(world)).astype(int), 0, np.subtract(shape, 1))
    side = _SLAB_SIDE if across else _PLANE_SIDE
    box, shown = [], []
    for axis, (centre, length) in enumerate(zip(middle.tolist(), shape, strict=True)):
        size = min(side if axis in plane else _SLICES if axis in across else 1, length)
        start = min(max(centre - size // 2, 0), length - size)
        box.append(slice(start, start + size))
        shown.append(slice(0, size) if axis in plane else slice(centre - start, centre - start + 1))
    corner = [outer.start + inner.start for outer, inner in zip(box, shown, strict=True)]
    geometry = geometry_of(layer)
    moved = np.subtract(layer.data_to_world(corner), layer.data_to_world(np.zeros(layer.ndim)))
    geometry["affine"][:-1, -1] += moved
    return Region(tuple(box), tuple(shown), geometry)
