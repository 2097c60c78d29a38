"""What `unwrap_echoes` returns."""

import dataclasses
from dataclasses import dataclass
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class EchoesResult:
    """A field map, and the phase of its echoes. Arrays have the input's shape without the echo axis, except `phase`.

    Attributes
    ----------
    phase : array of float
        Each echo in radians: the input plus whole cycles, consistent across echoes. NaN at no-data.
    field : array of float32
        In Hz, positive where the phase grows with echo time. It is the slope of each voxel's own least-squares line,
        weighted by squared magnitude, and is not smoothed. NaN at no-data.
    confidence : array of float32
        The estimated chance that each voxel is on the right cycle relative to its surroundings; 0 at no-data.
    components : array of int32
        Regions that are each unwrapped consistently, numbered from 1 by falling size; 0 is unreliable.
    period : float
        One cycle in the input's units, given or found.
    echo_times : tuple of float
        In milliseconds.
    ambiguity : float
        In Hz: one over the echo spacing, or half of that for a bipolar readout. The data may fit a field that is any
        multiple of this higher or lower. The one whose median is nearest zero was taken.
    bipolar : bool
        Whether every other echo had an offset of its own, which was left out of the field.
    """

    phase: Array = dataclasses.field(repr=False)
    field: Floats = dataclasses.field(repr=False)
    confidence: Floats = dataclasses.field(repr=False)
    components: Ints = dataclasses.field(repr=False)
    period: float
    echo_times: tuple[float, ...]
    ambiguity: float
    bipolar: bool

    def summary(self) -> str:
        """One line on what was found."""
        if not np.isfinite(self.field).any():
            return "No pixel is valid: check the mask, which must cover the data to keep."
        times = ", ".join(f"{time:g}" for time in self.echo_times)
        facts = [
            f"{'Echoes at' if self.phase.size > self.field.size else 'Phase difference of'} {times} ms",
            "radians" if self.period == tau else f"period {self.period:g}",
            *["bipolar offset removed"] * self.bipolar,
        ]
        return (
            f"{'; '.join(facts)}. The field is known up to multiples of {self.ambiguity:.4g} Hz: this one has the "
            "median nearest zero."
        )
