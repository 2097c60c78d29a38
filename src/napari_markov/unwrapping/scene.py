"""What every unwrapping method takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.samples import thinned

_SAMPLES = 2**13


@dataclass(frozen=True)
class Scene:
    """One plane or volume. The arrays but `cuts` are C-contiguous and writable, which gives kernels one signature, and
    the float ones are zero where nothing is valid."""

    phase: Floats  # radians, from -pi to pi
    valid: Bools
    coherence: Floats | None = None
    looks: float | None = None
    magnitude: Floats | None = None
    cuts: Bools | None = None
    spacing: tuple[float, ...] | None = None


class Solution(NamedTuple):
    """An unwrapped scene. Values at invalid pixels mean nothing."""

    cycles: Array  # to add to the phase: int32, or float32 from a method whose result does not wrap back
    confidence: Floats
    reliable: Bools  # where neighbours are trusted to be on the right cycle relative to each other


def tissue_level(magnitude: Array) -> float:
    """The median with each pixel counted by its magnitude, which air barely moves. It is one if all are zero."""
    sample = thinned(magnitude, _SAMPLES)
    sample = sample if sample.any() else magnitude[magnitude > 0]
    return float(np.quantile(sample, 0.5, weights=sample, method="inverted_cdf")) if sample.size else 1
