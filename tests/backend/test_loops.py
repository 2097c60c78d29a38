import numba
import numpy as np
import pytest

from napari_markov.core.bricks import bricks, place, window_on
from napari_markov.inference.loops import ABSENT, pass_messages


@numba.njit
def believed(shifts, costs, valid, brick):
    """Edge arrays of shape (3, *volume) go into a window, and the costs of lowering and raising come back."""
    window = window_on(valid, brick)
    flat, both = np.zeros((3, window.size), np.float32), np.full((2, 3, window.size), ABSENT, np.float32)
    for axis, z, y, x in np.ndindex(shifts.shape):
        if (z, y, x)[axis] + 1 < valid.shape[axis]:
            flat[axis, place(window, z, y, x)] = shifts[axis, z, y, x]
            both[0, axis, place(window, z, y, x)] = both[1, axis, place(window, z, y, x)] = costs[axis, z, y, x]
    pass_messages(flat, both[0], both[1], window)
    result = np.zeros((2, *shifts.shape))
    for way, axis, z, y, x in np.ndindex(result.shape):
        result[way, axis, z, y, x] = both[way, axis, place(window, z, y, x)]
    return result


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("error", [1, -1])
def test_four_loops_overrule_an_edge_that_no_one_loop_could(rng, axis, error):
    cycles = rng.integers(-3, 4, (6, 7, 8))
    shifts = np.array([np.diff(cycles, axis=k, append=0) for k in range(3)], np.float32)
    costs = np.full(shifts.shape, 10, np.float32)
    shifts[axis, 2, 3, 4] += error
    costs[axis, 2, 3, 4] = 5  # a loop's scaled message is worth 1.5
    beliefs = believed(shifts, costs, np.ones(cycles.shape, bool), bricks(cycles.shape, 0)[0])
    moved = np.argwhere((beliefs < 0) & (beliefs > ABSENT))
    assert moved.tolist() == [[int(error < 0), axis, 2, 3, 4]]
