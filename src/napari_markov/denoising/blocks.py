"""The statistics of small blocks, from which the noise is told and measured."""

from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.inference.patches import Triple
from napari_markov.inference.sliding_dct import dct_matrix

_MOST_BLOCKS, _FEW_BLOCKS = 40_000, 2000
_FINE_SHARE, _MIDDLE_SHARE = 0.35, 0.5  # of a block's frequencies, from the highest down


@dataclass(frozen=True)
class Blocks:
    """On a lattice of blocks. Noise is independent between the bands, so one can choose blocks for the other."""

    side: Triple
    step: Triple
    usable: Bools
    mean: Array
    fine: Array  # mean power at the highest frequencies, where an image has least
    middle: Array  # and at those below, where its detail shows
    fine_band: Array  # which coefficients those are
    middle_band: Array


def measure_blocks(volume: Floats, valid: Bools, side: Triple) -> Blocks:
    """Of this side, or smaller if the valid data has no room for it."""
    while True:
        blocks = _measure(volume, valid, side)
        if np.count_nonzero(blocks.usable) >= 4 or max(side) <= 2:
            return blocks
        longest = max(max(side) // 2, 2)
        side = min(side[0], longest), min(side[1], longest), min(side[2], longest)


def _measure(volume: Floats, valid: Bools, side: Triple) -> Blocks:
    count, dimensions = np.count_nonzero(valid) / prod(side), max(sum(length > 1 for length in volume.shape), 1)
    apart = 0.5 if count < _FEW_BLOCKS else max(volume.size / prod(side) / _MOST_BLOCKS, 1) ** (1 / dimensions)
    depth, height, width = (max(round(length * apart), 1) for length in side)
    values, whole = (sliding_window_view(array, side)[::depth, ::height, ::width] for array in (volume, valid))
    lattice, size = values.shape[:3], prod(side)
    frequency = sum(index / length for index, length in zip(np.indices(side), side, strict=True))
    order = np.argsort(-np.ravel(frequency), kind="stable")[: max(size - 1, 1)]
    fine = order[: max(round(_FINE_SHARE * size), 1)]
    middle = order[fine.size :][: round(_MIDDLE_SHARE * size)] if order.size > fine.size else fine
    transform = reduce(np.kron, map(dct_matrix, side)).astype(np.float32)
    centred = _columns(values)
    mean = centred.mean(axis=0, dtype=float)
    centred -= mean.astype(np.float32)

    def power(band: Array) -> Array:
        coefficients = transform[band] @ centred
        return np.asarray(np.einsum("ij,ij->j", coefficients, coefficients, dtype=float) / band.size).reshape(lattice)

    usable = np.ones(lattice, bool) if valid.all() else np.reshape(_columns(whole).all(axis=0), lattice)
    return Blocks(side, (depth, height, width), usable, mean.reshape(lattice), power(fine), power(middle), fine, middle)


def _columns(blocks: Array) -> Array:
    """A copy with a column for each block, so that NumPy's inner loops run along the lattice."""
    return blocks.transpose(3, 4, 5, 0, 1, 2).copy().reshape(prod(blocks.shape[3:]), -1)
