"""The raw material of every method: the shifts that wrap each step, and the loops round which they do not add up."""

from math import prod

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.jit import kernel, unsigned
from napari_markov.inference.edges import differences, joined
from napari_markov.inference.elementary import PI, whole_cycles
from napari_markov.unwrapping.scene import Scene


def wrapping_shifts(scene: Scene) -> Array:
    """The int16 shift that brings each step within half a cycle; zero on edges that touch no-data."""
    steps = differences(scene.phase)
    shifts = (steps < -PI).view(np.int8) - (steps > PI).view(np.int8)
    return np.asarray(shifts * joined(scene.valid), np.int16)


def find_residues(scene: Scene, axes: tuple[int, ...], charges: Array) -> None:
    """Into a contiguous int8 array: the charge of each loop of valid pixels along two axes, at its first pixel."""
    down, right = (prod(scene.phase.shape[axis + 1 :]) for axis in axes)
    loop_charges(scene.phase.ravel(), scene.valid.ravel(), down, right, charges.ravel())
    for axis in axes:
        np.moveaxis(charges, axis, 0)[-1] = 0


@kernel
def loop_charges(phase: Floats, valid: Bools, down: int, right: int, charges: Array) -> None:
    for a in range(unsigned(max(phase.size - down - right, 0))):
        b, c, d = a + unsigned(right), a + unsigned(right + down), a + unsigned(down)
        first, second = whole_cycles(phase[b] - phase[a]), whole_cycles(phase[c] - phase[b])
        third, fourth = whole_cycles(phase[c] - phase[d]), whole_cycles(phase[d] - phase[a])
        charges[a] = np.int32(third + fourth - first - second) * (valid[a] & valid[b] & valid[c] & valid[d])
