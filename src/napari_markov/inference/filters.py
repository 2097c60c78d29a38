"""Separable smoothing of float32 images. Everything beyond the border counts as zero."""

from functools import cache

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import kernel, pointwise
from napari_markov.inference.elementary import TINY


@cache
def gaussian_taps(sigma: float) -> Floats:
    """The centre and one side of a Gaussian, cut at 2.5 sigma, with an even number of taps beside the centre."""
    radius = 2 * max(1, round(1.25 * sigma))
    taps = np.exp(-0.5 * (np.arange(radius + 1) / sigma) ** 2)
    return (taps / (2 * taps.sum() - taps[0])).astype(np.float32)


def blur(images: Floats, sigma: float) -> Floats:
    """A Gaussian blur over the last two axes."""
    stack = images.reshape(-1, *images.shape[-2:])
    smooth = np.empty_like(stack)
    _convolve(stack, gaussian_taps(sigma), smooth)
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
def _convolve(stack: Floats, taps: Floats, smooth: Floats) -> None:
    count, rows, columns = stack.shape
    reach = taps.size - 1
    line = np.zeros(columns + 2 * reach, np.float32)
    middle = max(reach, 0)  # max() tells the compiler that no index counts from the end, here and below
    for image in range(count):
        for y in range(rows):
            # Each pass adds four rows, or four shifted copies of one, to save loads and stores of the sum.
            centre = taps[0]
            for x in range(columns):
                line[middle + x] = centre * stack[image, y, x]
            for tap in range(1, taps.size, 2):
                a, b, c, d = y - tap, y + tap, y - (tap + 1), y + (tap + 1)
                wa, wb = taps[tap] * np.float32(a >= 0), taps[tap] * np.float32(b < rows)
                wc, wd = taps[tap + 1] * np.float32(c >= 0), taps[tap + 1] * np.float32(d < rows)
                a, b, c, d = max(a, 0), min(b, rows - 1), max(c, 0), min(d, rows - 1)
                for x in range(columns):
                    near = wa * stack[image, a, x] + wb * stack[image, b, x]
                    line[middle + x] += near + wc * stack[image, c, x] + wd * stack[image, d, x]
            for x in range(columns):
                smooth[image, y, x] = centre * line[middle + x]
            for tap in range(1, taps.size, 2):
                a, b = max(reach - tap, 0), max(reach + tap, 0)
                c, d = max(reach - (tap + 1), 0), max(reach + (tap + 1), 0)
                wa, wc = taps[tap], taps[tap + 1]
                for x in range(columns):
                    smooth[image, y, x] += wa * (line[a + x] + line[b + x]) + wc * (line[c + x] + line[d + x])
