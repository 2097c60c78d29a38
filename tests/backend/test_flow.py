import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from napari_markov.core.job import Job, start_job
from napari_markov.inference import flow
from napari_markov.inference.edges import curl, differences, integrate, joined, whole_loops
from napari_markov.inference.flow import remove_curl


def cheapest_by_linear_programming(shifts, costs):
    """The dual formulation: choose the pixel values, and pay for each step's distance from its shift."""
    _, rows, columns = shifts.shape
    down = sparse.kron(sparse.eye(rows - 1, rows, 1) - sparse.eye(rows - 1, rows), sparse.eye(columns))
    right = sparse.kron(sparse.eye(rows), sparse.eye(columns - 1, columns, 1) - sparse.eye(columns - 1, columns))

    def real(edges):
        return np.concatenate([edges[0, :-1].ravel(), edges[1, :, :-1].ravel()])

    identity = sparse.eye(real(shifts).size)
    return linprog(
        np.concatenate([np.zeros(rows * columns), real(costs[0]), real(costs[1])]),
        A_eq=sparse.hstack([sparse.vstack([down, right]), identity, -identity]),
        b_eq=real(shifts),
        bounds=[(None, None)] * (rows * columns) + [(0, None)] * (2 * real(shifts).size),
    ).fun


def random_problem(rng, shape):
    shifts = rng.integers(-2, 3, (2, *shape)) * (rng.random((2, *shape)) < rng.uniform(0.03, 0.8))
    costs = rng.integers(0, rng.choice([2, 10, 1000]), (2, 2, *shape))
    return shifts.astype(np.int16), costs.astype(np.int32)


def assert_optimal(shifts, costs, gaps=None):
    change = remove_curl(shifts, costs, Job(), gaps)
    assert not curl(shifts + change).any()
    paid = (costs[0] * np.maximum(-change, 0) + costs[1] * np.maximum(change, 0)).sum()
    assert paid == pytest.approx(cheapest_by_linear_programming(shifts, costs))


@pytest.mark.parametrize("seed", range(40))
def test_small_problems_match_an_independent_solver(seed):
    rng = np.random.default_rng(seed)
    assert_optimal(*random_problem(rng, rng.integers(2, 14, 2)))


@pytest.mark.parametrize("seed", range(3))
def test_bands_keep_the_optimum(seed):
    assert_optimal(*random_problem(np.random.default_rng(seed), (270, 14)))


@pytest.mark.parametrize("seed", range(6))
def test_parking_in_gaps_keeps_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(flow, "_GAP_RANKS", (1, 10, 40))
    rng = np.random.default_rng(seed)
    shifts, costs = random_problem(rng, (140, 16))
    valid = rng.random((140, 16)) > 0.1
    assert_optimal(shifts, costs * joined(valid), ~whole_loops(valid))


def test_distant_charges_meet_across_bands():
    shifts = np.zeros((2, 400, 300), np.int16)
    shifts[1, 100:300, 150] = 1
    costs = np.ones((2, 2, 400, 300), np.int32)
    costs[..., :50, :] = costs[..., -50:, :] = 5
    np.testing.assert_array_equal(remove_curl(shifts, costs, Job()), -shifts)


def test_threads_do_not_change_the_flow(rng):
    problem = random_problem(rng, (520, 60))
    with start_job(4, None) as job:
        np.testing.assert_array_equal(remove_curl(*problem, job), remove_curl(*problem, Job()))


def test_integration_undoes_differences(rng):
    image = rng.integers(-50, 50, (7, 9)).astype(np.int16)
    np.testing.assert_array_equal(integrate(differences(image)), image - image[0, 0])
