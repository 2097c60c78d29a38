"""The parts of live updating: noticing changes, keeping the image's model, and refilling result layers."""

import threading
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_markov.api.method import Output
from napari_markov.layer_io import RECORD
from napari_markov.widgets.destination import Destination


def fingerprint(value: Any) -> Any:
    """Equal for equal arguments. Arrays go by content, because layers are changed in place."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, zlib.crc32(value.ravel("K").data), value.strides
    if isinstance(value, list):
        return [fingerprint(item) for item in value]
    return id(value) if hasattr(value, "shape") else value


class Memo:
    """The last thing made, for as long as its key is asked for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # a cancelled thread may still be at work
        self._key: Any = None
        self._made: Any = None

    def get(self, key: Any, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key != self._key:
                self._key = self._made = None  # so that two are never in memory
                self._made, self._key = make(), key
            return self._made


class Watch:
    """Calls back when a layer's data may have changed. Undo and redo announce only a redraw, as a slider does."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._emitters: list[Any] = []

    def follow(self, layers: Iterable[Layer]) -> None:
        for emitter in self._emitters:
            emitter.disconnect(self._changed)
        self._emitters = [
            emitter
            for layer in layers
            for emitter in (
                *(layer.events.data, layer.events.scale),
                *(
                    (layer.events.paint, layer.events.set_data, layer.events.colormap)
                    if isinstance(layer, Labels)
                    else ()
                ),
            )
        ]
        for emitter in self._emitters:
            emitter.connect(self._changed)

    def _changed(self) -> None:
        self._callback()


class OwnLayers:
    """The layers that live results of one image and its strokes go into.

    One that the user paints on becomes theirs, and is left alone.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._layers: dict[str, Layer] = {}
        self._inputs: Any = None

    def forget(self) -> None:
        self._layers = {}

    def blank(self, destination: Destination) -> None:
        """The strokes that they were made from no longer give a result."""
        if destination.inputs == self._inputs:
            for layer in self._layers.values():
                layer.data = np.zeros_like(layer.data)

    def put(self, destination: Destination, result: Any, output: Output, style: dict[str, Any]) -> Layer:
        if destination.inputs != self._inputs:
            self._inputs, self._layers = destination.inputs, {}
        layer, data = self._layers.get(output.title), getattr(result, output.attribute)
        if layer is None or layer not in self._viewer.layers or layer.ndim != data.ndim:
            layer = self._layers[output.title] = destination.add(self._viewer, result, output, style)
            if isinstance(layer, Labels):
                layer.events.paint.connect(self._release)
            return layer
        layer.metadata[RECORD] = destination.record(result, output)
        if isinstance(layer, Labels) and layer.colormap is not style["colormap"]:
            layer.colormap = style["colormap"]
        destination.align(layer)
        if (layer.data.shape, layer.data.dtype) == (data.shape, data.dtype):
            layer.data[...] = data  # new data would have napari lay out the whole scene again
            layer.refresh(extent=False, highlight=False)
        else:
            layer.data = data
        return layer

    def _release(self, event: Any) -> None:
        self._layers = {title: layer for title, layer in self._layers.items() if layer is not event.source}
