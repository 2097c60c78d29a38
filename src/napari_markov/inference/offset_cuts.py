"""The integer offsets with the least weight of dissent, by minimum cuts on the graph of votes."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from napari_markov.core.arrays import Array, Bools, Ints

_UNITS = 50  # of capacity, to a weight of one


def least_dissent(offsets: Ints, claims: Array, weights: Array) -> Ints:
    """From these offsets to those that minimise the sum of ``weight * |offset[far] - offset[near] - gap|``.

    The sum is convex, so it is least once no set of regions gains by rising one step together.
    """
    near, far, gaps = claims.T
    capacities = np.ceil(weights * _UNITS).astype(np.int32)
    while True:
        misses = offsets[far] - offsets[near] - gaps
        rises = _best_rise(offsets.size, near, far, misses, capacities).astype(np.int32)
        if capacities @ abs(misses + rises[far] - rises[near]).astype(np.int64) >= capacities @ abs(misses).astype(
            np.int64
        ):
            return offsets
        offsets = offsets + rises


def _best_rise(count: int, near: Array, far: Array, misses: Array, capacities: Ints) -> Bools:
    """A vote that is met costs its weight if its ends part. One that is missed pulls its ends together."""
    pulls, met = np.sign(misses) * capacities, misses == 0
    gains = (np.bincount(near, pulls, count) - np.bincount(far, pulls, count)).astype(np.int32)
    regions, source, sink = np.arange(count), count, count + 1
    tails = np.r_[near[met], far[met], np.where(gains > 0, source, regions)]
    heads = np.r_[far[met], near[met], np.where(gains > 0, regions, sink)]
    room = np.r_[capacities[met], capacities[met], abs(gains)]
    graph = csr_array((room, (tails.astype(np.int32), heads.astype(np.int32))), shape=(count + 2,) * 2)
    left = graph - csgraph.maximum_flow(graph, source, sink).flow
    left.eliminate_zeros()
    return np.isin(regions, csgraph.breadth_first_order(left, source, return_predecessors=False))
