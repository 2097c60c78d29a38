"""The field from a series' echoes: space unwraps the first two, and each later one follows from those before it."""

from dataclasses import dataclass, replace
from math import tau
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Box, Floats
from napari_markov.core.job import Job
from napari_markov.core.samples import even_sample
from napari_markov.core.volumes import by_bands
from napari_markov.inference.elementary import CYCLE
from napari_markov.unwrapping.echoes.line import FAINTEST, Echoes, discount_noise, fit_lines, steadied
from napari_markov.unwrapping.echoes.polarity import alternating_offset, choose_alias, is_negligible
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.series import Settings

_REACH = 3  # a line is trusted to predict echoes out to this many times the span that it was fitted to
_SAMPLES = 2**13


class Field(NamedTuple):
    rate: Floats  # radians a millisecond
    # An echo's unwrapped phase is, to well within a cycle, the offset plus the slope times its time,
    offset: Floats
    slope: Floats
    alternating: Floats | None  # plus this for every other echo of a bipolar readout
    confidence: Floats
    reliable: Bools

    def nearest(self, radians: Array, echo: int, time: float, box: Box) -> Array:
        """An echo's phase in a box, on the cycles that its lines predict."""
        line = self.offset[box] + self.slope[box] * np.float32(time)
        if echo % 2 and self.alternating is not None:
            line += self.alternating[box]
        return np.asarray(radians + tau * np.rint((line - radians) / tau))


@dataclass(frozen=True)
class Space:
    """Where the echoes lie. Arrays have three axes."""

    valid: Bools
    cuts: Bools | None
    reference: Bools | None
    shape: tuple[int, ...]  # as the solver takes it
    settings: Settings

    def unwrap(self, angles: Floats, weights: Floats, job: Job) -> tuple[Floats, Solution]:
        wrapped = by_bands(lambda a, valid: (a - CYCLE * np.rint(a / CYCLE)) * valid, angles, self.valid, job=job)
        phase, valid = wrapped.reshape(self.shape), self.valid.reshape(self.shape)
        magnitude = by_bands(lambda w, valid: np.sqrt(w) * valid, weights, self.valid, job=job).reshape(self.shape)
        cuts = None if self.cuts is None else self.cuts.reshape(self.shape)
        solution = self.settings.solve(Scene(phase, valid, None, None, magnitude, cuts, self.settings.spacing), job)
        solution = Solution._make(array.reshape(angles.shape) for array in solution)
        by_bands(lambda a, k: a + CYCLE * k.astype(np.float32), wrapped, solution.cycles, job=job, out=wrapped)
        return wrapped, solution

    def anchor(self, reliable: Bools) -> Array:
        """A sample of the voxels whose median sets the cycle: the reference, or else tissue."""
        tissue = reliable & self.valid
        chosen = self.reference if self.reference is not None else tissue if tissue.any() else self.valid
        return even_sample(chosen, _SAMPLES)


def field_of_difference(echoes: Echoes, space: Space, job: Job) -> Field:
    phase, solution = space.unwrap(echoes.angles[0], echoes.weights[0], job)
    phase = _nearest_zero(phase, space.anchor(solution.reliable))
    rate = phase / float(echoes.times[1] - echoes.times[0])
    return Field(rate, phase, np.zeros(phase.shape, np.float32), None, solution.confidence, solution.reliable)


def field_of_echoes(echoes: Echoes, space: Space, job: Job) -> Field:
    """The echoes' angles lose any bipolar offset, in place."""
    times, weights = echoes.times, echoes.weights
    spacing = float(times[1] - times[0])
    weight = by_bands(lambda w: w[0] * w[1] / (w[0] + w[1] + FAINTEST), weights, job=job)
    difference, solution = space.unwrap(by_bands(np.subtract, *echoes.angles[1::-1], job=job), weight, job.part(0.3))
    anchor = space.anchor(solution.reliable)
    rate, noise = steadied(
        echoes, _nearest_zero(difference, anchor) / spacing, weight * np.float32(spacing**2), job.part(0.03)
    )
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
    offset, of_offset = space.unwrap(line.offset, by_bands(lambda w: w.sum(axis=0), weights, job=job), job.part(0.3))
    confidence = by_bands(np.minimum, solution.confidence, of_offset.confidence, job=job)
    reliable = solution.reliable & of_offset.reliable
    return Field(line.rate, _nearest_zero(offset, anchor), rate, alternating, confidence, reliable)


def _separate_polarity(
    echoes: Echoes, space: Space, rate: Floats, reliable: Bools, anchor: Array, job: Job
) -> tuple[Floats, Floats | None]:
    """The rate of the first two echoes, as the true rate and the second echo's offset if it has one."""
    spacing, weight = (
        float(echoes.times[1] - echoes.times[0]),
        by_bands(lambda w: w[:3].min(axis=0), echoes.weights, job=job),
    )
    offset = alternating_offset(echoes, rate, weight, lambda *given: space.unwrap(*given)[0], job)
    rate = by_bands(lambda r, o: r - o / spacing, rate, offset, job=job)
    tissue = replace(space, reference=None).anchor(reliable)
    change = choose_alias(echoes, rate, offset, weight, tissue, float(np.median(rate.take(anchor))))
    rate += change
    offset -= change * spacing
    offset = _nearest_zero(offset, tissue)
    return rate, None if is_negligible(offset, weight, tissue) else offset


def _nearest_zero(phase: Floats, anchor: Array) -> Floats:
    cycles = round(float(np.median(phase.take(anchor))) / tau)
    return phase - tau * cycles if cycles else phase
