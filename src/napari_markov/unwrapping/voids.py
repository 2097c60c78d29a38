"""Wide areas with no signal, such as open water. An exact flow through them is slow, and finds nothing."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.job import Job
from napari_markov.inference.edges import curl
from napari_markov.unwrapping.guide import Guide
from napari_markov.unwrapping.shifts import Shifts

Window = tuple[int, int]

_BLOCK, _CELL = 16, 4
_WINDOWS = ((4, 4), (2, 8), (8, 2))  # of cells: an island, and a causeway either way
# Violations a pixel that belief propagation leaves: 0.08 in pure noise, and 0.035 where most pixels still come right.
_HOPELESS, _SOME_SIGNAL = 0.055, 0.016
_CROSSING = 300  # about what an edge costs on a cheap path through noise; a lower cost would draw every search in
_BAND = 16  # rows of blocks in a task


def flatten_voids(guide: Guide, shifts: Shifts, job: Job) -> None:
    """Make the guide level there, in place, and the doubt complete."""
    blocks = _void_blocks(shifts)

    def flatten(first: int) -> None:
        rows = slice(first * _BLOCK, (first + _BAND) * _BLOCK)
        height, width = shifts.doubt[rows].shape
        void = blocks[first : first + _BAND].repeat(_BLOCK, axis=0).repeat(_BLOCK, axis=1)[:height, :width]
        zeroed = guide.phase, guide.smoothing, shifts.likeliest, shifts.jumps
        for planes, value in (*((planes, 0) for planes in zeroed), (shifts.costs, _CROSSING), (shifts.doubt, 1)):
            np.copyto(planes[..., rows, :], value, where=void)

    if blocks.any():
        job.map(flatten, range(0, len(blocks), _BAND))


def _void_blocks(shifts: Shifts) -> Bools:
    """Those amid hopeless ground, with no sign of signal in or beside them."""
    violations = curl(shifts.likeliest) != 0
    places = np.divmod(np.flatnonzero(violations), violations.shape[1])
    hopeless = _density(places, violations.shape, _BLOCK, [(3, 3)])[0] > _HOPELESS
    if not hopeless.any():
        return hopeless
    ratio = _BLOCK // _CELL
    signal = np.minimum.reduce(_density(places, violations.shape, _CELL, _WINDOWS)) < _SOME_SIGNAL
    signal = np.pad(signal, [(0, -length % ratio) for length in signal.shape])
    in_block = signal.reshape(-1, ratio, hopeless.shape[1], ratio).any(axis=(1, 3))
    return np.asarray(hopeless & ~ndimage.maximum_filter(in_block, 3))


def _density(places: Sequence[Array], shape: tuple[int, ...], side: int, windows: Sequence[Window]) -> list[Array]:
    """Violations a pixel, in each window of cells round each cell of this side."""
    heights, widths = (np.bincount(np.arange(length) // side) for length in shape)
    cells = places[0] // side * widths.size + places[1] // side
    counts = np.bincount(cells, minlength=heights.size * widths.size).reshape(heights.size, -1).astype(np.float32)
    areas = np.outer(heights, widths).astype(np.float32)
    return [ndimage.uniform_filter(counts, size) / ndimage.uniform_filter(areas, size) for size in windows]
