"""The solvers on graphs, against SciPy and brute force."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, laplacian

from napari_markov.inference.gaussian_field import field_mean
from napari_markov.inference.graphs import Graph
from napari_markov.inference.merging import merge_costs


@pytest.fixture
def graph(rng):
    lower, higher = np.nonzero(np.triu(rng.random((200, 200)) < 0.04, 1))
    return Graph(200, np.int32(lower), np.int32(higher), rng.uniform(0.1, 1, lower.size).astype(np.float32))


def matrix(graph, values):
    return sparse.coo_array((values, (graph.lower, graph.higher)), (graph.size,) * 2).tocsr()


def test_distances_are_dijkstras(graph):
    sources = np.arange(graph.size) % 70 == 0
    expected = dijkstra(matrix(graph, graph.contact), directed=False, indices=np.flatnonzero(sources), min_only=True)
    np.testing.assert_allclose(graph.distances(graph.contact, sources), expected, rtol=1e-5)


def test_an_island_is_as_far_as_the_farthest_shore():
    graph = Graph(4, np.int32([0, 1]), np.int32([1, 2]), np.float32([1, 2]))
    np.testing.assert_array_equal(graph.distances(graph.contact, np.arange(4) == 0), [0, 1, 3, 3])


def test_the_fields_mean_solves_its_normal_equations(graph, rng):
    couplings, precisions = np.exp(rng.normal(0, 2, graph.lower.size)), np.exp(rng.normal(-3, 2, graph.size))
    forces, upper = rng.normal(size=graph.size), matrix(graph, couplings)
    expected = np.linalg.solve(laplacian((upper + upper.T).toarray()) + np.diag(precisions), forces)
    np.testing.assert_allclose(
        field_mean(graph, couplings, precisions, forces), expected, atol=2e-3 * abs(expected).max()
    )


def test_the_last_merger_of_a_chain_is_across_its_step(rng):
    values = np.float32((np.arange(60) >= 23) + rng.normal(0, 0.05, 60))
    chain = Graph(60, np.arange(59, dtype=np.int32), np.arange(1, 60, dtype=np.int32), np.ones(59, np.float32))
    costs = merge_costs(chain, values[None], np.ones(60, np.float32))
    assert costs.argmax() == 22
    assert costs[22] == pytest.approx((values[:23].mean() - values[23:].mean()) ** 2 * 23 * 37 / 60, rel=1e-3)
