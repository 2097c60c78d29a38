"""What `unwrap` returns."""

from dataclasses import dataclass, field, replace
from math import tau
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.lazy import is_lazy
from napari_markov.core.stacks import Index, Stack


@dataclass(frozen=True)
class UnwrapResult:
    """An unwrapped phase. Every array has the input's shape.

    Attributes
    ----------
    phase : array of float
        In radians; NaN at no-data. It is float64 if the input had double precision, and otherwise float32.
    values : array of float
        The same in the input's units. For input in radians it is the same array as `phase`.
    confidence : array of float32
        The estimated chance that each pixel is on the right cycle relative to its surroundings; 0 at no-data.
    components : array of int32
        Regions that are each unwrapped consistently, numbered from 1 by falling size in each image; 0 is unreliable.
    residues : array of int8
        The charge (-1, 0 or 1) of each 2 x 2 loop of the input, at the loop's first pixel. In a volume, these are the
        loops within its slices.
    displacement : array of float, or None
        With `wavelength`: metres along the line of sight, relative to the mean of the reference area (or of the
        image). It is ``-wavelength / (4 pi)`` times the phase: positive toward the sensor when the phase grows
        with range.
    period : float
        One cycle in the input's units, given or found.
    looks : float or None
        The looks, given or estimated (the median over a stack); None when there was nothing to estimate them from.
    """

    phase: Array = field(repr=False)
    values: Array = field(repr=False)
    confidence: Floats = field(repr=False)
    components: Ints = field(repr=False)
    residues: Array = field(repr=False)
    displacement: Array | None = field(repr=False)
    period: float
    looks: float | None

    def summary(self) -> str:
        """One line on what was found."""
        facts = ["Radians" if self.period == tau else f"Period {self.period:g}"]
        if self.looks is not None:
            facts.append(f"{self.looks:g} looks")
        if is_lazy(self.values):
            return ", ".join(facts) + "."
        valid = np.count_nonzero(np.isfinite(self.values))
        if not valid:
            return "No pixel is valid: check the mask, which must cover the data to keep."
        if valid < self.values.size:
            facts.append(f"{100 - 100 * valid / self.values.size:.1f} % no-data")
        return ", ".join([*facts, f"{100 * np.count_nonzero(self.components) / valid:.1f} % reliable."])

    @classmethod
    def allocate(cls, stack: Stack, dtype: DTypeLike, period: float, displacement: bool) -> "UnwrapResult":
        values = stack.zeros(dtype)
        return cls(
            phase=values if period == tau else stack.zeros(dtype),
            values=values,
            confidence=stack.zeros(np.float32),
            components=stack.zeros(np.int32),
            residues=stack.zeros(np.int8),
            displacement=stack.zeros(dtype) if displacement else None,
            period=float(period),
            looks=None,
        )

    def image(self, stack: Stack, index: Index) -> "UnwrapResult":
        """Views of one image of a stack."""
        views: dict[str, Any] = {k: stack.image(v, index) for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **views)


def displacement_of(phase: Array, zero: float, wavelength: float) -> Array:
    """A cycle is half a wavelength, because the wave goes there and back."""
    return (zero - phase) * (wavelength / (2 * tau))
