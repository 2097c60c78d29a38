"""The local slope of the phase along one axis, even where it exceeds half a cycle a pixel."""

import heapq

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, helper, kernel, pointwise
from napari_markov.inference.elementary import ONE, PI, atan2, wrap
from napari_markov.inference.filters import blur, quotient
from napari_markov.unwrapping.guide import phasor

_SLOPE_SIGMA, _REFIT_SIGMA = 0.7, 0.8  # narrow, because ridges and valleys turn within a pixel or two
_GENTLE = f32(1.5)  # radians a pixel; such a slope is taken at face value
_STEEPNESS_COST = f32(0.02)  # breaks ties in favour of the gentler reading


def estimate_slopes(steps: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The slope at each edge, and the weighted phasors of the steps."""
    phasors = phasor(steps, weights)
    slopes = _angle(*blur(phasors, _SLOPE_SIGMA))
    _continue_from_gentle_ground(slopes.ravel(), slopes.shape[1])
    return quotient(*blur(_robust_step(steps, slopes, weights), _REFIT_SIGMA)), phasors


@pointwise
def _angle(real: float, imaginary: float) -> float:
    return atan2(imaginary, real)


@pointwise
def _robust_step(step: float, slope: float, weight: float) -> tuple[float, float]:
    """Each step on the cycle nearest the slope, with less say the further from it."""
    deviation = wrap(step - slope)
    weight /= ONE + deviation * deviation
    return weight * (slope + deviation), weight


@helper
def _neighbour(at: int, side: int, width: int, size: int) -> int:
    """The pixel itself where there is none. Rows join end to end, through a window's empty last column."""
    other = at + (width if side & 1 else 1) * (1 if side & 2 else -1)
    return other if 0 <= other < size else at


@kernel
def _continue_from_gentle_ground(slopes: Floats, width: int) -> None:
    """Unwrap the slopes themselves, in place, along the smoothest paths from gentle ground (Dijkstra's search).

    Only patches of steep ground in which the slope wraps can change, so each of those is searched on its own.
    """
    size = slopes.size
    untouched, waiting, settled = 0, 1, 2
    state = np.zeros(size, np.uint8)
    best = np.empty(size, np.float32)
    patch, heap = [0], [(f32(0), 0)]
    for start in range(size - width):
        if max(abs(slopes[start] - slopes[start + 1]), abs(slopes[start] - slopes[start + width])) <= PI:
            continue
        if state[start] != untouched or abs(slopes[start]) < _GENTLE:
            continue
        patch.clear()
        heap.clear()
        patch.append(start)
        state[start] = waiting
        for at in patch:
            best[at] = np.inf
            for side in range(4):
                other = _neighbour(at, side, width, size)
                if state[other] != untouched:
                    continue
                if abs(slopes[other]) >= _GENTLE:
                    state[other] = waiting
                    patch.append(other)
                else:
                    heapq.heappush(heap, (f32(0), other))
        while heap:
            cost, at = heapq.heappop(heap)
            if state[at] == settled:
                continue
            if state[at] == waiting:
                state[at] = settled
            for side in range(4):
                other = _neighbour(at, side, width, size)
                if state[other] == waiting:
                    bend = wrap(slopes[other] - slopes[at])
                    slope = slopes[at] + bend
                    total = cost + bend * bend + _STEEPNESS_COST * slope * slope
                    if total < best[other]:
                        best[other], slopes[other] = total, slope
                        heapq.heappush(heap, (total, other))
