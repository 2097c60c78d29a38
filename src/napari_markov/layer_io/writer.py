"""Layers to files."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.utils.io import imsave

from napari_markov.core.lazy import is_lazy
from napari_markov.files.names import GEOTIFF, NIFTI, WRITABLE, extension
from napari_markov.files.nifti_grid import upright_grid
from napari_markov.files.scan import FileError, Header, is_volume
from napari_markov.files.sidecar import field_map_fields, sidecar_beside
from napari_markov.files.writing import write
from napari_markov.layer_io.placing import header_for

_PICTURES = ".png", ".jpg", ".jpeg", ".bmp", ".gif"  # the save dialog sends any name to the writer that it shows first


def write_image(path: str, data: Any, settings: dict[str, Any]) -> list[str]:
    return _reported(path, data, settings, labels=False)


def write_labels(path: str, data: Any, settings: dict[str, Any]) -> list[str]:
    return _reported(path, data, settings, labels=True)


def _reported(path: str, data: Any, settings: dict[str, Any], labels: bool) -> list[str]:
    try:
        return _write_layer(path, data, settings, labels)
    except ValueError as error:  # napari takes that type to mean that no writer was found, and drops the message
        raise OSError(str(error)) from error


def _write_layer(name: str, data: Any, settings: dict[str, Any], labels: bool) -> list[str]:
    array = data[0] if settings.get("multiscale") else data
    array = array if is_lazy(array) else np.asarray(array)
    header = header_for(name, array.shape, settings) or Header()
    # napari's dialog has asked before replacing the name that was typed, but not one that is completed here.
    path, confirmed = Path(name), extension(Path(name)) in WRITABLE
    is_streamed = is_lazy(array) and not settings.get("rgb")
    is_plain = (header.grid is None and not is_streamed) or is_volume(header.grid)
    if extension(path) in _PICTURES or (extension(path) in GEOTIFF and is_plain):
        widened = labels and extension(path) in GEOTIFF and array.dtype.itemsize < 4  # or napari reopens an image
        imsave(name, np.asarray(array, np.uint32 if widened else None))
        return [name]
    if not confirmed:
        path = Path(name + (NIFTI[0] if is_volume(header.grid) else GEOTIFF[0]))
    if header.is_part and path.resolve() in header.sources:
        raise FileError(path, "holds more than this layer, which would be lost: choose another name")
    if settings.get("rgb"):
        raise FileError(path, "cannot hold a colour picture: save it as .png, or name it .tif")
    if header.grid is None and extension(path) in NIFTI:
        array = array if array.ndim > 2 else array[None]
        scale, translate = np.r_[1, settings["scale"]][-3:], np.r_[0, settings["translate"]][-3:]
        header = Header(upright_grid(array.shape[-3:], scale, translate))
    # Nobody was asked about replacing a sidecar.
    is_map = header.units == "Hz" and extension(path) in NIFTI and not sidecar_beside(path).exists()
    write(path, array, header, labels=labels, sidecar=field_map_fields(header) if is_map else None, overwrite=confirmed)
    return [str(path)]
