import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from napari_markov.core.job import Job
from napari_markov.inference.cuts import minimum_cut


@pytest.mark.parametrize("strength", [3, 12, 60])
@pytest.mark.parametrize("steps", [[1, 50], [1, 49, 50, 51], [1, 14, 196]])
def test_the_cut_costs_what_scipys_flow_carries(rng, steps, strength):
    size, nodes = 2500, np.arange(2500)
    gains, costs = rng.integers(-20, 21, size), rng.integers(0, strength, (len(steps), size))
    costs *= nodes + np.c_[steps] < size
    network = sparse.diags_array(
        [cost[:-step] for cost, step in zip(costs, steps, strict=True)], offsets=steps, dtype=int
    ).tolil()
    network = (network + network.T).tolil()
    network.resize((size + 2, size + 2))
    network[size, :size], network[:size, size + 1] = np.maximum(gains, 0), np.maximum(-gains, 0)[:, None]
    chosen = minimum_cut(np.array(steps), np.float32(costs), np.float32(gains), Job())
    crossing = sum(cost[:-step] @ (chosen[step:] != chosen[:-step]) for cost, step in zip(costs, steps, strict=True))
    flow = maximum_flow(network.tocsr().astype(np.int32), size, size + 1).flow_value
    assert crossing - gains[chosen].sum() + gains[gains > 0].sum() == flow
