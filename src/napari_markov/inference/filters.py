"""Separable smoothing of float32 images. Everything beyond the border counts as zero."""

from functools import cache

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, kernel, pointwise, unsigned
from napari_markov.inference.elementary import TINY, ZERO

_WIDEST = 2.0  # sigma at full resolution
_COARSE = 4  # wider blurs run on blocks of this side


@cache
def _gaussian_taps(sigma: float) -> tuple[float, ...]:
    """The centre and one side of a Gaussian, cut no nearer than two sigma."""
    radius = 2 if sigma <= 1 else 4  # each radius is compiled with its taps unrolled, so there are only two
    taps = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return tuple(map(f32, taps / (2 * taps.sum() - taps[0])))


def blur(images: Floats, sigma: float) -> Floats:
    """A Gaussian blur over the last two axes. Beyond a sigma of two pixels it is a close approximation."""
    stack = images.reshape(-1, *images.shape[-2:])
    smooth = np.empty_like(stack)
    if sigma <= _WIDEST:
        _convolve(stack, _gaussian_taps(sigma), smooth)
    else:
        # The block means and the interpolation blur too, by a variance of a quarter of a block's area.
        _interpolate(blur(_block_means(stack), max((sigma / _COARSE) ** 2 - 0.25, 0.1) ** 0.5), smooth)
    return smooth.reshape(images.shape)


def local_mean(image: Floats, weights: Floats, sigma: float) -> Floats:
    """The weighted mean under a Gaussian window; zero where the window holds no weight."""
    return quotient(*blur(_weighted(image, weights), sigma))


@pointwise
def _weighted(value: float, weight: float) -> tuple[float, float]:
    return value * weight, weight


@pointwise
def quotient(total: float, weight: float) -> float:
    return total / (weight + TINY)


@kernel
def _convolve(stack: Floats, taps: tuple[float, ...], smooth: Floats) -> None:
    count, rows, columns = stack.shape
    radius = len(taps) - 1
    source, target = stack.ravel(), smooth.ravel()
    line = np.zeros(columns + 2 * radius, np.float32)
    for row in range(count * rows):
        y, start = row % rows, row * columns
        if radius <= y < rows - radius:
            for x in range(columns):
                total = taps[0] * source[unsigned(start + x)]
                for k in range(1, radius + 1):
                    total += taps[k] * (source[unsigned(start + x - k * columns)] + source[unsigned(start + x + k * columns)])
                line[radius + x] = total
        else:
            for x in range(columns):
                line[radius + x] = ZERO
            for k in range(max(-radius, -y), min(radius + 1, rows - y)):
                tap = taps[abs(k)]
                for x in range(columns):
                    line[radius + x] += tap * source[unsigned(start + x + k * columns)]
        for x in range(columns):
            total = taps[0] * line[radius + x]
            for k in range(1, radius + 1):
                total += taps[k] * (line[unsigned(radius + x - k)] + line[radius + x + k])
            target[unsigned(start + x)] = total


@kernel
def _block_means(stack: Floats) -> Floats:
    """With a margin of one empty block all round."""
    count, rows, columns = stack.shape
    down, across = (rows + _COARSE - 1) // _COARSE, (columns + _COARSE - 1) // _COARSE
    means = np.zeros((count, down + 2, across + 2), np.float32)
    line = np.zeros(across * _COARSE, np.float32)
    for image in range(count):
        for block in range(down):
            for x in range(columns):
                line[x] = ZERO
            for y in range(block * _COARSE, min((block + 1) * _COARSE, rows)):
                for x in range(columns):
                    line[x] += stack[image, y, x]
            for x in range(across):
                total = ZERO
                for k in range(_COARSE):
                    total += line[unsigned(_COARSE * x + k)]
                means[image, block + 1, x + 1] = total * f32(1 / _COARSE**2)
    return means


@kernel
def _interpolate(blocks: Floats, stack: Floats) -> None:
    """Fill the stack linearly between the centres of the blocks that `_block_means` made."""
    count, rows, columns = stack.shape
    down, across = blocks.shape[1:]
    lines = np.empty((down, across * _COARSE), np.float32)
    half = _COARSE // 2
    for image in range(count):
        for y in range(down):
            for x in range(across - 1):
                left, right = blocks[image, y, x], blocks[image, y, x + 1]
                for k in range(_COARSE):
                    lines[y, unsigned(_COARSE * x + k)] = left + (right - left) * f32((k + 0.5) / _COARSE)
        for y in range(rows):
            above, share = (y + half) // _COARSE, f32(((y + half) % _COARSE + 0.5) / _COARSE)
            for x in range(columns):
                upper = lines[above, x + half]
                stack[image, y, x] = upper + share * (lines[above + 1, x + half] - upper)
