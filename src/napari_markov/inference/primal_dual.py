"""The minimum of a convex field, by the primal-dual method of Chambolle and Pock (2011).

Each band keeps its own state with a halo, and runs a whole round of steps before it must hear from its neighbours.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import bare_kernel, f32, helper
from napari_markov.core.job import Job
from napari_markov.core.vectors import CHUNK, WIDE, at_least, at_most, load_wide, root, store, wide
from napari_markov.inference.bessel import scaled_bessel
from napari_markov.inference.cliques import GAUSSIAN, RICIAN, Field, span_energy, stencil
from napari_markov.inference.elementary import ONE, TINY, ZERO, clamp, exp

ROUND = 8  # steps
_FIRST_PACE, _ACCELERATION = 0.5, 0.7  # the second is a share of the likelihood's curvature, which is 1
_HALOS_IN_A_BAND, _SMALLEST_BAND, _MOST_BANDS = 12, 2**15, 16


class PrimalDual:
    """For a quadratic, Huber or absolute potential, with any likelihood: a Rician one is majorised at each step."""

    def __init__(self, field: Field, start: Floats, job: Job) -> None:
        reach = field.span * int(field.steps.max(initial=1))
        halo = (ROUND + 2) * reach + WIDE
        count = min(field.size // max(_HALOS_IN_A_BAND * halo, _SMALLEST_BAND) // 2 * 2, _MOST_BANDS)
        count = count or 1 + (field.size > max(4 * halo, _SMALLEST_BAND))
        self._owned = list(pairwise(field.margin + field.size * band // count for band in range(count + 1)))
        self._shifts = [max(first - halo, 0) for first, _ in self._owned]

        def first_state(band: int) -> Floats:
            """Its rows are the values, their extrapolation, and a dual variable for each direction."""
            window = start[self._shifts[band] : self._owned[band][1] + halo]
            state = np.zeros((2 + field.steps.size, window.size), np.float32)
            state[:2] = window
            return state

        self._states = job.part(0).map(first_state, range(count))
        self._size, self._reach = start.size, reach
        self.restart(field)

    def restart(self, field: Field, depth: float = 0, spread: float = 0) -> None:
        """With these weights. Holes of this depth, amid values of this spread, keep the pace as high as they need."""
        self._field = field
        heaviest = field.weights.max(axis=1, initial=0).astype(float) + 1e-30
        self._norm = 2.0**field.span * float(np.sqrt(np.sum(heaviest**2))) + 1e-30
        weight, soft = float(heaviest.max(initial=1e-30)), float(field.potential.soft) * (field.potential.knee > 0)
        self._pace, self._least_pace = _FIRST_PACE, (weight * soft) ** 0.5 / self._norm
        if depth:  # critical damping of a hole's slowest mode
            soft = max(soft, 0 if field.potential.knee == np.inf else spread / depth / 4)
            frequency = weight * (np.pi / 2 / depth) ** field.span / self._norm
            self._least_pace = max(self._least_pace, weight * soft / (2 * frequency * self._norm**2))
        self._pace = max(self._pace, self._least_pace)

    def run_round(self, job: Job) -> float:
        """Returns the energy."""
        paces = np.empty((ROUND, 3), np.float32)
        for step in range(ROUND):
            following = max(self._pace / (1 + 2 * _ACCELERATION * self._pace) ** 0.5, self._least_pace)
            paces[step] = self._pace, min(1 / (self._pace * self._norm**2), 1e30), following / self._pace
            self._pace = following

        def run(band: int) -> float:
            state, shift = self._states[band], self._shifts[band]
            primal_dual_steps(self._field, paces, state, shift, self._reach, np.empty((2, CHUNK), np.float32))
            return span_energy(self._field, state[0], shift, *self._owned[band])

        energy = sum(job.part(0).map(run, range(len(self._states))))
        for band, (left, right) in enumerate(pairwise(self._states)):
            in_left, in_right = (self._owned[band][1] - shift for shift in self._shifts[band : band + 2])
            left[:, in_left:] = right[:, in_right : in_right + left.shape[1] - in_left]
            right[:, :in_right] = left[:, in_left - in_right : in_left]
        return energy

    def values(self, job: Job) -> Floats:
        values = np.empty(self._size, np.float32)
        values[: self._owned[0][0]] = values[self._owned[-1][1] :] = 0

        def gather(band: int) -> None:
            (first, end), shift = self._owned[band], self._shifts[band]
            values[first:end] = self._states[band][0, first - shift : end - shift]

        job.part(0).map(gather, range(len(self._states)))
        return values


@helper
def _ascend(field: Field, pace: float, state: Floats, at: int, shift: int) -> None:
    """The dual variables of a vector of pixels."""
    near, middle, far = stencil(field.span)
    soft = field.potential.soft if field.potential.knee else ZERO
    cap = f32(np.inf) if field.potential.knee == np.inf else ONE
    row, squares = state.shape[1], wide(ZERO)
    own = load_wide(state, row + at) * near
    for k in range(field.steps.size):
        difference = own + load_wide(state, row + at + field.steps[k]) * middle
        if far:
            difference += load_wide(state, row + at + 2 * field.steps[k])
        gain = load_wide(field.weights, k * field.weights.shape[1] + shift + at) * pace
        moved = load_wide(state, (2 + k) * row + at) + gain * difference
        if field.isotropic:
            squares += moved * moved
        else:
            moved = at_most(at_least(moved / (gain * soft + ONE), -cap), cap)
        store(state, (2 + k) * row + at, moved)
    if field.isotropic:
        scale = wide(ONE) / root(at_least(squares, ONE))
        for k in range(field.steps.size):
            store(state, (2 + k) * row + at, load_wide(state, (2 + k) * row + at) * scale)


@helper
def _pull_of_prior(field: Field, state: Floats, at: int, shift: int) -> Any:
    near, middle, far = stencil(field.span)
    force = wide(ZERO)
    for k in range(field.steps.size):
        dual, weight, step = (2 + k) * state.shape[1] + at, k * field.weights.shape[1] + shift + at, field.steps[k]
        force += load_wide(state, dual) * load_wide(field.weights, weight) * near
        force += load_wide(state, dual - step) * load_wide(field.weights, weight - step) * middle
        if far:
            force += load_wide(state, dual - 2 * step) * load_wide(field.weights, weight - 2 * step)
    return force


@helper
def _pull_of_data(field: Field, values: Floats, seen: Floats, forces: Floats, curvatures: Floats) -> None:
    """Add the likelihood's slope, and give the curvature of a parabola that lies above it."""
    precision = ONE / (field.variance + TINY)
    if field.likelihood == GAUSSIAN:
        for x in range(forces.size):
            forces[x] += values[x] - seen[x] if seen[x] == seen[x] else ZERO
            curvatures[x] = ONE if seen[x] == seen[x] else ZERO
    elif field.likelihood == RICIAN:
        for x in range(forces.size):
            zeroth, first = scaled_bessel(abs(values[x] * seen[x]) * precision)
            forces[x] += values[x] - seen[x] * first / zeroth if seen[x] == seen[x] else ZERO
            curvatures[x] = ONE if seen[x] == seen[x] else ZERO
    else:
        for x in range(forces.size):
            ratio = exp(seen[x] - values[x])
            forces[x] += ONE - ratio if seen[x] == seen[x] else ZERO
            curvatures[x] = (ratio if ratio > ONE else ONE) if seen[x] == seen[x] else ZERO


