"""Labels against simulated truth."""

import numpy as np
import pytest
from scipy import ndimage

import napari_markov as nm
from napari_markov import simulation


def dice(labels, truth):
    return min(
        2 * np.sum((labels == k) & (truth == k)) / np.sum(1 * (labels == k) + (truth == k)) for k in np.unique(truth)
    )


def test_each_method_improves_on_the_mixture(scene):
    image, seeds, truth = scene
    mixture, dfrf, default = (
        dice(nm.segment(image, seeds, method=m).labels, truth) for m in ("mixture", "dfrf", "default")
    )
    assert 0.6 < mixture < 0.93
    assert min(dfrf, default) > 0.97


@pytest.mark.parametrize("nodes", [(100, 400), (400, 100), 200])
def test_dfrf_runs_coarse_to_fine_or_the_reverse(scene, nodes):
    image, seeds, truth = scene
    result = nm.segment(image, seeds, method="dfrf", layers=6, nodes=nodes)
    assert dice(result.labels, truth) > 0.95
    assert not np.array_equal(result.probabilities, nm.segment(image, seeds, method="dfrf").probabilities)


def test_a_clean_image_is_labelled_exactly(scene):
    _, seeds, truth = scene
    np.testing.assert_array_equal(nm.segment(truth, seeds).labels, truth)


@pytest.mark.parametrize("method", ["default", "dfrf", "mixture"])
def test_one_pixel_is_enough_for_a_class(scene, rng, method):
    truth = scene[2]
    seeds = np.zeros_like(truth)
    seeds[5, 60], seeds[40, 35], seeds[55, 90] = 1, 2, 3
    assert dice(nm.segment(truth + rng.normal(0, 0.1, truth.shape), seeds, method=method).labels, truth) > 0.98


@pytest.mark.parametrize(
    ("shape", "radius", "noise"), [((256, 256), 3, 1e-3), ((512, 512), 8, 0.05), ((64, 128, 128), 6, 0.05)]
)
def test_a_small_object_keeps_its_size(rng, shape, radius, noise):
    distance = np.linalg.norm(np.stack(np.indices(shape), -1) - np.floor_divide(shape, 2), axis=-1)
    truth, seeds = 1 + (distance <= radius), 2 * (distance <= 1)
    seeds[..., 10:13, 20:120] = 1
    assert dice(nm.segment(rng.normal(truth, noise), seeds).labels, truth) > 0.95


@pytest.mark.parametrize("fill", [-9999, 0, 3.4e38])
@pytest.mark.parametrize("width", [1, 6])
def test_untagged_fill_does_not_set_the_scale(scene, fill, width):
    image, seeds, truth = scene
    image = np.float32(1000 + image / 5)
    image[:, -width:] = fill
    assert dice(nm.segment(image, seeds).labels[:, :-width], truth[:, :-width]) > 0.96


def test_a_wall_parts_regions_that_look_alike(rng):
    truth = 1 + (np.indices((80, 120))[1] >= 40)
    image = rng.normal(0, 0.05, truth.shape)
    image[:, 39:41] = 1
    seeds = np.zeros_like(truth)
    seeds[30:50, 10], seeds[30:50, 110] = 1, 2
    assert dice(nm.segment(image, seeds).labels, truth) > 0.95


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_strokes_on_slices_in_any_orientation_label_a_volume(rng, axis):
    image, tissues = simulation.head(rng, (50, 70, 60))
    labels = nm.segment(
        simulation.magnitude_noise(image, 6, rng), simulation.scribble_slices(tissues + 1, axis, rng)
    ).labels
    assert np.mean(labels == tissues + 1) > 0.92


@pytest.mark.parametrize(("spacing", "nearest"), [((5, 1, 1), 2), ((1, 1, 5), 1)])
def test_with_nothing_to_see_the_physically_nearest_stroke_wins(spacing, nearest):
    seeds = np.zeros((24, 24, 24), int)
    seeds[18, 12, 6], seeds[6, 12, 18] = 1, 2
    assert nm.segment(np.ones(seeds.shape), seeds, spacing=spacing).labels[6, 12, 6] == nearest


@pytest.mark.parametrize("form", ["intensity", "amplitude", "dB", "Cauchy"])
def test_speckle_and_heavy_tails_need_no_preparation(rng, form):
    truth = 1 + (simulation.gaussian_process(rng, (200, 240), 18) > 0.5)
    power = simulation.speckle(np.where(truth == 2, 0.1, 1), 1, rng)
    power.flat[::997] = 1e4
    forms = {"intensity": power, "amplitude": power**0.5, "dB": 10 * np.log10(power)}
    image = forms.get(form, truth + 0.2 * rng.standard_cauchy(truth.shape))
    assert dice(nm.segment(image, simulation.scribble(truth, rng)).labels, truth) > 0.94


def test_a_line_far_thinner_than_a_patch_is_followed(rng):
    y, x = np.mgrid[:1100, :1100]
    truth = 1 + (abs(y - 550 - 200 * np.sin(x / 200)) < 2.5)
    seeds = np.where((x > 500) & (x < 600) & ndimage.binary_erosion(truth == 2), 2, 0)
    seeds[100, 100:400] = 1
    assert dice(nm.segment(truth + rng.normal(0, 0.1, truth.shape), seeds).labels, truth) > 0.9


def test_classes_that_no_single_channel_separates(scene, rng):
    _, seeds, truth = scene
    first, second = 1000 * rng.normal(truth == 2, 0.2), rng.normal(truth == 3, 0.2) / 1000
    stacked = nm.segment(np.stack([first, second], 1), seeds, channel_axis=1)
    assert dice(stacked.labels, truth) > 0.98
    np.testing.assert_array_equal(nm.segment(first, seeds, channels=[second]).probabilities, stacked.probabilities)


def test_beliefs_are_soft_and_doubt_lies_where_the_errors_are(scene, rng):
    _, seeds, truth = scene
    result = nm.segment(truth + rng.normal(0, 1, truth.shape), seeds)
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.confidence, result.probabilities.max(axis=0))
    wrong = result.labels != truth
    assert result.uncertainty[wrong].mean() > 3 * result.uncertainty[~wrong].mean()
    assert result.confidence.mean() == pytest.approx(1 - wrong.mean(), abs=0.08)
