from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from napari_markov.core.job import Job
from napari_markov.inference.edges import differences, joined
from napari_markov.inference.offset_cuts import least_dissent
from napari_markov.inference.offsets import agree_on_offsets
from napari_markov.inference.poisson import integrate_least_squares
from napari_markov.inference.regions import label_regions, nearest_inside


@pytest.mark.parametrize("shape", [(1, 60), (30, 41), (9, 10, 11)])
def test_nearest_is_at_the_city_block_distance(rng, shape):
    inside = rng.random(shape) < 0.05
    nearest = nearest_inside(inside)
    assert inside.take(nearest).all()
    distance = abs(np.unravel_index(nearest, shape) - np.indices(shape)).sum(axis=0)
    np.testing.assert_array_equal(distance, ndimage.distance_transform_cdt(~inside, "taxicab"))


def test_offsets_follow_the_majority(rng):
    truth = rng.integers(-9, 9, 12)
    near, far = rng.integers(0, 12, (2, 900))
    gaps = truth[far] - truth[near] + (rng.random(900) < 0.2) * rng.integers(-3, 4, 900)
    offsets = agree_on_offsets(12, near, far, gaps, np.ones(900))
    np.testing.assert_array_equal(offsets - offsets[0], truth - truth[0])


def test_least_dissent_matches_brute_force(rng):
    for _ in range(20):
        claims, weights = np.c_[rng.integers(0, 5, (12, 2)), rng.integers(-1, 2, 12)], rng.integers(1, 9, 12)
        every = np.array([(0, *rest) for rest in product(range(-4, 5), repeat=4)])
        found = least_dissent(np.zeros(5, np.int32), claims, weights)
        both = np.r_[[found], every]
        costs = abs(both[:, claims[:, 1]] - both[:, claims[:, 0]] - claims[:, 2]) @ weights
        assert costs[0] == costs.min()


def test_least_squares_matches_a_dense_solver(rng):
    valid = rng.random((8, 9)) < 0.85
    known, steps = joined(valid), rng.standard_normal((2, 8, 9))
    matrix = np.stack([differences(pixel.reshape(8, 9))[known] for pixel in np.eye(72)], axis=1)
    expected = matrix @ np.linalg.lstsq(matrix, steps[known])[0]
    np.testing.assert_allclose(differences(integrate_least_squares(steps, known, Job()))[known], expected, atol=1e-5)


def test_a_long_border_outvotes_one_strong_link():
    """Regions 0 and 1 touch through one strong vote, and through many pixels that each hold weakly to both."""
    between = np.arange(2, 42)
    near, far = np.r_[0, 0 * between, between], np.r_[1, between, 0 * between + 1]
    gaps, weights = np.r_[5, 0 * between, 0 * between + 2], np.r_[3, np.full(40, 2), np.ones(40)]
    anchors = np.array([[0, 42, 0, 999], [1, 43, 0, 999]]).T  # each is part of something large
    offsets = agree_on_offsets(44, *map(np.concatenate, zip((near, far, gaps, weights), anchors, strict=True)))
    assert offsets[1] - offsets[0] == 2


@pytest.mark.parametrize("shape", [(1, 60), (30, 1), (30, 41), (9, 10, 11), (7, 1, 9)])
@pytest.mark.parametrize("share", [0, 0.3, 0.6, 1])
def test_regions_match_scipy(rng, shape, share):
    inside = rng.random(shape) < share
    regions, count = label_regions(inside)
    expected, expected_count = ndimage.label(inside)
    assert count == expected_count
    np.testing.assert_array_equal(regions, expected)
