"""GeoTIFF, and the formats of SAR processors, through rasterio."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from napari_markov.core.arrays import Array, Box
from napari_markov.core.checks import check_memory
from napari_markov.core.lazy import Lazy
from napari_markov.files.chunks import halvings, in_chunks, wants_chunks
from napari_markov.files.labels import as_labels
from napari_markov.files.names import extension, stem
from napari_markov.files.raster_grid import RasterGrid
from napari_markov.files.scan import FileError, Header, Role, Scan

_FLAT_BINARY = ("ENVI", "ISCE", "ROI_PAC", "EHdr")
# Header fields that describe the bytes of one file, and would be untrue of another.
_LAYOUT = {
    *("samples", "lines", "bands", "header_offset", "file_type", "data_type", "interleave", "byte_order", "map_info"),
    *("coordinate_system_string", "projection_info", "band_names", "data_ignore_value", "description", "geo_points"),
}
_WAVELENGTH_TAGS = ("WAVELENGTH_METRES", "WAVELENGTH", "RADAR_WAVELENGTH")
_RADAR_BAND = (0.001, 2)  # metres; the same tags hold nanometres in optical products
_WORTH_OVERVIEWS = 2**22  # pixels
_opening = threading.Lock()  # the filters of warnings are the whole process's


class UnknownFormatError(FileError):
    """No driver knows the file."""


@contextmanager
def open_raster(path: Path, *arguments: Any, **options: Any) -> Iterator[Any]:
    with _opening, warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)  # radar coordinates are no fault
        dataset = rasterio.open(path.absolute(), *arguments, **options)
    with dataset:
        yield dataset


def is_ordinary_picture(path: Path) -> bool:
    """Whether a viewer that knows nothing of maps would lose nothing."""
    try:
        with open_raster(path) as dataset:
            tags = [key for key in dataset.tags() if not key.startswith("TIFFTAG_")]
            plain = not (_location(dataset) or tags or any(dataset.descriptions)) and dataset.nodata is None
            plain &= dataset.count > 1 or not wants_chunks(None, dataset.shape)
            return plain and "complex" not in dataset.dtypes[0] and not _is_band_stack(dataset)
    except RasterioError:
        return False


def _is_band_stack(dataset: Any) -> bool:
    return bool(dataset.count > 1 and dataset.colorinterp[0].name != "red")


def read_raster(path: Path, lazy: bool | None) -> Scan:
    opened = False
    try:
        with open_raster(path) as dataset:
            opened = True
            return _read_dataset(path, dataset, lazy)
    except RasterioError as error:
        if not opened and "not recognized as" in str(error):
            raise UnknownFormatError(path, f"is not a {extension(path)} image, or its header is damaged") from error
        raise FileError(path, f"is truncated or damaged: {error.__cause__ or error}") from error


def _read_dataset(path: Path, dataset: Any, lazy: bool | None) -> Scan:
    if not dataset.count:
        raise FileError(path, "holds several datasets and no image of its own: save the one you want as GeoTIFF")
    shape = (dataset.count, *dataset.shape)
    itemsize = max(4 if kind == "complex_int16" else np.dtype(kind).itemsize for kind in dataset.dtypes)
    _check_size(path, dataset, prod(shape) * itemsize)
    if wants_chunks(lazy, shape) or (lazy is None and dataset.overviews(1) and prod(shape) > _WORTH_OVERVIEWS):
        data, *levels = (_level(path, dataset, factor) for factor in _factors(dataset))
    else:
        check_memory(str(path), shape, 2 * prod(shape) * max(itemsize, 4))
        data, levels = _read_bands(dataset), []
    role: Role = "image"
    if dataset.driver in _FLAT_BINARY and extension(path) == ".cor" and dataset.count == 2:
        role = "magnitude and coherence"
    elif not any(dataset.units) and (labels := as_labels(data, stem(path))) is not None:
        data, role, levels = labels, "labels", [np.nan_to_num(level).astype(labels.dtype) for level in levels]
    data, *levels = (bands[0] if len(bands) == 1 else bands for bands in (data, *levels))
    tags = {key: value for key, value in dataset.tags(ns=dataset.driver).items() if key not in _LAYOUT} | dataset.tags()
    bands = list(zip(dataset.descriptions, map(dataset.tags, dataset.indexes), strict=True))
    grid = RasterGrid(dataset.shape, _location(dataset), dataset.nodata, bands)
    axes, units = (data.ndim - 2, data.ndim - 1), dataset.units[0] or tags.get("DATA_UNITS")
    sources = tuple(Path(name).resolve() for name in dataset.files)
    header = Header(grid, role, axes, wavelength=_wavelength(tags), units=units, tags=tags, sources=sources)
    return Scan(data, stem(path), header, tuple(levels))


def _factors(dataset: Any) -> list[int]:
    """Those of the file's overviews, and then halvings, for which GDAL skips pixels."""
    factors = [1, *dataset.overviews(1)]
    return factors + halvings(dataset.shape, 2 * factors[-1])


