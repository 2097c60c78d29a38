"""What every unwrapping method takes and gives."""

from dataclasses import dataclass
from typing import NamedTuple

from napari_markov.core.arrays import Array, Bools, Floats


@dataclass(frozen=True)
class Scene:
    """One plane. The arrays but `cuts` are C-contiguous and writable, which gives kernels one signature, and
    the float ones are zero where nothing is valid."""

    phase: Floats  # radians, from -pi to pi
    valid: Bools
    coherence: Floats | None = None
    looks: float | None = None
    magnitude: Floats | None = None
    cuts: Bools | None = None


class Solution(NamedTuple):
    """An unwrapped plane. Values at invalid pixels mean nothing."""

    cycles: Array  # to add to the phase: int32, or float32 from a method whose result does not wrap back
    confidence: Floats
    reliable: Bools  # where neighbours are trusted to be on the right cycle relative to each other
