"""All that one brick can settle alone, in one kernel call."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.bricks import BRICK_BITS, Brick, Window, inside, read, smooth, voxel_at, window_on, write
from napari_markov.core.jit import f32, kernel, pointwise, routine, unsigned
from napari_markov.inference.elementary import CYCLE, ONE, PI, ZERO, exp, whole_cycles
from napari_markov.unwrapping.guide import CUT
from napari_markov.unwrapping.scene import Solution
from napari_markov.unwrapping.volumes.guide import make_guide
from napari_markov.unwrapping.volumes.pieces import Pieces, join_pieces, margins_round, open_edges
from napari_markov.unwrapping.volumes.shifts import Shifts, infer_shifts

_FAINTEST = f32(1e-4)  # of tissue; its fourth power must stay well within float32
_TISSUE = f32(27)  # its strength in the guide
_SIGNAL = f32(0.65)  # the agreement round a voxel; pure noise reaches it at fewer than one in a thousand
# Fitted by maximum likelihood to the errors on simulated heads.
_PATCH_LOG_ODDS, _PER_MEAN_MARGIN, _PER_BEST_MARGIN, _SPREAD = f32(3.2), f32(-0.4), f32(-0.58), f32(0.28)
_RELIABLE = f32(0.98)


class Volume(NamedTuple):
    phase: Floats
    valid: Bools
    weights: Floats  # empty for equal ones
    scale: float  # brings typical tissue to a weight of one
    cuts: Bools  # empty for none
    thickness: Floats  # the least variance of a step along each axis


class Edges(NamedTuple):
    """Those that are left to the vote."""

    claims: Ints  # rows of two voxels' flat indices, and the cycles that the second should have more
    weights: Floats


@kernel
def solve_brick(volume: Volume, brick: Brick, number: int, pieces: Ints, solution: Solution) -> tuple[Ints, Edges]:
    """Fill in each voxel's piece, with the brick's number in its high bits, and its cycles relative to that piece.

    Returns the first voxel of each piece, and the edges between them.
    """
    window = window_on(volume.valid, brick)
    if window.start == window.stop:
        return np.empty(0, np.int32), Edges(np.empty((0, 3), np.int32), np.empty(0, np.float32))
    valid = read(volume.valid, window)
    given = read(volume.weights, window) if volume.weights.size else valid
    phase, weights = read(volume.phase, window), _weight(valid, given, f32(volume.scale))
    guide = make_guide(phase, weights, window)
    signal = _signal(smooth(guide.strength, window), smooth(guide.weights, window))
    bonds = _bond(valid, smooth(signal, window))
    if volume.cuts.size:
        bonds = _cut(bonds, read(volume.cuts, window))
    shifts = infer_shifts(guide, bonds, volume.thickness, window)
    greatest, mean = margins_round(shifts.margins, window)
    found = join_pieces(shifts, greatest, bonds, window)
    own, confidence, reliable = _settle(phase, guide.phase, mean, greatest, bonds)
    edges = _edges(shifts, found, own, guide.strength, volume.thickness, window, volume.phase.shape)
    numbers, cycles, firsts = found
    for at in inside(window):
        cycles[at] += own[at]
        numbers[at] += number << BRICK_BITS if numbers[at] else 0
    write(pieces, window, numbers)
    write(solution.cycles, window, cycles)
    write(solution.confidence, window, confidence)
    write(solution.reliable, window, reliable)
    voxels = np.empty(firsts.size, np.int32)
    for piece in range(firsts.size):
        voxels[piece] = voxel_at(window, firsts[piece], volume.phase.shape)
    return voxels, edges


@pointwise
def _weight(valid: float, given: float, *, scale: float) -> float:
    return valid * max(given * scale, _FAINTEST)


@pointwise
def _signal(strength: float, weight: float) -> float:
    return ONE if strength > _SIGNAL * weight else ZERO


@pointwise
def _bond(valid: float, signal_nearby: float) -> float:
    """Air takes no further part: it would be slow, and could only mislead."""
    return valid if signal_nearby > ZERO else ZERO


@pointwise
def _cut(bond: float, is_cut: float) -> float:
    return bond * CUT if is_cut > ZERO else bond


@pointwise
def _settle(phase: float, guide: float, mean: float, best: float, bond: float) -> tuple[float, float, float]:
    """The cycles that bring a voxel nearest its guide; the chance that it is then right; whether its patch is."""
    cycles, live = whole_cycles(guide - phase), ONE if bond > ZERO else ZERO
    miss = abs(guide - phase - CYCLE * cycles)
    patch = live / (ONE + exp(_PATCH_LOG_ODDS + _PER_MEAN_MARGIN * mean + _PER_BEST_MARGIN * best))
    return cycles, patch / (ONE + exp((miss - PI) / _SPREAD)), f32((patch > _RELIABLE) & (bond == ONE))


@routine
def _edges(
    shifts: Shifts,
    pieces: Pieces,
    own: Floats,
    strength: Floats,
    thickness: Floats,
    window: Window,
    shape: tuple[int, ...],
) -> Edges:
    """In cycles of the phase itself, because the next brick's guide differs a little from this one's."""
    starts: list[Array] = [open_edges(shifts, pieces, window, axis) for axis in range(3)]
    count = starts[0].size + starts[1].size + starts[2].size
    claims, weights, edge = np.empty((count, 3), np.int32), np.empty(count, np.float32), 0
    for axis, stride in enumerate((shape[1] * shape[2], shape[2], 1)):
        for start in starts[axis]:
            at, end, voxel = unsigned(start), unsigned(start + window.steps[axis]), voxel_at(window, start, shape)
            shift = shifts.likeliest[axis, at] + own[end] - own[at]
            claims[edge, 0], claims[edge, 1], claims[edge, 2] = voxel, voxel + stride, shift
            # One firm edge outweighs many weak ones. Between thick slices, a whole patch of edges errs together.
            weights[edge] = (shifts.margins[axis, at] / thickness[axis] ** 2) ** 2 * min(
                strength[at], strength[end], _TISSUE
            )
            edge += 1
    return Edges(claims, weights)
