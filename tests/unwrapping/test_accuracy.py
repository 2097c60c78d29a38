"""The default method against simulated truth."""

from math import tau

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.restoration import unwrap_phase

import napari_markov as nm
from napari_markov import simulation


def percent_wrong(phase, truth, where=None, **options):
    where = np.ones(truth.shape, bool) if where is None else where
    return 100 * simulation.wrong_cycles(nm.unwrap(phase, **options).phase, phase, truth, where)[where].mean()


def test_noisy_terrain(noisy):
    result = nm.unwrap(noisy.phase, coherence=noisy.coherence, looks=noisy.looks)
    assert noisy.percent_wrong(result.phase) < 0.6
    assert noisy.percent_wrong(unwrap_phase(noisy.phase, rng=0)) > 10
    np.testing.assert_allclose(simulation.wrap(result.phase - noisy.phase), 0, atol=1e-4)


def test_noisy_terrain_with_no_coherence_or_with_magnitude(noisy):
    assert noisy.percent_wrong(nm.unwrap(noisy.phase).phase) < 0.7
    assert noisy.percent_wrong(nm.unwrap(noisy.coherence * np.exp(1j * noisy.phase)).phase) < 0.7


def test_dark_ground_is_unwrapped_and_the_unit_of_magnitude_does_not_matter(noisy):
    magnitude = noisy.coherence * np.where(np.arange(380) < 150, 2.0**-12, 1)
    result = nm.unwrap(noisy.phase, magnitude=magnitude)
    assert noisy.percent_wrong(result.phase) < 0.7
    for unit in (2.0**-200, 2.0**200):
        np.testing.assert_array_equal(nm.unwrap(noisy.phase, magnitude=magnitude * unit).phase, result.phase)


def test_slopes_beyond_half_a_cycle_a_pixel():
    y, x = np.indices((150, 150))
    truth = 150 * np.exp(-((y - 75) ** 2 + (x - 75) ** 2) / 900)
    assert abs(np.diff(truth)).max() > 4.2
    assert percent_wrong(simulation.wrap(truth), truth, find_fill=False) == 0


def test_steep_ground_may_run_off_the_image(rng):
    truth = 0.7 * tau * np.indices((128, 160))[1] ** 2 / 320
    assert percent_wrong(simulation.wrap(truth + rng.normal(0, 0.1, truth.shape)), truth) == 0


@pytest.mark.parametrize("offset", range(6))
def test_where_the_wraps_fall_does_not_matter(rng, offset):
    y, x = np.indices((128, 160))
    bead = 0.4 * np.sqrt(np.maximum(1600 - (x - 80) ** 2 - (y - 60) ** 2, 0)) + offset
    assert percent_wrong((bead + rng.normal(0, 0.05, bead.shape)) % tau, bead) == 0


@pytest.mark.parametrize("row", [120, 124, 126])
def test_a_causeway_joins_two_shores(rng, row):
    y, x = np.indices((256, 400))
    land = (abs(x - 200) > 120) | ((y >= row) & (y < row + 7))
    scene = simulation.observe(0.3 * x, 0.95 * land, 6, rng)
    assert scene.percent_wrong(nm.unwrap(scene.phase, coherence=scene.coherence).phase) < 0.5


def test_lone_pixels_are_not_trusted(hill):
    mask = np.zeros(hill.shape, bool)
    mask[::9, ::9] = True
    assert nm.unwrap(simulation.wrap(hill), mask=mask).confidence.max() < 0.6


def test_confidence_ranks_the_errors_and_is_roughly_calibrated(noisy):
    result = nm.unwrap(noisy.phase, coherence=noisy.coherence)
    wrong = noisy.wrong(result.phase)
    right, errors = result.confidence[~wrong], result.confidence[wrong]
    assert stats.mannwhitneyu(right, errors).statistic / (right.size * errors.size) > 0.93
    assert 1 - result.confidence.mean() == pytest.approx(wrong.mean(), rel=0.5)
    assert wrong[result.components == 1].mean() < 0.2 * wrong[result.components == 0].mean()


def test_pure_noise_is_unreliable_but_wraps_back(rng):
    phase = rng.uniform(-np.pi, np.pi, (200, 200))
    result = nm.unwrap(phase)
    np.testing.assert_allclose(simulation.wrap(result.phase - phase), 0, atol=1e-5)
    assert (result.components > 0).mean() < 0.02


def test_land_in_a_sea_of_noise_is_right_up_to_its_shore(rng):
    y, x = np.indices((400, 420))
    coast, island = x < 120 + 30 * np.sin(y / 35), np.hypot(y - 205, x - 297) < 18
    scene = simulation.observe(simulation.terrain(x.shape, 150, zoom=2), 0.7 * (coast | island), 6, rng)
    result = nm.unwrap(scene.phase, coherence=scene.coherence)
    for land in (coast, island):
        assert simulation.wrong_cycles(result.phase, scene.phase, scene.truth, land)[land].mean() < 0.01
    assert (result.components[200, 20], result.components[205, 297], result.components[50, 350]) == (1, 2, 0)
    assert result.confidence[:100, 250:].mean() < 0.4


@pytest.mark.parametrize("looks", [2, 5, 20, 80])
def test_looks_are_estimated(rng, looks):
    truth = simulation.terrain((256, 256), 200, zoom=2)
    scene = simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.6, 0.2), looks, rng)
    assert nm.unwrap(scene.phase, coherence=scene.coherence).looks == pytest.approx(looks, rel=0.25)


