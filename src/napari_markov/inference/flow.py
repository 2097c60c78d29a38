"""Minimum-cost flow on a grid: the cheapest change to integer edge shifts that leaves no curl.

Edges and loops are laid out as in `edges`. The ground all round the image gives or takes any charge.

The solver is successive shortest paths, with node potentials and a Dijkstra search that stops at its first partner.
"""

import heapq
from collections.abc import Callable

import numpy as np

from napari_markov.core.arrays import Array, Ints
from napari_markov.core.jit import helper, kernel
from napari_markov.inference.edges import curl

# Near pairs go first, so that a lone charge does not search through ground that its neighbours will soon change.
_SEARCH_LIMITS = (32, 512, 8192, np.iinfo(np.int64).max)
_VISITS_PER_CALL = 200_000  # some tens of milliseconds between chances to cancel
_UNSEEN = 0


def remove_curl(shifts: Array, costs: Ints, checkpoint: Callable[[], None] = lambda: None) -> Array:
    """The change of least cost that makes the int16 `shifts` free of curl.

    ``costs[0]`` and ``costs[1]`` are edge arrays: the non-negative price of each unit by which a shift is lowered
    and raised. `checkpoint` is called often, and may raise to cancel.
    """
    charges = curl(shifts).ravel()
    change = np.zeros(shifts.shape, np.int16)
    potential, distance = np.zeros((2, charges.size), np.int64)
    arrival = np.zeros(charges.size, np.int8)
    network = charges, costs.reshape(2, -1), change.ravel(), potential, distance, arrival
    sources = np.flatnonzero(charges != 0)
    for limit in _SEARCH_LIMITS:
        done = 0
        while done < sources.size:
            done += _discharge(sources[done:], limit, shifts.shape[2], *network)
            checkpoint()
        sources = sources[charges[sources] != 0]
    return change


@helper
def _crossing(loop: int, side: int, width: int, size: int) -> tuple[int, int, int]:
    """The loop beyond a side, the edge between, and the change of that edge that carries one charge across."""
    if side == 0:
        return loop - width, size + loop, -1
    if side == 1:
        return loop + width, size + loop + width, 1
    if side == 2:
        return loop - 1, loop, 1
    return loop + 1, loop + 1, -1


@kernel
def _discharge(
    sources: Array,
    limit: int,
    width: int,
    charges: Array,
    costs: Ints,
    change: Array,
    potential: Array,
    distance: Array,
    arrival: Array,
) -> int:
    """Send each source's charge to its nearest partners, if `limit` visits find them. Returns the sources done.

    A negative charge runs the same search with every sign reversed. Between searches `distance` is all unseen;
    distances start at one so that zero can mean that.
    """
    size = charges.size
    heap, seen = [(1, 0)], [0]
    visits = done = 0
    while done < sources.size and visits < _VISITS_PER_CALL:
        source = sources[done]
        if charges[source] == 0:
            done += 1
            continue
        sign = 1 if charges[source] > 0 else -1
        heap.clear()
        seen.clear()
        heap.append((1, source))
        seen.append(source)
        distance[source] = 1
        settled, found, reach, loop = 0, False, 1, source
        while settled < limit:
            reach, loop = heapq.heappop(heap)
            if distance[loop] != reach:
                continue
            found = loop >= size - width or loop % width == width - 1 or sign * charges[loop] < 0
            if found:
                break
            settled += 1
            for side in range(4):
                beyond, edge, step = _crossing(loop, side, width, size)
                step *= sign
                undoes = change[edge] * step < 0
                price = -costs[int(step < 0), edge] if undoes else costs[int(step > 0), edge]
                beyond += size if beyond < 0 else 0
                total = reach + price + sign * (potential[loop] - potential[beyond])
                if distance[beyond] == _UNSEEN:
                    seen.append(beyond)
                elif total >= distance[beyond]:
                    continue
                distance[beyond], arrival[beyond] = total, side
                heapq.heappush(heap, (total, beyond))
        for other in seen:
            if found and distance[other] < reach:
                potential[other] += sign * (distance[other] - reach)
            distance[other] = _UNSEEN
        visits += settled
        if not found:
            done += 1
            continue
        charges[source] -= sign
        if sign * charges[loop] < 0:
            charges[loop] += sign
        while loop != source:
            side = arrival[loop]
            loop = _crossing(loop, side ^ 1, width, size)[0] % size
            _, edge, step = _crossing(loop, side, width, size)
            change[edge] += sign * step
    return done
