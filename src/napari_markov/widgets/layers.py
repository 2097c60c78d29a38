"""Reading layers as arguments."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_markov.files.scan import Header
from napari_markov.layer_io.placing import header_in

_GEOMETRY = ("scale", "translate", "rotate", "shear", "units", "axis_labels")


def header_of(layer: Layer) -> Header:
    """What the layer's file said, unless the layer has since been cropped or projected."""
    header, shape = header_in(layer.metadata), shape_of(layer)
    if header is None or (header.grid and shape[-len(header.grid.shape) :] != header.grid.shape):
        return Header()
    return replace(header, axes=tuple(range(layer.ndim - len(header.axes), layer.ndim))) if header.axes else header


def full_data(layer: Layer) -> Any:
    """The finest level, still lazy if it was. Labels are copied, because the user may go on painting."""
    data = layer.data[0] if layer.multiscale else layer.data
    return data.copy() if isinstance(layer, Labels) and isinstance(data, np.ndarray) else data


def shape_of(layer: Layer) -> tuple[int, ...]:
    return tuple(map(int, layer.level_shapes[0]))


def geometry_of(layer: Layer) -> dict[str, Any]:
    return {name: copy(getattr(layer, name)) for name in _GEOMETRY} | {"affine": layer.affine.affine_matrix.copy()}


def lies_on(layer: Layer, source: Layer) -> bool:
    """Whether the layer's pixels are shown on the source's, to within half a pixel along their shared axes."""
    shared = min(layer.ndim, source.ndim)
    for corner in (np.zeros(shared), *np.diag(shape_of(source)[-shared:])):
        world = source.data_to_world(np.pad(corner, (source.ndim - shared, 0)))
        world = np.pad(world, (max(layer.ndim - source.ndim, 0), 0))
        if not np.allclose(np.asarray(layer.world_to_data(world))[-shared:], corner, rtol=0, atol=0.5):
            return False
    return True
