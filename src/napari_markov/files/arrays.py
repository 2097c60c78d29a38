"""Files that hold an array and no geometry: NumPy's, TIFFs of several pages, and flat binary with no header."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

from napari_markov.core.arrays import Array, Box
from napari_markov.core.checks import check_memory
from napari_markov.files.chunks import in_chunks, wants_chunks
from napari_markov.files.names import stem
from napari_markov.files.scan import FileError, Header, Scan


def map_numpy(path: Path) -> Array:
    """Mapping checks the header against the file's size, and reads no data."""
    try:
        mapped: Array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise FileError(path, f"is truncated, or is not a NumPy array of numbers: {error}") from error
    if mapped.dtype.kind not in "buifc" or not mapped.ndim or not mapped.size:
        raise FileError(path, f"holds {mapped.dtype} of shape {mapped.shape}, not an image of numbers")
    return mapped


def read_numpy(path: Path, lazy: bool | None) -> Scan:
    return _load(path, map_numpy, Header(), lazy)


def read_raw(path: Path, width: int, dtype: np.dtype[np.generic], lazy: bool | None) -> Scan:
    size, row = path.stat().st_size, width * dtype.itemsize
    if size % row:
        cause = f"has {size:,} bytes, which is no whole number of rows of {width} {dtype.name} values"
        raise FileError(path, cause)
    return _load(path, partial(np.memmap, dtype=dtype, mode="r", shape=(size // row, width)), Header(axes=(0, 1)), lazy)


def _load(path: Path, mapping: Callable[[Path], Array], header: Header, lazy: bool | None) -> Scan:
    mapped = mapping(path)
    dtype = mapped.dtype.newbyteorder("=")
    if wants_chunks(lazy, mapped.shape):
        row = (*[1] * (mapped.ndim - 1), mapped.shape[-1])
        return Scan(in_chunks(partial(_copy_of, mapping), path, mapped.shape, dtype, row), stem(path), header)
    check_memory(str(path), mapped.shape, mapped.nbytes)
    return Scan(np.array(mapped, dtype), stem(path), header)


def _copy_of(mapping: Callable[[Path], Array], path: Path, box: Box) -> Array:
    return np.array(mapping(path)[box])


def read_pages(path: Path) -> Scan | None:
    """None unless the TIFF is a stack of pages, of which GDAL would read the first alone."""
    try:
        with tifffile.TiffFile(path) as file:
            if not file.series or len(file.series[0]) < 2 or file.is_geotiff:
                return None
            series = file.series[0]
            shape, size = series.shape, series.nbytes
    except (ValueError, OSError, RuntimeError):
        return None  # the raster reader says what is wrong with it
    check_memory(str(path), shape, size)
    try:
        return Scan(tifffile.imread(path), stem(path), Header())
    except (ValueError, OSError, RuntimeError) as error:
        raise FileError(path, f"is truncated or damaged: {error}") from error
