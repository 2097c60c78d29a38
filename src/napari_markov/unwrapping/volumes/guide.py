"""The guide of a brick: its signal, averaged along each axis in turn once the local slope is taken out."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.bricks import Window, blank, inside
from napari_markov.core.jit import f32, helper, pointwise, routine, spliced, unsigned
from napari_markov.inference.elementary import ONE, ZERO, atan2
from napari_markov.unwrapping.guide import phasor

SMALLEST = f32(1e-36)


class Guide(NamedTuple):
    phase: Floats
    real: Floats
    imaginary: Floats
    strength: Floats  # the length of that phasor; zero at no-data
    weights: Floats  # the length that it would have with no noise
    agreement: Floats  # their ratio


@spliced
def make_guide(phase: Floats, weights: Floats, window: Window) -> Guide:
    real, imaginary = phasor(phase, weights)
    for axis in range(3):
        real, imaginary, weights = _average_along(real, imaginary, weights, window, axis)
    angle, strength, agreement = _polar(real, imaginary, weights)
    return Guide(angle, real, imaginary, strength, weights, agreement)


@routine
def step_phasors(real: Floats, imaginary: Floats, window: Window, axis: int) -> tuple[Floats, Floats]:
    step, cosines, sines = unsigned(window.steps[axis]), blank(window), blank(window)
    for at in inside(window):
        cosines[at] = real[at + step] * real[at] + imaginary[at + step] * imaginary[at]
        sines[at] = imaginary[at + step] * real[at] - real[at + step] * imaginary[at]
    return cosines, sines


@helper
def _square_sum(values: Floats, at: int, a: int, b: int) -> float:
    before = values[at - a - b] + values[at - a] + values[at - a + b]
    after = values[at + a - b] + values[at + a] + values[at + a + b]
    return f32(before + values[at - b] + values[at] + values[at + b] + after)


@routine
def _average_along(
    real: Floats, imaginary: Floats, weights: Floats, window: Window, axis: int
) -> tuple[Floats, Floats, Floats]:
    """An edge's slope comes from the edges beside it and none in line with it. So a step from one slice to the next,
    or at the surface of tissue, is followed and not smoothed."""
    step = unsigned(window.steps[axis])
    a, b = unsigned(window.steps[(axis + 1) % 3]), unsigned(window.steps[(axis + 2) % 3])
    cosines, sines = step_phasors(real, imaginary, window, axis)
    turn_real, turn_imaginary = blank(window), blank(window)
    for at in inside(window):
        cosine, sine = _square_sum(cosines, at, a, b), _square_sum(sines, at, a, b)
        scale = ONE / f32(np.sqrt(cosine * cosine + sine * sine + SMALLEST))
        turn_real[at], turn_imaginary[at] = cosine * scale, sine * scale
    total = blank(window)
    for at in inside(window):
        ahead, behind, present = at + step, at - step, ONE if weights[at] > ZERO else ZERO
        from_ahead = real[ahead] * turn_real[at] + imaginary[ahead] * turn_imaginary[at]
        from_behind = real[behind] * turn_real[behind] - imaginary[behind] * turn_imaginary[behind]
        cosines[at] = present * (real[at] + from_ahead + from_behind)
        from_ahead = imaginary[ahead] * turn_real[at] - real[ahead] * turn_imaginary[at]
        from_behind = imaginary[behind] * turn_real[behind] + real[behind] * turn_imaginary[behind]
        sines[at] = present * (imaginary[at] + from_ahead + from_behind)
        total[at] = present * (weights[at] + weights[ahead] + weights[behind])
    return cosines, sines, total


@pointwise
def _polar(real: float, imaginary: float, weight: float) -> tuple[float, float, float]:
    length = f32(np.sqrt(real * real + imaginary * imaginary + SMALLEST)) if weight > ZERO else ZERO
    return atan2(imaginary, real), length, length / (weight + SMALLEST)
