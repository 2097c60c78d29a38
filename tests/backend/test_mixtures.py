"""Densities, encodings and volume filters, against their definitions."""

import numpy as np
import pytest
from scipy import ndimage, special, stats
from scipy.spatial.distance import cdist

from napari_markov.core.job import Job
from napari_markov.inference.beliefs import normalise
from napari_markov.inference.encoding import Lattice, decode_band, encode
from napari_markov.inference.mixtures import Mixture, parzen, window
from napari_markov.inference.smoothing import shrink, smooth


def test_em_recovers_a_mixtures_density(rng):
    parts = stats.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]]), stats.multivariate_normal([6, 1], 0.3)
    points = np.concatenate([parts[0].rvs(6000, rng), parts[1].rvs(3000, rng)]).T.astype(np.float32, order="C")
    logs = np.empty(9000, np.float32)
    Mixture.fit(points, 2, 1e-6).write_log_density(points, 0, 9000, logs)
    true = np.log(2 / 3 * parts[0].pdf(points.T) + parts[1].pdf(points.T) / 3)
    assert abs(logs - np.log(2 * np.pi) - true).mean() < 0.04


def test_parzen_is_the_weighted_mean_of_windows(rng):
    points, samples, weights = rng.normal(size=(3, 700)), rng.normal(size=(3, 20)), rng.random(20)
    expected = np.log(np.average(window(cdist(points.T, samples.T, "sqeuclidean"), 0.4), 1, weights))
    np.testing.assert_allclose(parzen(points, samples, weights, 0.4), expected, atol=1e-3)


def test_scores_become_a_softmax(rng):
    scores, confidence = rng.normal(0, 5, (4, 2500)).astype(np.float32), np.empty(2500, np.float32)
    scores[:, 7] = np.nan
    expected = special.softmax(scores, axis=0)
    winners = normalise(scores, 0, 2500, confidence)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    np.testing.assert_allclose(confidence, expected.max(axis=0), atol=1e-5)
    np.testing.assert_array_equal(winners, (expected.argmax(axis=0) + 1) * (np.arange(2500) != 7))


@pytest.mark.parametrize("shape", [(1, 50, 70), (12, 20, 33)])
def test_nodes_keep_to_one_side_of_an_edge_and_decode_it_sharply(shape, rng):
    _, y, x = np.indices(shape)
    side = np.float32(y > 0.4 * x + 3)
    colours = (2 * side + rng.normal(0, 0.03, shape)).astype(np.float32)[None]
    lattice = Lattice.over(shape, np.ones(3), side.size / 40)
    centres, owners = encode(colours, lattice.places(shape), lattice, 3, Job())
    assert np.mean((centres[0, owners] > 1) == side) > 0.995
    decoded, table = np.zeros_like(colours), np.concatenate([centres, centres > 1])
    decode_band(colours, lattice.places(shape), lattice.cells, table, (0, shape[0], 0, shape[1]), decoded)
    assert abs(decoded - side).mean() < 0.005


@pytest.mark.parametrize("shape", [(1, 40, 31), (9, 14, 20)])
def test_smoothing_is_scipys(shape, rng):
    volumes, sigmas = rng.random((2, *shape), np.float32), np.array([0.8, 1.2, 2])
    expected = ndimage.gaussian_filter(volumes, (0, *sigmas), truncate=2.5)
    np.testing.assert_allclose(smooth(volumes, sigmas, Job()), expected, atol=1e-5)


def test_no_data_stays_out_of_blurs_and_block_means(rng):
    volumes = np.where(rng.random((1, 6, 9, 10)) < 0.3, np.float32(np.nan), np.float32(5))
    np.testing.assert_allclose(smooth(volumes, np.ones(3), Job()), volumes, rtol=1e-5)
    volumes *= rng.random(volumes.shape, np.float32)
    expected = np.nanmean(volumes.reshape(1, 3, 2, 3, 3, 2, 5), axis=(2, 4, 6))
    np.testing.assert_allclose(shrink(volumes, np.array([2, 3, 5]), Job()), expected, rtol=1e-5)
