"""Radar intensity."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_markov.core.arrays import Array, Floats
from napari_markov.simulation.surfaces import Shape, gaussian_process


def farmland(rng: Generator, shape: Shape) -> Array:
    """Mean radar intensity of fields, a river and a few bright targets."""
    seeds = np.ones(shape, bool)
    seeds.flat[rng.choice(seeds.size, seeds.size // 2500 + 2)] = False
    nearest = ndimage.distance_transform_edt(seeds, return_distances=False, return_indices=True)
    intensity = rng.lognormal(0, 0.6, shape)[tuple(nearest)] * np.exp(0.1 * gaussian_process(rng, shape, 6))
    y, x = np.indices(shape)
    intensity[abs(y - 0.6 * shape[0] - 0.1 * shape[0] * np.sin(9 * x / shape[1])) < shape[0] / 60] = 0.05
    intensity.flat[rng.choice(seeds.size, seeds.size // 10_000 + 1)] = 300
    return np.asarray(intensity)


def speckle(truth: Array, looks: int, rng: Generator, blur: float = 0) -> Floats:
    """Intensity. A blur of the complex field, in pixels, correlates the speckle of neighbours."""
    fields = ndimage.gaussian_filter(rng.standard_normal((2 * looks, *truth.shape)), blur, mode="wrap", axes=(-2, -1))
    power = np.mean(fields**2, axis=0)
    return np.asarray(truth * power / power.mean(), np.float32)
