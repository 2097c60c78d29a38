"""The mean of a Gaussian random field on a graph."""

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import helper, kernel, unsigned
from napari_markov.inference.graphs import Graph

_TOLERANCE, _MOST_STEPS = 1e-7, 300  # of the squared residual


def field_mean(graph: Graph, couplings: Floats, precisions: Floats, forces: Floats) -> Array:
    """The u that minimises ``sum(couplings * (u[lower] - u[higher])**2) + sum(precisions * u**2 - 2 * forces * u)``.

    Precisions must be above zero.
    """
    arrays = (np.ascontiguousarray(array, np.float64) for array in (couplings, precisions, forces))
    return conjugate_gradients(graph.lower, graph.higher, *arrays)


@helper
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for node in range(a.size):
        total += a[node] * b[node]
    return total


@kernel
def conjugate_gradients(lower: Ints, higher: Ints, couplings: Array, precisions: Array, forces: Array) -> Array:
    """Preconditioned by an incomplete Cholesky factor that changes only the diagonal."""
    nodes, edges = forces.size, lower.size
    pivots, factor = precisions.copy(), np.empty(edges)
    for edge in range(edges):
        pivots[lower[edge]] += couplings[edge]
        pivots[higher[edge]] += couplings[edge]
    for edge in range(edges):
        factor[edge] = couplings[edge] / pivots[lower[edge]]
        pivots[higher[edge]] -= factor[edge] * couplings[edge]
    mean, direction, work, residual = np.zeros(nodes), np.zeros(nodes), forces.copy(), forces.copy()
    previous, goal = 1.0, 0.0
    for step in range(_MOST_STEPS):
        for edge in range(edges):
            work[unsigned(higher[edge])] += factor[edge] * work[unsigned(lower[edge])]
        for node in range(nodes):
            work[node] /= pivots[node]
        for edge in range(edges - 1, -1, -1):
            work[unsigned(lower[unsigned(edge)])] += factor[unsigned(edge)] * work[unsigned(higher[unsigned(edge)])]
        size = _dot(residual, work)
        goal = goal if step else _TOLERANCE * size
        if size <= goal:
            break
        for node in range(nodes):
            direction[node] = work[node] + size / previous * direction[node]
            work[node] = precisions[node] * direction[node]
        for edge in range(edges):
            a, b = unsigned(lower[edge]), unsigned(higher[edge])
            flow = couplings[edge] * (direction[a] - direction[b])
            work[a] += flow
            work[b] -= flow
        length, previous = size / _dot(direction, work), size
        for node in range(nodes):
            mean[node] += length * direction[node]
            residual[node] -= length * work[node]
            work[node] = residual[node]
    return mean
