"""Ward's agglomeration of a graph's nodes, which finds the closed contours between large regions."""

import numpy as np

from napari_markov.core.arrays import Floats, Ints
from napari_markov.core.jit import f32, kernel, unsigned
from napari_markov.inference.graphs import Graph

_ALIKE = f32(1e-4)  # among regions more alike than this squared difference, the small ones merge first
_MOST_ROUNDS = 100  # a region takes in one neighbour a round, so a star of many would take as many rounds


def merge_costs(graph: Graph, values: Floats, areas: Floats) -> Floats:
    """For each edge, the cost of the merger that put both its ends in one region."""
    return merge_regions(graph.lower, graph.higher, values.T.copy(), areas.copy())


@kernel
def merge_regions(lower: Ints, higher: Ints, means: Floats, areas: Floats) -> Floats:
    """In each round, pairs merge if one is the other's cheapest, and cheaper than most."""
    costs, cheapest = np.empty(lower.size, np.float32), np.empty(areas.size, np.float32)
    into, last_merged = np.arange(areas.size), np.zeros(areas.size, np.int64)
    live, count = np.empty((lower.size, 3), np.uint32), lower.size  # an edge and its two regions
    for edge in range(count):
        live[edge, 0], live[edge, 1], live[edge, 2] = edge, lower[edge], higher[edge]
    for turn in range(1, _MOST_ROUNDS):
        cheapest.fill(np.inf)
        for k in range(count):
            a, b, cost = live[k, 1], live[k, 2], _ALIKE
            for column in range(means.shape[1]):
                cost += (means[a, column] - means[b, column]) * (means[a, column] - means[b, column])
            cost *= areas[a] * areas[b] / (areas[a] + areas[b])
            costs[live[k, 0]], cheapest[a], cheapest[b] = cost, min(cheapest[a], cost), min(cheapest[b], cost)
        logs, regions = 0.0, 0
        for least in cheapest:
            if least < np.inf:
                logs, regions = logs + np.log(least), regions + 1
        typical = 1.01 * np.exp(logs / regions)
        for k in range(count):
            a, b, cost = live[k, 1], live[k, 2], costs[live[k, 0]]
            if cost <= min(typical, max(cheapest[a], cheapest[b])) and max(last_merged[a], last_merged[b]) < turn:
                last_merged[a], last_merged[b], into[b] = turn, turn, a
                areas[a] += areas[b]
                for column in range(means.shape[1]):
                    means[a, column] += (means[b, column] - means[a, column]) * areas[b] / areas[a]
        kept = 0
        for k in range(count):
            live[kept, 0], live[kept, 1], live[kept, 2] = live[k, 0], into[live[k, 1]], into[live[k, 2]]
            kept += live[unsigned(kept), 1] != live[unsigned(kept), 2]
        count = kept
        if not count:
            break
    return costs
