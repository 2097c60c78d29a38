"""Reading layers as arguments."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from scipy.linalg import block_diag

from napari_markov.core import lazy
from napari_markov.core.arrays import Array
from napari_markov.files.scan import Header, PixelSize
from napari_markov.layer_io.adopting import adopt, with_no_data
from napari_markov.layer_io.placing import header_in

_GEOMETRY = ("scale", "translate", "rotate", "shear", "units", "axis_labels")


def header_of(layer: Layer) -> Header:
    """What the layer's file said, unless the layer has since been cropped or projected."""
    adopt(layer)
    header, shape = header_in(layer.metadata), shape_of(layer)
    if header is None or (header.grid and shape[-len(header.grid.shape) :] != header.grid.shape):
        return Header()
    return replace(header, axes=tuple(range(layer.ndim - len(header.axes), layer.ndim))) if header.axes else header


def full_data(layer: Layer) -> Any:
    """The finest level, still lazy if it was. Labels are copied, because the user may go on painting."""
    data = layer.data[0] if layer.multiscale else layer.data
    if not isinstance(data, np.ndarray):
        return data
    adopt(layer)
    return data.copy() if isinstance(layer, Labels) else with_no_data(layer, data)


def shape_of(layer: Layer) -> tuple[int, ...]:
    return tuple(map(int, layer.level_shapes[0]))


def geometry_of(layer: Layer) -> dict[str, Any]:
    return {name: copy(getattr(layer, name)) for name in _GEOMETRY} | {"affine": layer.affine.affine_matrix.copy()}


def with_axes(geometry: Mapping[str, Any], ndim: int, label: str = "stack") -> dict[str, Any]:
    """A copy of a geometry with first axes dropped, or plain ones added."""
    count = len(geometry["scale"])
    kept = min(count, ndim)

    def vector(values: Any, filler: Any) -> tuple[Any, ...]:
        return (filler,) * (ndim - kept) + tuple(values[-kept:])

    def matrix(values: Any) -> Any:
        return block_diag(np.eye(ndim - kept), values[count - kept :, count - kept :])

    fillers = {"scale": 1.0, "translate": 0.0, "units": "pixel", "axis_labels": label}
    shear = geometry["shear"]
    if np.ndim(shear) == 1:  # napari lists the entries above the diagonal
        shear = np.eye(count)
        shear[np.triu_indices(count, 1)] = geometry["shear"]
    matrices = {"rotate": geometry["rotate"], "shear": shear, "affine": geometry["affine"]}
    return {name: vector(geometry[name], filler) for name, filler in fillers.items()} | {
        name: matrix(values) for name, values in matrices.items()
    }


def world_steps(layer: Layer, ndim: int) -> Array:
    """Along each of the last axes, the move in the world from one pixel to the next."""
    linear = (
        layer.affine.linear_matrix @ layer.rotate @ with_axes(geometry_of(layer), layer.ndim)["shear"] * layer.scale
    )
    return np.asarray(linear.T[-ndim:, -ndim:])


def pixel_size_of(layer: Layer, ndim: int) -> PixelSize | None:
    """Along the last axes: from the file, unless the layer has been given another scale, in units of length."""
    grid, steps = header_of(layer).grid, world_steps(layer, ndim)
    if (
        grid is not None
        and grid.placement
        and np.allclose(np.abs(grid.placement.scale), np.linalg.norm(steps, axis=1), atol=0)
    ):
        return grid.pixel_size
    if not all(unit.dimensionality == "[length]" for unit in layer.units[-ndim:]):
        return None
    unit = layer.units[-1]
    factor = prod((1.0 * own).m_as(unit) for own in layer.units[-ndim:])
    return PixelSize(abs(float(np.linalg.det(steps))) * factor, f"{unit**ndim:~P}")


def layers_in(arguments: Mapping[str, Any]) -> list[Layer]:
    values = (value if isinstance(value, list) else [value] for value in arguments.values())
    return [item for items in values for item in items if isinstance(item, Layer)]


def lies_on(layer: Layer, source: Layer) -> bool:
    """Whether the layer's pixels are shown on the source's, to within half a pixel along their shared axes."""
    shared = min(layer.ndim, source.ndim)
    for corner in (np.zeros(shared), *np.diag(shape_of(source)[-shared:])):
        world = source.data_to_world(np.pad(corner, (source.ndim - shared, 0)))
        world = np.pad(world, (max(layer.ndim - source.ndim, 0), 0))
        if not np.allclose(np.asarray(layer.world_to_data(world))[-shared:], corner, rtol=0, atol=0.5):
            return False
    return True


def is_large(layer: Layer) -> bool:
    return lazy.is_lazy(layer.data[0] if layer.multiscale else layer.data) and lazy.is_large(shape_of(layer))
