"""A small image that stands for a large one, from which what is global is estimated.

It is a lattice of blocks, put side by side. So it is an ordinary image, with coordinates along each axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import dask
import dask.array as da
import numpy as np

from napari_markov.chunked.tiling import dimensions
from napari_markov.core.arrays import Array, Bools, Box
from napari_markov.core.lazy import Lazy
from napari_markov.core.stacks import Index, Stack
from napari_markov.core.volumes import bounding_box

_BLOCKS = {2: (8, 160), 3: (5, 32)}  # along each axis, and their side
_SPARSE = 0.05  # with less of the sample valid, it is drawn again from where the data is


@dataclass(frozen=True)
class Sample:
    arrays: list[Any]  # each an array, or None
    valid: Bools
    coordinates: list[Array]  # in the image, along each axis

    @property
    def seams(self) -> Bools:
        """The last pixel of each block that another follows."""
        ends = (np.diff(along, append=along[-1] + 1) > 1 for along in self.coordinates)
        return np.asarray(reduce(np.logical_or, np.meshgrid(*ends, indexing="ij", sparse=True)))


def image_at(stack: Stack, array: Lazy | None, index: Index) -> Lazy | None:
    return None if array is None else array.transpose(*stack.stacked_axes, *stack.axes)[index]


def sample_of(arrays: Sequence[Lazy | None], valid: Lazy, box: Box | None = None) -> Sample:
    """Of one image, or of a box in it."""
    count, side = _BLOCKS[dimensions(valid.shape)]
    runs = [_runs(span, count, side) for span in box or [slice(0, length) for length in valid.shape]]

    def gathered(array: Lazy | None) -> Lazy | None:
        for axis, own in enumerate(runs):
            array = None if array is None else da.concatenate([array[(*[slice(None)] * axis, r)] for r in own], axis)
        return array

    *loaded, present = dask.compute(*map(gathered, (*arrays, valid)))
    if (
        box is None
        and present.mean() < _SPARSE
        and present.size < valid.size
        and (box := bounding_box(valid, dask.compute))
    ):
        return sample_of(arrays, valid, box)
    return Sample(loaded, present, [np.r_[tuple(own)] for own in runs])


def _runs(span: slice, count: int, side: int) -> list[slice]:
    length = span.stop - span.start
    if length <= count * side:
        return [span]
    starts = (span.start + (2 * k + 1) * length // (2 * count) - side // 2 for k in range(count))
    return [slice(start, start + side) for start in starts]
