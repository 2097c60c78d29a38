"""Any image as a volume of three axes, cut into bands for the threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from napari_markov.core.arrays import Array, Box

if TYPE_CHECKING:
    from napari_markov.core.job import Job

Shape = tuple[int, ...]
Band = tuple[int, int, int, int]  # the first and the end plane, then row

_SHORT_ROW = 32  # pixels; the vectorised loops run along rows
_BAND_PIXELS = 2**17, 2**19  # a band's working set should stay in cache, but be worth a thread's waking


@dataclass(frozen=True)
class Layout:
    """The order in which the kernels see an image's axes: those of length one first, and a long one last."""

    given: Shape

    @property
    def shape(self) -> Shape:
        return tuple(self._padded[axis] for axis in self._order)

    def inward(self, array: Array) -> Array:
        """A view of an array that ends in the image's axes."""
        lead = array.ndim - len(self.given)
        padded = array[(*[slice(None)] * lead, *[None] * (3 - len(self.given)))]
        return padded.transpose(*range(lead), *(lead + axis for axis in self._order))

    def outward(self, array: Array) -> Array:
        lead = array.ndim - 3
        restored: Any = array.transpose(*range(lead), *(lead + np.argsort(self._order)).tolist())
        return cast(Array, restored[(*[slice(None)] * lead, *[0] * (3 - len(self.given)))])

    def voxel(self, spacing: Sequence[float] | Array | None) -> Array:
        """The voxel's sides in units of its shortest. Along an axis of length one, that is 1."""
        sides = np.concatenate([np.ones(3), () if spacing is None else spacing])[-3:][self._order]
        long = np.greater(self.shape, 1)
        return np.where(long, sides / np.min(sides, where=long, initial=sides.max()), 1)

    @property
    def _padded(self) -> Shape:
        return (1, 1, *self.given)[-3:]

    @property
    def _order(self) -> list[int]:
        lengths = self._padded
        return sorted(range(3), key=lambda axis: lengths[axis] if lengths[-1] < _SHORT_ROW else lengths[axis] > 1)


def bands(shape: Shape) -> list[Band]:
    """Whole planes, or the rows of a single one, so that each band is contiguous in memory."""
    return _bands(shape, 2 * -(-prod(shape) // _BAND_PIXELS[shape[0] > 1]))


def _bands(shape: Shape, count: int) -> list[Band]:
    planes, rows, _ = shape
    length = planes if planes > 1 else rows
    limits = sorted({length * step // count for step in range(count + 1)})
    return [(first, end, 0, rows) if planes > 1 else (0, 1, first, end) for first, end in pairwise(limits)]


def halves(shape: Shape) -> list[Band]:
    """For sums that each thread must keep apart, and that cost as much to add up as a small band does to make."""
    return _bands(shape, 1 + (prod(shape) > _BAND_PIXELS[0]))


def by_bands(formula: Callable[..., Array], *arrays: Array, job: "Job", out: Array | None = None) -> Array:
    """A NumPy formula for each pixel on its own, on every thread and with its temporaries in the cache.

    The arrays end in one volume's three axes, and so does the result.
    """
    shape = arrays[0].shape[-3:]
    boxes: list[Any] = [(..., *box_of_band(band)) for band in bands(shape)]
    if out is None:
        if prod(shape) < _BAND_PIXELS[0]:
            return np.ascontiguousarray(formula(*arrays))
        kind = formula(*(array[..., :0, :, :] for array in arrays))
        out = np.empty((*kind.shape[:-3], *shape), kind.dtype)
    job.part(0).map(lambda box: out.__setitem__(box, formula(*(array[box] for array in arrays))), boxes)
    return out


def slabs(shape: Shape) -> list[slice]:
    """Of the first axis, for threads that work on them with NumPy."""
    count = -(-prod(shape) // _BAND_PIXELS[1])
    return [slice(*ends) for ends in pairwise(sorted({shape[0] * step // count for step in range(count + 1)}))]


def box_of_band(band: Band) -> Box:
    return slice(*band[:2]), slice(*band[2:]), slice(None)


def bounding_box(valid: Any, compute: Callable[..., Any] = lambda *arrays: arrays) -> Box | None:
    """Of the valid pixels, if there are any. With Dask's `compute`, a lazy array takes one pass."""
    axes = set(range(valid.ndim))
    present = [np.flatnonzero(along) for along in compute(*(valid.any(tuple(axes - {axis})) for axis in axes))]
    return tuple(slice(int(at[0]), int(at[-1]) + 1) for at in present) if present[0].size else None


def span(band: Band, shape: Shape) -> tuple[int, int]:
    """The first and the end of a band's flat indices."""
    _, rows, columns = shape
    return (band[0] * rows + band[2]) * columns, ((band[1] - 1) * rows + band[3]) * columns
