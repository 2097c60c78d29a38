"""The magnitude of a signal in unit complex Gaussian noise: Rician for one coil, and non-central chi for several."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from napari_markov.core.arrays import Array, Floats

_AIR = 0.2  # deviations: about how far the mean of a block of air strays
_STEPS, _STRONG = 4096, 8  # beyond so many times the noise floor, the mean's square exceeds the signal's by a constant


@dataclass(frozen=True)
class Magnitude:
    coils: int
    means: Array  # evenly spaced, from that of no signal
    excess: Floats  # of the mean's square over the signal's, at each

    @property
    def floor(self) -> float:
        return float(self.means[0])

    def signal(self, mean: Floats) -> Floats:
        """The signal that has this mean magnitude; zero below the floor."""
        squared = np.square(np.maximum(mean, 0)) - self._excess_at(mean)
        return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)

    def variance(self, mean: Array) -> Array:
        """For measuring noise. A mean near the floor counts as air: a faint signal looks the same as more noise."""
        return 2 * self.coils - self._excess_at(np.where(mean < self.floor + _AIR, 0, mean))

    def _excess_at(self, mean: Array) -> Floats:
        step = float(self.means[1] - self.means[0])
        return self.excess[np.clip((mean - self.floor) / step, 0, _STEPS - 1).astype(np.uint16)]


@cache
def magnitude_of(coils: int) -> Magnitude:
    floor = np.sqrt(2) * special.poch(coils, 0.5)
    signals = _STRONG * (floor + 1) * np.linspace(0, 1, 400) ** 2
    means = floor * special.hyp1f1(-0.5, coils, -(signals**2) / 2)
    even = np.linspace(floor, means[-1], _STEPS)
    return Magnitude(coils, even, np.interp(even, means, means**2 - signals**2).astype(np.float32))
