"""From the unwrapped guide to each pixel's own cycle, and the confidence in it."""

import numpy as np

from napari_markov.core.arrays import Floats, Ints
from napari_markov.core.jit import f32, pointwise
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, tiles
from napari_markov.inference.elementary import CYCLE, ONE, PI, TINY, TWO, ZERO, atan2, exp, whole_cycles
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.guide import Guide, phasor
from napari_markov.unwrapping.scene import Scene, Solution

_SIGMA = 1.7
_HALO = 8
_SURROUNDED = f32(0.9)  # the share of the window on supported ground; a one-sided mean is biased on a slope
_CONTINUOUS = f32(4)  # rad² about the smooth surface; more means a real jump, which must not be smoothed
DEBUG = {}

def settle_pixels(scene: Scene, guide: Guide, guide_cycles: Ints, doubt: Floats, job: Job) -> Solution:
    """Put each pixel on the cycle nearest to a smooth surface through its neighbours."""
    shape = scene.phase.shape
    solution = Solution(np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, bool))
    DEBUG['f']=np.empty((6,*shape),np.float32)
    def settle(tile: Tile) -> None:
        phase, weights, smoothing = map(tile.read, (scene.phase, guide.weights, guide.smoothing))
        unwrapped = _unwrapped(tile.read(guide.phase), tile.read(guide_cycles), tile.read(guide.support))
        surface, present = unwrapped
        total, coverage = blur(unwrapped, _SIGMA)
        remainder = _remainder(surface, present, total, coverage)
        smooth, *residual = _add_back(phase, surface, present, weights, total, coverage, blur(remainder, _SIGMA))
        real, imaginary = blur(phasor(residual[0], weights), _SIGMA)
        rough=blur(residual[1], _SIGMA); db=blur(tile.read(doubt), _SIGMA); ww=blur(weights,_SIGMA)
        cycles, miss = _choose(phase, surface, smooth, real, imaginary, rough, coverage, smoothing)
        tile.write(solution.cycles, cycles)
        tile.write(DEBUG['f'],np.stack([miss,np.hypot(real,imaginary)/(ww+1e-9),rough,db/(coverage+1e-9),smoothing,coverage]))

    job.map(settle, tiles(shape, _HALO))
    return solution


@pointwise
def _unwrapped(guide: float, cycles: float, support: float) -> tuple[float, float]:
    present = ONE if support > ZERO else ZERO
    return present * (guide + CYCLE * cycles), present


@pointwise
def _remainder(surface: float, present: float, total: float, coverage: float) -> float:
    return present * (surface - total / (coverage + TINY))


@pointwise
def _add_back(
    phase: float, surface: float, present: float, weight: float, total: float, coverage: float, remainder: float
) -> tuple[float, float, float]:
    """Adding back the smoothed remainder restores the ridges and valleys that one smoothing flattens."""
    smooth = (total + remainder) / (coverage + TINY)
    return smooth, phase - smooth, present * (surface - smooth) * (surface - smooth)


@pointwise
def _choose(
    phase: float, surface: float, smooth: float, real: float, imaginary: float, roughness: float, coverage: float, smoothing: float
) -> tuple[float, float]:
    share = min(ONE, TWO * smoothing) if coverage > _SURROUNDED and roughness < _CONTINUOUS else ZERO
    surface += share * (smooth + atan2(imaginary, real) - surface)
    cycles = whole_cycles(surface - phase)
    return cycles, abs(surface - phase - CYCLE * cycles)
