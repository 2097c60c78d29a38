"""Values on the edges of a pixel grid.

Edge arrays have shape (2, rows, columns). ``[0, y, x]`` is the edge from pixel (y, x) down to (y + 1, x), and
``[1, y, x]`` the edge to its right; entries that would leave the image are zero. Loop (y, x) is the square whose top
left pixel is (y, x). The last row and column hold no loop: they stand for the ground all round the image.
"""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import kernel, routine


def _along_edges(operation: np.ufunc, image: Array) -> Array:
    """``operation(end, start)`` for each edge. Flat slices are several times faster than two-dimensional ones."""
    flat, columns = image.ravel(), image.shape[1]
    edges = np.empty((2, *image.shape), image.dtype)
    operation(flat[columns:], flat[:-columns], out=edges[0].ravel()[:-columns])
    operation(flat[1:], flat[:-1], out=edges[1].ravel()[:-1])
    edges[0, -1] = edges[1, :, -1] = 0
    return edges


def differences(image: Array) -> Array:
    """The step along each edge."""
    return _along_edges(np.subtract, image)


def joined(valid: Bools) -> Bools:
    """The edges with two valid ends."""
    return _along_edges(np.logical_and, valid)


def whole_loops(valid: Bools) -> Bools:
    """The loops with four valid corners."""
    return np.asarray(joined(joined(valid)[0])[1])


@kernel
def curl(shifts: Array) -> Array:
    """The clockwise sum of the int16 shifts round each loop."""
    return curl_of_planes(shifts[0], shifts[1])


@routine
def curl_of_planes(down: Array, right: Array) -> Array:
    rows, columns = down.shape
    charges = np.zeros((rows, columns), down.dtype)
    for y in range(rows - 1):
        for x in range(columns - 1):
            charges[y, x] = right[y, x] + down[y, x + 1] - right[y + 1, x] - down[y, x]
    return charges


@kernel
def integrate(shifts: Array) -> Ints:
    """The image that starts at zero and has these curl-free integer steps."""
    rows, columns = shifts.shape[1:]
    image = np.empty((rows, columns), np.int32)
    image[0, 0] = 0
    for x in range(columns - 1):
        image[0, x + 1] = image[0, x] + shifts[1, 0, x]
    for y in range(rows - 1):
        for x in range(columns):
            image[y + 1, x] = image[y, x] + shifts[0, y, x]
    return image
