"""GeoTIFFs that napari's own reader opened. It drops their place, their bands' meaning and their no-data value."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from napari.layers import Layer

from napari_markov.files.names import GEOTIFF, extension
from napari_markov.files.reading import read
from napari_markov.files.scan import FileError
from napari_markov.layer_io import HEADER
from napari_markov.layer_io.placing import header_in

_seen: WeakSet[Layer] = WeakSet()


def adopt(layer: Layer) -> None:
    """Give the layer its file's header, once. It stays where it is shown."""
    if layer in _seen or layer.source.reader_plugin != "napari" or HEADER in layer.metadata:
        return
    _seen.add(layer)
    path = Path(layer.source.path or "")
    if extension(path) in GEOTIFF and path.is_file():
        from napari_markov.files.raster import is_ordinary_picture  # rasterio is slow to import

        with suppress(FileError):
            if not is_ordinary_picture(path) and (scan := read(path, lazy=True)).data.shape == layer.data.shape:
                layer.metadata[HEADER] = scan.header


def with_no_data(layer: Layer, data: Any) -> Any:
    """NaN in place of an adopted file's marker."""
    marker = getattr(getattr(header_in(layer.metadata), "grid", None), "nodata", None) if layer in _seen else None
    if marker is None or not (missing := data == marker).any():
        return data
    return np.where(missing, np.float32(np.nan), data)
