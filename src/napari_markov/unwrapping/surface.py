"""From the unwrapped guide to each pixel's own cycle, and the confidence in it."""

import numpy as np

from napari_markov.core.arrays import Floats, Ints
from napari_markov.core.jit import f32, kernel, pointwise
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, read, tiles, write
from napari_markov.inference.elementary import CYCLE, ONE, PI, TINY, TWO, ZERO, atan2, cos, exp, sin, whole_cycles
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.guide import Guide
from napari_markov.unwrapping.scene import Scene, Solution

_SIGMA = 1.7
_HALO = 8
_SURROUNDED = f32(0.9)  # the share of the window on supported ground; a one-sided mean is biased on a slope
_CONTINUOUS = f32(4)  # rad² about the smooth surface; more means a real jump, which must not be smoothed
# Fitted by maximum likelihood to the errors on simulated terrain of one to eight looks.
_SPREAD, _SPREAD_PER_DOUBT, _SPREAD_PER_ROUGHNESS = f32(0.1), f32(4), f32(0.5)
_PATCH_LOG_ODDS, _PER_ROOT_DOUBT, _PER_INCOHERENCE = f32(-9.8), f32(6.4), f32(6.2)
_ACCOMPANIED = f32(0.1)  # the measured share of the window at two neighbouring pixels; a lone one agrees with anything
_RELIABLE = f32(0.98)  # the least chance that a component's patch is on the right cycle


def settle_pixels(scene: Scene, guide: Guide, guide_cycles: Ints, doubt: Floats, job: Job) -> Solution:
    """Put each pixel on the cycle nearest to a smooth surface through its neighbours."""
    shape = scene.phase.shape
    solution = Solution(np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, bool))
    job.map(lambda tile: settle_tile(scene.phase, guide, guide_cycles, doubt, tile, solution), tiles(shape, _HALO))
    return solution


@kernel
def settle_tile(
    wrapped: Floats, guide: Guide, guide_cycles: Ints, doubts: Floats, tile: Tile, solution: Solution
) -> None:
    phase, weights, doubt = read(wrapped, tile), read(guide.weights, tile), read(doubts, tile)
    surface, present = _unwrapped(read(guide.phase, tile), read(guide_cycles, tile), read(guide.support, tile))
    total, coverage = blur(surface, _SIGMA), blur(present, _SIGMA)
    remainder = blur(_remainder(surface, present, total, coverage), _SIGMA)
    smooth, real, imaginary, squares = _smooth_surface(phase, weights, surface, present, total, coverage, remainder)
    real, imaginary, roughness = blur(real, _SIGMA), blur(imaginary, _SIGMA), blur(squares, _SIGMA)
    cycles, miss = _choose(phase, surface, smooth, real, imaginary, roughness, coverage, read(guide.smoothing, tile))
    company = blur(_measured(weights), _SIGMA)
    confidence, reliable = _confidence(
        miss, doubt, blur(doubt, _SIGMA), coverage, roughness, real, imaginary, blur(weights, _SIGMA), company
    )
    write(solution.cycles, tile, cycles)
    write(solution.confidence, tile, confidence)
    write(solution.reliable, tile, reliable)


@pointwise
def _unwrapped(guide: float, cycles: float, support: float) -> tuple[float, float]:
    present = ONE if support > ZERO else ZERO
    return present * (guide + CYCLE * cycles), present


@pointwise
def _measured(weight: float) -> float:
    return ONE if weight > ZERO else ZERO


@pointwise
def _remainder(surface: float, present: float, total: float, coverage: float) -> float:
    return present * (surface - total / (coverage + TINY))


@pointwise
def _smooth_surface(
    phase: float, weight: float, surface: float, present: float, total: float, coverage: float, remainder: float
) -> tuple[float, float, float, float]:
    """The surface, the data's weighted phasor about it, and the guide's squared distance from it."""
    smooth = (total + remainder) / (coverage + TINY)  # the remainder restores the ridges that one smoothing flattens
    distance = surface - smooth
    return smooth, weight * cos(phase - smooth), weight * sin(phase - smooth), present * distance * distance


@pointwise
def _choose(
    phase: float,
    surface: float,
    smooth: float,
    real: float,
    imaginary: float,
    roughness: float,
    coverage: float,
    smoothing: float,
) -> tuple[float, float]:
    share = min(ONE, TWO * smoothing) if coverage > _SURROUNDED and roughness < _CONTINUOUS else ZERO
    surface += share * (smooth + atan2(imaginary, real) - surface)
    cycles = whole_cycles(surface - phase)
    return cycles, abs(surface - phase - CYCLE * cycles)


@pointwise
def _confidence(
    miss: float,
    own_doubt: float,
    doubt: float,
    coverage: float,
    roughness: float,
    real: float,
    imaginary: float,
    weight: float,
    company: float,
) -> tuple[float, float]:
    """The chance that the patch is on the right cycle and the pixel with it; and whether the patch is reliable."""
    doubt /= coverage + TINY
    incoherence = ONE - f32(np.sqrt(real * real + imaginary * imaginary)) / (weight + TINY)
    patch = ONE / (ONE + exp(_PATCH_LOG_ODDS + _PER_ROOT_DOUBT * f32(np.sqrt(doubt)) + _PER_INCOHERENCE * incoherence))
    patch *= min(company / _ACCOMPANIED, ONE)
    spread = _SPREAD + _SPREAD_PER_DOUBT * doubt + _SPREAD_PER_ROUGHNESS * min(roughness, _CONTINUOUS)
    return patch / (ONE + exp((miss - PI) / spread)), f32((patch > _RELIABLE) & (own_doubt < ONE))
