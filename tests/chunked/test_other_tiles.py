import dask
import dask.array as da
import numpy as np
import pytest
from skimage import data

import napari_markov as nm
from napari_markov import simulation

pytestmark = pytest.mark.usefixtures("small_tiles")


def lazy(array, chunks=130):
    return da.from_array(array, chunks)


def decibels(estimate, truth):
    return -10 * np.log10(np.mean((np.asarray(estimate) - truth) ** 2))


@pytest.mark.parametrize("blur", [0, 0.6])
def test_despeckled_tiles_match_the_whole_and_have_no_seams(rng, blur):
    truth = simulation.farmland(rng, (420, 450))
    image = simulation.speckle(truth, 2, rng, blur)
    whole, tiled = nm.denoise(image), nm.denoise(lazy(image))
    assert (tiled.noise, tiled.looks) == ("speckle", pytest.approx(whole.looks))
    assert tiled.image.npartitions > 3
    clean = tiled.image.compute()
    assert decibels(clean**0.5, truth**0.5) > decibels(whole.image**0.5, truth**0.5) - 0.05
    gains = da.from_array(np.log(clean / whole.image), tiled.image.chunks)
    assert np.ptp([np.median(block.compute()) for block in gains.blocks.ravel()]) < 0.005


@pytest.mark.parametrize("uneven", [False, True])
def test_denoised_tiles_match_the_whole(rng, uneven):
    truth = data.camera().astype(np.float32)
    image = truth + rng.normal(0, 1, truth.shape) * (np.linspace(8, 30, 512) if uneven else 18)
    whole, tiled = nm.denoise(image), nm.denoise(lazy(image))
    assert np.shape(tiled.sigma) == np.shape(whole.sigma)
    assert decibels(tiled.image, truth) > decibels(whole.image, truth) - 0.05


def test_a_masked_rician_volume(rng):
    truth, _ = simulation.head(rng, (60, 80, 70))
    image, mask = simulation.magnitude_noise(truth, 15, rng), np.arange(70) + np.zeros((60, 80, 1)) < 60
    whole, tiled = (nm.denoise(each, mask=mask, method="fast") for each in (image, lazy(image, 25)))
    assert (tiled.noise, tiled.sigma) == ("rician", pytest.approx(whole.sigma))
    clean = tiled.image.compute()
    np.testing.assert_array_equal(np.isnan(clean), ~mask)
    assert decibels(clean[mask], truth[mask]) > decibels(whole.image[mask], truth[mask]) - 0.05


@pytest.mark.parametrize("speckled", [False, True])
def test_a_stack_is_denoised_image_by_image(rng, speckled):
    truth = simulation.farmland(rng, (90, 100))
    stack = np.array(
        [simulation.speckle(truth, k, rng) if speckled else truth + rng.normal(0, k, truth.shape) for k in (1, 2, 4)]
    )
    axes = None if speckled else (1, 2)
    whole, tiled = nm.denoise(stack, axes=axes), nm.denoise(lazy(stack, (2, 50, 50)), axes=axes)
    np.testing.assert_array_equal(tiled.image, whole.image)
    np.testing.assert_array_equal(tiled.removed, whole.removed)
    name = "looks" if speckled else "sigma"
    np.testing.assert_allclose(getattr(tiled, name), getattr(whole, name), rtol=1e-6)
    again = nm.denoise(lazy(stack), axes=axes, **{name: getattr(tiled, name)})
    np.testing.assert_array_equal(again.image, whole.image)


def agreement(tiled, whole):
    assert tiled.labels.npartitions > 3
    labels, probabilities = dask.compute(tiled.labels, tiled.probabilities)
    np.testing.assert_array_equal(labels == 0, whole.labels == 0)
    assert np.nanmean(abs(probabilities - whole.probabilities)) < 0.01
    return np.mean(labels == whole.labels)


