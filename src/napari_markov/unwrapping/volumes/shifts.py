"""The Markov random field of a brick: whole-cycle shifts on the guide's edges, each Gaussian about the local slope."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.bricks import Window, blank, inside, marked, smooth
from napari_markov.core.jit import f32, pointwise, routine, spliced, unsigned
from napari_markov.inference.elementary import CYCLE, ONE, PI, TINY, ZERO, atan2, whole_cycles
from napari_markov.inference.loops import ABSENT, pass_messages
from napari_markov.unwrapping.slopes import continue_from_gentle_ground
from napari_markov.unwrapping.volumes.guide import SMALLEST, Guide, step_phasors

# Found by a coordinate search on simulated heads and on real scans of the abdomen and the brain.
_TRUST_IN_SLOPE = f32(0.6)  # at the surface of tissue the slope turns within one voxel
_PER_SCATTER, _PER_NOISE, _PER_STEEPNESS = f32(0.1), f32(1.5), f32(0.018)  # add to the variance
_DIM, _DARK = f32(0.003), f32(3)  # multiply it, for an edge that is fainter than those around it, or than tissue
_ERRATIC = f32(0.5)  # a slope with more scatter is not continued from its neighbours
_NOISY = f32(0.1)  # with less noise, dark tissue is merely far from the coil


class Shifts(NamedTuple):
    """Edge arrays, laid out as in `inference.loops`."""

    likeliest: Floats
    margins: Floats  # the log odds of that shift over the next; negative where there is no edge


@spliced
def infer_shifts(guide: Guide, bonds: Floats, thickness: Floats, window: Window) -> Shifts:
    """`bonds` are one at voxels with signal, faint in cuts and otherwise zero."""
    shape = (3, window.size)
    shifts, lowering, raising = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    for axis in range(3):
        slopes, scatter, share = _slopes(guide, bonds, window, axis)
        variances = _variances(guide, slopes, smooth(scatter, window), share, thickness[axis], window, axis)
        _prior(guide.phase, bonds, slopes, variances, window, axis, shifts[axis], lowering[axis], raising[axis])
    pass_messages(shifts, lowering, raising, window)
    _decide(shifts.ravel(), lowering.ravel(), raising.ravel())
    return Shifts(shifts, lowering)


@routine
def _slopes(guide: Guide, bonds: Floats, window: Window, axis: int) -> tuple[Floats, Floats, Floats]:
    """For each edge: the slope, the scatter of the steps about it, and the edge's own share in both."""
    step, share, live, strength = unsigned(window.steps[axis]), blank(window), blank(window), guide.strength
    cosines, sines = step_phasors(guide.real, guide.imaginary, window, axis)
    for at in inside(window):
        share[at] = strength[at] * strength[at + step]
        live[at] = min(bonds[at], bonds[at + step])
    totals = smooth(cosines, window), smooth(sines, window), smooth(share, window)
    slopes, scatter, share, usable = _slope(live, share, totals[0], totals[1], totals[2])
    wrapping = np.zeros(window.size + 8, np.uint8)
    plane, row, one = unsigned(window.steps[0]), unsigned(window.steps[1]), unsigned(1)
    for at in inside(window):
        here = slopes[at]
        bend = max(abs(slopes[at + one] - here), abs(slopes[at + row] - here), abs(slopes[at + plane] - here))
        wrapping[at] = bend > PI
    continue_from_gentle_ground(slopes, usable, window.steps, marked(wrapping))
    return slopes, scatter, share


@pointwise
def _slope(bond: float, own: float, cosine: float, sine: float, total: float) -> tuple[float, float, float, float]:
    """The slope, the scatter, the edge's share, and whether the slope means anything."""
    live, scale = ONE if bond > ZERO else ZERO, ONE / (total + SMALLEST)
    scatter = live * (ONE - f32(np.sqrt(cosine * cosine + sine * sine)) * scale)
    return live * atan2(sine, cosine), scatter, own * scale, live if scatter < _ERRATIC else ZERO


@routine
def _variances(
    guide: Guide, slopes: Floats, scatter: Floats, share: Floats, least: float, window: Window, axis: int
) -> Floats:
    step, agreement, strength, variances = unsigned(window.steps[axis]), guide.agreement, guide.strength, blank(window)
    for at in inside(window):
        noise, faintest = ONE - min(agreement[at], agreement[at + step]), min(strength[at], strength[at + step])
        variance = least + _PER_SCATTER * scatter[at] + _PER_NOISE * noise + _PER_STEEPNESS * slopes[at] * slopes[at]
        darkness = min(noise / _NOISY, ONE) * _DARK / (faintest + TINY)
        variances[at] = variance * (ONE + _DIM / (share[at] + TINY)) * (ONE + darkness)
    return variances


@routine
def _prior(
    phase: Floats,
    bonds: Floats,
    slopes: Floats,
    variances: Floats,
    window: Window,
    axis: int,
    shifts: Floats,
    lowering: Floats,
    raising: Floats,
) -> None:
    """Fill in the shift nearest the slope, and the costs of a cycle less and a cycle more."""
    step = unsigned(window.steps[axis])
    for at in range(window.start):
        end = unsigned(window.stop + at)
        shifts[at] = shifts[end] = 0
        lowering[at] = lowering[end] = raising[at] = raising[end] = ABSENT
    for at in inside(window):
        excess, bond = phase[at + step] - phase[at] - _TRUST_IN_SLOPE * slopes[at], min(bonds[at], bonds[at + step])
        shift = whole_cycles(-excess)
        deviation, scale = excess + CYCLE * shift, bond * CYCLE / variances[at]
        shifts[at] = shift if bond > ZERO else ZERO
        lowering[at] = scale * (PI - deviation) if bond > ZERO else ABSENT
        raising[at] = scale * (PI + deviation) if bond > ZERO else ABSENT


@routine
def _decide(shifts: Floats, lowering: Floats, raising: Floats) -> None:
    """Move each shift to its likeliest state, and leave its margin in `lowering`."""
    for edge in range(shifts.size):
        least, other = min(lowering[edge], raising[edge]), max(lowering[edge], raising[edge])
        moves = (least < ZERO) & (least != ABSENT)
        shifts[edge] += (ONE if raising[edge] == least else -ONE) if moves else ZERO
        lowering[edge] = min(other, ZERO) - least if moves else least
