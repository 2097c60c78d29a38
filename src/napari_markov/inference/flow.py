"""Minimum-cost flow on a grid: the cheapest change to integer edge shifts that leaves no curl.

Edges and loops are laid out as in `edges`. The ground all round the image gives or takes any charge.

The solver is successive shortest paths, with node potentials and a Dijkstra search that stops at its first partner.
Searches that stay within a band of rows touch nothing outside it, so bands run in parallel and the optimum is exact.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import helper, i64, kernel, unsigned
from napari_markov.core.job import Job
from napari_markov.inference.edges import curl
from napari_markov.inference.heap import drop_least, push
from napari_markov.inference.regions import label_regions, region_sizes

_BAND_ROWS = 128
# Near pairs go first, so that a lone charge does not search through ground that its neighbours will soon change.
_FIRST_LIMIT, _LIMIT_GROWTH, _BAND_LIMIT = 32, 16, 8192
_VISITS_PER_CALL = 200_000  # some milliseconds between chances to cancel
_GAP_RANKS = (1, 2**12, 2**16, 2**20)  # areas from which a gap is of the first rank, the second, and so on
_UNSEEN = 0  # so distances start at one
_NOWHERE = -1


class _Network(NamedTuple):
    """Flat arrays over the loops and the edges."""

    charges: Array
    ranks: Array  # of the gap that a loop lies in; zero outside gaps
    costs: Ints
    change: Array
    potential: Array
    distance: Array  # all unseen between searches
    arrival: Array  # the side by which a search left the loop before


class _Bounds(NamedTuple):
    """Where a search may go."""

    width: int
    start: int  # of the loops that it may pass through
    stop: int
    limit: int  # on visits
    parking: int  # the least rank of a gap in which it may end


def remove_curl(shifts: Array, costs: Ints, job: Job, gaps: Bools | None = None) -> Array:
    """The change of least cost that makes the int16 `shifts` free of curl.

    ``costs[0]`` and ``costs[1]`` are edge arrays: the non-negative price of each unit by which a shift is lowered
    and raised. `gaps` marks loops between which flow is free. It changes the speed, and not the cost reached.
    """
    _, rows, columns = shifts.shape
    size = rows * columns
    change = np.zeros(shifts.shape, np.int16)
    scratch = (np.zeros(size, kind) for kind in (np.int64, np.int64, np.int8))
    ranks = np.zeros(size, np.int8) if gaps is None else _rank_gaps(gaps)
    network = _Network(curl(shifts).ravel(), ranks, costs.ravel(), change.ravel(), *scratch)
    # A search that enters a long shore spreads along all of it. So charges are first parked in the nearest gap, then
    # moved on to a larger one, and only at the end matched along the shores.
    rounds = 1 if gaps is None else int(ranks.max()) + 1
    for parking in range(1, rounds + 1):
        sources = np.flatnonzero(network.charges != 0)
        _settle(network, rows, columns, sources[ranks[sources] < parking], parking, job.part(1 / rounds))
    return change


def _rank_gaps(gaps: Bools) -> Array:
    regions, count = label_regions(gaps)
    ranks = np.digitize(region_sizes(regions, count), _GAP_RANKS).astype(np.int8)
    ranks[0] = 0
    return ranks[regions.ravel()]


def _settle(network: _Network, rows: int, columns: int, sources: Array, parking: int, job: Job) -> None:
    """In bands, then in bands across the first ones' borders, and what is left in one piece."""
    size = rows * columns
    count = -(-rows // _BAND_ROWS)
    aligned = [rows * k // count * columns for k in range(count + 1)]
    staggered = [0, *((a + b) // (2 * columns) * columns for a, b in pairwise(aligned)), size]
    for starts, limit in ((aligned, _BAND_LIMIT), (staggered, _BAND_LIMIT), ([0, size], size)):
        groups = np.split(sources, np.searchsorted(sources, starts[1:-1]))
        bands = [(band, group) for band, group in zip(pairwise(starts), groups, strict=True) if group.size]
        job.part(1 / 3).divide(partial(_settle_band, network, columns, parking, limit), bands)
        sources = sources[network.charges[sources] != 0]


def _settle_band(
    network: _Network, width: int, parking: int, most: int, band: tuple[tuple[int, int], Array], job: Job
) -> None:
    (start, stop), sources = band
    # A search gives up at the band's outer rows, whose neighbours belong to another thread.
    start, stop = start + width * (start > 0), stop - width * (stop < network.charges.size)
    limit = _FIRST_LIMIT
    while sources.size:
        heap, seen = np.empty((2, 4 * min(limit, most) + 2), np.int64)
        again, bounds = np.zeros(sources.size, bool), _Bounds(width, start, stop, limit, parking)
        done = 0
        while done < sources.size:
            done += _discharge(network, sources[done:], again[done:], bounds, heap, seen)
            job.checkpoint()
        if limit >= most:
            break
        sources, limit = sources[again], limit * _LIMIT_GROWTH
    job.advance()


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
def _discharge(network: _Network, sources: Array, again: Array, bounds: _Bounds, heap: Array, seen: Array) -> int:
    """Send each source's charge to its nearest partners, and return how many sources were tried.

    A source is marked in `again` if the limit on visits stopped its search. A negative charge runs the same search with
    every sign reversed.
    """
    charges, potential, distance = network.charges, network.potential, network.distance
    visits = done = 0
    while done < sources.size and visits < _VISITS_PER_CALL:
        source = sources[done]
        if charges[source] == 0:
            done += 1
            continue
        sign = 1 if charges[source] > 0 else -1
        last, exit_side, reach, settled, touched = _search(network, source, sign, bounds, heap, seen)
        for index in range(touched):
            loop = unsigned(seen[index])
            if last != _NOWHERE:
                potential[loop] += sign * min(distance[loop] - reach, 0)
            distance[loop] = _UNSEEN
        visits += settled + 1
        if last == _NOWHERE:
            again[done] = settled == bounds.limit
            done += 1
        else:
            _carry(network, source, sign, last, exit_side, bounds.width)
    return done


@helper
def _search(
    network: _Network, source: int, sign: int, bounds: _Bounds, heap: Array, seen: Array
) -> tuple[int, int, int, int, int]:
    """Dijkstra's search for the nearest opposite charge, parking place or way to the ground.

    Returns the path's last loop (or `_NOWHERE`), the side by which it leaves for the ground (or `_NOWHERE`), its
    length, the number of loops settled, and the number listed in `seen`.
    """
    charges, ranks, costs, change, potential, distance, arrival = network
    size, width = charges.size, bounds.width
    bits = 1  # a heap key is a distance, followed by this many bits of a loop's number
    while size >> bits:
        bits += 1
    queued = push(heap, 0, 1 << bits | source)
    seen[0], touched, distance[source] = source, 1, 1
    exit_cost, exit_loop, exit_side = 1 << 62, source, 0
    settled = 0
    while settled < bounds.limit:
        if queued == 0 or heap[0] >> bits >= exit_cost:
            return exit_loop, exit_side, exit_cost, settled, touched
        reach, loop = heap[0] >> bits, heap[0] & ((1 << bits) - 1)
        queued = drop_least(heap, queued)
        if distance[unsigned(loop)] != reach:
            continue
        if sign * charges[unsigned(loop)] < 0 or ranks[unsigned(loop)] >= bounds.parking:
            return loop, _NOWHERE, reach, settled, touched
        if not bounds.start <= loop < bounds.stop:
            break
        settled += 1
        column = np.uint32(loop) % np.uint32(width)
        borders = loop < width, loop >= size - 2 * width, column == 0, column == width - 2
        level = reach + sign * potential[unsigned(loop)]
        for side in range(4):
            beyond, edge, step = _crossing(loop, side, width, size)
            # Undoing an earlier change refunds its price, which is that of the opposite direction.
            undoes = change[unsigned(edge)] * sign * step < 0
            raising = (sign * step > 0) != undoes
            price = costs[unsigned(edge + 2 * size * raising)]
            total = level + (-price if undoes else price)
            if borders[side]:
                if total < exit_cost:
                    exit_cost, exit_loop, exit_side = total, loop, side
                continue
            total -= sign * potential[unsigned(beyond)]
            known = distance[unsigned(beyond)]
            if known == _UNSEEN or total < known:
                seen[unsigned(touched)] = beyond
                touched += known == _UNSEEN
                distance[unsigned(beyond)], arrival[unsigned(beyond)] = total, side
                queued = push(heap, queued, total << bits | beyond)
    return _NOWHERE, _NOWHERE, 0, settled, touched


@helper
def _carry(network: _Network, source: int, sign: int, loop: int, exit_side: int, width: int) -> None:
    """Move one charge along the path that a search found, working back from its last loop."""
    charges, change = network.charges, network.change
    charges[source] -= sign
    if exit_side == _NOWHERE:
        charges[loop] += sign
    else:
        _, edge, step = _crossing(loop, exit_side, width, charges.size)
        change[edge] += sign * step
    while loop != source:
        side = i64(network.arrival[loop])
        loop = _crossing(loop, side ^ 1, width, charges.size)[0]
        _, edge, step = _crossing(loop, side, width, charges.size)
        change[edge] += sign * step
