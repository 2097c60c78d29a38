import numpy as np
import pytest

import napari_markov as nm
from napari_markov import simulation


@pytest.fixture(scope="module")
def brain():
    """A stripped phantom with bias and noise, its tissues, and the bias."""
    rng = np.random.default_rng(3)
    clean, tissues = simulation.head(rng, (56, 76, 66))
    z, y, x = np.indices(clean.shape) / 76
    bias = np.exp(0.35 * y - 0.5 * (x - 0.3) ** 2 + 0.15 * z)
    return simulation.magnitude_noise(clean * bias, 10, rng) * (tissues > 0), tissues, bias


@pytest.mark.parametrize("method", ["mean-field", "icm", "annealing"])
def test_tissues_bias_and_volumes(brain, method):
    image, tissues, bias = brain
    result, inside = nm.classify(image, 3, method=method), tissues > 0
    np.testing.assert_array_equal(result.labels > 0, inside)
    assert np.mean((result.labels == tissues)[inside]) > 0.92
    assert np.log(result.bias / bias)[inside].std() < 0.03
    np.testing.assert_allclose(result.volumes, np.bincount(tissues.ravel())[1:], rtol=0.12)
    np.testing.assert_allclose(result.probabilities.sum(axis=0), np.where(inside, 1, np.nan), atol=1e-4)
    np.testing.assert_array_equal(nm.classify(image, 3, method=method, workers=1).probabilities, result.probabilities)


def test_a_mask_wider_than_the_brain_costs_no_class(brain):
    image, tissues, _ = brain
    wider = (tissues > 0) | np.roll(tissues > 0, 2, axis=1)
    assert np.mean((nm.classify(image, 3, mask=wider).labels == tissues)[tissues > 0]) > 0.9


def test_a_second_channel_parts_what_the_first_cannot(rng):
    truth = 1 + np.digitize(simulation.gaussian_process(rng, (150, 160), 7), (-0.5, 0.5))
    first, second = rng.normal(np.array([0, 100, 200, 210])[truth], 15), rng.normal(np.array([0, 5, 5, 2])[truth], 0.4)
    result = nm.classify(np.dstack([first, second]), 3, channel_axis=-1)
    assert np.mean(result.labels == truth) > 0.97
    assert result.bias.shape == result.corrected.shape == (2, 150, 160)
    np.testing.assert_allclose(result.means, [[100, 5], [200, 5], [210, 2]], rtol=0.05)


@pytest.mark.parametrize("decibels", [False, True])
@pytest.mark.parametrize("share", [0.04, 0.4])
def test_water_and_land_from_speckle(rng, share, decibels):
    height = simulation.gaussian_process(rng, (260, 300), 14)
    land = height > np.quantile(height, share)
    power = simulation.speckle(
        np.where(land, 0.1 * np.exp(0.3 * simulation.gaussian_process(rng, land.shape, 5)), 0.01), 2, rng
    )
    water = nm.classify(10 * np.log10(power) if decibels else power, 2).labels == 1
    assert 2 * np.sum(water & ~land) / (water.sum() + np.sum(~land)) > 0.9


@pytest.mark.parametrize("levels", [(1, 2, 20), (-5, 0.5, 3, 4, 9), (1e-20, 2e-20), (1e9, 1e9 + 1, 1e9 + 2)])
def test_clean_levels_in_any_units(levels):
    truth = np.kron(np.arange(35).reshape(5, 7) % len(levels), np.ones((12, 12), int))
    np.testing.assert_array_equal(nm.classify(np.take(levels, truth), len(levels)).labels, truth + 1)


@pytest.mark.parametrize("voxels", [0, 1, 2, 7])
def test_nearly_empty_masks(brain, voxels):
    mask = np.zeros(brain[0].shape, bool)
    mask[28, 38, 20 : 20 + 3 * voxels : 3] = True
    result = nm.classify(brain[0], 3, mask=mask)
    np.testing.assert_array_equal(result.labels > 0, mask)
    assert np.isfinite(result.probabilities[:, mask]).all()
    assert np.isfinite(result.bias[mask]).all()
    assert result.summary()


@pytest.mark.parametrize("shape", [(30,), (1, 30), (2, 2), (1, 20, 20), (40, 40, 2)])
def test_thin_constant_and_skewed(rng, shape):
    spike = np.ones(shape)
    spike.flat[1] = 1e12
    for image in (np.full(shape, 5), spike, rng.lognormal(0, 4, shape)):
        result = nm.classify(image, 3)
        assert (result.labels > 0).all()
        assert all(np.isfinite(part).all() for part in (result.probabilities, result.bias, result.means))


@pytest.mark.parametrize("classes", [1, 2.5, 33, "3"])
def test_a_bad_number_of_classes(classes):
    with pytest.raises(ValueError, match="classes must be"):
        nm.classify(np.ones((4, 4)), classes)
