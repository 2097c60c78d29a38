"""Separable smoothing of float32 images. Everything beyond the border counts as zero."""

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, kernel, pointwise, routine, unsigned
from napari_markov.inference.elementary import HALF, ONE, TINY, TWO, ZERO, exp

_WIDEST = 2.0  # sigma at full resolution
_COARSE = 4  # wider blurs run on blocks of this side


@kernel
def blur(image: Floats, sigma: float) -> Floats:
    """A Gaussian blur, cut no nearer than two sigma. From a sigma of 2 up to 8 pixels it is a close approximation."""
    coarse = sigma > _WIDEST
    source, variance = image, sigma * sigma
    if coarse:
        # The block means and the interpolation blur too, by a variance of a quarter of a block's area.
        source, variance = _block_means(image), max(variance / _COARSE**2 - 0.25, 0.1)
    a = exp(-HALF / f32(variance))
    b = a * a * a * a
    taps = ONE, a, b, b * b * a, b * b * b * b
    smooth = _convolve(source, (ONE, a, b)) if variance <= 1 else _convolve(source, taps)
    return _interpolate(smooth, image.shape) if coarse else smooth


@pointwise
def quotient(total: float, weight: float) -> float:
    """A weighted mean; zero where there is no weight."""
    return total / (weight + TINY)


@routine
def _convolve(image: Floats, taps: tuple[float, ...]) -> Floats:
    """`taps` are the centre and one side. As a tuple their number is known to the compiler, which unrolls them."""
    rows, columns = image.shape
    radius = len(taps) - 1
    gain = -taps[0]
    for tap in taps:
        gain += TWO * tap
    scale = ONE / (gain * gain)
    smooth = np.empty((rows, columns), np.float32)
    line = np.zeros(columns + 2 * radius, np.float32)
    for y in range(rows):
        for x in range(columns):
            total = taps[0] * image[y, x]
            for k in range(1, radius + 1):
                total += taps[k] * f32(y - k >= 0) * image[unsigned(max(y - k, 0)), x]
                total += taps[k] * f32(y + k < rows) * image[unsigned(min(y + k, rows - 1)), x]
            line[radius + x] = total * scale
        for x in range(columns):
            total = taps[0] * line[radius + x]
            for k in range(1, radius + 1):
                total += taps[k] * (line[unsigned(radius + x - k)] + line[radius + x + k])
            smooth[y, x] = total
    return smooth


@routine
def _block_means(image: Floats) -> Floats:
    """With a margin of one empty block all round."""
    rows, columns = image.shape
    down, across = (rows + _COARSE - 1) // _COARSE, (columns + _COARSE - 1) // _COARSE
    means = np.zeros((down + 2, across + 2), np.float32)
    line = np.zeros(across * _COARSE, np.float32)
    for block in range(down):
        for x in range(columns):
            line[x] = ZERO
        for y in range(block * _COARSE, min((block + 1) * _COARSE, rows)):
            for x in range(columns):
                line[x] += image[y, x]
        for x in range(across):
            total = ZERO
            for k in range(_COARSE):
                total += line[unsigned(_COARSE * x + k)]
            means[block + 1, x + 1] = total * f32(1 / _COARSE**2)
    return means


@routine
def _interpolate(blocks: Floats, shape: tuple[int, ...]) -> Floats:
    """Linearly, between the centres of the blocks that `_block_means` made."""
    down, across = blocks.shape
    lines, image = np.empty((down, across * _COARSE), np.float32), np.empty(shape, np.float32)
    half = _COARSE // 2
    for y in range(down):
        for x in range(across - 1):
            left, right = blocks[y, x], blocks[y, x + 1]
            for k in range(_COARSE):
                lines[y, unsigned(_COARSE * x + k)] = left + (right - left) * f32((k + 0.5) / _COARSE)
    for y in range(shape[0]):
        above, share = (y + half) // _COARSE, f32(((y + half) % _COARSE + 0.5) / _COARSE)
        for x in range(shape[1]):
            upper = lines[above, x + half]
            image[y, x] = upper + share * (lines[above + 1, x + half] - upper)
    return image
