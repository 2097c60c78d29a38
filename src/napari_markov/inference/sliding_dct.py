"""Shrinkage of the cosine transforms of overlapping patches. Each vector lane holds the patch at one position."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, i64, kernel, routine
from napari_markov.core.job import Job
from napari_markov.core.vectors import WIDE, load_wide, store, wide
from napari_markov.inference.elementary import ONE, TINY, ZERO
from napari_markov.inference.patches import (
    SLACK,
    Block,
    Triple,
    corners,
    flat_zeros,
    for_each_block,
    patch_offsets,
    wide_matrices,
)

_THRESHOLD = f32(2.7**2)  # in units of the noise's variance
_BLOCK = 16


def dct_matrix(side: int) -> Array:
    """Orthonormal, with a frequency in each row."""
    rows = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def coefficient_variances(covariances: Sequence[Array]) -> Array:
    """Of noise that has these covariances along the axes of a patch."""
    along = (np.diag(dct_matrix(len(each)) @ each @ dct_matrix(len(each)).T) for each in covariances)
    return np.ravel(reduce(np.kron, along))


def shrink_patches(
    data: Floats, pilot: Floats | None, shape: Triple, covariances: Sequence[Array], step: int, job: Job
) -> Floats:
    """Threshold the coefficients of a flat volume, or with a pilot estimate weight them as Wiener does."""
    depth, height, width = patch = tuple(map(len, covariances))
    matrices = np.zeros((2, 3, WIDE, WIDE), np.float32)
    for axis, side in enumerate(patch):
        matrices[:, axis, :side, :side] = dct_matrix(side), dct_matrix(side).T
    total, weight = flat_zeros(shape), flat_zeros(shape)
    model = matrices, np.array(patch), coefficient_variances(covariances).astype(np.float32)
    offsets, guide = patch_offsets((depth, height, width), shape), data[:0] if pilot is None else pilot
    first = pilot is not None  # the second pass takes other positions than the first
    places = corners(shape[0], depth, min(step, depth), first), corners(shape[1], height, min(step, height), first)
    starts = np.arange(0, shape[2] - width + 1, WIDE)
    # A vector may run on into the next rows, adding only zeros there: so a block is whole rows, and tall enough.
    sides = _BLOCK if shape[1] * shape[2] > WIDE else shape[0], max(_BLOCK, height + WIDE // shape[2] + 2), shape[2]
    for_each_block(
        lambda block: shrink_block(data, guide, shape, offsets, *model, block, total, weight),
        (*places, starts),
        sides,
        job,
    )
    return np.divide(total, np.maximum(weight, TINY, out=weight), out=total)


@routine
def _transform(source: Floats, spare: Floats, matrices: Floats, patch: Array, count: int) -> None:
    """Along each axis in turn, from `source` and back into it."""
    apart = count
    reading, writing = source, spare
    for axis in range(3):
        side = patch[axis]
        apart //= side
        for outer in range(0, count, side * apart):
            for line in range(outer, outer + apart):
                for row in range(side):
                    total = wide(ZERO)
                    for column in range(side):
                        total += load_wide(reading, (line + column * apart) * WIDE) * matrices[axis, row, column]
                    store(writing, (line + row * apart) * WIDE, total)
        reading, writing = writing, reading
    for index in range(count):
        store(source, index * WIDE, load_wide(spare, index * WIDE))


@kernel
def shrink_block(
    data: Floats,
    pilot: Floats,
    shape: Triple,
    offsets: Array,
    matrices: Floats,
    patch: Array,
    variances: Floats,
    block: Block,
    total: Floats,
    weight: Floats,
) -> None:
    count = offsets.size
    values, guide, spare = wide_matrices(i64(3))
    inside = np.empty(WIDE, np.float32)
    forward, inverse = matrices[0], matrices[1]
    for x in block.x:
        for lane in range(WIDE):
            inside[lane] = x + lane + patch[2] <= shape[2]
        for z in block.z:
            for y in block.y:
                corner = SLACK + (z * shape[1] + y) * shape[2] + x
                for index in range(count):
                    store(values, index * WIDE, load_wide(data, corner + offsets[index]))
                _transform(values, spare, forward, patch, count)
                if pilot.size:
                    for index in range(count):
                        store(guide, index * WIDE, load_wide(pilot, corner + offsets[index]))
                    _transform(guide, spare, forward, patch, count)
                kept = wide(ONE)  # the mean is never shrunk
                for index in range(1, count):
                    value = load_wide(values, index * WIDE)
                    if pilot.size:
                        power = load_wide(guide, index * WIDE) * load_wide(guide, index * WIDE)
                        gain = power / (power + variances[index])
                    else:
                        ratio = wide(_THRESHOLD * variances[index]) / (value * value + TINY)
                        ratio *= ratio
                        gain = wide(ONE) / (ratio * ratio + ONE)
                    store(values, index * WIDE, value * gain)
                    kept += gain * gain
                _transform(values, spare, inverse, patch, count)
                trust = load_wide(inside, 0) / kept  # the inverse of the noise that is left
                for index in range(count):
                    at = corner + offsets[index]
                    store(total, at, load_wide(total, at) + load_wide(values, index * WIDE) * trust)
                    store(weight, at, load_wide(weight, at) + trust)
