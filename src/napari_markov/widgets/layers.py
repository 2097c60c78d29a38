"""Reading layers as arguments, and placing results on their source's grid."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields, replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_markov.api.method import Output
from napari_markov.files.scan import Header
from napari_markov.layer_io import HEADER, RECORD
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


def console_call(function: str, arguments: Mapping[str, Any]) -> str:
    """Python for napari's console, given ``import napari_markov as nm``."""

    def spell(value: Any) -> str:
        if isinstance(value, Layer):
            return f"viewer.layers[{value.name!r}].data{'[0]' * value.multiscale}"
        return repr(value)

    (_, source), *others = arguments.items()
    return f"nm.{function}({', '.join([spell(source), *(f'{name}={spell(value)}' for name, value in others)])})"


class Destination:
    """What results need from their source, taken before the run: the source may be renamed or removed during it."""

    def __init__(self, source: Layer, call: str) -> None:
        self._name, self._metadata, self._call = source.name, dict(source.metadata), call
        self._geometry, self._header = geometry_of(source), header_of(source)

    def add(self, viewer: Any, result: Any, output: Output, style: Mapping[str, Any]) -> None:
        found = {item.name: getattr(result, item.name) for item in fields(result) if item.repr}
        metadata = self._metadata | {RECORD: {"call": f"{self._call}.{output.attribute}", **found}}
        if header_in(metadata):
            metadata[HEADER] = output.header(self._header)
        settings = {name: copy(value) for name, value in self._geometry.items()} | dict(style)
        settings |= {"name": f"{self._name} {output.title}", "metadata": metadata}
        data = getattr(result, output.attribute)
        if output.labels:
            viewer.layers.append(Labels(data, **settings))
        else:
            # Below any strokes, which would vanish under it. A last axis of three or four is not colour.
            images = [index for index, other in enumerate(viewer.layers) if isinstance(other, Image)]
            viewer.layers.insert(max(images, default=-1) + 1, Image(data, rgb=False, **settings))
