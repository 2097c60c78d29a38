"""The values in which noise adds: an image's own, or for speckle the logarithm of its intensity."""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.core.checks import power_of_two

_GAINS = {"intensity": 1.0, "amplitude": 2.0, "dB": float(np.log(10)) / 10}
_NOTHING = 1e-37  # stands for an image of zeros, which has no logarithm


@dataclass(frozen=True)
class Domain:
    is_power: bool = False  # so that it needs a logarithm
    gain: float = 1  # to the natural logarithm of the intensity
    unit: float = 1  # of a power; dividing by it first keeps the result the same in any units

    @classmethod
    def of_speckle(cls, name: str, brightest: float) -> "Domain":
        return cls(False, _GAINS[name]) if name == "dB" else cls(True, _GAINS[name], power_of_two(brightest))

    def inward(self, values: Array, floor: float | None = None) -> Array:
        """A power below the floor is raised to it. By default that is the faintest above zero."""
        if self.is_power:
            floor = float(np.min(values, where=values > 0, initial=np.inf)) if floor is None else floor
            with np.errstate(divide="ignore"):
                values = np.log(np.maximum(values, floor if floor < np.inf else _NOTHING) / self.unit)
        return values if self.gain == 1 else values * self.gain

    def outward(self, values: Array) -> Array:
        values = values if self.gain == 1 else values / self.gain
        return np.exp(values) * self.unit if self.is_power else values
