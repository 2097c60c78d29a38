"""Files to layers."""

from collections.abc import Callable, Sequence
from math import tau
from pathlib import Path
from typing import Any

import numpy as np
from napari_builtins.io import magic_imread

from napari_markov.core.arrays import Array
from napari_markov.core.lazy import is_lazy
from napari_markov.files.arrays import map_numpy
from napari_markov.files.chunks import wants_chunks
from napari_markov.files.dicom import NoDicomError
from napari_markov.files.names import GEOTIFF, NUMPY, ZARR, extension
from napari_markov.files.raster import is_ordinary_picture
from napari_markov.files.reading import DICOM, check_readable, is_dicom_folder, read, read_dicom
from napari_markov.files.scan import Header, Scan
from napari_markov.files.stacking import stack_scans
from napari_markov.layer_io.contrast import contrast_limits, thumbnail
from napari_markov.layer_io.placing import place

Paths = str | Sequence[str]


def get_reader(path: Paths) -> Callable[[Paths], list[tuple[Any, ...]]]:
    """Every path is accepted, so that a bad file gets its own message and not napari's general one."""
    return read_layers


def read_layers(given: Paths) -> list[tuple[Any, ...]]:
    """Several paths are napari's "open as a stack"."""
    paths = [Path(given)] if isinstance(given, str) else [Path(name) for name in given]
    if all(map(_is_for_napari, paths)):
        data = magic_imread(given)
        look = _look(data, Header()) if isinstance(data, np.ndarray) and data.dtype.kind == "f" else {}
        return [(data, look) if "colormap" in look else (data,)]
    if is_dicom_folder(paths[0]) or extension(paths[0]) in DICOM:
        try:
            scans = [scan for folder in paths for scan in read_dicom(folder)]
        except NoDicomError:
            if not any(extension(file) in (*GEOTIFF, ".png", ".jpg", *NUMPY) for file in paths[0].glob("*")):
                raise
            return [(magic_imread(given),)]
    else:
        scans = [_read_one(paths[0]) if len(paths) == 1 else _read_stack(paths)]
    return [_layer(part) for scan in scans for part in scan.parts()]


def _read_one(path: Path) -> Scan:
    return read(path, lazy=None)


def _read_stack(paths: list[Path]) -> Scan:
    """Many files are large together, however small each is."""
    first = _read_one(paths[0])
    lazy = wants_chunks(None, (len(paths), *first.data.shape)) or is_lazy(first.data)
    return stack_scans(paths, [read(path, lazy=lazy) for path in paths])


def _is_for_napari(path: Path) -> bool:
    if path.is_dir():
        if extension(path) not in ZARR:
            return False
        from napari_markov.files.stores import is_loose_group

        return is_loose_group(path)
    check_readable(path)
    if extension(path) in NUMPY:
        mapped = map_numpy(path)
        return mapped.dtype.kind != "c" and path.suffix in NUMPY and not wants_chunks(None, mapped.shape)
    return extension(path) in GEOTIFF and is_ordinary_picture(path)


def _layer(scan: Scan) -> tuple[Any, ...]:
    settings = place(scan.header, scan.data.ndim) | {"name": scan.name, "multiscale": bool(scan.levels)}
    if scan.header.role == "labels" and scan.data.dtype.kind in "iu":
        return scan.pyramid(), settings, "labels"
    return scan.pyramid(), settings | _look(thumbnail(scan), scan.header) | {"rgb": False}, "image"


def _look(sample: Array, header: Header) -> dict[str, Any]:
    low, high = contrast_limits(sample, outliers=0)
    if header.role != "phase" and not 0.99 * tau < high - low < 1.001 * tau:
        return {"contrast_limits": contrast_limits(sample)}
    in_radians = header.period == tau and max(-low, high) < 1.001 * np.pi
    return {"colormap": "twilight_shifted", "contrast_limits": (-np.pi, np.pi) if in_radians else (low, high)}
