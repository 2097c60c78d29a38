"""The default method: filter, infer the shifts, close the loops by flow, settle each pixel, level the pieces."""

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.job import Job
from napari_markov.inference.edges import integrate
from napari_markov.inference.flow import remove_curl
from napari_markov.unwrapping.guide import Guide, make_guide
from napari_markov.unwrapping.levelling import level_pieces
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.seams import is_smeared
from napari_markov.unwrapping.shifts import JUMP_UNITS, Shifts, infer_shifts
from napari_markov.unwrapping.surface import settle_pixels

_BIG_JUMP = 1.4  # cycles from the slope: more than noise explains
_DISCOUNT = 10
_BESIDE = np.array([-8, -6, -4, 4, 6, 8])  # pixels from a jump at which a cliff has calm ground
_CALM = 0.02  # doubt
_CELL, _JUMPS_IN_CELL = 64, 12  # so many calm jumps this close together are no accident


def unwrap_default(scene: Scene, job: Job) -> Solution:
    guide = make_guide(scene, is_smeared(scene), job.part(0.2))
    guide_cycles, doubt = _unwrap_guide(scene, guide, job.part(0.6))
    solution = settle_pixels(scene, guide, guide_cycles, doubt, job.part(0.15))
    level_pieces(scene, guide, guide_cycles, solution.cycles, job.part(0.05))
    return solution


def _unwrap_guide(scene: Scene, guide: Guide, job: Job) -> tuple[Ints, Floats]:
    shifts = infer_shifts(scene, guide, job.part(0.6))
    change = remove_curl(shifts.likeliest, shifts.costs, job.part(0.3))
    changed = _changed_edges(change, shifts)
    # A jump of many cycles should cost little more than a jump of one, which a convex flow cannot say. So where the
    # first solution shows a cliff, its edges are made cheap and the flow is found again.
    jumps = changed[abs(shifts.jumps.take(changed) / JUMP_UNITS + change.take(changed)) > _BIG_JUMP]
    if _form_a_cliff(jumps, shifts.doubt):
        costs = shifts.costs.reshape(2, -1)
        costs[:, jumps] = costs[:, jumps] // _DISCOUNT + 1
        change = remove_curl(shifts.likeliest, shifts.costs, job.part(0.1))
        changed = _changed_edges(change, shifts)
    np.add.at(shifts.doubt.ravel(), changed % shifts.doubt.size, np.float32(1))  # flow overruled these beliefs
    change += shifts.likeliest
    return integrate(change), shifts.doubt


def _changed_edges(change: Array, shifts: Shifts) -> Array:
    """Flat indices, without the free edges round wide gaps."""
    edges = np.flatnonzero(change != 0)
    return edges[shifts.costs[0].take(edges) > 0]


def _form_a_cliff(jumps: Array, doubt: Floats) -> bool:
    """Noise makes big jumps too, but not in a row with calm ground on both sides."""
    if jumps.size < _JUMPS_IN_CELL:
        return False
    width = doubt.shape[1]
    axis, pixel = np.divmod(jumps, doubt.size)
    beside = pixel + np.outer(_BESIDE, np.where(axis == 0, width, 1))
    y, x = np.divmod(pixel[doubt.take(beside, mode="clip").max(axis=0) < _CALM], width)
    return bool(np.bincount(y // _CELL * (width // _CELL + 1) + x // _CELL).max(initial=0) >= _JUMPS_IN_CELL)
