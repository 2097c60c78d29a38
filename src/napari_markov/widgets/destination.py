"""Placing results on their source's grid, with a record of the call."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from typing import Any

from napari.layers import Image, Labels, Layer

from napari_markov.api.method import Output
from napari_markov.layer_io import HEADER, RECORD
from napari_markov.layer_io.placing import header_in
from napari_markov.widgets.layers import geometry_of, header_of
from napari_markov.widgets.preview import Region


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

    def __init__(self, source: Layer, call: str, region: Region | None = None) -> None:
        self._name, self._metadata, self._call = source.name, dict(source.metadata), call
        self._geometry, self._header = geometry_of(source) if region is None else region.geometry, header_of(source)
        self._look = {name: copy(getattr(source, name)) for name in ("contrast_limits", "gamma")}
        self._look["colormap"] = source.colormap
        self._region, self.is_preview = region, region is not None

    def add(self, viewer: Any, result: Any, output: Output, style: Mapping[str, Any]) -> Layer:
        """An image with no style of its own looks as the source does."""
        data, name = getattr(result, output.attribute), f"{self._name} {output.title}"
        found = {item.name: getattr(result, item.name) for item in fields(result) if item.repr}
        metadata = self._metadata | {RECORD: {"call": f"{self._call}.{output.attribute}", **found}}
        if self._region is not None:
            data, name, metadata = data[self._region.shown], f"{name} (preview)", {RECORD: found}
        if header_in(metadata):
            metadata[HEADER] = output.header(self._header)
        settings = {key: copy(value) for key, value in self._geometry.items()} | {"name": name, "metadata": metadata}
        if output.labels:
            viewer.layers.append(layer := Labels(data, **settings, **style))
        else:
            # Below any strokes, which would vanish under it. A last axis of three or four is not colour.
            images = [index for index, other in enumerate(viewer.layers) if isinstance(other, Image)]
            layer = Image(data, rgb=False, **settings, **(style or self._look))
            viewer.layers.insert(max(images, default=-1) + 1, layer)
        return layer
