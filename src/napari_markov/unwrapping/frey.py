"""The method of Frey, Koetter and Petrovic (2001), as published.

Each edge has a shift of -1, 0 or 1 and a zero-mean Gaussian step of one variance for the whole image. Sum-product
messages pass under the zero-curl constraints, each shift is set to its likeliest value, and least squares integrates
the steps if any constraint is still violated.
"""

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.inference import belief_propagation as bp
from napari_markov.inference.edges import curl, differences, joined, whole_loops
from napari_markov.inference.elementary import CYCLE, TINY
from napari_markov.unwrapping.least_squares import fit_cycles, judge
from napari_markov.unwrapping.scene import Scene, Solution

_WHOLE = 0.01  # cycles; a fit this near to whole numbers everywhere met no violation


def unwrap_frey(scene: Scene, job: Job, *, schedule: str, iterations: int) -> Solution:
    marginals = shift_marginals(scene, job.part(0.8), schedule=schedule, iterations=iterations)
    shifts = ((marginals.argmax(axis=0) - 1) * joined(scene.valid)).astype(np.int16)
    cycles = fit_cycles(scene, shifts, job.part(0.2))
    violated = (curl(shifts) * whole_loops(scene.valid)).any() or abs(cycles - cycles.round())[
        scene.valid
    ].max() > _WHOLE
    return judge(scene, cycles if violated else cycles.round().astype(np.int32), shifts, marginals.max(axis=0))


def shift_marginals(scene: Scene, job: Job, *, schedule: str, iterations: int) -> Floats:
    """The probabilities of the shifts -1, 0 and 1, with shape (shift, axis, y, x)."""
    known = joined(scene.valid)
    steps = differences(scene.phase) / CYCLE
    variance = np.square(steps[known]).sum() / max(known.sum(), 1) + TINY
    log_odds = known[:, None] * np.stack([2 * steps - 1, -2 * steps - 1], axis=1) / (2 * variance)
    limit = np.log(bp.MAX_ODDS)
    odds = np.exp(np.clip(log_odds, -limit, limit), dtype=np.float32)
    messages = bp.initial_messages(_planes(odds))
    iterate = _parallel if schedule == "parallel" else _forward_backward_up_down
    for _ in range(iterations):
        messages = iterate(odds, messages, job)
        job.advance(1 / iterations)
    lower, higher = (
        np.stack([bp.belief(odds[axis, state], messages, axis, state) for axis in (0, 1)]) for state in (0, 1)
    )
    return np.stack([lower, np.ones_like(lower), higher]) / (lower + 1 + higher)


def _parallel(odds: Floats, messages: Floats, job: Job) -> Floats:
    updated = messages.copy()
    bp.sweep(_planes(odds), np.zeros(odds.shape[2:], np.float32), messages, updated, False, bp.ALL_SIDES)
    return updated


def _forward_backward_up_down(odds: Floats, messages: Floats, job: Job) -> Floats:
    """Sweeps run down the rows, so those to the right and left are made on the transposed grid."""
    for directions in ((False, True), (True, False)):
        odds, messages = _transpose(odds, messages)
        for upward in directions:
            job.checkpoint()
            side = bp.TOP if upward else bp.BOTTOM
            bp.sweep(_planes(odds), np.zeros(odds.shape[2:], np.float32), messages, messages, upward, 1 << side)
    return messages


def _transpose(odds: Floats, messages: Floats) -> tuple[Array, Array]:
    mirrored = messages[:, [bp.LEFT, bp.RIGHT, bp.TOP, bp.BOTTOM]].transpose(3, 1, 2, 0)
    return np.ascontiguousarray(odds[::-1].swapaxes(2, 3)), np.ascontiguousarray(mirrored)


def _planes(odds: Floats) -> bp.EdgeOdds:
    return (odds[0, 0], odds[0, 1]), (odds[1, 0], odds[1, 1])
