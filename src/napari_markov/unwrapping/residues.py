"""The raw material of every method: the shifts that wrap each step, and the loops round which they do not add up."""

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.inference.edges import curl, differences, joined, whole_loops
from napari_markov.inference.elementary import PI
from napari_markov.unwrapping.scene import Scene


def wrapping_shifts(scene: Scene) -> Array:
    """The int16 shift that brings each step within half a cycle; zero on edges that touch no-data."""
    steps = differences(scene.phase)
    shifts = (steps < -PI).view(np.int8) - (steps > PI).view(np.int8)
    return np.asarray(shifts * joined(scene.valid), np.int16)


def residues(scene: Scene) -> Array:
    """The charge of each loop of valid pixels, at its top left pixel."""
    return np.asarray(curl(wrapping_shifts(scene)) * whole_loops(scene.valid))
