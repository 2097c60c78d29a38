"""Bipolar readouts, whose every other echo has a smooth offset of its own; and which alias of the field is meant."""

from collections.abc import Callable
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import by_bands
from napari_markov.unwrapping.echoes.line import FAINTEST, Echoes

_SIGMA = 3.0  # voxels
_NEGLIGIBLE = 0.05  # radians; eddy currents and noise bend the line this much in any readout
_UNIPOLAR = 0.3  # and an alias that needs less than this is likelier than a constant bipolar offset
_ALIASES = np.arange(-8, 9)


def alternating_offset(
    echoes: Echoes, rate: Floats, weight: Floats, unwrapped: Callable[[Floats, Floats, Job], Floats], job: Job
) -> Floats:
    """Of the second echo, from the first three. `rate` is that of the first two, and so includes the offset."""
    first, second = np.diff(echoes.times[:3]).tolist()
    whole = min(round(second / first), 1)  # equal spacing needs no rate, and so suffers from no error in it

    def bend_of(angles: Floats, rate: Floats) -> Array:
        return np.asarray(angles[2] - angles[1] - whole * (angles[1] - angles[0]) - rate * (second - whole * first))

    def phasor(angle: Floats, weight: Floats) -> list[Array]:
        return [weight * np.cos(angle), weight * np.sin(angle)]

    bend = by_bands(bend_of, echoes.angles, rate, job=job)
    # The offset is mostly a ramp along the readout. Blurring would weaken a steep one, and bend it at tissue's edge.
    ramp = _ramp_of(by_bands(lambda *parts: np.array(phasor(*parts)), bend, weight, job=job), job)
    mean = echoes.blurred(lambda b, r, w: phasor(b - r, w), [bend, ramp, weight], _SIGMA, job.part(0.5))
    bend, strength = by_bands(
        lambda m: np.array([np.arctan2(m[1], m[0]), np.sqrt(m[0] ** 2 + m[1] ** 2)]), mean, job=job
    )
    if np.sum(strength, where=abs(bend) > tau / 4) > 1e-3 * strength.sum():
        bend = unwrapped(bend, strength, job.part(0.5))
    return by_bands(lambda b, r: (b + r) * (-first / (first + second)), bend, ramp, job=job)


def _ramp_of(phasors: Floats, job: Job) -> Floats:
    """The plane with the mean step of a volume's real and imaginary parts."""

    def step_along(axis: int) -> float:
        x, y = np.moveaxis(phasors, axis + 1, 1)
        cosine = np.einsum("ijk,ijk->i", x[1:], x[:-1]) + np.einsum("ijk,ijk->i", y[1:], y[:-1])
        sine = np.einsum("ijk,ijk->i", y[1:], x[:-1]) - np.einsum("ijk,ijk->i", x[1:], y[:-1])
        return float(np.arctan2(sine.sum(), cosine.sum()))

    steps = job.part(0).map(step_along, range(3))
    places: tuple[Array, ...] = np.indices(phasors.shape[1:], np.float32, sparse=True)
    return np.asarray(sum(along * step for along, step in zip(places, steps, strict=True)))


def choose_alias(echoes: Echoes, rate: Floats, offset: Floats, weight: Floats, sample: Array, middle: float) -> float:
    """What to add to the rate, whose median is `middle`, if the second echo's offset makes up for it.

    The first three echoes fit any whole number of cycles more between the first and the third. Preferred, in this
    order: those that a fourth echo fits; one with no bipolar offset; the one nearest zero.
    """
    times, angles = echoes.times, echoes.angles.reshape(len(echoes.times), -1)[:4, sample]
    step = tau / (times[2] - times[0])
    changes = step * (_ALIASES - np.rint(middle / step))
    if len(times) > 3:
        weights = np.minimum(*echoes.weights.reshape(len(times), -1)[[1, 3]][:, sample])
        misses = angles[3] - angles[1] - rate.take(sample) * (times[3] - times[1])
        agreement = np.average(np.exp(1j * misses), weights=weights + FAINTEST)
        fits = (agreement * np.exp(-1j * changes * (times[3] - times[1]))).real
        changes = changes[fits >= fits.max() - max(0.1 * abs(agreement), 3 / np.sqrt(sample.size))]
    changes = changes[np.argsort(abs(middle + changes), kind="stable")]
    widest = tau / np.diff(times).min()
    for change in changes[abs(middle + changes) < 1.5 * widest]:
        tolerance = _UNIPOLAR if abs(middle + change) <= widest / 2 else _NEGLIGIBLE
        if _size(offset.take(sample) - change * (times[1] - times[0]), weight.take(sample)) < tolerance:
            return float(change)
    return float(changes[0])


def is_negligible(offset: Floats, weight: Floats, sample: Array) -> bool:
    return _size(offset.take(sample), weight.take(sample)) < _NEGLIGIBLE


def _size(angles: Array, weights: Array) -> float:
    return float(np.average(abs(np.angle(np.exp(1j * angles))), weights=weights + FAINTEST))
