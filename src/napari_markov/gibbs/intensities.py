"""A denoised channel as the values that are classified."""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats

_SAMPLES = 20_000
_FARTHEST = 8  # times the range of the bulk
_MANY_LEVELS, _MOST_FILL = 64, 0.25


class Intensities:
    """In units of the range of their bulk. Speckle that is not in decibels is taken as its logarithm."""

    def __init__(self, raw: Array, clean: Array, inside: Bools, domain: str | None, bias: bool) -> None:
        """`domain` is None unless the noise is speckle."""
        self.informative = inside & ~_fill(raw, inside)
        self._is_logarithm = domain not in (None, "dB") and bool((clean > 0).any())
        if self._is_logarithm:
            clean = np.log(np.maximum(clean, np.min(clean, where=clean > 0, initial=np.inf)))
        low, middle, high = np.quantile(_sample(clean, self.informative).astype(float), (0.01, 0.5, 0.99))
        self._unit = float(high - low) or float(np.ptp(clean[inside])) or 1.0
        # Far above zero for its contrast, a gain of a few percent would be all the picture.
        self.has_bias = bool(bias and domain is None and -0.02 * self._unit < low < 5 * self._unit)
        self._origin = 0.0 if self.has_bias else float(middle)
        tame = np.clip(clean, float(low - _FARTHEST * self._unit), float(high + _FARTHEST * self._unit))
        self.values: Floats = np.asarray((tame - self._origin) / self._unit, np.float32)

    def original(self, values: Array) -> Array:
        values = values * self._unit + self._origin
        return np.asarray(np.exp(values) if self._is_logarithm else values)


def _sample(values: Array, where: Bools) -> Array:
    return np.asarray(values[where][:: np.count_nonzero(where) // _SAMPLES | 1])


def _fill(raw: Array, inside: Bools) -> Bools:
    """One exact value at an end of varied data, such as the zeros in a mask that is wider than a stripped brain."""
    levels, counts = np.unique(_sample(raw, inside), return_counts=True)
    ends = [levels[end] for end in (0, -1) if 2 < counts[end] < _MOST_FILL * counts.sum()]
    fill = np.zeros(raw.shape, bool)
    for level in ends * (levels.size > _MANY_LEVELS):
        fill |= raw == level
    return fill
