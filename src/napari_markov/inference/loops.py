"""Belief propagation over three-state edge shifts that must sum to zero round the loops of all three planes.

Each edge lies on four loops, and the six loops of a cube say only five things. Plain messages therefore count their
evidence many times over, and run away. These are min-sum messages, scaled down as in decoders of parity codes. They
pass only where a loop is violated or a belief is moving, so the work follows the trouble and not the volume.

Edge arrays are (axis, voxel), flat as in `core.bricks`. A cost is minus the log odds of a cycle less, or more, than the
present shift. An edge that is not there costs `ABSENT` either way.
"""

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.bricks import Window, inside, marked
from napari_markov.core.jit import f32, helper, routine, unsigned
from napari_markov.inference.elementary import ZERO

ABSENT = f32(-1e9)
_NEVER = f32(1e6)
_SCALE, _SWEEPS = f32(0.15), 3  # at a scale of a half, errors spread through whole heads
_LOOPS_A_VOXEL = 0.5  # at most this many take part, which bounds the work in noise

Costs = tuple[float, float]
Pair = tuple[float, float, float, float, float]


@helper
def _sum_of(a: Costs, b: Costs) -> Pair:
    """The least cost of each sum of two shifts, from -2 to 2."""
    return a[0] + b[0], min(a[0], b[0]), min(ZERO, a[0] + b[1], a[1] + b[0]), min(a[1], b[1]), a[1] + b[1]


@helper
def _plus(p: Pair, charge: float) -> Pair:
    """The same costs with a charge of -1, 0 or 1 added to the sum."""
    if charge > 0:
        return _NEVER, p[0], p[1], p[2], p[3]
    return (p[1], p[2], p[3], p[4], _NEVER) if charge < 0 else p


@helper
def _tell(partner: Costs, total: Pair) -> Costs:
    """The costs of a shift, given that it and its partner's must add up to `total`."""
    lower = min(total[0] + partner[0], total[1], total[2] + partner[1])
    stay = min(total[1] + partner[0], total[2], total[3] + partner[1])
    higher = min(total[2] + partner[0], total[3], total[4] + partner[1])
    return _SCALE * (lower - stay), _SCALE * (higher - stay)


@routine
def _violated(shifts: Floats, lowering: Floats, window: Window, a: int, b: int) -> Array:
    marks = np.zeros(window.size + 8, np.uint8)
    first, second, along, across = shifts[a], shifts[b], unsigned(window.steps[a]), unsigned(window.steps[b])
    costs = lowering[a]
    for at in inside(window):
        charge = first[at] + second[at + along] - first[at + across] - second[at]
        marks[at] = (charge != ZERO) & (costs[at] != ABSENT) & (costs[at + across] != ABSENT)
    return marked(marks)


@routine
def pass_messages(shifts: Floats, lowering: Floats, raising: Floats, window: Window) -> None:
    """Add what the loops say to the costs, in place."""
    size, steps = window.size, window.steps
    flat, low, high = shifts.ravel(), lowering.ravel(), raising.ravel()
    room = int(_LOOPS_A_VOXEL * size)
    sides, messages = np.empty((room, 4), np.uint32), np.empty((room, 4, 2), np.float32)
    taking_part, count = np.zeros(3 * size, np.bool_), 0
    for plane in range(3):
        for at in _violated(shifts, lowering, window, (plane + 1) % 3, (plane + 2) % 3):
            count = _enlist(sides, messages, taking_part, count, low, window, plane, at)
    for sweep in range(_SWEEPS):
        present = count
        for turn in range(present):
            loop = unsigned(present - 1 - turn if sweep & 1 else turn)
            top, right, bottom, left = sides[loop, 0], sides[loop, 1], sides[loop, 2], sides[loop, 3]
            charge = flat[top] + flat[right] - flat[bottom] - flat[left]
            heard = (
                (low[top] - messages[loop, 0, 0], high[top] - messages[loop, 0, 1]),
                (low[right] - messages[loop, 1, 0], high[right] - messages[loop, 1, 1]),
                (low[bottom] - messages[loop, 2, 0], high[bottom] - messages[loop, 2, 1]),
                (low[left] - messages[loop, 3, 0], high[left] - messages[loop, 3, 1]),
            )
            forward, backward = _plus(_sum_of(heard[2], heard[3]), -charge), _plus(_sum_of(heard[0], heard[1]), charge)
            told = (
                _tell(heard[1], forward),
                _tell(heard[0], forward),
                _tell(heard[3], backward),
                _tell(heard[2], backward),
            )
            for side in range(4):
                edge = sides[loop, side]
                was_likeliest = min(low[edge], high[edge]) > ZERO
                messages[loop, side, 0], messages[loop, side, 1] = told[side]
                low[edge], high[edge] = heard[side][0] + told[side][0], heard[side][1] + told[side][1]
                if was_likeliest and min(low[edge], high[edge]) <= ZERO:
                    axis = int(edge >= size) + int(edge >= 2 * size)
                    at = edge - axis * size
                    for turn_of_plane in (1, 2):
                        plane, other = (axis + turn_of_plane) % 3, (axis + 3 - turn_of_plane) % 3
                        count = _enlist(sides, messages, taking_part, count, low, window, plane, at)
                        count = _enlist(sides, messages, taking_part, count, low, window, plane, at - steps[other])


@helper
def _enlist(
    sides: Array, messages: Floats, taking_part: Array, count: int, low: Floats, window: Window, plane: int, at: int
) -> int:
    """Add the loop in this plane at this voxel, if it is whole and new. Returns the number of loops."""
    size, a, b = window.size, (plane + 1) % 3, (plane + 2) % 3
    if taking_part[unsigned(plane * size + at)] or count == len(sides):
        return count
    taking_part[unsigned(plane * size + at)] = True
    top, bottom = a * size + at, a * size + at + window.steps[b]
    if low[unsigned(top)] == ABSENT or low[unsigned(bottom)] == ABSENT:
        return count
    sides[count, 0], sides[count, 2] = top, bottom
    sides[count, 1], sides[count, 3] = b * size + at + window.steps[a], b * size + at
    for side in range(4):
        messages[count, side, 0] = messages[count, side, 1] = 0
    return count + 1
