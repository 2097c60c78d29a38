import numpy as np
import pytest
from scipy import ndimage

from napari_markov.core.job import Job
from napari_markov.inference.edges import differences, joined
from napari_markov.inference.poisson import integrate_least_squares
from napari_markov.inference.regions import agree_on_offsets, nearest_inside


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


def test_least_squares_matches_a_dense_solver(rng):
    valid = rng.random((8, 9)) < 0.85
    known, steps = joined(valid), rng.standard_normal((2, 8, 9))
    matrix = np.stack([differences(pixel.reshape(8, 9))[known] for pixel in np.eye(72)], axis=1)
    expected = matrix @ np.linalg.lstsq(matrix, steps[known])[0]
    np.testing.assert_allclose(differences(integrate_least_squares(steps, known, Job()))[known], expected, atol=1e-5)
