"""The Markov random field: whole-cycle shifts on the guide's edges, inferred by belief propagation.

Each edge's step is Gaussian about the local slope, with the local scatter as its variance. Its three states are
counted from the shift nearest that slope. What comes out is each edge's likeliest shift, and the price of changing it.
"""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import f32, i64, kernel, pointwise
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, ends, read, tiles, write
from napari_markov.inference import belief_propagation as bp
from napari_markov.inference.edges import curl_of_planes
from napari_markov.inference.elementary import (
    CYCLE,
    HALF,
    ONE,
    TINY,
    TWO,
    ZERO,
    clamp,
    cos,
    exp,
    log,
    sin,
    whole_cycles,
)
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.guide import FAINT, Guide, phasor
from napari_markov.unwrapping.scene import Scene
from napari_markov.unwrapping.slopes import estimate_slopes

JUMP_UNITS = f32(16)  # to a cycle
_HALO = 8
_SWEEPS = 4  # more remove few further violations, and flow finishes those faster
_TEMPERATURE = f32(2.5)  # neighbouring steps share pixels and slopes, so their evidence is not independent
_VARIANCE_SIGMA, _MIN_VARIANCE = 1.5, f32(0.2)
_TREND_SIGMA, _SCATTER_SIGMA, _SURROUNDINGS_SIGMA = 2.0, 1.0, 5.0
_MIN_SCATTER, _MAX_RAW_SCATTER = f32(0.05), f32(2)
_CERTAIN = f32(20)  # log odds
_COST_UNITS = f32(1000)
_CLOSED = f32(2**30)


class Shifts(NamedTuple):
    """Edge arrays, laid out as in `inference.edges`."""

    likeliest: Array
    costs: Ints  # of lowering and of raising by a cycle
    jumps: Array  # the likeliest step less the slope, in `JUMP_UNITS`
    doubt: Floats  # for each pixel: the belief that its edges' likeliest shifts are wrong, summed


class _Prior(NamedTuple):
    """A tile's edges along one axis, before any message has passed."""

    lower: Floats  # the odds of a cycle less than the nearest shift,
    higher: Floats  # and of a cycle more
    nearest: Floats
    deviation: Floats
    variance: Floats
    firmness: Floats  # scales the costs; zero on edges that touch a wide gap
    touches: Floats  # zero on edges inside one


def infer_shifts(scene: Scene, guide: Guide, job: Job) -> Shifts:
    shape = scene.phase.shape
    shifts = Shifts(
        np.empty((2, *shape), np.int16),
        np.empty((2, 2, *shape), np.int32),
        np.empty((2, *shape), np.int8),
        np.empty(shape, np.float32),
    )
    job.map(lambda tile: infer_tile(scene.phase, guide, tile, shifts), tiles(shape, _HALO))
    return shifts


@kernel
def infer_tile(wrapped: Floats, guide: Guide, tile: Tile, shifts: Shifts) -> None:
    raw, phase = read(wrapped, tile), read(guide.phase, tile)
    pixel_weights, support = read(guide.weights, tile), read(guide.support, tile)
    priors = []
    for axis in range(2):
        pixels = ends(phase, axis) + ends(pixel_weights, axis) + ends(support, axis)
        steps, weights, measured, bond, touches = _edge_data(*pixels)
        real, imaginary = phasor(steps, weights)
        slopes = estimate_slopes(steps, real, imaginary, weights)
        nearest, deviation, squares = _nearest_shift(steps, slopes, weights)
        variance, lower, higher = _odds(deviation, bond, blur(squares, _VARIANCE_SIGMA), blur(weights, _VARIANCE_SIGMA))

        agreement = _raw_agreement(measured, blur(real, _TREND_SIGMA), blur(imaginary, _TREND_SIGMA), *ends(raw, axis))
        scatter = blur(squares, _SCATTER_SIGMA), blur(weights, _SCATTER_SIGMA)
        firmness, live = _firmness(weights, blur(agreement, _SCATTER_SIGMA), blur(measured, _SCATTER_SIGMA), *scatter)
        firmness = _weaken_lines(firmness, bond, blur(firmness, _SURROUNDINGS_SIGMA), blur(live, _SURROUNDINGS_SIGMA))
        priors.append(_Prior(lower, higher, nearest, deviation, variance, firmness, touches))

    down, right = priors[0], priors[1]
    odds = (down.lower, down.higher), (right.lower, right.higher)
    charges = curl_of_planes(down.nearest, right.nearest)
    messages = bp.initial_messages(odds)
    for sweep in range(_SWEEPS):
        bp.sweep(odds, charges, messages, messages, sweep % 2 == 1, i64(bp.ALL_SIDES))

    doubt = np.zeros(charges.shape, np.float32)
    for axis in range(2):
        prior = priors[axis]
        lower, higher = (
            bp.belief(prior.lower, messages, axis, i64(0)),
            bp.belief(prior.higher, messages, axis, i64(1)),
        )
        likeliest, lowering, raising, jumps, doubt = _decide(
            doubt, lower, higher, prior.nearest, prior.deviation, prior.variance, prior.firmness, prior.touches
        )
        write(shifts.likeliest[axis], tile, likeliest)
        write(shifts.costs[0, axis], tile, lowering)
        write(shifts.costs[1, axis], tile, raising)
        write(shifts.jumps[axis], tile, jumps)
    write(shifts.doubt, tile, doubt)


