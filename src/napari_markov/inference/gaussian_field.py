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


@helper
def _forward(lower: Ints, higher: Ints, factor: Array, values: Array) -> None:
    for edge in range(lower.size):
        values[unsigned(higher[edge])] += factor[edge] * values[unsigned(lower[edge])]


@helper
def _backward(lower: Ints, higher: Ints, factor: Array, values: Array) -> None:
    for edge in range(lower.size - 1, -1, -1):
        values[unsigned(lower[unsigned(edge)])] += factor[unsigned(edge)] * values[unsigned(higher[unsigned(edge)])]


@kernel
def conjugate_gradients(lower: Ints, higher: Ints, couplings: Array, precisions: Array, forces: Array) -> Array:
    """Preconditioned by an incomplete Cholesky factor that changes only the diagonal.

    The matrix is then the sum of the two triangles and a diagonal, so their solves give its product too (Eisenstat).
    """
    nodes, edges = forces.size, lower.size
    diagonal, factor = precisions.copy(), np.empty(edges)
    for edge in range(edges):
        diagonal[lower[edge]] += couplings[edge]
        diagonal[higher[edge]] += couplings[edge]
    pivots = diagonal.copy()
    for edge in range(edges):
        pivots[higher[edge]] -= couplings[edge] * couplings[edge] / pivots[lower[edge]]
    scale, residual = np.empty(nodes), np.empty(nodes)  # to pivots of one
    for node in range(nodes):
        scale[node] = 1 / np.sqrt(pivots[node])
        diagonal[node], residual[node] = diagonal[node] / pivots[node] - 2, forces[node] * scale[node]
    for edge in range(edges):
        factor[edge] = couplings[edge] * scale[lower[edge]] * scale[higher[edge]]
    _forward(lower, higher, factor, residual)
    mean, direction, move, product = np.zeros(nodes), np.zeros(nodes), np.empty(nodes), np.empty(nodes)
    previous, goal = 1.0, _TOLERANCE * _dot(residual, residual)
    for _ in range(_MOST_STEPS):
        size = _dot(residual, residual)
        if size <= goal:
            break
        for node in range(nodes):
            direction[node] = move[node] = residual[node] + size / previous * direction[node]
        _backward(lower, higher, factor, move)
        for node in range(nodes):
            product[node] = direction[node] + diagonal[node] * move[node]
        _forward(lower, higher, factor, product)
        length, previous = size / (_dot(direction, product) + _dot(direction, move)), size
        for node in range(nodes):
            mean[node] += length * scale[node] * move[node]
            residual[node] -= length * (product[node] + move[node])
    return mean
