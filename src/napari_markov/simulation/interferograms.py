"""Noisy interferograms, and counting an unwrapper's errors."""

from dataclasses import dataclass
from math import tau

import numpy as np
from numpy.random import Generator

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.simulation.surfaces import Shape, gaussian_process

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


def patchy_coherence(rng: Generator, shape: Shape, mean: float, spread: float) -> Array:
    return np.clip(mean + spread * gaussian_process(rng, shape, 16), 0.05, 0.98)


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
