"""Sum-product belief propagation over three-state edge shifts that must sum to zero round every loop.

Edges and loops are laid out as in `edges`. A distribution over the states (-1, 0, +1) is kept as two odds against
state 0, so ``odds[axis]`` is a pair of planes: the odds of lowering and of raising.

``messages[y + 1, side, state, x + 1]`` is what the edge on that side of loop (y, x) tells the loop *beyond* it: its own
odds times what loop (y, x) told it. The margin stands for the loops outside the image, which say nothing.
"""

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, helper, kernel
from napari_markov.inference.elementary import ONE, TINY, clamp

TOP, BOTTOM, LEFT, RIGHT = range(4)
ALL_SIDES = 0b1111
MAX_ODDS = f32(1e9)  # a product of three stays within float32
_MIN_ODDS = ONE / MAX_ODDS
_RUN = 512  # loops updated at once; a constant, so that the compiler can tell the scratch rows apart

Odds = tuple[float, float]
EdgeOdds = tuple[tuple[Floats, Floats], tuple[Floats, Floats]]
Pair = tuple[float, float, float, float, float]


@kernel
def initial_messages(odds: EdgeOdds) -> Floats:
    """The messages before any loop has spoken: each edge's own odds."""
    down, right = odds
    rows, columns = down[0].shape
    messages = np.empty((rows + 1, 4, 2, columns + 1), np.float32)
    for y in range(rows):
        for state in range(2):
            vertical, horizontal = down[state], right[state]
            for x in range(columns):
                messages[y + 1, TOP, state, x + 1] = messages[y, BOTTOM, state, x + 1] = horizontal[y, x]
            for x in range(columns):
                messages[y + 1, LEFT, state, x + 1] = messages[y + 1, RIGHT, state, x] = vertical[y, x]
    return messages


@helper
def _sum_of(a: Odds, b: Odds) -> Pair:
    """The distribution of the sum of two shifts, from -2 to 2."""
    return a[0] * b[0], a[0] + b[0], ONE + a[0] * b[1] + a[1] * b[0], a[1] + b[1], a[1] * b[1]


@helper
def _plus(p: Pair, charge: float) -> tuple[float, float, float, float, float]:
    """The same distribution with a charge of -1, 0 or 1 added, still from -2 to 2."""
    up, down, none = charge > 0, charge < 0, f32(0)
    return (
        none if up else p[1] if down else p[0],
        p[0] if up else p[2] if down else p[1],
        p[1] if up else p[3] if down else p[2],
        p[2] if up else p[4] if down else p[3],
        p[3] if up else none if down else p[4],
    )


@helper
def _tell(scratch: Floats, at: int, own: Odds, partner: Odds, total: Pair) -> None:
    """Store the odds of a shift, given that it and its partner's must add up to `total`."""
    lower = total[0] * partner[0] + total[1] + total[2] * partner[1]
    stay = total[1] * partner[0] + total[2] + total[3] * partner[1]
    higher = total[2] * partner[0] + total[3] + total[4] * partner[1]
    scale = ONE / (stay + TINY * TINY)
    scratch[at] = clamp(own[0] * lower * scale, _MIN_ODDS, MAX_ODDS)
    scratch[at + _RUN] = clamp(own[1] * higher * scale, _MIN_ODDS, MAX_ODDS)


@kernel
def sweep(odds: EdgeOdds, charges: Floats, source: Floats, target: Floats, upward: bool, sides: int) -> None:
    """Update the loops a row at a time, each under top + right + charge = bottom + left.

    Messages are read from `source`, and those on the `sides` (a bit each) are written to `target`. With one array for
    both, news travels the whole height in one sweep. A charge beyond one counts as one.
    """
    rows, columns = charges.shape
    (down_lower, down_raise), (right_lower, right_raise) = odds
    scratch = np.empty(8 * _RUN, np.float32)
    for row in range(rows - 1):
        y = rows - 2 - row if upward else row
        for start in range(0, columns - 1, _RUN):
            start = max(start, 0)  # tells the compiler that no index counts from the end
            count = min(_RUN, columns - 1 - start)
            for i in range(count):
                x = start + i
                top = source[y, BOTTOM, 0, x + 1], source[y, BOTTOM, 1, x + 1]
                bottom = source[y + 2, TOP, 0, x + 1], source[y + 2, TOP, 1, x + 1]
                left = source[y + 1, RIGHT, 0, x], source[y + 1, RIGHT, 1, x]
                right = source[y + 1, LEFT, 0, x + 2], source[y + 1, LEFT, 1, x + 2]
                forward = _plus(_sum_of(bottom, left), -charges[y, x])
                backward = _plus(_sum_of(top, right), charges[y, x])
                own = right_lower[y, x], right_raise[y, x]
                _tell(scratch, 2 * TOP * _RUN + i, own, right, forward)
                own = right_lower[y + 1, x], right_raise[y + 1, x]
                _tell(scratch, 2 * BOTTOM * _RUN + i, own, left, backward)
                own = down_lower[y, x], down_raise[y, x]
                _tell(scratch, 2 * LEFT * _RUN + i, own, bottom, backward)
                own = down_lower[y, x + 1], down_raise[y, x + 1]
                _tell(scratch, 2 * RIGHT * _RUN + i, own, top, forward)
            for line in range(8):
                if sides >> (line // 2) & 1:
                    for i in range(count):
                        target[y + 1, line // 2, line % 2, start + i + 1] = scratch[line * _RUN + i]


@kernel
def belief(own: Floats, messages: Floats, axis: int, state: int) -> Floats:
    """The odds ``own = odds[axis][state]``, given everything that each edge has heard."""
    heard = np.empty(own.shape, np.float32)
    near, far = (TOP, BOTTOM) if axis else (LEFT, RIGHT)
    up, back = (0, 1) if axis else (1, 0)
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            both = messages[y + 1, near, state, x + 1] * messages[y + up, far, state, x + back]
            heard[y, x] = both / own[y, x]  # each message includes the edge's own odds
    return heard
