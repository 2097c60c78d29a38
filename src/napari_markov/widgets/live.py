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

_OF_ANY_LAYER = ("data", "scale", "translate", "rotate", "shear", "affine", "units")
_EVENTS = _OF_ANY_LAYER, (*_OF_ANY_LAYER, "paint", "set_data", "colormap")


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

    def __init__(self, callback: Callable[[bool], None]) -> None:
        """It is told whether the change is certain."""
        self._callback = callback
        self._emitters: list[Any] = []

    def follow(self, layers: Iterable[Layer]) -> None:
        for emitter in self._emitters:
            emitter.disconnect(self._changed)
        self._emitters = [layer.events[name] for layer in layers for name in _EVENTS[isinstance(layer, Labels)]]
        for emitter in self._emitters:
            emitter.connect(self._changed)

    def _changed(self, event: Any) -> None:
        self._callback(event.type != "set_data")


class OwnLayers:
    """The layers that live results of one image and its strokes go into.

    One that the user renames or edits becomes theirs, and is left alone.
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
                self._refill(layer, np.zeros_like(layer.data))

    def drop_all_but(self, wanted: list[Layer]) -> None:
        for title, layer in list(self._layers.items()):
            if layer not in wanted and self._layers.pop(title) in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def put(self, destination: Destination, result: Any, output: Output, style: dict[str, Any]) -> Layer:
        if destination.inputs != self._inputs:
            for stale in self._layers.values():  # it would show through the new one
                stale.visible = False
            self._inputs, self._layers = destination.inputs, {}
        layer, data = self._layers.get(output.title), getattr(result, output.attribute)
        if layer is None or layer not in self._viewer.layers or layer.ndim != data.ndim:
            layer = self._layers[output.title] = destination.add(self._viewer, result, output, style)
            for name in ("name", "data", "paint")[: 2 + isinstance(layer, Labels)]:
                layer.events[name].connect(self._release)
            return layer
        layer.metadata[RECORD] = destination.record(result, output)
        if isinstance(layer, Labels) and not _same_colours(layer.colormap, style["colormap"], result.classes):
            layer.colormap = style["colormap"]
        destination.align(layer)
        self._refill(layer, data)
        return layer

    def _refill(self, layer: Layer, data: Any) -> None:
        if (layer.data.shape, layer.data.dtype) == (data.shape, data.dtype):
            layer.data[...] = data  # new data would have napari lay out the whole scene again
            layer.refresh(extent=False, highlight=False)
        else:
            with layer.events.data.blocker(self._release):
                layer.data = data

    def _release(self, event: Any) -> None:
        self._layers = {title: layer for title, layer in self._layers.items() if layer is not event.source}


def _same_colours(shown: Any, wanted: Any, labels: tuple[int, ...]) -> bool:
    return bool(shown.use_selection or np.array_equal(shown.map(np.array(labels)), wanted.map(np.array(labels))))
