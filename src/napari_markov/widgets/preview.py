"""The part of a layer that a preview covers: the slice on show, and around the middle of the view."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_markov.widgets.layers import full_data, geometry_of, is_large, shape_of

_PLANE_SIDE, _SLAB_SIDE = 320, 256  # a fraction of a second's work
_LARGE_SIDE = 1024  # of a layer whose whole run is long enough to be worth a longer trial
_SLICES = 5  # of a volume: enough for its patches to reach across


@dataclass(frozen=True)
class Region:
    box: tuple[slice, ...]  # what is processed
    shown: tuple[slice, ...]  # and the slice of that which is shown, along the last axes
    geometry: dict[str, Any]

    def cut(self, value: Any) -> Any:
        """An argument, with that part of each layer in it. Layers lie along the source's last axes."""
        if isinstance(value, list):
            return list(map(self.cut, value))
        return full_data(value)[self.box[len(self.box) - value.ndim :]] if isinstance(value, Layer) else value


def region_on_show(viewer: Any, layer: Layer, spatial: tuple[int, ...] | None, whole: int = 0) -> Region:
    """`spatial` are the axes along which a method looks at neighbours; by default, all.

    The first `whole` axes hold channels or echoes.
    """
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
    if is_large(layer):
        visible = np.ptp(layer.corner_pixels, axis=0) * layer.downsample_factors[layer.data_level]
        side = int(np.clip(visible[plane].max(), side, _LARGE_SIDE))
    box, shown = [], []
    for axis, (centre, length) in enumerate(zip(middle.tolist(), shape, strict=True)):
        size = min(side if axis in plane else _SLICES if axis in across else 1, length)
        size = length if axis < whole else size
        start = min(max(centre - size // 2, 0), length - size)
        box.append(slice(start, start + size))
        shown.append(slice(0, size) if axis in plane or axis < whole else slice(centre - start, centre - start + 1))
    corner = [outer.start + inner.start for outer, inner in zip(box, shown, strict=True)]
    geometry = geometry_of(layer)
    moved = np.subtract(layer.data_to_world(corner), layer.data_to_world(np.zeros(layer.ndim)))
    geometry["affine"][:-1, -1] += moved
    return Region(tuple(box), tuple(shown[whole:]), geometry)
