"""Placing results on their source's grid, with a record of the call."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_markov.api.method import Output
from napari_markov.layer_io import HEADER, RECORD
from napari_markov.layer_io.placing import header_in
from napari_markov.widgets.layers import geometry_of, header_of, with_axes
from napari_markov.widgets.preview import Region


def console_call(function: str, arguments: Mapping[str, Any]) -> str:
    """Python for napari's console, given ``import napari_markov as nm``."""

    def spell(value: Any) -> str:
        if isinstance(value, Layer):
            return f"viewer.layers[{value.name!r}].data{'[0]' * value.multiscale}"
        return f"[{', '.join(map(spell, value))}]" if isinstance(value, list) else repr(value)

    (_, source), *others = arguments.items()
    return f"nm.{function}({', '.join([spell(source), *(f'{name}={spell(value)}' for name, value in others)])})"


class Destination:
    """What results need from their source, taken before the run: the source may be renamed or removed during it."""

    def __init__(self, source: Layer, call: str, region: Region | None = None, strokes: Layer | None = None) -> None:
        self.inputs = source, strokes
        self._name, self._metadata, self._call = source.name, dict(source.metadata), call
        self._geometry, self._header = geometry_of(source) if region is None else region.geometry, header_of(source)
        self._look = {name: copy(getattr(source, name)) for name in ("contrast_limits", "gamma")}
        self._look["colormap"] = source.colormap
        self._region, self.is_preview, self._strokes = region, region is not None, strokes

    def record(self, result: Any, output: Output) -> dict[str, Any]:
        found = {item.name: getattr(result, item.name) for item in fields(result) if item.repr}
        return found if self.is_preview else {"call": f"{self._call}.{output.attribute}", **found}

    def add(self, viewer: Any, result: Any, output: Output, style: Mapping[str, Any]) -> Layer:
        """An image with no style of its own looks as the source does. A style may bring the `data`."""
        style, name = dict(style), f"{self._name} {output.title}"
        data = style.pop("data") if "data" in style else getattr(result, output.attribute)
        multiscale = style.pop("multiscale", False)
        metadata = ({} if self.is_preview else self._metadata) | {RECORD: self.record(result, output)}
        if self._region is not None:
            data, name = data[..., *self._region.shown], f"{name} (preview)"
        if header_in(metadata):
            metadata[HEADER] = output.header(self._header)
        settings = with_axes(self._geometry, (data[0] if multiscale else data).ndim, output.first_axis)
        settings |= {"name": name, "metadata": metadata, "multiscale": multiscale}
        layers = viewer.layers
        # Below any strokes, which would vanish under it.
        if output.labels:
            layer = Labels(data, **settings, **style)
            layers.insert(layers.index(self._strokes) if self._strokes in layers else len(layers), layer)
        else:
            images = [index for index, other in enumerate(layers) if isinstance(other, Image)]
            layer = Image(data, rgb=False, **settings, **(style or self._look))  # a last axis of three is not colour
            layers.insert(max(images, default=-1) + 1, layer)
        return layer

    def align(self, layer: Layer) -> None:
        """Move an earlier result to where the source now is."""
        present = with_axes(geometry_of(layer), layer.ndim)
        for name, value in with_axes(self._geometry, layer.ndim, layer.axis_labels[0]).items():
            if not np.array_equal(present[name], value):
                setattr(layer, name, value)
