from itertools import product
from math import tau

import numpy as np
import pytest

import napari_markov as nm
from napari_markov import simulation
from napari_markov.core.job import Job
from napari_markov.inference.edges import differences
from napari_markov.unwrapping.frey import shift_marginals
from napari_markov.unwrapping.scene import Scene

METHODS = ("frey", "least-squares", "branch-cut")


def enumerate_marginals(phase):
    """Of a two-row grid, over every assignment of shifts, from the paper's joint probability."""
    columns = phase.shape[1]
    steps = np.concatenate([phase[1] - phase[0], np.diff(phase).ravel()]) / tau
    shifts = np.array(list(product((-1, 0, 1), repeat=steps.size)))
    down, top, bottom = np.split(shifts, [columns, 2 * columns - 1], axis=1)
    allowed = (top + down[:, 1:] == bottom + down[:, :-1]).all(axis=1)
    weight = allowed * np.exp(-((steps + shifts) ** 2).sum(axis=1) / (2 * np.mean(steps**2)))
    return np.stack([weight @ (shifts == k) for k in (-1, 0, 1)]) / weight.sum()


@pytest.mark.parametrize("schedule", ["sweeps", "parallel"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_marginals_are_exact_on_two_rows(schedule, transposed, seed):
    phase = np.random.default_rng(seed).uniform(-np.pi, np.pi, (2, 4)).astype(np.float32)
    given = phase.T.copy() if transposed else phase
    # On a chain, sweeps are exact once both directions have heard each other; parallel messages need a step a loop.
    iterations = 2 if schedule == "sweeps" else 3
    ours = shift_marginals(Scene(given, np.ones(given.shape, bool)), Job(), schedule=schedule, iterations=iterations)
    ours = ours[:, ::-1].swapaxes(2, 3) if transposed else ours
    ours = np.concatenate([ours[:, 0, 0], ours[:, 1, :, :-1].reshape(3, -1)], axis=1)
    np.testing.assert_allclose(ours, enumerate_marginals(phase), atol=1e-5)


@pytest.mark.parametrize("schedule", ["sweeps", "parallel"])
def test_frey_beats_least_squares_on_aliased_terrain(schedule):
    truth = simulation.terrain((200, 240), 80)

    def gradient_error(**options):
        return np.mean(differences(nm.unwrap(simulation.wrap(truth), find_fill=False, **options).phase - truth) ** 2)

    assert gradient_error(method="frey", schedule=schedule) < 0.4 * gradient_error(method="least-squares")


@pytest.mark.parametrize("method", METHODS)
def test_a_smooth_surface_with_a_hole_is_recovered(hill, method):
    mask = np.ones(hill.shape, bool)
    mask[20:35, 30:60] = False
    result = nm.unwrap(simulation.wrap(hill), mask=mask, method=method)
    miss = (result.phase - hill)[mask]
    np.testing.assert_allclose(miss, tau * np.rint(miss[0] / tau), atol=1e-3)
    np.testing.assert_array_equal(np.isnan(result.phase), ~mask)
    assert (result.components[mask] == 1).mean() > 0.95


def vortices(*charges):
    y, x = np.indices((40, 50))
    return np.angle(np.prod([((x - b) + 1j * (y - a)) ** sign for a, b, sign in charges], axis=0))


@pytest.mark.parametrize(
    ("charges", "length"),
    [([(20.5, 20.5, 1), (20.5, 26.5, -1)], 6), ([(15.5, 20.5, 1), (19.5, 23.5, -1)], 7), ([(3.5, 25.5, 1)], 4)],
)
def test_branch_cuts_join_a_residue_to_its_partner_or_the_border(charges, length):
    phase = vortices(*charges)
    result = nm.unwrap(phase, method="branch-cut")
    assert np.count_nonzero(abs(differences(result.phase)) > np.pi) == length
    np.testing.assert_allclose(simulation.wrap(result.phase - phase), 0, atol=1e-5)
    assert {(y + 0.5, x + 0.5, result.residues[y, x]) for y, x in np.argwhere(result.residues)} == set(charges)


def test_branch_cuts_contain_scattered_noise(hill, rng):
    phase = simulation.wrap(hill + 0.65 * rng.standard_normal(hill.shape))
    result = nm.unwrap(phase, method="branch-cut")
    assert np.count_nonzero(result.residues) > 20
    assert simulation.wrong_cycles(result.phase, phase, hill, np.ones(hill.shape, bool)).mean() < 0.01
