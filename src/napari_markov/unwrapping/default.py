"""The default method: filter, infer the shifts, close the loops by flow, settle each pixel, level the pieces."""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.job import Job
from napari_markov.inference.edges import integrate, whole_loops
from napari_markov.inference.flow import remove_curl
from napari_markov.unwrapping.guide import Guide, make_guide
from napari_markov.unwrapping.levelling import level_pieces
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.shifts import JUMP_UNITS, infer_shifts
from napari_markov.unwrapping.surface import settle_pixels
from napari_markov.unwrapping.voids import flatten_voids

_BIG_JUMP = 1.4  # cycles from the slope: more than noise explains
_DISCOUNT, _MOST_SOLVES = 10, 4
_ACROSS, _ALONG = np.mgrid[4:12, -2:3].reshape(2, -1, 1)  # pixels from a jump at which a cliff has calm ground
_CALM = 0.02  # doubt
_CELL, _SURELY_A_CLIFF, _PART_OF_A_CLIFF = 64, 24, 6  # calm jumps in a square of that side; noise seldom makes five


def unwrap_default(scene: Scene, job: Job) -> Solution:
    guide = make_guide(scene, job.part(0.2))
    guide_cycles, doubt = _unwrap_guide(scene, guide, job.part(0.6))
    solution = settle_pixels(scene, guide, guide_cycles, doubt, job.part(0.15))
    level_pieces(scene, guide, guide_cycles, solution.cycles, job.part(0.05))
    return solution


def _unwrap_guide(scene: Scene, guide: Guide, job: Job) -> tuple[Ints, Floats]:
    shifts = infer_shifts(scene, guide, job.part(0.6))
    flatten_voids(guide, shifts, job.part(0))
    gaps = None if scene.valid.all() else _gap_loops(guide.support)
    costs, discounted = shifts.costs.reshape(2, -1), np.empty(0, np.intp)
    # A jump of many cycles should cost little more than a jump of one, which a convex flow cannot say. So while a
    # solution shows more of a cliff, those edges are made cheap and the flow is found again.
    for attempt in range(_MOST_SOLVES):
        change = remove_curl(shifts.likeliest, shifts.costs, job.part(0.3 / 4**attempt), gaps)
        changed = np.flatnonzero(change != 0)
        changed = changed[costs[0, changed] > 0]  # the rim of a wide gap is free, and no evidence of anything
        sizes = abs(shifts.jumps.take(changed) / JUMP_UNITS + change.take(changed))
        jumps = _on_cliffs(np.setdiff1d(changed[sizes > _BIG_JUMP], discounted, assume_unique=True), shifts.doubt)
        if not jumps.size:
            break
        costs[:, jumps] = costs[:, jumps] // _DISCOUNT + 1
        discounted = np.append(discounted, jumps)
    np.add.at(shifts.doubt.ravel(), changed % shifts.doubt.size, np.float32(1))  # flow overruled these beliefs
    change += shifts.likeliest
    return integrate(change), shifts.doubt


def _gap_loops(support: Floats) -> Bools:
    gaps = ~whole_loops(support > 0)
    gaps[-1] = gaps[:, -1] = False  # these stand for the ground, and would join every gap that reaches it
    return gaps


def _on_cliffs(jumps: Array, doubt: Floats) -> Array:
    """Noise makes big jumps too, but not in a row with calm ground on both sides."""
    width = doubt.shape[1]
    axis, pixel = np.divmod(jumps, doubt.size)
    cell = pixel // width // _CELL * (width // _CELL + 1) + pixel % width // _CELL
    crowded = np.bincount(cell)[cell] >= _PART_OF_A_CLIFF
    jumps, axis, pixel, cell = jumps[crowded], axis[crowded], pixel[crowded], cell[crowded]
    offsets = np.where(axis == 0, _ACROSS * width + _ALONG, _ACROSS + _ALONG * width)
    calm = doubt.take([pixel + offsets, pixel - offsets], mode="clip").max(axis=(0, 1)) < _CALM
    counts = np.bincount(cell, calm)[cell]
    return np.compress((counts >= _PART_OF_A_CLIFF) & (counts.max(initial=0) >= _SURELY_A_CLIFF), jumps)
