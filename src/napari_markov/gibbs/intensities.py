"""A denoised channel as the values that are classified."""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import value_range
from napari_markov.core.domains import Domain
from napari_markov.core.samples import thinned

_SAMPLES = 20_000
_FARTHEST = 8  # times the range of the bulk
_MANY_LEVELS, _MOST_FILL = 64, 0.25


@dataclass(frozen=True)
class Scale:
    """To units of the range of the bulk. Speckle that is not in decibels is taken as its logarithm."""

    domain: Domain
    floor: float | None  # under that logarithm
    low: float
    high: float
    unit: float
    origin: float
    has_bias: bool

    @classmethod
    def of(cls, clean: Array, informative: Bools, inside: Bools, domain: str | None, bias: bool) -> "Scale":
        """`domain` is None unless the noise is speckle."""
        is_logarithm = domain not in (None, "dB") and bool((clean > 0).any())
        floor = float(np.min(clean, where=clean > 0, initial=np.inf)) if is_logarithm else None
        own = Domain.of_speckle("intensity", value_range(clean, inside)[1]) if is_logarithm else Domain()
        low, middle, high = np.quantile(own.inward(_sample(clean, informative), floor).astype(float), (0.01, 0.5, 0.99))
        unit = float(high - low) or float(np.ptp(own.inward(clean[inside], floor)))
        # Far above zero for its contrast, a gain of a few percent would be all the picture.
        has_bias = bool(bias and domain is None and -0.02 * unit < low < 5 * unit)
        return cls(own, floor, float(low), float(high), unit or 1.0, 0.0 if has_bias else float(middle), has_bias)

    def apply(self, clean: Array) -> Floats:
        far = _FARTHEST * self.unit
        tame = np.clip(self.domain.inward(clean, self.floor), self.low - far, self.high + far)
        return np.asarray((tame - self.origin) / self.unit, np.float32)

    def original(self, values: Array) -> Array:
        return self.domain.outward(values * self.unit + self.origin)


def _sample(values: Array, where: Bools) -> Array:
    return thinned(values if where.all() else values[where], _SAMPLES)


def is_informative(raw: Array, inside: Bools) -> Bools:
    """All but one exact value at an end of varied data, such as the zeros in a mask wider than a stripped brain."""
    levels, counts = np.unique(_sample(raw, inside), return_counts=True)
    ends = [levels[end] for end in (0, -1) if 2 < counts[end] < _MOST_FILL * counts.sum()]
    fill = np.zeros(raw.shape, bool)
    for level in ends * (levels.size > _MANY_LEVELS):
        fill |= raw == level
    return inside & ~fill
