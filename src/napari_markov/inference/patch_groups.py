"""Empirical Bayes on groups of similar patches.

Each group gets a Gaussian prior, fitted to a pilot estimate's patches, and every member is replaced by its posterior
mean. Groups and patches hold at most as many members and voxels as a wide vector has lanes, so each row of a matrix is
one vector.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.jit import f32, i64, kernel, routine, unsigned
from napari_markov.core.job import Job
from napari_markov.core.vectors import CHUNK, NARROW, WIDE, load_narrow, load_wide, narrow, store, wide
from napari_markov.core.volumes import bands, span
from napari_markov.inference import cholesky
from napari_markov.inference.elementary import ONE, ZERO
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

_CONDITION = f32(2e-6)  # of the prior's total variance, added to the noise: float32 can factorise no worse a matrix
_WIDEST_BLOCK = 512


class Grouping(NamedTuple):
    radius: Triple  # of the search; along x it is rounded up to whole narrow vectors
    step: Triple  # between the patches that start a group
    members: int


def filter_groups(
    data: Floats, pilot: Floats, wanted: Bools, covariances: Sequence[Array], grouping: Grouping, turn: int, job: Job
) -> Floats:
    """Filter a flat volume whose noise has these covariances along a patch's axes. Each `turn` starts other groups."""
    depth, height, width = map(len, covariances)
    patch, shape = (depth, height, width), (wanted.shape[0], wanted.shape[1], wanted.shape[2])
    noise = np.zeros((WIDE, WIDE), np.float32)
    count = depth * height * width
    noise[:count, :count] = reduce(np.kron, covariances)
    white = np.count_nonzero(noise) == count
    shifts = (turn * 2 + turn // 2, turn * 2 + (turn + 1) // 2 % 2 * (turn > 1), turn * 2 + turn // 2)
    places = [corners(*each) for each in zip(shape, patch, grouping.step, shifts, strict=True)]
    sides = [2 * reach + side for reach, side in zip(grouping.radius, patch, strict=True)]
    sides[2] = max(sides[2] + NARROW, _WIDEST_BLOCK)
    total, weight, offsets = flat_zeros(shape), flat_zeros(shape), patch_offsets(patch, shape)
    model = offsets, patch, noise, white, grouping
    for_each_block(lambda block: filter_block(data, pilot, wanted, *model, block, total, weight), places, sides, job)
    spans = [span(band, shape) for band in bands(shape)]
    job.part(0).map(
        lambda own: subtract_noise(data, pilot, weight, offsets, SLACK + own[0], SLACK + own[1], total), spans
    )
    return total


@kernel
def subtract_noise(
    data: Floats, pilot: Floats, weight: Floats, offsets: Array, first: int, end: int, total: Floats
) -> None:
    """The weighted total of the patches' noise becomes the estimate. Their weights stand at their corners."""
    covering = np.empty(CHUNK, np.float32)
    for start in range(first, end, CHUNK):
        stop = min(start + CHUNK, end)
        covering.fill(0)
        for offset in offsets:
            for at in range(unsigned(max(start, offset)), unsigned(stop)):
                covering[at - unsigned(start)] += weight[at - unsigned(offset)]
        for at in range(unsigned(start), unsigned(stop)):
            own = covering[at - unsigned(start)]
            total[at] = data[at] - total[at] / own if own else pilot[at]


@kernel
def filter_block(
    data: Floats,
    pilot: Floats,
    wanted: Bools,
    offsets: Array,
    patch: Triple,
    noise: Floats,
    white: bool,
    grouping: Grouping,
    block: Block,
    total: Floats,
    weight: Floats,
) -> None:
    size, shape, radius = offsets.size, wanted.shape, grouping.radius
    most = (2 * radius[0] + 1) * (2 * radius[1] + 1) * (2 * radius[2] + NARROW)
    distances, places, members = np.empty(most, np.float32), np.empty(most, np.int64), np.empty(WIDE, np.int64)
    scratch = wide_matrices(i64(4))  # unpacked, they would not be known to be contiguous
    rows, factor, columns, removed = scratch[0], scratch[1], scratch[2], scratch[3]
    flags = wanted.ravel()
    for z in block.z:
        for y in block.y:
            for x in block.x:
                corner = (z * shape[1] + y) * shape[2] + x
                needed = False
                for index in range(size):
                    needed |= flags[unsigned(corner + offsets[index])]
                if not needed:
                    continue
                found = _measure(pilot, shape, offsets, patch, radius, (z, y, x), distances, places)
                count = _nearest(distances, places, found, SLACK + corner, grouping.members, members)
                for member in range(count):
                    for index in range(size):
                        at = unsigned(members[member] + offsets[index])
                        rows[member, index], columns[index, member] = pilot[at], data[at]
                trust = ONE / (ONE + _factorise(rows, count, size, noise, factor))
                _estimate_noise(columns, count, size, factor, noise, white, trust, removed)
                for member in range(count):
                    weight[unsigned(members[member])] += trust
                    for index in range(size):
                        total[unsigned(members[member] + offsets[index])] += removed[index, member]


@routine
def _measure(
    pilot: Floats,
    shape: Triple,
    offsets: Array,
    patch: Triple,
    radius: Triple,
    centre: Triple,
    distances: Floats,
    places: Array,
) -> int:
    """List the squared distance and the place of each patch near the one at `centre`, and return their number."""
    z, y, x = centre
    corner = SLACK + (z * shape[1] + y) * shape[2] + x
    positions = shape[2] - patch[2] + 1
    width = min((2 * radius[2] + NARROW - 1) // NARROW * NARROW, positions)
    left = min(max(x - width // 2, 0), positions - width)
    found = 0
    for other_z in range(max(z - radius[0], 0), min(z + radius[0], shape[0] - patch[0]) + 1):
        for other_y in range(max(y - radius[1], 0), min(y + radius[1], shape[1] - patch[1]) + 1):
            for first in range(0, width, NARROW):
                other = SLACK + (other_z * shape[1] + other_y) * shape[2] + left + first
                even, odd = narrow(ZERO), narrow(ZERO)  # two sums, so that one need not wait for the other
                for index in range(offsets.size):
                    gap = load_narrow(pilot, other + offsets[index]) - pilot[unsigned(corner + offsets[index])]
                    even, odd = odd, even + gap * gap
                store(distances, found, even + odd)
                for lane in range(NARROW):
                    places[unsigned(found + lane)] = other + lane
                found += min(NARROW, width - first)
    return found


@routine
def _nearest(distances: Floats, places: Array, found: int, own: int, most: int, members: Array) -> int:
    """Choose up to `most`, the patch itself first, by bisection: counting vectorises, and sorting does not."""
    low, high = ZERO, ZERO
    for index in range(found):
        high += distances[index]
    limit = high / f32(found)
    for _ in range(24):
        within = np.int32(0)
        for index in range(found):
            within = np.int32(within + np.int32(distances[index] <= limit))
        if within < most:
            low = limit
        else:
            high = limit
            if within == most:
                break
        limit = f32(0.5) * (low + high)
    members[0], count = own, 1
    for index in range(found):
        if distances[index] <= high and places[index] != own and count < most:
            members[count] = places[index]
            count += 1
    return count


@routine
def _factorise(rows: Floats, count: int, size: int, noise: Floats, factor: Floats) -> float:
    """The Cholesky factor of the patches' covariance plus the noise's, with its diagonal inverted.

    Returns about how many directions the prior leaves free.
    """
    centre = wide(ZERO)
    for member in range(count):
        centre += load_wide(rows, member * WIDE)
    centre *= ONE / f32(count)
    scale, squares = f32(1 / np.sqrt(count)), wide(ZERO)
    for member in range(count):
        row = (load_wide(rows, member * WIDE) - centre) * scale
        store(rows, member * WIDE, row)
        squares += row * row
    store(factor, 0, squares)
    ridge = ZERO
    for index in range(size):
        ridge += _CONDITION * factor[0, index]
    for index in range(WIDE):
        store(factor, index * WIDE, load_wide(noise, index * WIDE))
    cholesky.add_product(factor, rows, rows, size, count, size, np.True_)
    cholesky.factorise(factor, size, ridge + f32(1e-20))
    freedom = ZERO
    for index in range(size):
        freedom += max(ONE - noise[index, index] * factor[index, index] * factor[index, index], ZERO)
    return freedom


@routine
def _estimate_noise(
    columns: Floats, count: int, size: int, factor: Floats, noise: Floats, white: bool, gain: float, out: Floats
) -> None:
    """The posterior mean of the noise in each member, times a gain. Each is a column of `columns`, which is used up."""
    for index in range(size):
        total = ZERO
        for member in range(count):
            total += columns[index, member]
        store(columns, index * WIDE, (load_wide(columns, index * WIDE) - total / f32(count)) * gain)
    cholesky.solve(factor, size, columns, count)
    for index in range(WIDE):
        store(out, index * WIDE, load_wide(columns, index * WIDE) * (noise[index, index] if white else ZERO))
    if not white:
        cholesky.add_product(out, noise, columns, size, size, count, np.False_)
    for index in range(WIDE):
        store(columns, index * WIDE, wide(ZERO))
