"""The Markov random field: whole-cycle shifts on the guide's edges, inferred by belief propagation.

Each edge's step is Gaussian about the local slope, with the local scatter as its variance. Its three states are
counted from the shift nearest that slope. What comes out is each edge's likeliest shift, and the price of changing it.
"""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import f32, pointwise
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, ends, tiles
from napari_markov.inference import belief_propagation as bp
from napari_markov.inference.edges import curl
from napari_markov.inference.elementary import CYCLE, HALF, ONE, TINY, TWO, ZERO, clamp, cos, exp, log, sin, whole_cycles
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.guide import FAINT, Guide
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
_CUT = f32(1e-3)  # not zero, so that the jump still finds the fault within a broad stroke


@dataclass(frozen=True)
class Shifts:
    """Edge arrays, laid out as in `inference.edges`."""

    likeliest: Array
    costs: Ints  # of lowering and of raising by a cycle
    jumps: Array  # the likeliest step less the slope, in `JUMP_UNITS`
    doubt: Floats  # for each pixel: the belief that its edges' likeliest shifts are wrong, summed


def infer_shifts(scene: Scene, guide: Guide, job: Job) -> Shifts:
    shape = scene.phase.shape
    shifts = Shifts(
        np.empty((2, *shape), np.int16),
        np.empty((2, 2, *shape), np.int32),
        np.empty((2, *shape), np.int8),
        np.empty(shape, np.float32),
    )
    job.map(lambda tile: _infer_tile(scene, guide, tile, shifts), tiles(shape, _HALO))
    return shifts


def _infer_tile(scene: Scene, guide: Guide, tile: Tile, shifts: Shifts) -> None:
    raw, phase, weights, support = map(tile.read, (scene.phase, guide.phase, guide.weights, guide.support))
    if scene.cuts is not None:
        support *= 1 - (1 - _CUT) * tile.read(scene.cuts)
    priors = [_edge_prior(*(ends(window, axis) for window in (raw, phase, weights, support))) for axis in (0, 1)]
    odds = np.stack([prior[0] for prior in priors], axis=1)
    charges = curl(np.stack([prior[1] for prior in priors]))
    messages = bp.initial_messages(odds)
    if charges.any():
        for sweep in range(_SWEEPS):
            bp.sweep(odds, charges, messages, messages, sweep % 2 == 1, bp.ALL_SIDES)
    beliefs = bp.beliefs(odds, messages)
    doubts = []
    for axis, (_, *prior) in enumerate(priors):
        decided = _decide(*beliefs[:, axis], *prior, np.maximum(*ends(support, axis)))
        tile.write(shifts.likeliest[axis], decided[0])
        tile.write(shifts.costs[:, axis], decided[1:3])
        tile.write(shifts.jumps[axis], decided[3])
        doubts.append(decided[4])
    tile.write(shifts.doubt, doubts[0] + doubts[1])


def _edge_prior(*pairs: tuple[Floats, Floats]) -> tuple[Floats, ...]:
    """For one axis: the odds, the shift nearest the slope, its deviation, the variance, and the firmness."""
    raw, phase, pixel_weights, support = pairs
    steps, weights, measured, bond = _edge_data(*phase, *pixel_weights, *support)
    slopes, phasors = estimate_slopes(steps, weights)
    fit = _fit(steps, slopes, weights, measured, *raw, *blur(phasors, _TREND_SIGMA))
    nearest, deviation = fit[:2]
    variance, *odds = _odds(deviation, bond, *blur(fit[2:4], _VARIANCE_SIGMA))
    firmness = _firmness(weights, *blur(fit[2:], _SCATTER_SIGMA))
    firmness = _weaken_lines(*firmness[:1], bond, *blur(firmness, _SURROUNDINGS_SIGMA))
    return np.stack(odds), nearest, deviation, variance, firmness


@pointwise
def _edge_data(
    start: float, end: float, start_weight: float, end_weight: float, start_support: float, end_support: float
) -> tuple[float, float, float, float]:
    bond = min(start_support, end_support)
    measured = min(start_weight, end_weight)
    return end - start, max(measured, FAINT) if bond > ZERO else ZERO, measured, bond


@pointwise
def _fit(
    step: float, slope: float, weight: float, measured: float, start: float, end: float, real: float, imaginary: float
) -> tuple[float, float, float, float, float, float]:
    """The nearest shift and its deviation; then, weighted, its square and the raw step's agreement with the trend."""
    nearest = whole_cycles(slope - step) if weight > ZERO else ZERO
    deviation = step + CYCLE * nearest - slope if weight > ZERO else ZERO
    length = f32(np.sqrt(real * real + imaginary * imaginary)) + TINY
    agreement = (cos(end - start) * real + sin(end - start) * imaginary) / length
    return nearest, deviation, weight * deviation * deviation, weight, measured * agreement, measured


@pointwise
def _odds(deviation: float, bond: float, squares: float, weight: float) -> tuple[float, float, float]:
    variance = squares / (weight + TINY) + _MIN_VARIANCE
    scale = CYCLE / (_TEMPERATURE * variance) if bond >= FAINT else ZERO  # a gap or a cut has no opinion
    lower, higher = scale * (deviation - HALF * CYCLE), scale * (-deviation - HALF * CYCLE)
    return variance, exp(max(lower, -_CERTAIN)), exp(max(higher, -_CERTAIN))


@pointwise
def _firmness(own: float, squares: float, weight: float, agreement: float, measured: float) -> tuple[float, float]:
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
    lower: float, higher: float, nearest: float, deviation: float, variance: float, firmness: float, touches: float
) -> tuple[float, float, float, float, float]:
    """The likeliest shift, the costs of lowering and raising it, its jump, and the doubt in it."""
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
    doubt = ONE - best / (lower + ONE + higher) if live else ZERO
    return nearest + state, base + scale * down, base + scale * up, deviation * (JUMP_UNITS / CYCLE), doubt
