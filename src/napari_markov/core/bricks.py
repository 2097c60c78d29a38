"""Cache-sized, overlapping bricks of a volume, as flat arrays in which a neighbour is a fixed step away.

Bricks depend on the shape alone, so threads never change a result.
"""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.jit import helper, i64, routine, unsigned
from napari_markov.core.tiles import Span, boxes

_LARGEST = (28, 28, 160)
BRICK_BITS = 17  # enough to number the voxels that a brick writes

Brick = tuple[Span, Span, Span]


class Window(NamedTuple):
    """A brick's place in its flat arrays. A zero follows each row, a row of them each plane, and a plane each end."""

    brick: Brick
    steps: tuple[int, int, int]
    start: int  # of the first voxel
    stop: int
    size: int


def bricks(shape: tuple[int, ...], halo: int) -> list[Brick]:
    return boxes(shape, _LARGEST, halo)  # type: ignore[return-value]


@helper
def _clipped(span: Span, used: Bools) -> Span:
    first, end = span.first, span.end
    while first < end and not used[first - span.first]:
        first += 1
    while first < end and not used[end - 1 - span.first]:
        end -= 1
    return Span(max(span.start, first), min(span.stop, end), first, end)


@routine
def window_on(valid: Bools, brick: Brick) -> Window:
    """On the part of the brick that bounds its valid voxels. It is empty if the brick writes none of that."""
    deep, down, across = brick
    planes, rows = np.zeros(deep.end - deep.first, np.bool_), np.zeros(down.end - down.first, np.bool_)
    columns = np.zeros(across.end - across.first, np.bool_)
    for z in range(planes.size):
        for y in range(rows.size):
            row, found = valid[deep.first + z, down.first + y, across.first : across.end], False
            for x in range(columns.size):
                columns[x] |= row[x]
                found |= row[x]
            planes[z] |= found
            rows[y] |= found
    deep, down, across = _clipped(deep, planes), _clipped(down, rows), _clipped(across, columns)
    row_step = across.end - across.first + 1
    plane_step = (down.end - down.first + 1) * row_step
    writes = deep.start < deep.stop and down.start < down.stop and across.start < across.stop
    start = plane_step + row_step + 1
    stop = start + (deep.end - deep.first) * plane_step * writes
    return Window((deep, down, across), (plane_step, row_step, 1), start, stop, stop + start)


@helper
def place(window: Window, z: int, y: int, x: int) -> int:
    deep, down, across = window.brick
    return window.start + (z - deep.first) * window.steps[0] + (y - down.first) * window.steps[1] + x - across.first


@helper
def voxel_at(window: Window, at: int, shape: tuple[int, ...]) -> int:
    """The flat index in the volume of a place in the window."""
    deep, down, across = window.brick
    z, rest = divmod(np.uint32(at - window.start), np.uint32(window.steps[0]))
    y, x = divmod(rest, np.uint32(window.steps[1]))
    return i64(((deep.first + z) * shape[1] + down.first + y) * shape[2] + across.first + x)


@helper
def inside(window: Window) -> range:
    """The places whose neighbours, even diagonal ones, are all in the array. They are unsigned."""
    return range(unsigned(window.start), unsigned(window.stop))


@routine
def blank(window: Window) -> Floats:
    """An array for a loop over `inside` to fill."""
    array = np.empty(window.size, np.float32)
    for at in range(window.start):
        array[at] = array[unsigned(window.stop + at)] = 0
    return array


@routine
def read(volume: Array, window: Window) -> Floats:
    deep, down, across = window.brick
    array = np.zeros(window.size, np.float32)
    for z in range(deep.first, deep.end):
        for y in range(down.first, down.end):
            source, target = volume[z, y, across.first : across.end], array[place(window, z, y, across.first) :]
            for x in range(source.size):
                target[x] = source[x]
    return array


@routine
def write(volume: Array, window: Window, array: Array) -> None:
    """Copy the brick's own part into the volume."""
    deep, down, across = window.brick
    for z in range(deep.start, deep.stop):
        for y in range(down.start, down.stop):
            source, target = array[place(window, z, y, across.start) :], volume[z, y, across.start : across.stop]
            for x in range(target.size):
                target[x] = source[x]


@routine
def smooth(array: Floats, window: Window) -> Floats:
    """Sums with the weights 1, 2, 1 along each axis."""
    plane, row, one = unsigned(window.steps[0]), unsigned(window.steps[1]), unsigned(1)
    flat, result = blank(window), blank(window)
    for at in inside(window):
        middle = array[at - one] + array[at] + array[at] + array[at + one]
        above = array[at - row - one] + array[at - row] + array[at - row] + array[at - row + one]
        below = array[at + row - one] + array[at + row] + array[at + row] + array[at + row + one]
        flat[at] = above + middle + middle + below
    for at in inside(window):
        result[at] = flat[at - plane] + flat[at] + flat[at] + flat[at + plane]
    return result


@routine
def marked(marks: Array) -> Array:
    """The places of the few bytes that are not zero, found eight at a time. The last seven must be zero."""
    words, places, count = marks[: marks.size // 8 * 8].view(np.uint64), np.empty(marks.size, np.int32), 0
    for word in range(words.size):
        if words[word]:
            for at in range(8 * word, 8 * word + 8):
                places[unsigned(count)] = at
                count += marks[unsigned(at)] != 0
    return places[:count]
