"""Heights and phases to be recovered."""

from math import tau

import numpy as np
from matplotlib import cbook
from numpy.random import Generator
from scipy import fft, ndimage

from napari_markov.core.arrays import Array

Shape = tuple[int, ...]


def gaussian_process(rng: Generator, shape: Shape, length: float) -> Array:
    """A periodic surface of unit variance, made by blurring white noise with a Gaussian of that length."""
    spectrum = ndimage.fourier_gaussian(fft.fftn(rng.standard_normal(shape)), length)
    surface = fft.ifftn(spectrum).real
    return np.asarray((surface - surface.mean()) / surface.std())


def elevation() -> Array:
    """Metres, round the Jacksboro fault in Tennessee: the elevation model that Matplotlib ships as sample data."""
    with np.load(str(cbook.get_sample_data("jacksboro_fault_dem.npz", asfileobj=False))) as model:
        return np.asarray(model["elevation"], float)


def terrain(shape: Shape, metres_per_cycle: float, zoom: float = 1) -> Array:
    """The topographic phase of `elevation`, from its south-east corner, mirrored as far as needed."""
    heights = ndimage.zoom(elevation()[::-1, ::-1], zoom)
    missing = [(0, max(wanted - length, 0)) for wanted, length in zip(shape, heights.shape, strict=True)]
    return np.asarray(np.pad(heights, missing, "symmetric")[: shape[0], : shape[1]] * (tau / metres_per_cycle))


def rupture(size: int, cycles: float) -> tuple[Array, Array]:
    """A curved fault whose sides slip this far apart in the middle; and each pixel's distance from the broken part."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    side = y - 0.35 * x - 0.05 * np.sin(5 * x)
    phase = np.sign(side) * (cycles * tau / 2) * np.exp(-((x / 0.55) ** 4)) / (1 + (side / 0.3) ** 2)
    return phase, np.hypot(side, np.maximum(abs(x) - 0.7, 0)) * size / 2


def cells(rng: Generator, size: int, height: float) -> Array:
    """The optical phase of nine half ellipsoids, whose sides are vertical at the rim, on a gently uneven slide."""
    y, x = np.indices((size, size)) * (3 / size)
    phase = gaussian_process(rng, (size, size), size / 10)
    for row, column in np.ndindex(3, 3):
        a, b = rng.uniform(0.25, 0.42, 2)
        inside = 1 - ((y - row - 0.5) / a) ** 2 - ((x - column - 0.5) / b) ** 2
        phase += height * rng.uniform(0.6, 1) * np.sqrt(np.maximum(inside, 0))
    return phase


def cliff(size: int, height: float) -> Array:
    """A ramp that rises out of a tilted plain and ends in a drop."""
    y, x = np.indices((size, size)) / size
    return np.asarray(height * np.where((abs(y - 0.5) < 0.2) & (x < 0.8), np.maximum(x - 0.2, 0) / 0.6, 0) + 3 * y + x)
