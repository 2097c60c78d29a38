"""The values that a prior applies to: an image's own, or for speckle the logarithm of its intensity."""

from dataclasses import dataclass, replace

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.gibbs.prior import Prior

_NOTHING = 1e-37  # stands for an image of zeros, which has no logarithm


@dataclass(frozen=True)
class Domain:
    is_power: bool = False  # so that it needs a logarithm
    gain: float = 1  # to the natural logarithm of the intensity
    unit: float = 1  # of a power; dividing by it first keeps the result the same in any units

    def inward(self, values: Array) -> Array:
        if self.is_power:
            values = values / self.unit
            faintest = float(np.min(values, where=values > 0, initial=np.inf))
            values = np.log(np.maximum(values, faintest if faintest < np.inf else _NOTHING))
        return values if self.gain == 1 else values * self.gain

    def outward(self, values: Array) -> Array:
        values = values if self.gain == 1 else values / self.gain
        return np.exp(values) * self.unit if self.is_power else values

    def prior_inward(self, prior: Prior) -> Prior:
        if prior.limits is not None:
            with np.errstate(divide="ignore"):
                low, high = self.gain * (
                    np.log(np.maximum(prior.limits, 0) / self.unit) if self.is_power else np.array(prior.limits)
                )
            prior = replace(prior, limits=(low, high))
        return prior if prior.states is None else replace(prior, states=tuple(self.inward(prior.values.astype(float))))

    def prior_outward(self, used: Prior, given: Prior) -> Prior:
        states = None if used.states is None else tuple(self.outward(used.values).tolist())
        return replace(used, states=states, limits=given.limits)
