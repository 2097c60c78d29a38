"""Reading layers as arguments, and placing results on their source's grid."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_markov.core.arrays import Array

RECORD = "napari_markov"  # the key, in a result's metadata, of how it was made
_GEOMETRY = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
_CONTRAST_SAMPLES = 100_000


@dataclass(frozen=True)
class Output:
    """One array of a result, and how to show it."""

    attribute: str
    title: str
    data: Array
    kind: str = "image"
    style: dict[str, Any] = field(default_factory=dict)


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


def contrast_limits(data: Array) -> tuple[float, float]:
    """The range of all but the outermost values."""
    sample = data.flat[:: data.size // _CONTRAST_SAMPLES | 1]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.2, 99.8)) if sample.size else (0, 1)
    return float(low), float(high if high > low else low + 1)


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
        self._geometry = geometry_of(source)

    def add(self, viewer: Any, output: Output, found: Mapping[str, Any]) -> None:
        record = {"call": f"{self._call}.{output.attribute}", **found}
        settings = {name: copy(value) for name, value in self._geometry.items()} | output.style
        if output.kind == "image":
            settings["rgb"] = False  # or a last axis of three or four is taken for colour
        settings |= {"name": f"{self._name} {output.title}", "metadata": self._metadata | {RECORD: record}}
        layer = Layer.create(output.data, settings, output.kind)
        # Images go below any strokes, which would otherwise vanish under them.
        images = [index for index, other in enumerate(viewer.layers) if isinstance(other, Image)]
        viewer.layers.insert(max(images, default=-1) + 1 if output.kind == "image" else len(viewer.layers), layer)
