"""Saving GeoTIFF and ENVI, at once or block by block."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from napari_markov.core.arrays import Array, Box
from napari_markov.files.chunks import Sink
from napari_markov.files.names import ENVI, extension
from napari_markov.files.raster import open_raster
from napari_markov.files.raster_grid import RasterGrid
from napari_markov.files.scan import Header

_CACHE_BYTES = 2**27  # GDAL would otherwise hold written blocks in a twentieth of the machine's memory


def write_raster(path: Path, data: Array, header: Header) -> None:
    bands, nodata = _mark_no_data(data.reshape(-1, *data.shape[-2:]), getattr(header.grid, "nodata", None))
    with _created(path, bands.shape, bands.dtype, header, nodata) as dataset:
        dataset.write(bands)


@contextmanager
def raster_sink(path: Path, shape: tuple[int, ...], dtype: Any, header: Header) -> Iterator[Sink]:
    """No-data is NaN, the one marker that is safe before all the values are known."""
    is_tiff, numbers = extension(path) not in ENVI, np.arange(1, prod(shape[:-2]) + 1).reshape(shape[:-2])
    unfinished = path.with_name("unfinished") if is_tiff else path  # so that a killed run leaves no likely name
    layout = {"tiled": True, "interleave": "band"} if is_tiff else {}
    nodata = np.nan if np.dtype(dtype).kind == "f" else None
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES),
        _created(unfinished, (numbers.size, *shape[-2:]), dtype, header, nodata, **layout) as dataset,
    ):

        def put(box: Box, block: Array) -> None:
            window = tuple((span.start, span.stop) for span in box[-2:])
            dataset.write(block.reshape(-1, *block.shape[-2:]), numbers[box[:-2]].ravel().tolist(), window=window)

        yield put
    unfinished.rename(path)


@contextmanager
def _created(
    path: Path, shape: tuple[int, ...], dtype: Any, header: Header, nodata: float | None, **layout: Any
) -> Iterator[Any]:
    count, height, width = shape
    grid = header.grid if isinstance(header.grid, RasterGrid) else RasterGrid(shape[1:], {})
    # ENVI's header is named after the whole file name, so that it cannot replace the input's.
    options = (
        {"driver": "ENVI", "suffix": "add"} if extension(path) in ENVI else {"driver": "GTiff", "bigtiff": "if_safer"}
    )
    size = {"count": count, "height": height, "width": width, "dtype": dtype}
    with open_raster(path, "w", nodata=nodata, **size, **options, **layout, **grid.location) as dataset:
        dataset.update_tags(**_still_true(header.tags, header.units))
        if header.units:
            dataset.units = [header.units] * count
        for index, (description, tags) in enumerate(grid.bands if len(grid.bands) == count else [], 1):
            dataset.set_band_description(index, description or "")
            dataset.update_tags(index, **_still_true(tags, header.units))
        yield dataset


def _mark_no_data(bands: Array, nodata: float | None) -> tuple[Array, float | None]:
    """The source's marker, unless valid data could be taken for it. Zero is an ordinary value of most results."""
    if bands.dtype.kind in "iu":
        limits = np.iinfo(bands.dtype)
        return bands, nodata if nodata and limits.min <= nodata <= limits.max and nodata not in bands else None
    if nodata and abs(nodata) <= float(np.finfo(bands.dtype).max) and nodata not in bands:
        return np.where(np.isnan(bands), nodata, bands), nodata
    return bands, np.nan if nodata is not None or np.isnan(bands).any() else None


def _still_true(tags: Any, units: str | None) -> dict[str, str]:
    """Without statistics, and the two names that rasterio takes for its own arguments."""
    kept = {
        key: value for key, value in tags.items() if not key.startswith("STATISTICS_") and key not in ("ns", "bidx")
    }
    if kept.pop("DATA_UNITS", None) and units:
        kept["DATA_UNITS"] = units
    return kept
