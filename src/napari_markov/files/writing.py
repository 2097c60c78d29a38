"""`write`."""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_numbers
from napari_markov.core.lazy import as_lazy, is_lazy
from napari_markov.files.chunks import Sink
from napari_markov.files.names import NIFTI, NUMPY, ZARR, extension
from napari_markov.files.scan import FileError, Header, Scan
from napari_markov.files.sidecar import sidecar_beside
from napari_markov.files.targets import check_format, check_writable, whole_or_nothing


def write(
    path: str | PathLike[str],
    data: ArrayLike,
    like: Scan | Header | None = None,
    *,
    labels: bool | None = None,
    sidecar: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Save an array on the grid of a scan that was read. The file appears whole or not at all.

    Parameters
    ----------
    path : str or path
        Its extension chooses the format: ``.nii``, ``.nii.gz``, ``.tif``, ``.npy``, ``.zarr``, or for ENVI
        ``.img``, ``.bin``, ``.dat``, ``.envi`` or ``.unw``.
    data : array
        Its last axes are those of ``like.data``; any before them are a stack. A Dask array is computed block by block.
    like : Scan or Header, optional
        Gives the voxel order, affine and units, or the CRS, transform or control points, no-data and tags.
    labels : bool, optional
        Mark a NIfTI file as a label map. By default, booleans are, and so are integers if `like` is one.
    sidecar : mapping, optional
        Fields for a BIDS sidecar, which is saved beside the file as JSON.
    overwrite : bool
        Replace a file that exists.
    """
    array = (as_lazy if is_lazy(data) else as_numbers)("data", data, complex_allowed=True)
    header = like.header if isinstance(like, Scan) else like or Header()
    if labels is None:
        labels = array.dtype == bool or (array.dtype.kind in "iu" and header.role == "labels")
    write_together([Image(Path(path), array, header, labels, sidecar)], overwrite)


class Image(NamedTuple):
    path: Path
    data: Any
    header: Header
    labels: bool
    sidecar: Mapping[str, Any] | None = None


def write_together(
    images: Sequence[Image],
    overwrite: bool,
    others: Sequence[Any] = (),
    workers: int | None = None,
    progress: Callable[[float], object] = lambda _: None,
) -> list[Any]:
    """No file appears until all are complete. Returns the `others`, computed in the same pass if they are lazy."""
    for path, data, header, *_ in images:
        check_writable(path, overwrite)
        check_format(path, header.grid)
        spatial = header.grid.shape if header.grid else data.shape[-2:]
        if data.ndim < 2 or not data.size or data.shape[-len(spatial) :] != spatial:
            raise FileError(path, f"cannot hold data of shape {data.shape}: it must be an image on the grid {spatial}")
    with ExitStack() as drafts, ExitStack() as sinks_open:
        arrays, sinks = [], []
        for path, data, header, labels, sidecar in images:
            draft, portable = drafts.enter_context(whole_or_nothing(path, overwrite)), _portable(data)
            if sidecar is not None:
                sidecar_beside(draft).write_text(json.dumps(dict(sidecar), indent=2) + "\n", encoding="utf-8")
            if is_lazy(data) or extension(path) in ZARR:
                arrays.append(as_lazy("data", portable, complex_allowed=True))
                sinks.append(sinks_open.enter_context(_sink(draft, data.shape, portable.dtype, header, labels)))
            else:
                _write_draft(draft, portable, header, labels)
        if not arrays:
            return list(others)
        from napari_markov.files.streaming import stream

        return stream(arrays, sinks, others, workers, progress)


@contextmanager
def _sink(path: Path, shape: tuple[int, ...], dtype: Any, header: Header, labels: bool) -> Iterator[Sink]:
    if extension(path) in ZARR:
        from napari_markov.files.stores import store_sink

        with store_sink(path, shape, dtype, header, labels) as sink:
            yield sink
    elif extension(path) in NIFTI + NUMPY:  # these are written in order, so the blocks wait in a scratch file
        with tempfile.TemporaryFile(dir=path.parent) as scratch:
            mapped = np.memmap(scratch, dtype, "w+", shape=shape)
            yield mapped.__setitem__
            _write_draft(path, mapped, header, labels)
    else:
        from napari_markov.files.raster_writing import raster_sink

        with raster_sink(path, shape, dtype, header) as sink:
            yield sink


def _write_draft(path: Path, array: Array, header: Header, labels: bool) -> None:
    if extension(path) in NUMPY:
        with path.open("wb") as file:
            np.save(file, getattr(header.grid, "to_stored", np.asarray)(array))
    elif extension(path) in NIFTI:
        from napari_markov.files import nifti
        from napari_markov.files.nifti_grid import NiftiGrid, upright_grid

        if isinstance(header.grid, NiftiGrid):
            nifti.write_nifti(path, array, header.grid, labels)
        else:
            volume = array if array.ndim > 2 else array[None]
            nifti.write_nifti(path, volume, upright_grid(volume.shape[-3:], np.ones(3), np.zeros(3)), labels)
    else:
        from napari_markov.files.raster_writing import write_raster

        write_raster(path, array, header)


def _portable(array: Array) -> Array:
    """In a type that every format, and the programs that read it, can take."""
    if array.dtype.kind == "f":
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    if array.dtype == bool:
        return array.astype(np.uint8)
    if array.dtype == np.int8:
        return array.astype(np.int16)
    if (
        array.dtype.kind in "iu"
        and array.itemsize > 4
        and not is_lazy(array)
        and -(2**31) <= array.min() <= array.max() < 2**31
    ):
        return array.astype(np.int32)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
