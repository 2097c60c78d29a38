"""The field from a series' echoes: space unwraps the first two, and each later one follows from those before it."""

from dataclasses import dataclass, replace
from math import tau
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.inference.elementary import CYCLE
from napari_markov.unwrapping.echoes.line import FAINTEST, Echoes, discount_noise, fit_lines, steadied
from napari_markov.unwrapping.echoes.polarity import alternating_offset, choose_alias, is_negligible
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.series import Settings, even_sample

_REACH = 3  # a line is trusted to predict echoes out to this many times the span that it was fitted to
_SAMPLES = 2**13


class Field(NamedTuple):
    rate: Floats  # radians a millisecond
    predicted: Floats  # each echo's unwrapped phase, to well within a cycle
    confidence: Floats
    reliable: Bools
    bipolar: bool


@dataclass(frozen=True)
class Space:
    """Where the echoes lie. Arrays have three axes."""

    valid: Bools
    cuts: Bools | None
    reference: Bools | None
    shape: tuple[int, ...]  # as the solver takes it
    settings: Settings

    def unwrap(self, angles: Floats, weights: Floats, job: Job) -> tuple[Floats, Solution]:
        wrapped = (angles - CYCLE * np.rint(angles / CYCLE)) * self.valid
        phase, valid = wrapped.reshape(self.shape), self.valid.reshape(self.shape)
        magnitude = np.sqrt(weights).reshape(self.shape) * valid
        cuts = None if self.cuts is None else self.cuts.reshape(self.shape)
        solution = self.settings.solve(Scene(phase, valid, None, None, magnitude, cuts, self.settings.spacing), job)
        solution = Solution._make(array.reshape(angles.shape) for array in solution)
        return wrapped + CYCLE * solution.cycles.astype(np.float32), solution

    def anchor(self, reliable: Bools) -> Array:
        """A sample of the voxels whose median sets the cycle: the reference, or else tissue."""
        tissue = reliable & self.valid
        chosen = self.reference if self.reference is not None else tissue if tissue.any() else self.valid
        return even_sample(chosen, _SAMPLES)


def field_of_difference(echoes: Echoes, space: Space, job: Job) -> Field:
    phase, solution = space.unwrap(echoes.angles[0], echoes.weights[0], job)
    phase = _nearest_zero(phase, space.anchor(solution.reliable))
    rate = phase / float(echoes.times[1] - echoes.times[0])
    return Field(rate, phase[None], solution.confidence, solution.reliable, False)


def field_of_echoes(echoes: Echoes, space: Space, job: Job) -> Field:
    """The echoes' angles lose any bipolar offset, in place."""
    times, weights = echoes.times, echoes.weights
    spacing = float(times[1] - times[0])
    weight = weights[0] * weights[1] / (weights[0] + weights[1] + FAINTEST)
    difference, solution = space.unwrap(echoes.angles[1] - echoes.angles[0], weight, job.part(0.3))
    anchor = space.anchor(solution.reliable)
    rate, noise = steadied(echoes, _nearest_zero(difference, anchor) / spacing, weight * spacing**2, job.part(0.03))
    if echoes.has_magnitude:
        discount_noise(echoes, noise, job.part(0.02))
    alternating, count = None, 2
    if len(times) > 2:
        rate, alternating = _separate_polarity(echoes, space, rate, solution.reliable, anchor, job.part(0.15))
    if alternating is not None:
        echoes.angles[1::2] -= alternating
    while count < len(times):
        count = max(count + 1, int(np.searchsorted(times - times[0], _REACH * (times[count - 1] - times[0]), "right")))
        line = fit_lines(echoes, count, rate, job.part(0.1 / len(times)))
        rate, _ = steadied(echoes, line.rate, line.precision, job.part(0.1 / len(times)))
    line = fit_lines(echoes, count, rate, job.part(0.05))
    offset, of_offset = space.unwrap(line.offset, weights.sum(axis=0), job.part(0.3))
    predicted = _nearest_zero(offset, anchor) + rate * times.astype(np.float32).reshape(-1, 1, 1, 1)
    if alternating is not None:
        predicted[1::2] += alternating
    confidence = np.minimum(solution.confidence, of_offset.confidence)
    return Field(line.rate, predicted, confidence, solution.reliable & of_offset.reliable, alternating is not None)


def _separate_polarity(
    echoes: Echoes, space: Space, rate: Floats, reliable: Bools, anchor: Array, job: Job
) -> tuple[Floats, Floats | None]:
    """The rate of the first two echoes, as the true rate and the second echo's offset if it has one."""
    spacing, weight = float(echoes.times[1] - echoes.times[0]), echoes.weights[:3].min(axis=0)
    offset = alternating_offset(echoes, rate, weight, lambda *given: space.unwrap(*given)[0], job)
    rate = rate - offset / spacing
    tissue = replace(space, reference=None).anchor(reliable)
    change = choose_alias(echoes, rate, offset, weight, tissue, float(np.median(rate.take(anchor))))
    offset = _nearest_zero(offset - change * spacing, tissue)
    return rate + change, None if is_negligible(offset, weight, tissue) else offset


def _nearest_zero(phase: Floats, anchor: Array) -> Floats:
    return phase - tau * round(float(np.median(phase.take(anchor))) / tau)
