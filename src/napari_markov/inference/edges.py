"""Values on the edges of a pixel grid.

Edge arrays have shape (2, rows, columns). ``[0, y, x]`` is the edge from pixel (y, x) down to (y + 1, x), and
``[1, y, x]`` the edge to its right; entries that would leave the image are zero. Loop (y, x) is the square whose top
left pixel is (y, x). The last row and column hold no loop: they stand for the ground all round the image.
"""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import kernel


def differences(image: Array) -> Array:
    """The step along each edge."""
    steps = np.zeros((2, *image.shape), image.dtype)
    np.subtract(image[1:], image[:-1], out=steps[0, :-1])
    np.subtract(image[:, 1:], image[:, :-1], out=steps[1, :, :-1])
    return steps


def joined(valid: Bools) -> Bools:
    """The edges with two valid ends."""
    both = np.zeros((2, *valid.shape), bool)
    np.logical_and(valid[1:], valid[:-1], out=both[0, :-1])
    np.logical_and(valid[:, 1:], valid[:, :-1], out=both[1, :, :-1])
    return both


def whole_loops(valid: Bools) -> Bools:
    """The loops with four valid corners."""
    down = joined(valid)[0]
    return np.asarray(joined(down)[1])


def curl(shifts: Array) -> Array:
    """The clockwise sum of the shifts round each loop."""
    down, right = shifts
    charges = np.zeros(down.shape, shifts.dtype)
    inner = charges[:-1, :-1]
    np.subtract(right[:-1, :-1], right[1:, :-1], out=inner)
    inner += down[:-1, 1:]
    inner -= down[:-1, :-1]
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
