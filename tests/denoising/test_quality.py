"""The default and the fast method against simulated truth."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.restoration import denoise_nl_means

import napari_markov as nm
from napari_markov.simulation import magnitude_noise, speckle


def error(image, truth):
    return np.sqrt(np.mean((image - truth) ** 2))


def test_the_default_beats_fast_which_beats_non_local_means(head, rng):
    noisy = head + rng.normal(0, 20, head.shape)
    peer = min(error(denoise_nl_means(noisy, 3, 3, h, sigma=20), head) for h in (10, 14, 18))
    assert error(nm.denoise(noisy).image, head) < error(nm.denoise(noisy, method="fast").image, head) < peer


@pytest.mark.parametrize("sigma", [5, 15, 30])
@pytest.mark.parametrize("scene", ["air", "no air", "zeroed", "slice"])
def test_rician_sigma_is_found(head, head_slice, rng, scene, sigma):
    truth = head_slice if scene == "slice" else ndimage.gaussian_filter(head, 0.6)
    noisy = magnitude_noise(truth, sigma, rng)
    noisy = noisy[10:30, 18:54, 16:48] if scene == "no air" else noisy * (truth > 20) if scene == "zeroed" else noisy
    result = nm.denoise(noisy, noise="rician", method="fast")
    assert np.mean(result.sigma) == pytest.approx(sigma, rel=0.06)
    assert not result.image[noisy == 0].any()


def test_the_kind_of_noise_is_told(head, head_slice, farmland, rng):
    cases = {
        "rician": [magnitude_noise(head, 10, rng), magnitude_noise(head_slice / 10, 0.5, rng).round()],
        "gaussian": [head + rng.normal(0, 10, head.shape), 500 + head_slice + rng.normal(0, 20, head_slice.shape)],
        "speckle": [speckle(farmland, looks, rng) for looks in (1, 4, 30)] + [speckle(farmland * 0 + 3, 1, rng)],
    }
    for kind, images in cases.items():
        assert [nm.denoise(image, method="fast").noise for image in images] == [kind] * len(images)


@pytest.mark.parametrize("coils", [1, 4, 16])
def test_the_bias_of_a_dark_magnitude_is_removed(rng, coils):
    truth = np.digitize(np.indices((24, 32, 96))[2], (32, 64)) * 3.0 * coils**0.25
    result = nm.denoise(magnitude_noise(truth, 1, rng, coils), noise="rician", coils=coils)
    assert np.mean(result.sigma) == pytest.approx(1, rel=0.06)
    assert result.image[..., 38:58].mean() == pytest.approx(truth[0, 0, 40], rel=0.05)


@pytest.mark.parametrize("profile", ["ramp", "peak"])
def test_noise_that_varies(head, rng, profile):
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in head.shape), indexing="ij")
    sigma = 15 + 9 * x if profile == "ramp" else 8 + 16 * np.exp(-(x * x + y * y + z * z / 3) / 0.4)
    noisy = magnitude_noise(head, sigma, rng)
    result, even = (nm.denoise(noisy, noise="rician", method="fast", sigma=given) for given in (None, 15))
    assert np.median(abs(result.sigma / sigma - 1)) < 0.1
    assert error(result.image, head) < 0.95 * error(even.image, head)
    np.testing.assert_allclose(
        nm.denoise(noisy, noise="rician", method="fast", sigma=result.sigma).image, result.image, atol=0.05
    )


def test_a_stray_negative_value_changes_nothing(head_slice, farmland, rng):
    for kind, image in {"rician": magnitude_noise(head_slice, 10, rng), "speckle": speckle(farmland, 4, rng)}.items():
        image[3, 3] = -0.001
        result = nm.denoise(image, method="fast")
        assert (result.noise, result.image[3, 3] >= 0) == (kind, True)


def test_scattered_no_data_and_texture_are_not_uneven_noise(head_slice, rng):
    holed = np.where(rng.random(head_slice.shape) < 0.2, np.nan, magnitude_noise(head_slice, 10, rng))
    assert nm.denoise(holed, method="fast").sigma == pytest.approx(10, rel=0.15)
    textured = np.hstack([data.gravel()[:160, :90], np.full((160, 90), 120)]) + rng.normal(0, 10, (160, 180))
    assert np.max(nm.denoise(textured, noise="gaussian", method="fast").sigma) < 14


def test_a_clean_image_stays_sharp(head, head_slice):
    for clean in (head, head_slice, np.kron(np.eye(5), np.ones((13, 13))) * 200 + 7):
        assert error(nm.denoise(clean).image, clean) < 1


def test_a_one_voxel_vessel_keeps_its_contrast(rng):
    truth = np.full((32, 40, 40), 100.0)
    z = np.arange(32)
    vessel = z, 8 + z // 2, (20 + 5 * np.sin(z / 6)).astype(int)
    truth[vessel] = 180
    assert nm.denoise(magnitude_noise(truth, 10, rng)).image[vessel].mean() > 100 + 0.8 * 80


def test_borders_and_the_rims_of_masks_are_as_good_as_the_middle(rng):
    truth = 100 + np.indices((32, 40, 40)).sum(axis=0) / 2
    mask = np.ones(truth.shape, bool)
    mask[:, 14:26, 14:26] = False
    miss = nm.denoise(np.where(mask, truth + rng.normal(0, 10, truth.shape), 1e6), mask=mask).image - truth
    np.testing.assert_array_equal(np.isnan(miss), ~mask)
    assert max(error(part, 0) for part in (miss[0, :14], miss[:, -1], miss[:, :, 0], miss[:, 13, 14:26])) < 2


def test_thick_slices(head, rng):
    truth = np.moveaxis(head[::5], 0, 2)
    noisy = truth + rng.normal(0, 20, truth.shape)
    thick, alone = (nm.denoise(noisy, **options).image for options in ({"spacing": (1, 1, 5)}, {"axes": (0, 1)}))
    assert error(thick, truth) < error(alone, truth) < 10


def test_complex_data_gets_a_cleaner_phase(head_slice, rng):
    truth = head_slice * np.exp(0.2j * np.indices(head_slice.shape)[1])
    noisy = truth + rng.normal(0, 30, (*truth.shape, 2)) @ [1, 1j]
    result = nm.denoise(noisy)
    before, after = (np.angle(image * truth.conj())[head_slice > 40].std() for image in (noisy, result.image))
    assert after < 0.4 * before
    assert result.sigma == pytest.approx(30, rel=0.06)


@pytest.mark.parametrize("method", ["default", "fast"])
@pytest.mark.parametrize(("looks", "blur"), [(1, 0), (4, 0), (2, 0.6)])
def test_speckle_goes_while_the_mean_and_the_targets_stay(farmland, rng, looks, blur, method):
    noisy, targets = speckle(farmland, looks, rng, blur), farmland == 300
    result = nm.denoise(noisy, noise="speckle", method=method)
    assert result.looks == pytest.approx(looks, rel=0.25)
    assert error(np.log(result.image), np.log(farmland)) < 0.3 * error(np.log(noisy), np.log(farmland))
    assert result.image.mean() == pytest.approx(noisy.mean(), rel=0.01)
    assert np.median(result.image[targets] / noisy[targets]) == pytest.approx(1, rel=0.01)
    assert np.median((result.image / farmland)[farmland == 0.05]) == pytest.approx(1, abs=0.25)


def test_backscatter_in_decibels_is_recognised(farmland, rng):
    noisy = 10 * np.log10(speckle(farmland, 4, rng)) - 12
    result = nm.denoise(noisy, method="fast")
    assert (result.noise, result.looks) == ("speckle", pytest.approx(4, rel=0.1))


def test_the_domains_of_speckle_agree(farmland, rng):
    noisy = speckle(farmland[:80, :80], 3, rng).astype(float)
    expected = nm.denoise(noisy, noise="speckle").image
    assert error(np.log(nm.denoise(np.sqrt(noisy), domain="amplitude").image ** 2 / expected), 0) < 0.01
    assert error(nm.denoise(10 * np.log10(noisy), domain="dB").image, 10 * np.log10(expected)) < 0.05