@pointwise
def _edge_data(
    start: float, end: float, start_weight: float, end_weight: float, start_support: float, end_support: float
) -> tuple[float, float, float, float, float]:
    """The step; its weight, and that of its measurement; the support at its weaker end, and at its stronger."""
    bond = min(start_support, end_support)
    measured = min(start_weight, end_weight)
    return end - start, max(measured, FAINT) if bond > ZERO else ZERO, measured, bond, max(start_support, end_support)


@pointwise
def _nearest_shift(step: float, slope: float, weight: float) -> tuple[float, float, float]:
    """The shift that brings the step nearest the slope, the deviation that is left, and its weighted square."""
    nearest = whole_cycles(slope - step) if weight > ZERO else ZERO
    deviation = step + CYCLE * nearest - slope if weight > ZERO else ZERO
    return nearest, deviation, weight * deviation * deviation


@pointwise
def _raw_agreement(measured: float, real: float, imaginary: float, start: float, end: float) -> float:
    """The weighted cosine between the unfiltered step and the trend."""
    length = f32(np.sqrt(real * real + imaginary * imaginary)) + TINY
    return measured * (cos(end - start) * real + sin(end - start) * imaginary) / length


@pointwise
def _odds(deviation: float, bond: float, squares: float, weight: float) -> tuple[float, float, float]:
    variance = squares / (weight + TINY) + _MIN_VARIANCE
    scale = CYCLE / (_TEMPERATURE * variance) if bond >= FAINT else ZERO  # a gap or a cut has no opinion
    lower, higher = scale * (deviation - HALF * CYCLE), scale * (-deviation - HALF * CYCLE)
    return variance, exp(max(lower, -_CERTAIN)), exp(max(higher, -_CERTAIN))


@pointwise
def _firmness(own: float, agreement: float, measured: float, squares: float, weight: float) -> tuple[float, float]:
    """The inverse of the scatter in the guide and in the raw phase: the filter makes even pure noise look smooth."""
    agreement /= measured + TINY
    raw_scatter = min((ONE - agreement) / max(agreement, _MIN_SCATTER), _MAX_RAW_SCATTER)
    live = ONE if own > ZERO else ZERO
    return live / (squares / (weight + TINY) + _MIN_SCATTER + raw_scatter), live


@pointwise
def _weaken_lines(firmness: float, bond: float, total: float, count: float) -> float:
    """A line of scatter through smooth ground is a fault or a cliff, and far cheaper to jump than its scatter says."""
    contrast = min((TWO * firmness + ONE) / (total / (count + TINY) + ONE), ONE)
    return firmness * contrast * contrast * bond


@pointwise
def _decide(
    doubt: float,
    lower: float,
    higher: float,
    nearest: float,
    deviation: float,
    variance: float,
    firmness: float,
    touches: float,
) -> tuple[float, float, float, float, float]:
    """The likeliest shift, the costs of lowering and raising it, its jump, and the doubt with its own added."""
    live = firmness > ZERO
    best = max(max(lower, higher), ONE)
    state = ZERO if best == ONE or not live else ONE if higher > lower else -ONE
    deviation += CYCLE * state
    # Loopy beliefs count evidence many times over, so no cost exceeds what the edge's own Gaussian says.
    down = _CERTAIN if state < ZERO else log(higher if state > ZERO else ONE / lower)
    up = _CERTAIN if state > ZERO else log(lower if state < ZERO else ONE / higher)
    down = clamp(min(down, CYCLE * (HALF * CYCLE - deviation) / variance), ZERO, _CERTAIN)
    up = clamp(min(up, CYCLE * (HALF * CYCLE + deviation) / variance), ZERO, _CERTAIN)
    # Flow passes a wide gap along its rim, for nothing; closing the inside saves searching it.
    base = ONE if live else ZERO if touches > ZERO else _CLOSED
    scale = _COST_UNITS * firmness
    doubt += ONE - best / (lower + ONE + higher) if live else ZERO
    return nearest + state, base + scale * down, base + scale * up, deviation * (JUMP_UNITS / CYCLE), doubt
