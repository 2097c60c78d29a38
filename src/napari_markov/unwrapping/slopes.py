"""The local slope of the phase along one axis, even where it exceeds half a cycle a pixel."""

import numpy as np

from napari_markov.core.arrays import Floats, Ints
from napari_markov.core.bricks import marked
from napari_markov.core.jit import f32, helper, pointwise, routine, spliced, unsigned
from napari_markov.inference.elementary import ONE, PI, atan2, wrap
from napari_markov.inference.filters import blur, quotient
from napari_markov.inference.heap import drop_least, push

_SLOPE_SIGMA, _REFIT_SIGMA = 0.7, 0.8  # narrow, because ridges and valleys turn within a pixel or two
_GENTLE = f32(1.5)  # radians a pixel; such a slope is taken at face value
_STEEPNESS_COST = f32(0.02)  # breaks ties in favour of the gentler reading
_COST_UNITS, _UNREACHED = f32(1024), 2**30


@spliced
def estimate_slopes(steps: Floats, real: Floats, imaginary: Floats, weights: Floats) -> Floats:
    """The slope at each edge, from the steps and their weighted phasors."""
    slopes = _angle(blur(real, _SLOPE_SIGMA), blur(imaginary, _SLOPE_SIGMA))
    flat, width = slopes.ravel(), slopes.shape[1]
    continue_from_gentle_ground(flat, weights.ravel(), (width, 1), _wrapping_places(flat, width))
    total, weight = _robust_step(steps, slopes, weights)
    return quotient(blur(total, _REFIT_SIGMA), blur(weight, _REFIT_SIGMA))  # type: ignore[no-any-return]


@pointwise
def _angle(real: float, imaginary: float) -> float:
    return atan2(imaginary, real)


@pointwise
def _robust_step(step: float, slope: float, weight: float) -> tuple[float, float]:
    """Each step on the cycle nearest the slope, with less say the further from it."""
    deviation = wrap(step - slope)
    weight /= ONE + deviation * deviation
    return weight * (slope + deviation), weight


@routine
def _wrapping_places(slopes: Floats, width: int) -> Ints:
    """Where the slope differs from the next one along a row or a column by more than half a cycle."""
    marks = np.zeros(slopes.size + 8, np.uint8)
    for at in range(slopes.size - width):
        marks[at] = max(abs(slopes[at + 1] - slopes[at]), abs(slopes[unsigned(at + width)] - slopes[at])) > PI
    return marked(marks)


@helper
def _neighbour(at: int, side: int, steps: tuple[int, ...], size: int) -> int:
    """The pixel itself where there is none. Rows join end to end, through a window's empty last column."""
    other = at + steps[side >> 1] * (1 if side & 1 else -1)
    return other if 0 <= other < size else at


@helper
def _continued(slope: float, previous: float) -> tuple[float, int]:
    """The slope on the cycle nearest the previous one, and the cost of that step."""
    bend = wrap(slope - previous)
    slope = previous + bend
    return slope, int(_COST_UNITS * (bend * bend + _STEEPNESS_COST * slope * slope))


@routine
def continue_from_gentle_ground(slopes: Floats, weights: Floats, steps: tuple[int, ...], wrapping: Ints) -> None:
    """Unwrap the slopes themselves, in place, along the smoothest paths from gentle ground (Dijkstra's search).

    Only patches of steep ground in which the slope is `wrapping` can change, and each is searched on its own.
    """
    size = slopes.size
    untouched, waiting, settled = 0, 1, 2
    state = np.empty(size, np.uint8)
    for edge in range(size):
        state[edge] = untouched if weights[edge] > 0 else settled  # no-data has no slope, least of all a gentle one
    best, patch, heap = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(2 * len(steps) * size, np.int64)
    for start in wrapping:
        if abs(slopes[start]) < _GENTLE or state[start] != untouched:
            continue
        patch[0], state[start] = start, waiting
        count, index, queued = 1, 0, 0
        while index < count:
            at = unsigned(patch[index])
            best[at] = _UNREACHED
            for side in range(2 * len(steps)):
                other = unsigned(_neighbour(patch[index], side, steps, size))
                if state[other] != untouched:
                    continue
                if abs(slopes[other]) >= _GENTLE:
                    patch[count], state[other] = other, waiting
                    count += 1
                else:
                    slope, cost = _continued(slopes[at], slopes[other])
                    if cost < best[at]:
                        best[at], slopes[at] = cost, slope
            if best[at] != _UNREACHED:
                queued = push(heap, queued, best[at] << 32 | patch[index])
            index += 1
        while queued:
            nearest = heap[0] & 0xFFFFFFFF
            at, queued = unsigned(nearest), drop_least(heap, queued)
            if state[at] == settled:
                continue
            state[at] = settled
            for side in range(2 * len(steps)):
                beyond = _neighbour(nearest, side, steps, size)
                other = unsigned(beyond)
                if state[other] == waiting:
                    slope, cost = _continued(slopes[other], slopes[at])
                    if best[at] + cost < best[other]:
                        best[other], slopes[other] = best[at] + cost, slope
                        queued = push(heap, queued, best[other] << 32 | beyond)
