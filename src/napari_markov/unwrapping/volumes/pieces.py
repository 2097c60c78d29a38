"""A brick's pieces: the voxels that firm edges join, unwrapped relative to each other. Other edges become votes."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.bricks import Window, blank, inside, marked, place
from napari_markov.core.jit import f32, routine, unsigned
from napari_markov.inference.elementary import ONE, TINY, ZERO
from napari_markov.inference.offsets import find_leader
from napari_markov.unwrapping.volumes.shifts import Shifts

# Margins. A step of a whole cycle looks like a gentle one, and can reach a margin of 10 amid steep ground.
_FIRM = f32(12)
_ENOUGH_IF_BEST = f32(4.5)  # a voxel's best edge cannot join two firm regions, so it may be weaker


class Pieces(NamedTuple):
    numbers: Ints  # from one, at the brick's own voxels with signal
    cycles: Floats  # of the guide, relative to the piece's first voxel
    firsts: Ints  # those voxels' places


@routine
def margins_round(margins: Floats, window: Window) -> tuple[Floats, Floats]:
    """The greatest and the mean among each voxel's edges."""
    plane, row, one = unsigned(window.steps[0]), unsigned(window.steps[1]), unsigned(1)
    deep, down, across, greatest, mean = margins[0], margins[1], margins[2], blank(window), blank(window)
    for at in inside(window):
        best, total, count = ZERO, ZERO, TINY
        for margin in (deep[at], deep[at - plane], down[at], down[at - row], across[at], across[at - one]):
            best, total, count = max(best, margin), total + max(margin, ZERO), count + (ONE if margin >= ZERO else ZERO)
        greatest[at], mean[at] = best, total / count
    return greatest, mean


@routine
def _firm_edges(margins: Floats, greatest: Floats, bonds: Floats, window: Window) -> Array:
    """A bit for each axis along which a voxel is joined to the one behind it; and a fourth if it has signal."""
    plane, row, one = unsigned(window.steps[0]), unsigned(window.steps[1]), unsigned(1)
    deep, down, across, joins = margins[0], margins[1], margins[2], np.zeros(window.size, np.uint8)
    for at in inside(window):
        bits = 8 if bonds[at] > ZERO else 0
        for bit, margin, behind in (
            (1, deep[at - plane], greatest[at - plane]),
            (2, down[at - row], greatest[at - row]),
            (4, across[at - one], greatest[at - one]),
        ):
            bits |= bit if margin >= min(max(min(greatest[at], behind), _ENOUGH_IF_BEST), _FIRM) else 0
        joins[at] = bits
    return joins


@routine
def join_pieces(shifts: Shifts, greatest: Floats, bonds: Floats, window: Window) -> Pieces:
    """In one pass: each voxel takes a piece from behind it, and pieces that meet are merged."""
    deep, down, across = window.brick
    joins, size, count = _firm_edges(shifts.margins, greatest, bonds, window), window.size, 1
    pieces, cycles, likeliest = np.zeros(size, np.int32), np.zeros(size, np.float32), shifts.likeliest
    leaders, offsets, firsts = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    for z in range(deep.start, deep.stop):
        for y in range(down.start, down.stop):
            first = place(window, z, y, across.start)
            for at in range(unsigned(first), unsigned(first + across.stop - across.start)):
                bits, piece, cycle = joins[at], 0, ZERO
                if not bits:
                    continue
                for axis in range(3):
                    behind = at - unsigned(window.steps[axis])
                    other = pieces[behind] if bits >> axis & 1 else 0
                    if other and not piece:
                        piece, cycle = other, cycles[behind] + likeliest[axis, behind]
                    elif other and other != piece:
                        a, b = find_leader(leaders, offsets, piece), find_leader(leaders, offsets, other)
                        cycle += f32(offsets[piece])
                        theirs = cycles[behind] + likeliest[axis, behind] + f32(offsets[other])
                        if b < a:
                            a, b, cycle, theirs = b, a, theirs, cycle
                        if a != b:
                            leaders[b], offsets[b] = a, cycle - theirs
                        piece = a
                if not piece:
                    piece, leaders[count], offsets[count], firsts[count] = count, count, 0, at
                    count += 1
                pieces[at], cycles[at] = piece, cycle
    numbers, distinct = np.zeros(count, np.int32), 0
    offsets[0] = 0
    for piece in range(1, count):  # a leader comes before all that it leads
        leader = find_leader(leaders, offsets, piece)
        if leader == piece:
            firsts[distinct] = firsts[piece]
            distinct += 1
        numbers[piece] = distinct if leader == piece else numbers[leader]
    for at in inside(window):
        cycles[at] += f32(offsets[unsigned(pieces[at])])
        pieces[at] = numbers[unsigned(pieces[at])]
    return Pieces(pieces, cycles, firsts[:distinct])


@routine
def open_edges(shifts: Shifts, pieces: Pieces, window: Window, axis: int) -> Array:
    """The starts of the brick's own edges that the pieces do not settle."""
    marks, step = np.zeros(window.size + 8, np.uint8), unsigned(window.steps[axis])
    shift, margin, numbers, cycles = shifts.likeliest[axis], shifts.margins[axis], pieces.numbers, pieces.cycles
    for at in inside(window):
        differs = (numbers[at] != numbers[at + step]) | (cycles[at] + shift[at] != cycles[at + step])
        marks[at] = differs & (numbers[at] != 0) & (margin[at] >= ZERO)
    return marked(marks)