@bare_kernel
def primal_dual_steps(field: Field, paces: Floats, state: Floats, shift: int, reach: int, buffers: Floats) -> None:
    """One pass does both halves of a step: the dual looks only ahead, at old values, and the primal only behind.

    So the steps can follow each other closely through the band, while it is in the cache.
    """
    low, high, end = field.low, field.high, reach + (state.shape[1] - 2 * reach) // WIDE * WIDE
    lag = -(-reach // CHUNK) * CHUNK
    for front in range(reach, end + len(paces) * lag, CHUNK):
        for step in range(len(paces)):
            start, pace, dual_pace, momentum = front - step * lag, paces[step, 0], paces[step, 1], paces[step, 2]
            if not reach <= start < end:
                continue
            length = min(CHUNK, end - start)
            forces, curvatures, values, ahead = buffers[0, :length], buffers[1], state[0, start:], state[1, start:]
            for x in range(0, length, WIDE):
                _ascend(field, dual_pace, state, start + x, shift)
            for x in range(0, length, WIDE):
                store(buffers, x, _pull_of_prior(field, state, start + x, shift))
            _pull_of_data(field, values, field.observed[start + shift :], forces, curvatures)
            for x in range(length):
                old = values[x]
                new = clamp(old - pace * forces[x] / (ONE + pace * curvatures[x]), low, high)
                values[x], ahead[x] = new, new + momentum * (new - old)
