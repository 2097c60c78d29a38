"""Cache-sized, overlapping tiles of a plane. They depend on its shape alone, so threads never change a result."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import routine, unsigned

_LARGEST = (160, 320)  # a few float32 windows of this size fit in one core's cache
_LANES = 16  # in the widest vectors


class Span(NamedTuple):
    """Along one axis: what a task writes (`start` to `stop`), and the more that it reads (`first` to `end`)."""

    start: int
    stop: int
    first: int
    end: int


Tile = tuple[Span, Span]


def tiles(shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Tiles of nearly equal size that cover the plane, each reading `halo` pixels beyond what it writes."""
    return boxes(shape, _LARGEST, halo)  # type: ignore[return-value]


def boxes(shape: tuple[int, ...], largest: tuple[int, ...], halo: int) -> list[tuple[Span, ...]]:
    spans = []
    for length, limit in zip(shape, largest, strict=True):
        count = -(-length // limit)
        bounds = pairwise(length * k // count for k in range(count + 1))
        spans.append([Span(a, b, max(a - halo, 0), min(b + halo, length)) for a, b in bounds])
    return list(product(*spans))


@routine
def read(image: Array, tile: Tile) -> Floats:
    """A float32 window on the tile, with at least one more row and column of zeros after it."""
    down, across = tile
    rows, columns = down.end - down.first, across.end - across.first
    window = np.empty((rows + 1, (columns // _LANES + 1) * _LANES), np.float32)
    for y in range(rows + 1):
        filled = columns if y < rows else 0
        for x in range(filled):
            window[y, x] = image[unsigned(down.first + y), unsigned(across.first + x)]
        for x in range(filled, window.shape[1]):
            window[y, unsigned(x)] = 0
    return window


@routine
def write(image: Array, tile: Tile, window: Floats) -> None:
    """Copy the tile's own part of a window into the image."""
    down, across = tile
    for y in range(down.start, down.stop):
        for x in range(across.start, across.stop):
            image[unsigned(y), unsigned(x)] = window[unsigned(y - down.first), unsigned(x - across.first)]


@routine
def ends(window: Floats, axis: int) -> tuple[Floats, Floats]:
    """Contiguous views of the start and the end of each edge along an axis, for all but a window's last row.

    Formulas need no case for the border: past the image lie the window's zeros.
    """
    rows, columns = window.shape
    step = 1 if axis else columns
    return window[:-1], window.ravel()[step : step + (rows - 1) * columns].reshape(rows - 1, columns)
