"""NIfTI, through nibabel."""

import base64
import shutil
import tempfile
import zlib
from dataclasses import dataclass, replace
from math import prod, tau
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import affines, orientations
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from napari_markov.core.arrays import Array, Box
from napari_markov.core.checks import check_memory
from napari_markov.core.lazy import CHUNK_PIXELS, Lazy, is_lazy
from napari_markov.files.chunks import glance, in_chunks, wants_chunks
from napari_markov.files.labels import as_labels
from napari_markov.files.names import NIFTI, extension, stem
from napari_markov.files.scan import FileError, Grid, PixelSize, Placement, Scan
from napari_markov.files.sidecar import read_sidecar

# Reversed, these make an axial slice with anterior up and the subject's right on the right.
_SHOWN = orientations.axcodes2ornt("RPS")
_WORLD_SIGNS = np.array([1, -1, 1])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_BEST_COMPRESSION = 1032  # of deflate
_SAME_PLACE = 0.05  # voxels
_UNREADABLE = (ImageFileError, HeaderDataError, EOFError, OSError, zlib.error, ValueError, OverflowError)
_unpacked: list[tempfile.TemporaryDirectory[str]] = []  # kept until the program ends, for lazy arrays to read


@dataclass(frozen=True, eq=False)
class NiftiGrid:
    header: Any  # the file's, whole

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(self._stored_shape[axis]) for axis in np.argsort(self._reordering[:, 0]))[::-1]

    @property
    def affine(self) -> Array:
        """From a scan's reversed spatial indices to millimetres."""
        affine = self.header.get_best_affine() @ orientations.inv_ornt_aff(self._reordering, self._stored_shape)
        return np.asarray(affine[:3] * _MILLIMETRES.get(self.header.get_xyzt_units()[0], 1))

    @property
    def placement(self) -> Placement:
        """An oblique volume is turned upright about its centre."""
        sizes, middle = np.linalg.norm(self.affine[:, :3], axis=0), (np.array(self.shape[::-1]) - 1) / 2
        corner = _WORLD_SIGNS * (self.affine @ [*middle, 1]) - sizes * middle
        return Placement(tuple(sizes[::-1].tolist()), tuple(corner[::-1].tolist()), ("S", "P", "R"), "mm")

    @property
    def pixel_size(self) -> PixelSize:
        return PixelSize(abs(float(np.linalg.det(self.affine[:, :3]))), "mm³")

    def difference(self, other: Grid) -> str | None:
        if not isinstance(other, NiftiGrid):
            return "only one of them is NIfTI"
        corners = np.array([[*corner, 1] for corner in np.ndindex(2, 2, 2)]) * [*self.shape[::-1], 1]
        apart = np.linalg.norm(corners @ (self.affine - other.affine).T, axis=1).max()
        return (
            f"their corners lie up to {apart:.3g} mm apart" if apart > _SAME_PLACE * min(self.placement.scale) else None
        )

    def to_json(self) -> dict[str, Any]:
        return {"nifti_header": base64.b64encode(self.header.binaryblock).decode()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "NiftiGrid":
        block = base64.b64decode(fields["nifti_header"])
        return cls(
            (nibabel.Nifti1Header if len(block) == nibabel.Nifti1Header.sizeof_hdr else nibabel.Nifti2Header)(block)
        )

    def from_stored(self, data: Array) -> Array:
        """nibabel's own reorienting would load a Dask array."""
        volumes = data[(..., *[None] * (3 - data.ndim))]
        volumes = volumes.squeeze(tuple(axis for axis in range(3, data.ndim) if data.shape[axis] == 1))
        flipped = volumes[tuple(slice(None, None, int(way)) for way in self._reordering[:, 1])]
        turned = flipped.transpose(*np.argsort(self._reordering[:, 0]).tolist(), *range(3, volumes.ndim)).T
        return turned if is_lazy(turned) else np.ascontiguousarray(turned)

    def to_stored(self, data: Array) -> Array:
        volumes: Array = orientations.apply_orientation(data.T, orientations.ornt_transform(_SHOWN, self._orientation))
        stored = self.header.get_data_shape()
        return volumes.reshape(stored, order="F") if volumes.size == prod(stored) else volumes

    @property
    def _stored_shape(self) -> tuple[int, ...]:
        return (*self.header.get_data_shape(), 1, 1)[:3]

    @property
    def _orientation(self) -> Array:
        return np.asarray(orientations.io_orientation(self.header.get_best_affine()))

    @property
    def _reordering(self) -> Array:
        return np.asarray(orientations.ornt_transform(self._orientation, _SHOWN))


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


def upright_grid(shape: tuple[int, ...], scale: Array, translate: Array) -> NiftiGrid:
    """For a volume that came from no NIfTI file: the grid that would be shown where it is."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape[::-1])
    affine = affines.from_matvec(np.diag(_WORLD_SIGNS * scale[::-1]), _WORLD_SIGNS * translate[::-1])
    header.set_qform(affine, "aligned")
    header.set_sform(affine, "aligned")
    return NiftiGrid(header)


def write_nifti(path: Path, data: Array, grid: NiftiGrid, labels: bool) -> None:
    header = grid.header.copy()
    header.set_data_dtype(data.dtype)
    header.set_intent("label" if labels else "none")
    header["cal_min"] = header["cal_max"] = 0  # the source's display range
    kind = nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    # With no affine given, the header's qform and sform both stay as they were.
    kind(grid.to_stored(data), None, header).to_filename(path)
