"""Cholesky's factorisation and its solves, for matrices no larger than a wide vector each way.

Nearly all the work is one primitive on a tile of four rows and a narrow vector, which stays in registers. Tiles that
symmetry or a small count makes needless are skipped, and what lies in them means nothing.
"""

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import bare_kernel, f32, helper, unsigned
from napari_markov.core.vectors import NARROW, WIDE, load_narrow, load_wide, store
from napari_markov.inference.elementary import ONE, ZERO

_ROWS = 4


@helper
def _add_products(
    target: Floats, row: int, lanes: range, source: Floats, terms: range, gains: Floats, sign: float, across: np.bool_
) -> None:
    """To four rows from this one: each term's row of the source, times ``gains[term, row]`` or, across, its mirror."""
    down, along = (unsigned(WIDE), unsigned(1)) if across else (unsigned(1), unsigned(WIDE))
    flat = gains.flat
    for lane in lanes:
        at = row * WIDE + lane
        a, b = load_narrow(target, at) * sign, load_narrow(target, at + WIDE) * sign
        c, d = load_narrow(target, at + 2 * WIDE) * sign, load_narrow(target, at + 3 * WIDE) * sign
        for term in terms:
            values, first = load_narrow(source, term * WIDE + lane), unsigned(term) * along + unsigned(row) * down
            a += values * flat[first]
            b += values * flat[first + down]
            c += values * flat[first + down + down]
            d += values * flat[first + down + down + down]
        store(target, at, a * sign)
        store(target, at + WIDE, b * sign)
        store(target, at + 2 * WIDE, c * sign)
        store(target, at + 3 * WIDE, d * sign)


@bare_kernel
def add_product(
    target: Floats, left: Floats, right: Floats, size: int, terms: int, columns: int, upper: np.bool_
) -> None:
    """Add ``left[:terms, :size].T @ right[:terms, :columns]``, or only its `upper` triangle."""
    for row in range(0, size, _ROWS):
        lanes = range(row // NARROW * NARROW if upper else 0, columns, NARROW)
        _add_products(target, row, lanes, right, range(terms), left, ONE, np.False_)


@bare_kernel
def factorise(matrix: Floats, size: int, ridge: float) -> None:
    """The upper triangle, with a ridge on its diagonal, becomes the factor with its diagonal inverted."""
    for first in range(0, size, _ROWS):
        lanes = range(first // NARROW * NARROW, size, NARROW)
        _add_products(matrix, first, lanes, matrix, range(first), matrix, -ONE, np.False_)
        for index in range(first, min(first + _ROWS, size)):
            row, pivot = load_wide(matrix, index * WIDE), matrix[index, index]
            for earlier in range(first, index):
                row -= load_wide(matrix, earlier * WIDE) * matrix[earlier, index]
                pivot -= matrix[earlier, index] * matrix[earlier, index]
            inverse = ONE / f32(np.sqrt(max(pivot, ZERO) + ridge))
            store(matrix, index * WIDE, row * inverse)
            matrix[index, index] = inverse


@bare_kernel
def solve(factor: Floats, size: int, columns: Floats, count: int) -> None:
    """For each of `count` columns, in place."""
    lanes = range(0, count, NARROW)
    for first in range(0, size, _ROWS):
        _add_products(columns, first, lanes, columns, range(first), factor, -ONE, np.False_)
        for index in range(first, min(first + _ROWS, size)):
            row = load_wide(columns, index * WIDE)
            for earlier in range(first, index):
                row -= load_wide(columns, earlier * WIDE) * factor[earlier, index]
            store(columns, index * WIDE, row * factor[index, index])
    for first in range((size - 1) // _ROWS * _ROWS, -1, -_ROWS):
        end = min(first + _ROWS, size)
        _add_products(columns, first, lanes, columns, range(end, size), factor, -ONE, np.True_)
        for index in range(end - 1, first - 1, -1):
            row = load_wide(columns, index * WIDE)
            for later in range(index + 1, end):
                row -= load_wide(columns, later * WIDE) * factor[index, later]
            store(columns, index * WIDE, row * factor[index, index])
