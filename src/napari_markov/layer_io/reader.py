"""Files to layers."""

from collections.abc import Callable, Sequence
from math import tau
from pathlib import Path
from typing import Any

import numpy as np
from napari_builtins.io import magic_imread

from napari_markov.files.arrays import map_numpy
from napari_markov.files.dicom import NoDicomError
from napari_markov.files.names import GEOTIFF, NUMPY, extension
from napari_markov.files.raster import is_ordinary_picture
from napari_markov.files.reading import DICOM, check_readable, read, read_dicom
from napari_markov.files.scan import Scan
from napari_markov.files.stacking import stack_scans
from napari_markov.layer_io.contrast import contrast_limits
from napari_markov.layer_io.placing import place

Paths = str | Sequence[str]


def get_reader(path: Paths) -> Callable[[Paths], list[tuple[Any, ...]]]:
    """Every path is accepted, so that a bad file gets its own message and not napari's general one."""
    return read_layers


def read_layers(given: Paths) -> list[tuple[Any, ...]]:
    """Several paths are napari's "open as a stack"."""
    paths = [Path(given)] if isinstance(given, str) else [Path(name) for name in given]
    if all(map(_is_for_napari, paths)):
        return [(magic_imread(given),)]
    if paths[0].is_dir() or extension(paths[0]) in DICOM:
        try:
            scans = [scan for folder in paths for scan in read_dicom(folder)]
        except NoDicomError:
            if not any(extension(file) in (*GEOTIFF, ".png", ".jpg", *NUMPY) for file in paths[0].glob("*")):
                raise
            return [(magic_imread(given),)]
    else:
        scans = [read(paths[0]) if len(paths) == 1 else stack_scans(paths, list(map(read, paths)))]
    return [_layer(part) for scan in scans for part in scan.parts()]


def _is_for_napari(path: Path) -> bool:
    if path.is_dir():
        return extension(path) == ".zarr"
    check_readable(path)
    if extension(path) in NUMPY:
        return map_numpy(path).dtype.kind != "c" and path.suffix in NUMPY
    return extension(path) in GEOTIFF and is_ordinary_picture(path)


def _layer(scan: Scan) -> tuple[Any, ...]:
    settings = place(scan.header, scan.data.ndim) | {"name": scan.name}
    if scan.header.role == "labels" and scan.data.dtype.kind in "iu":
        return scan.data, settings, "labels"
    low, high = contrast_limits(scan.data, outliers=0)
    if scan.header.role == "phase" or 0.99 * tau < high - low < 1.001 * tau:
        in_radians = scan.header.period == tau and max(-low, high) < 1.001 * np.pi
        settings |= {"colormap": "twilight_shifted", "contrast_limits": (-np.pi, np.pi) if in_radians else (low, high)}
    else:
        settings["contrast_limits"] = contrast_limits(scan.data)
    return scan.data, settings | {"rgb": False}, "image"
