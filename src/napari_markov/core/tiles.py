"""Cache-sized, overlapping tiles of a plane. They depend on its shape alone, so threads never change a result."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from napari_markov.core.arrays import Array, Floats

_LARGEST = (160, 320)  # a few float32 windows of this size fit in one core's cache
ALIGNMENT = 16  # float32 lanes in a vector


@dataclass(frozen=True)
class Tile:
    """The part of a plane that one task writes (`core`), and the larger part that it reads (`reach`)."""

    core: tuple[slice, slice]
    reach: tuple[slice, slice]

    def read(self, image: Array) -> Floats:
        """A float32 window on the reach, with at least one more row and column of zeros after it."""
        part = image[self.reach]
        rows, columns = part.shape
        window = np.empty((rows + 1, (columns // ALIGNMENT + 1) * ALIGNMENT), np.float32)
        window[:rows, :columns] = part
        window[rows:] = window[:, columns:] = 0
        return window

    def write(self, target: Array, window: Array) -> None:
        """Copy a window's core into the plane, or planes, of `target`."""
        rows, columns = (
            slice(core.start - reach.start, core.stop - reach.start)
            for core, reach in zip(self.core, self.reach, strict=True)
        )
        target[..., self.core[0], self.core[1]] = window[..., rows, columns]


def tiles(shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Tiles of nearly equal size that cover the plane, each reading `halo` pixels beyond its core."""
    spans = []
    for length, largest in zip(shape, _LARGEST, strict=True):
        count = -(-length // largest)
        bounds = pairwise(length * k // count for k in range(count + 1))
        spans.append([(slice(a, b), slice(max(a - halo, 0), min(b + halo, length))) for a, b in bounds])
    return [Tile((down[0], across[0]), (down[1], across[1])) for down, across in product(*spans)]


def shifted(window: Floats, down: int = 0, right: int = 0) -> Floats:
    """A contiguous view of each pixel's neighbour, for every row of a window but the last.

    Kernels need no case for the border: past the image lie the window's zeros. `down` and `right` are 0 or 1, and
    not both 1.
    """
    rows, columns = window.shape
    start = down * columns + right
    return window.ravel()[start : start + (rows - 1) * columns].reshape(rows - 1, columns)


def ends(window: Floats, axis: int) -> tuple[Floats, Floats]:
    """The values at the start and at the end of each edge along an axis."""
    return shifted(window), shifted(window, down=1 - axis, right=axis)
