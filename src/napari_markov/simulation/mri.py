"""A head, its field, and what a scanner makes of them."""

from dataclasses import dataclass
from math import tau

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from napari_markov.core.arrays import Array, Floats
from napari_markov.simulation.surfaces import Shape, gaussian_process

_HERTZ_A_PPM_AND_TESLA = 42.577


def head(rng: Generator, shape: Shape) -> tuple[Array, Array]:
    """A T1-weighted phantom with partial volumes, and its tissues: 1 fluid, 2 grey matter, 3 white matter."""
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij", sparse=True)
    radius = np.sqrt((z / 0.9) ** 2 + (y / 0.92) ** 2 + (x / 0.88) ** 2)
    folds = abs(gaussian_process(rng, shape, max(shape) / 28))
    ventricles = np.sqrt((z / 0.22) ** 2 + (y / 0.33) ** 2 + ((abs(x) - 0.1 - 0.6 * y**2) / 0.07) ** 2)
    # How deep a voxel lies below the nearest fluid: the surface, a sulcus or the fissure between the hemispheres.
    depth = np.minimum(0.93 - radius, 0.09 * folds + 0.6 * np.maximum(0.62 - radius, 0))
    depth = np.minimum(depth, abs(x) + 0.5 * np.maximum(0.4 - radius, 0))
    tissues = np.where(radius < 1, np.where(ventricles < 1, 1, 1 + np.digitize(depth, (0.012, 0.062))), 0)
    return ndimage.gaussian_filter(np.array([0.0, 45, 130, 200])[tissues], 0.6), tissues


def head_field(rng: Generator, shape: Shape, tesla: float = 3) -> tuple[Array, Array]:
    """The magnitude of `head` with a sinus and two ear canals, and the field in Hz that its air and tissue make.

    The main field is along the first axis, and is shimmed to second order.
    """
    magnitude, tissues = head(rng, shape)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij", sparse=True)
    body = tissues > 0
    for centre, radius in (((-0.4, -0.6, 0), 0.16), ((-0.45, 0.1, -0.6), 0.1), ((-0.45, 0.1, 0.6), 0.1)):
        a, b, c = rng.normal(centre, 0.03)
        body &= (z - a) ** 2 + (y - b) ** 2 + (x - c) ** 2 > radius**2
    inside = ndimage.gaussian_filter(body.astype(np.float32), 0.7)
    ppm = -9.4 * inside + 0.03 * (tissues == 2)
    padded = [fft.next_fast_len(3 * length // 2) for length in shape]
    waves = np.meshgrid(
        *(fft.fftfreq(n, 1 / m) for n, m in zip(padded, shape, strict=True)), indexing="ij", sparse=True
    )
    dipole = 1 / 3 - waves[0] ** 2 / (sum(wave**2 for wave in waves) + 1e-9)
    hertz = _HERTZ_A_PPM_AND_TESLA * tesla * fft.ifftn(fft.fftn(ppm, padded) * dipole).real[tuple(map(slice, shape))]
    shims = np.stack(np.broadcast_arrays(1, z, y, x, z * y, z * x, y * x, y * y - x * x, 2 * z * z - y * y - x * x), -1)
    hertz -= shims @ np.linalg.lstsq(shims[inside > 0.99], hertz[inside > 0.99])[0]
    return (100 + magnitude / 2) * body, hertz


@dataclass(frozen=True)
class Echoes:
    truth: Array  # unwrapped radians, echoes first
    signal: Array  # the magnitude with no noise
    phase: Floats
    magnitude: Floats


def acquire(
    magnitude: Array, hertz: Array, offset: Array | float, times: Array, sigma: float, rng: Generator, decay: float = 30
) -> Echoes:
    """Gradient echoes at these times, with T2* `decay` in milliseconds too, and dephasing within each voxel.

    `offset` is in radians, for all the echoes or for each.
    """
    times = np.reshape(times, (-1,) + (1,) * hertz.ndim)
    cycles = hertz * times / 1000
    dephasing = np.prod([abs(np.sinc(np.gradient(cycles, axis=axis))) for axis in range(1, cycles.ndim)], axis=0)
    truth, signal = offset + tau * cycles, magnitude * np.exp(-times / decay) * dephasing
    measured = signal * np.exp(1j * truth) + rng.normal(0, sigma, truth.shape) + 1j * rng.normal(0, sigma, truth.shape)
    return Echoes(truth, signal, np.angle(measured).astype(np.float32), abs(measured).astype(np.float32))


def magnitude_noise(truth: Array, sigma: Array | float, rng: Generator, coils: int = 1) -> Floats:
    """Rician noise, or non-central chi for several coils."""
    return np.asarray(sigma * np.sqrt(rng.noncentral_chisquare(2 * coils, (truth / sigma) ** 2)), np.float32)
