"""Bipolar readouts, whose every other echo has a smooth offset of its own; and which alias of the field is meant."""

from collections.abc import Callable
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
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
    steps = np.diff(echoes.angles[:3], axis=0)
    bend = steps[1] - whole * steps[0] - rate * (second - whole * first)
    real, imaginary = weight * np.cos(bend), weight * np.sin(bend)
    # The offset is mostly a ramp along the readout. Blurring would weaken a steep one, and bend it at tissue's edge.
    ramp = np.zeros((1, 1, 1), np.float32)
    for axis, along in enumerate(np.indices(bend.shape, np.float32, sparse=True)):
        x, y = np.moveaxis(real, axis, 0), np.moveaxis(imaginary, axis, 0)
        cosine, sine = (x[1:] * x[:-1] + y[1:] * y[:-1]).sum(), (y[1:] * x[:-1] - x[1:] * y[:-1]).sum()
        ramp = ramp + along * np.arctan2(sine, cosine)
    bend -= ramp
    real, imaginary = echoes.blurred([weight * np.cos(bend), weight * np.sin(bend)], _SIGMA, job.part(0.5))
    bend, strength = np.arctan2(imaginary, real), np.hypot(real, imaginary)
    if np.sum(strength, where=abs(bend) > tau / 4) > 1e-3 * strength.sum():
        bend = unwrapped(bend, strength, job.part(0.5))
    return np.asarray((bend + ramp) * (-first / (first + second)), np.float32)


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
