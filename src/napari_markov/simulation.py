"""Scenes with a known truth, for the samples, the tests and the benchmarks."""

from dataclasses import dataclass
from math import tau

import numpy as np
from matplotlib import cbook
from numpy.random import Generator
from scipy import fft, ndimage

from napari_markov.core.arrays import Array, Bools, Floats

Shape = tuple[int, ...]
_HERTZ_A_PPM_AND_TESLA = 42.577
_SIGNAL = 0.3  # true coherence; below it a pixel's own cycle is a matter of chance


@dataclass(frozen=True)
class Interferogram:
    truth: Array
    phase: Floats
    coherence: Floats  # the sample estimate, as a processor gives it
    looks: int
    signal: Bools

    def wrong(self, unwrapped: Array) -> Bools:
        return wrong_cycles(unwrapped, self.phase, self.truth, self.signal)

    def percent_wrong(self, unwrapped: Array) -> float:
        return float(100 * self.wrong(unwrapped)[self.signal].mean())


def wrap(phase: Array) -> Floats:
    return np.asarray(phase - tau * np.rint(phase / tau), np.float32)


def wrong_cycles(unwrapped: Array, wrapped: Array, truth: Array, where: Bools) -> Bools:
    """The pixels that are off the cycle nearest the truth, after the offset that most of `where` share."""
    offsets = np.rint((unwrapped - wrapped) / tau) - np.rint((truth - wrapped) / tau)
    values, counts = np.unique(offsets[where], return_counts=True, equal_nan=False)
    return np.asarray(offsets != values[counts.argmax()])


def gaussian_process(rng: Generator, shape: Shape, length: float) -> Array:
    """A periodic surface of unit variance, made by blurring white noise with a Gaussian of that length."""
    spectrum = ndimage.fourier_gaussian(fft.fftn(rng.standard_normal(shape)), length)
    surface = fft.ifftn(spectrum).real
    return np.asarray((surface - surface.mean()) / surface.std())


def patchy_coherence(rng: Generator, shape: Shape, mean: float, spread: float) -> Array:
    return np.clip(mean + spread * gaussian_process(rng, shape, 16), 0.05, 0.98)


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


def scribble(truth: Array, rng: Generator, count: int = 3, length: float = 0.2) -> Array:
    """On each class of a plane's labels, this many arcs that keep clear of its edge. Their length is at most this share
    of the plane's side, and with none they are single pixels. Label 0 gets no strokes."""
    seeds, side = np.zeros(truth.shape, np.uint8), max(truth.shape)
    steps = np.arange(int(length * side / 2) + 1)
    for label in np.unique(truth[truth > 0]):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))
        inside = depth >= np.clip(0.3 * depth.max(), 1, 8)
        odds = inside * np.sqrt(depth)
        for _ in range(count):
            if not odds.any():
                break
            start = np.unravel_index(rng.choice(odds.size, p=odds.ravel() / odds.sum()), odds.shape)
            arcs = []
            for heading, bend in zip(rng.uniform(0, tau, 6), rng.normal(0, 3 / side, 6), strict=True):
                halves = []
                for sign in (1, -1):
                    path = np.cumsum(sign * np.exp(1j * (heading + sign * bend * steps)) * (steps > 0))
                    points = np.rint([start[0] + path.imag, start[1] + path.real]).astype(int)
                    flat = np.ravel_multi_index(tuple(points), inside.shape, mode="clip")
                    halves.append(points[:, np.logical_and.accumulate(inside.ravel()[flat])])
                arcs.append(np.concatenate(halves, axis=1))
            seeds[tuple(max(arcs, key=np.size) - 1)] = label
            odds = inside * np.sqrt(depth) * ndimage.distance_transform_edt(np.pad(seeds != label, 1)) ** 2
        if side > 200 and length:
            seeds[ndimage.binary_dilation(seeds == label) & (truth == label)] = label
    return seeds


def scribble_slices(truth: Array, axis: int, rng: Generator, count: int = 3) -> Array:
    """Strokes on three slices of a volume."""
    seeds = np.zeros(truth.shape, np.uint8)
    for share in (0.35, 0.5, 0.65):
        index = int(share * truth.shape[axis])
        np.moveaxis(seeds, axis, 0)[index] = scribble(truth.take(index, axis), rng, count)
    return seeds


def observe(truth: Array, coherence: Array | float, looks: int, rng: Generator) -> Interferogram:
    """Speckle: a 2 x 2 complex Wishart matrix for each pixel, drawn through its Bartlett decomposition."""
    gamma = np.broadcast_to(coherence, truth.shape)
    noise = 1 - gamma**2
    first = rng.gamma(looks, size=truth.shape)
    real, imaginary = rng.normal(0, np.sqrt(0.5), (2, *truth.shape))
    shared = gamma * np.sqrt(first) + np.sqrt(noise) * (real + 1j * imaginary)
    second = abs(shared) ** 2 + noise * rng.gamma(looks - 1, size=truth.shape)
    sample = (abs(shared) / np.sqrt(second)).astype(np.float32)
    return Interferogram(truth, wrap(truth + np.angle(shared)), sample, looks, gamma > _SIGNAL)
