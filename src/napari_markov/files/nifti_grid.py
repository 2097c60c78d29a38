"""A volume's place in the scanner, and the order of its voxels on disk."""

import base64
from dataclasses import dataclass
from math import prod
from typing import Any

import nibabel
import numpy as np
from nibabel import affines, orientations

from napari_markov.core.arrays import Array
from napari_markov.core.lazy import is_lazy
from napari_markov.files.scan import Grid, PixelSize, Placement

# Reversed, these make an axial slice with anterior up and the subject's right on the right.
_SHOWN = orientations.axcodes2ornt("RPS")
_WORLD_SIGNS = np.array([1, -1, 1])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_SAME_PLACE = 0.05  # voxels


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


def upright_grid(shape: tuple[int, ...], scale: Array, translate: Array) -> NiftiGrid:
    """For a volume that came from no NIfTI file: the grid that would be shown where it is."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape[::-1])
    affine = affines.from_matvec(np.diag(_WORLD_SIGNS * scale[::-1]), _WORLD_SIGNS * translate[::-1])
    header.set_qform(affine, "aligned")
    header.set_sform(affine, "aligned")
    return NiftiGrid(header)