@pytest.mark.parametrize("half_width", [1, 3, 6, 11])
def test_land_is_levelled_across_rivers_and_keeps_separate_components(rng, half_width):
    y, x = np.indices((240, 260))
    land = (abs(x - 90 - 15 * np.sin(y / 30)) > half_width) & (abs(y - 130 - 0.2 * x) > half_width)
    scene = simulation.observe(0.6 * x - 0.4 * y + 2 * simulation.gaussian_process(rng, x.shape, 30), 0.75, 6, rng)
    result = nm.unwrap(scene.phase, coherence=scene.coherence, mask=land)
    assert scene.wrong(result.phase)[land].mean() < 0.002
    assert result.components[np.ix_([20, 220], [20, 240])].tolist() == [[2, 1], [4, 3]]
    assert not result.components[~land].any()


def test_a_speckled_mask(noisy, rng):
    mask = rng.random(noisy.phase.shape) < 0.5
    assert percent_wrong(noisy.phase, noisy.truth, mask & noisy.signal, mask=mask, coherence=noisy.coherence) < 2


@pytest.mark.parametrize("cycles", [3.4, 10.5, 15.3])
def test_a_large_rupture_unaided(rng, cycles):
    truth, distance = simulation.rupture(400, cycles)
    scene = simulation.observe(truth, np.where(distance < 2, 0.2, 0.7), 8, rng)
    assert scene.percent_wrong(nm.unwrap(scene.phase, coherence=scene.coherence).phase) < 0.2


@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_cliffs_and_cells_unaided(rng, noise):
    for truth in (simulation.cliff(260, 34), simulation.cells(rng, 360, 16)):
        assert percent_wrong(simulation.wrap(truth + rng.normal(0, noise, truth.shape)), truth) < 0.2


def test_a_rough_stroke_mends_a_rupture(rng):
    # With a whole number of cycles of slip and no loss of coherence, the middle of the fault leaves no trace.
    truth, distance = simulation.rupture(300, 8)
    phase = simulation.wrap(truth + rng.normal(0, 0.4, truth.shape))
    stroke = np.roll(distance < 7, 3, axis=0)
    assert percent_wrong(phase, truth, ~stroke) > 5
    assert percent_wrong(phase, truth, ~stroke, cuts=stroke) < 0.05


def test_a_product_resampled_across_its_wrap_lines(rng):
    scene = simulation.observe(simulation.terrain((300, 300), 150, zoom=4), 0.85, 12, rng)
    phase, truth = (ndimage.shift(image, (0.45, 0.35), order=1, mode="nearest") for image in (scene.phase, scene.truth))
    assert percent_wrong(phase, truth, abs(simulation.wrap(phase - truth)) < 1) < 0.1


@pytest.mark.parametrize("wrap_around", [1, (-1,), (False, True), True])
def test_pieces_that_meet_only_round_a_periodic_axis(wrap_around):
    x = np.indices((60, 200))[1]
    truth = 14 * np.exp(-(((x - 115) / 12) ** 2)) + 16 * np.sin(tau * x / 200)
    phase, mask = simulation.wrap(truth), (x < 70) | (x > 116)
    assert percent_wrong(phase, truth, mask, mask=mask) > 10
    assert percent_wrong(phase, truth, mask, mask=mask, wrap_around=wrap_around) == 0
    assert nm.unwrap(phase, mask=mask, wrap_around=wrap_around).components.max() == 1


def test_a_phase_that_winds_round_a_periodic_axis_jumps_at_its_ends():
    truth = np.indices((30, 80))[1] * (3 * tau / 80)
    assert percent_wrong(simulation.wrap(truth), truth, wrap_around=1) == 0
    mask = np.indices(truth.shape)[1] != 40
    assert percent_wrong(simulation.wrap(truth), truth, mask, mask=mask, wrap_around=1) == 0


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_the_slices_of_a_volume_agree(rng, order):
    z, y, x = np.indices((14, 60, 64))
    truth = 1.1 * z + 12 * np.exp(-((y - 30) ** 2 + (x - 25) ** 2) / 400) + 0.25 * x
    # Two legs, which meet only in the upper slices.
    body = (abs(y - 30) < 24) & (abs(x - 32) < 28) & ((abs(x - 32) > 9) | (z > 9))
    truth, body = truth.transpose(order), body.transpose(order)
    signal = body * np.exp(1j * truth) + 0.15 * (rng.standard_normal(body.shape) + 1j * rng.standard_normal(body.shape))
    reference = body & (z == 2).transpose(order)
    result = nm.unwrap(np.angle(signal), magnitude=abs(signal), reference=reference)
    assert simulation.wrong_cycles(result.phase, np.angle(signal), truth, body)[body].mean() < 0.002
    assert (result.components[body] == 1).mean() > 0.95
    assert np.median((result.phase - np.angle(signal))[reference]) == 0


def test_reference_and_displacement(hill):
    reference = np.zeros(hill.shape, np.uint8)
    reference[29:32, 49:52] = 7
    phase = simulation.wrap(hill)
    result = nm.unwrap(phase, reference=reference, wavelength=0.0555)
    np.testing.assert_array_equal(result.phase[30, 50], phase[30, 50])
    # A cycle less of phase is half a wavelength less of range.
    np.testing.assert_allclose(result.displacement, (hill[reference > 0].mean() - hill) / tau * 0.0555 / 2, atol=1e-6)
    assert nm.unwrap(phase).displacement is None
