"""Each voxel's line through its echoes, fitted to wrapped phase, and steadied by its neighbours' lines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, kernel
from napari_markov.core.job import Job
from napari_markov.core.vectors import CHUNK
from napari_markov.core.volumes import bands, by_bands, span
from napari_markov.inference.elementary import TINY, ZERO, atan2, cos, sin, wrap
from napari_markov.inference.smoothing import smooth

FAINTEST = 1e-7  # a weight, where tissue has about one
_STEADYING_SIGMA = 1.2  # voxels
_MEDIAN_OF_CHI_SQUARE = 0.455
_NOISE_POWER, _LEAST_SHARE = 2.4, 0.01  # a little above the mean square of Rayleigh noise, in its variances
_SAMPLES = 2**14


@dataclass(frozen=True)
class Echoes:
    """In order of time. Images have three axes, and arrays are zero at no-data."""

    angles: Floats  # radians
    weights: Floats  # inverse variances, up to one factor
    times: Array  # milliseconds
    voxel: Array  # its sides, in units of the shortest
    has_magnitude: bool  # whether the weights are its square

    def blurred(self, formula: Callable[..., list[Array]], arrays: list[Array], sigma: float, job: Job) -> Floats:
        """The images that a formula makes of the arrays."""
        images = by_bands(lambda *parts: np.array(formula(*parts), np.float32), *arrays, job=job)
        return smooth(images, sigma / self.voxel, job)


class Line(NamedTuple):
    offset: Floats  # wrapped radians at time zero, under the rate that was guessed
    rate: Floats  # radians a millisecond
    precision: Floats  # of the rate, in the units of the weights


def fit_lines(echoes: Echoes, count: int, guess: Floats, job: Job) -> Line:
    """To the first `count` echoes, each on the cycle nearest the line with the guessed rate."""
    line, times = Line(*np.empty((3, *guess.shape), np.float32)), echoes.times[:count].astype(np.float32)
    angles, weights = (array.reshape(len(array), -1) for array in (echoes.angles, echoes.weights))
    flat = Line(*(array.ravel() for array in line))
    job.map(
        lambda band: fit_span(angles, weights, times, guess.ravel(), *span(band, guess.shape), flat), bands(guess.shape)
    )
    return line


@kernel
def fit_span(angles: Floats, weights: Floats, times: Floats, guess: Floats, first: int, end: int, line: Line) -> None:
    real, imaginary = np.empty(CHUNK, np.float32), np.empty(CHUNK, np.float32)
    total, centre = np.empty(CHUNK, np.float32), np.empty(CHUNK, np.float32)
    for start in range(first, end, CHUNK):
        stop = min(start + CHUNK, end)
        rate, offset = guess[start:stop], line.offset[start:stop]
        moment, precision = line.rate[start:stop], line.precision[start:stop]
        for i in range(rate.size):
            real[i] = imaginary[i] = total[i] = centre[i] = moment[i] = precision[i] = ZERO
        for echo in range(times.size):
            angle, weight, time = angles[echo, start:stop], weights[echo, start:stop], times[echo]
            for i in range(rate.size):
                real[i] += weight[i] * cos(angle[i] - rate[i] * time)
                imaginary[i] += weight[i] * sin(angle[i] - rate[i] * time)
                total[i] += weight[i]
                centre[i] += weight[i] * (time - times[0])
        for i in range(rate.size):
            offset[i] = atan2(imaginary[i], real[i])
            centre[i] /= total[i] + TINY * TINY
        for echo in range(times.size):
            angle, weight, time = angles[echo, start:stop], weights[echo, start:stop], times[echo]
            for i in range(rate.size):
                lever = f32(time - times[0]) - centre[i]
                moment[i] += weight[i] * lever * wrap(angle[i] - rate[i] * time - offset[i])
                precision[i] += weight[i] * lever * lever
        for i in range(rate.size):
            moment[i] = rate[i] + moment[i] / (precision[i] + TINY * TINY)


def steadied(echoes: Echoes, rate: Floats, precision: Floats, job: Job) -> tuple[Floats, float]:
    """A Wiener filter: each rate moves toward its neighbours' mean as far as noise, and not detail, sets it apart.

    Also returns the variance of the noise at a precision of one.
    """
    sums = echoes.blurred(lambda r, p: [p, p * r, p > 0], [rate, precision], _STEADYING_SIGMA, job.part(0.7))

    def deviation(rate: Floats, sums: Floats) -> Array:
        return np.asarray(rate - sums[1] / (sums[0] + TINY * TINY))

    def squares(rate: Floats, precision: Floats, sums: Floats) -> list[Array]:
        return [precision * deviation(rate, sums) ** 2]

    sample = [a.reshape(*a.shape[:-3], -1)[..., :: rate.size // _SAMPLES | 1] for a in (rate, precision, sums)]
    if not sample[1].any():
        return rate, 0
    noise = (
        float(np.quantile(squares(*sample)[0], 0.5, weights=sample[1], method="inverted_cdf")) / _MEDIAN_OF_CHI_SQUARE
    )
    (scatter,) = echoes.blurred(squares, [rate, precision, sums], _STEADYING_SIGMA, job.part(0.3))

    def filtered(rate: Floats, precision: Floats, sums: Floats, scatter: Floats) -> Array:
        detail = np.maximum(scatter - noise * sums[2], 0) / (sums[0] + TINY * TINY)
        return np.asarray(rate - deviation(rate, sums) * (noise / (noise + detail * precision + TINY * TINY)))

    return by_bands(filtered, rate, precision, sums, scatter, job=job), noise


def discount_noise(echoes: Echoes, noise: float, job: Job) -> None:
    """An echo with no signal left still has a magnitude, and a long lever on the line. Its weight falls, in place."""

    def discounted(weights: Floats, power: Floats) -> Array:
        return np.asarray(weights * np.maximum(1 - _NOISE_POWER * noise / (power + TINY), _LEAST_SHARE))

    for weights in echoes.weights[2:]:
        (power,) = smooth(weights[None], _STEADYING_SIGMA / echoes.voxel, job.part(1 / len(echoes.weights)))
        by_bands(discounted, weights, power, job=job, out=weights)


def weights_from_roughness(angles: Floats, valid: Array, voxel: Array, job: Job) -> Floats:
    """Without a magnitude: an echo's noise is what a mixed second difference holds, and a smooth phase does not."""
    axes = np.argsort(np.where(np.greater(angles.shape[1:], 1), voxel, np.inf), kind="stable")[:2] + 1
    if min(angles.shape[axis] for axis in axes) < 2:
        return np.asarray(valid, np.float32)
    mixed = np.diff(np.diff(np.where(valid, angles, np.nan), axis=axes[0]), axis=axes[1])
    mixed = np.pad(mixed, [(0, int(axis in axes)) for axis in range(4)], "edge")
    agreement = np.concatenate([smooth(np.cos(echo)[None], 2 / voxel, job.part(1 / len(mixed))) for echo in mixed])
    agreement = np.clip(np.nan_to_num(agreement, nan=0.5), 0.01, 1)
    return np.asarray(valid * (0.05 * agreement**2 / (1.05 - agreement)), np.float32)