def test_segment_a_photograph_with_a_mask():
    image, seeds, mask = data.astronaut(), np.zeros((512, 512), np.uint8), np.ones((512, 512), bool)
    seeds[300:450, 150:153], seeds[20:23, 20:140], seeds[100:140, 220:224], mask[:, 400:] = 2, 1, 7, False
    whole = nm.segment(image, seeds, channel_axis=-1, mask=mask)
    tiled = nm.segment(lazy(image, (100, 170, 1)), seeds, channel_axis=-1, mask=mask)
    assert tiled.classes == (1, 2, 7)
    assert agreement(tiled, whole) > 0.99
    np.testing.assert_array_equal(tiled.labels.compute()[seeds > 0], seeds[seeds > 0])


def test_segment_a_volume(rng):
    truth, tissues = simulation.head(rng, (50, 90, 80))
    image, seeds = simulation.magnitude_noise(truth, 12, rng), simulation.scribble_slices(tissues + 1, 0, rng)
    assert agreement(nm.segment(lazy(image, 33), lazy(seeds)), nm.segment(image, seeds)) > 0.99


def test_segment_needs_strokes():
    with pytest.raises(ValueError, match="no strokes"):
        nm.segment(da.random.random((500, 500)), np.zeros((500, 500), int))


@pytest.mark.parametrize("stripped", [False, True])
def test_classify_a_volume_with_bias(rng, stripped):
    truth, tissues = simulation.head(rng, (60, 90, 80))
    image = simulation.magnitude_noise(truth * np.exp(np.linspace(-0.2, 0.2, 80)), 9, rng)
    image, mask = (image * (tissues > 0), None) if stripped else (image, tissues > 0)
    whole, tiled = nm.classify(image, mask=mask), nm.classify(lazy(image, 33), mask=mask)
    assert agreement(tiled, whole) > 0.99
    np.testing.assert_allclose(tiled.means, whole.means, rtol=0.01)
    np.testing.assert_allclose(tiled.corrected, whole.corrected, rtol=0.01)
    np.testing.assert_allclose(tiled.volumes, whole.volumes, rtol=0.01)


def test_a_scene_far_larger_than_its_sample(rng):
    water = simulation.gaussian_process(rng, (1500, 1600), 25) > 0.8
    image, seeds = simulation.speckle(np.where(water, 0.1, 1.0), 3, rng), simulation.scribble(water + 1, rng)
    with dask.config.set({"napari-markov.tile-pixels": 600**2}):
        assert agreement(nm.classify(lazy(image, 500), 2), nm.classify(image, 2)) > 0.99
        assert agreement(nm.segment(lazy(image, 500), seeds), nm.segment(image, seeds)) > 0.99


def test_only_zeros_that_reach_the_edge_are_outside(rng):
    y, x = np.indices((430, 470))
    image = np.clip(rng.normal(np.array([2, 80, 160])[(y // 90 + x // 110) % 3], 12), 0, 255).astype("u1")
    image[150:260, 120:330] = image[300:310, :400] = 0  # a lake across tiles, and an inlet
    whole = nm.classify(image)
    assert (whole.labels[200, 200], whole.labels[305, 390]) == (1, 0)
    assert agreement(nm.classify(lazy(image)), whole) > 0.99


@pytest.mark.parametrize("side", [60, 430])
def test_a_lazy_noise_map_is_checked_too(rng, side):
    sigma = np.ones((side, side))
    sigma[50, 50] = np.nan
    with pytest.raises(ValueError, match="sigma must be"):
        nm.denoise(lazy(rng.random(sigma.shape)), sigma=lazy(sigma), method="fast").image.compute()


def test_an_empty_image_has_a_level_like_the_rest(rng):
    stack = rng.normal(0, 1, (2, 300, 300)) * [[[np.nan]], [[2]]]
    assert nm.denoise(lazy(stack), axes=(1, 2), method="fast").sigma == pytest.approx([0, 2], rel=0.03)
