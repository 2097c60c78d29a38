import numpy as np
import pytest
from scipy import ndimage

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


@pytest.mark.parametrize("bias", [True, False])
def test_a_mask_wider_than_the_brain_costs_no_class(brain, bias):
    image, tissues, _ = brain
    wider = (tissues > 0) | np.roll(tissues > 0, 2, axis=1)
    assert np.mean((nm.classify(image, 3, mask=wider, bias=bias).labels == tissues)[tissues > 0]) > 0.83 + 0.07 * bias


def patches(rng, shares):
    height = simulation.gaussian_process(rng, (200, 200), 8)
    return np.digitize(height, np.quantile(height, np.cumsum(shares)[:-1]))


@pytest.mark.parametrize(
    ("shares", "means", "sigma"),
    [
        ((0.6, 0.35, 0.05), (100, 130, 400), 5),
        ((0.49, 0.02, 0.49), (100, 200, 300), 0),
        ((0.997, 0.003), (100, 200), 10),
        ((0.3, 0.7), (0, 1), 0),
    ],
)
def test_uneven_and_rare_classes(rng, shares, means, sigma):
    truth = patches(rng, shares)
    result = nm.classify(rng.normal(np.take(means, truth), sigma), np.uint8(len(means)))
    assert np.mean(result.labels == truth + 1) > 0.995
    np.testing.assert_allclose(result.volumes, np.bincount(truth.ravel()), rtol=0.1, atol=5)


@pytest.mark.parametrize(("where", "value"), [(np.s_[::23, ::19], 4000), (np.s_[0], -9999), (np.s_[:8], 65535)])
def test_hot_pixels_and_fill_take_no_class(rng, where, value):
    truth = patches(rng, (0.2, 0.45, 0.35))
    image = rng.normal(np.take([40, 110, 160], truth), 6)
    image[where] = value
    assert np.mean((nm.classify(image, 3).labels == truth + 1)[image != value]) > 0.99


def test_partial_volumes_of_a_distant_class_take_no_class(rng):
    """As on T2, where fluid is far brighter than the two tissues are apart."""
    _, tissues = simulation.head(rng, (56, 76, 66))
    image = rng.normal(ndimage.gaussian_filter(np.array([400.0, 400, 130, 100])[tissues], 0.4), 4)
    assert nm.classify(image, 3, mask=tissues > 0).means == pytest.approx([100, 130, 400], rel=0.1)


def test_each_channel_has_a_bias_or_none(rng):
    truth = patches(rng, (0.2, 0.45, 0.35))
    image = rng.normal(np.take([40, 110, 160], truth) * np.exp(np.linspace(-0.4, 0.4, 200)), 6)
    result = nm.classify(image, 3, channels=[rng.normal(0, 1, truth.shape)])
    assert np.mean(result.labels == truth + 1) > 0.99
    assert (result.bias[1] == 1).all()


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
