"""Wide areas with no signal, such as open water. An exact flow through them is slow, and finds nothing."""

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Bools
from napari_markov.core.job import Job
from napari_markov.inference.edges import curl
from napari_markov.unwrapping.guide import Guide
from napari_markov.unwrapping.shifts import Shifts

_BLOCK = 16
# Violations a pixel that belief propagation leaves: 0.08 in pure noise, and 0.035 where most pixels still come right.
_HOPELESS, _SOME_SIGNAL = 0.055, 0.025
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
    """Those amid hopeless ground, with no block beside them that shows signal."""
    rows, columns = shifts.doubt.shape
    y, x = np.divmod(np.flatnonzero(curl(shifts.likeliest) != 0), columns)
    heights, widths = (np.bincount(np.arange(length) // _BLOCK) for length in (rows, columns))
    counts = np.bincount(y // _BLOCK * widths.size + x // _BLOCK, minlength=heights.size * widths.size)
    density = counts.reshape(heights.size, -1) / np.outer(heights, widths)
    for axis, sizes in enumerate((heights, widths)):
        if sizes.size > 1 and sizes[-1] < _BLOCK // 2:  # a sliver holds too few loops to judge
            np.moveaxis(density, axis, 0)[-1] = density.take(-2, axis)
    if density.max() <= _HOPELESS:
        return np.zeros(density.shape, bool)
    return np.asarray(
        (ndimage.uniform_filter(density, 3) > _HOPELESS) & (ndimage.minimum_filter(density, 3) > _SOME_SIGNAL)
    )
