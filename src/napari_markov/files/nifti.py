"""NIfTI, through nibabel."""

import shutil
import tempfile
import zlib
from dataclasses import replace
from math import prod, tau
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from napari_markov.core.arrays import Array, Box
from napari_markov.core.checks import check_memory
from napari_markov.core.lazy import CHUNK_PIXELS, Lazy, is_lazy
from napari_markov.files.chunks import glance, in_chunks, wants_chunks
from napari_markov.files.labels import as_labels
from napari_markov.files.names import NIFTI, extension, stem
from napari_markov.files.nifti_grid import NiftiGrid
from napari_markov.files.scan import FileError, Scan
from napari_markov.files.sidecar import read_sidecar

_BEST_COMPRESSION = 1032  # of deflate
_UNREADABLE = (ImageFileError, HeaderDataError, EOFError, OSError, zlib.error, ValueError, OverflowError)
_unpacked: list[tempfile.TemporaryDirectory[str]] = []  # kept until the program ends, for lazy arrays to read


def read_nifti(path: Path, lazy: bool | None = False) -> Scan:
    try:
        image: Any = nibabel.load(path)
    except _UNREADABLE as error:
        raise FileError(path, "is not a NIfTI file, or its header is damaged") from error
    _check_claims(path, image)
    if not wants_chunks(lazy, image.shape):
        check_memory(str(path), image.shape, 2 * prod(image.shape) * max(image.get_data_dtype().itemsize, 4))
    grid, header = NiftiGrid(image.header), read_sidecar(path)
    try:
        stored = _in_chunks(path, image) if wants_chunks(lazy, image.shape) else _whole(path, image)
    except _UNREADABLE as error:
        raise FileError(path, f"is truncated or damaged: {error}") from error
    data = grid.from_stored(stored)
    if (
        header.period == tau
        and data.dtype.kind != "c"
        and (abs(glance(data) if is_lazy(data) else data) > 1.001 * tau).any()
    ):
        header = replace(header, period=None)  # scanner units under a sidecar that says radians, or unwrapped already
    declared = image.header.get_intent()[0] == "label"
    if (declared or header.role == "image") and (labels := as_labels(data, stem(path), declared)) is not None:
        data, header = labels, replace(header, role="labels")
    axes = tuple(range(data.ndim - 3, data.ndim))
    return Scan(
        data, stem(path), replace(header, grid=grid, axes=axes, spacing=grid.placement.scale, sources=(path.resolve(),))
    )


def _type_of(proxy: Any) -> Any:
    scaled = (proxy.slope, proxy.inter) != (1, 0)
    return np.promote_types(proxy.dtype, np.float32) if scaled else proxy.dtype.newbyteorder("=")


def _whole(path: Path, image: Any) -> Array:
    with ImageOpener(str(path)) as file:
        proxy = type(image).from_stream(file.fobj).dataobj
        # nibabel may have mapped the file, which a save can replace.
        data = np.asarray(proxy, _type_of(proxy)).copy("F")
        if extension(path) == NIFTI[0]:
            file.read()  # gzip checks its sum only at the end
    return data


def _in_chunks(path: Path, image: Any) -> Lazy:
    if extension(path) == NIFTI[0]:  # gzip cannot seek
        _unpacked.append(tempfile.TemporaryDirectory(prefix="napari-markov-"))
        with ImageOpener(str(path)) as packed, (path := Path(_unpacked[-1].name, "image.nii")).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        _check_claims(path, image)
    shape = image.shape[::-1]
    unit = [1 if axis < len(shape) - 3 else length for axis, length in enumerate(shape)]
    if len(shape) >= 3:
        unit[-3] = min(unit[-3], max(8 * CHUNK_PIXELS // prod(shape[-2:]), 1))
    return in_chunks(_read_box, path, shape, _type_of(image.dataobj), unit).T


def _read_box(path: Path, box: Box) -> Array:
    image: Any = nibabel.load(path, mmap=False)
    return np.asarray(image.dataobj[box[::-1]]).T


def _check_claims(path: Path, image: Any) -> None:
    if not isinstance(image, nibabel.Nifti1Image) or image.get_data_dtype().kind not in "iufc":
        raise FileError(path, "holds colour or surface data, not a volume of numbers")
    shape, affine = tuple(map(int, image.shape)), image.affine
    if min(shape) < 1 or not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise FileError(path, "has a damaged header: its shape or its affine spans no volume")
    claimed, size = image.dataobj.offset + prod(shape) * image.get_data_dtype().itemsize, path.stat().st_size
    if claimed > size * (_BEST_COMPRESSION if extension(path) == NIFTI[0] else 1):
        raise FileError(path, f"is truncated: its header claims {claimed:,} bytes, and the file has {size:,}")


def write_nifti(path: Path, data: Array, grid: NiftiGrid, labels: bool) -> None:
    header = grid.header.copy()
    header.set_data_dtype(data.dtype)
    header.set_intent("label" if labels else "none")
    header["cal_min"] = header["cal_max"] = 0  # the source's display range
    kind = nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    # With no affine given, the header's qform and sform both stay as they were.
    kind(grid.to_stored(data), None, header).to_filename(path)