def _level(path: Path, dataset: Any, factor: int) -> Lazy:
    shape = (dataset.count, *(-(-length // factor) for length in dataset.shape))
    dtype = _read_bands(dataset, window=((0, 1), (0, 1))).dtype
    if _has_mask(dataset):
        dtype = np.promote_types(dtype, np.float32)
    return in_chunks(partial(_read_box, factor), path, shape, dtype, (1, *dataset.block_shapes[0]))


def _read_box(factor: int, path: Path, box: Box) -> Array:
    try:
        with open_raster(path) as dataset:
            window = tuple(
                (s.start * factor, min(s.stop * factor, n)) for s, n in zip(box[1:], dataset.shape, strict=True)
            )
            shape = tuple(span.stop - span.start for span in box[1:])
            return _read_bands(dataset, box[0], window=window, out_shape=shape)
    except RasterioError as error:
        raise FileError(path, f"is truncated or damaged: {error.__cause__ or error}") from error


def _check_size(path: Path, dataset: Any, claimed: int) -> None:
    """GDAL reads the missing end of a flat binary file as zeros."""
    if dataset.driver in _FLAT_BINARY and dataset.tags(ns="ENVI").get("file_compression", "0") == "0":
        size, claimed = path.stat().st_size, claimed + int(dataset.tags(ns="ENVI").get("header_offset", 0))
        if size >= claimed + max(claimed // dataset.height, 2):  # GDAL writes no fewer than two
            raise FileError(path, f"does not match its header, which claims {claimed:,} of its {size:,} bytes")
    elif dataset.driver == "VRT" and "VRTRawRasterBand" in str(dataset.tags(ns="xml:VRT")):
        size = sum(Path(name).stat().st_size for name in dataset.files[1:] if Path(name).is_file())
    else:
        return
    if size < claimed:
        raise FileError(path, f"is truncated: its header claims {claimed:,} bytes, and there are {size:,}")


def _has_mask(dataset: Any) -> bool:
    return any(flags[0].name != "all_valid" for flags in dataset.mask_flag_enums)


def _read_bands(dataset: Any, bands: slice = slice(None), **part: Any) -> Array:
    """In physical units, with NaN at no-data."""
    indexes, missing = dataset.indexes[bands], None
    if len(set(dataset.dtypes)) == 1:
        data: Array = dataset.read(indexes, **part)
    else:
        data = np.stack([dataset.read(index, **part) for index in indexes])
    if data.dtype.kind == "c" and dataset.nodata is not None:
        missing = data == dataset.nodata  # GDAL's own mask looks at the real part only
    elif _has_mask(dataset) and not np.isnan(dataset.nodata or 0):
        missing = dataset.read_masks(indexes, **part) == 0
    floats = np.promote_types(data.dtype, np.float32)
    if set(dataset.scales) != {1} or set(dataset.offsets) != {0}:
        scales, offsets = (np.array(values, floats)[bands, None, None] for values in (dataset.scales, dataset.offsets))
        data = data * scales + offsets
    if missing is not None and missing.any():
        data = data.astype(floats, copy=False)
        data[missing] = np.nan
    return data


def _location(dataset: Any) -> dict[str, Any]:
    location = {"rpcs": dataset.rpcs} if dataset.rpcs else {}
    points, crs = dataset.gcps
    if dataset.crs or not dataset.transform.is_identity:
        return location | {"crs": dataset.crs, "transform": dataset.transform}
    return location | {"crs": crs or rasterio.CRS(), "gcps": points} if points else location


def _wavelength(tags: dict[str, str]) -> float | None:
    for key, value in tags.items():
        with suppress(ValueError):
            if key.upper() in _WAVELENGTH_TAGS and _RADAR_BAND[0] <= float(value) <= _RADAR_BAND[1]:
                return float(value)
    return None
