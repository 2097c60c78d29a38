"""What the patch filters share: volumes that vectors may read past, and blocks that threads may add to at once."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import i64, routine
from napari_markov.core.job import Job
from napari_markov.core.vectors import NARROW, WIDE

Triple = tuple[int, int, int]
SLACK = 2 * WIDE  # floats before and after a flat volume


class Block(NamedTuple):
    """The corners of the patches that one task filters, along each axis."""

    z: Array
    y: Array
    x: Array


def flat_zeros(shape: Sequence[int]) -> Floats:
    return np.zeros(prod(shape) + 2 * SLACK, np.float32)


def view(flat: Floats, shape: Sequence[int]) -> Floats:
    return flat[SLACK:-SLACK].reshape(shape)


def flatten(volume: Array) -> Floats:
    flat = flat_zeros(volume.shape)
    view(flat, volume.shape)[...] = volume
    return flat


@routine
def wide_matrices(count: int) -> Floats:
    """Square matrices of zeros, with each row a wide vector that straddles no more cache lines than it must."""
    memory = np.zeros(count * WIDE * WIDE + NARROW, np.float32)
    skip = -i64(memory.ctypes.data) // 4 % NARROW
    return memory[skip : skip + count * WIDE * WIDE].reshape(count, WIDE, WIDE)


def patch_offsets(patch: Triple, shape: Triple) -> Array:
    """From a patch's corner to each of its voxels."""
    return np.asarray(np.ravel_multi_index(tuple(np.indices(patch).reshape(3, -1)), shape), np.int64)


def corners(length: int, side: int, step: int, first: int = 0) -> Array:
    """Evenly spaced, and always at both ends, so that borders are covered."""
    last = length - side
    return np.unique(np.r_[0, np.arange(first % step, last, step), last]).astype(np.int64)


def for_each_block(work: Callable[[Block], None], places: Sequence[Array], sides: Sequence[int], job: Job) -> None:
    """Blocks that are neighbours never run at once, and always in one order, so sums do not depend on the threads.

    A task may write up to half of `sides` beyond its block.
    """
    runs = [
        np.split(along, np.flatnonzero(np.diff(along // side)) + 1) for along, side in zip(places, sides, strict=True)
    ]
    for parities in product(range(2), repeat=3):
        blocks = [
            Block(*each) for each in product(*(run[parity::2] for run, parity in zip(runs, parities, strict=True)))
        ]
        job.part(len(blocks) / prod(map(len, runs))).map(work, blocks)
