from math import tau

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.restoration import unwrap_phase

import napari_markov as nm
from napari_markov import simulation
from napari_markov.simulation import wrap, wrong_cycles


def dome(shape):
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij")
    return 18 * np.exp(-(z * z + y * y + x * x)) + 5 * x, z * z + y * y + x * x < 0.8


def observed(truth, signal, sigma, rng):
    measured = signal * np.exp(1j * truth) + rng.normal(0, sigma, (*truth.shape, 2)) @ [1, 1j]
    return np.angle(measured), abs(measured)


def share_wrong(result, phase, truth, where):
    return wrong_cycles(result, phase, truth, where)[where].mean()


@pytest.fixture(scope="module")
def head():
    rng = np.random.default_rng(3)
    magnitude, hertz = simulation.head_field(rng, (48, 72, 64))
    echo = simulation.acquire(magnitude, hertz, 0, np.array([22]), 28, rng)
    return echo.phase[0], echo.magnitude[0], echo.truth[0], magnitude > 0, echo.signal[0] > 30


@pytest.mark.parametrize("masked", [True, False])
def test_a_noisy_head_has_fewer_errors_than_a_spanning_tree_makes(head, masked):
    phase, magnitude, truth, body, signal = head
    result = nm.unwrap(phase, magnitude=magnitude, mask=body if masked else None)
    tree = unwrap_phase(np.ma.array(phase, mask=~body), rng=0).data
    assert share_wrong(result.phase, phase, truth, signal) < 0.4 * share_wrong(tree, phase, truth, signal)
    np.testing.assert_allclose(wrap(result.phase - phase)[body], 0, atol=1e-4)
    assert (result.components[signal] == 1).mean() > 0.9
    assert (result.components[~ndimage.binary_dilation(body, iterations=2)] == 0).all()


def test_confidence_finds_the_wrong_voxels(head):
    phase, magnitude, truth, body, signal = head
    result = nm.unwrap(phase, magnitude=magnitude, mask=body)
    wrong = wrong_cycles(result.phase, phase, truth, signal)
    right, others = result.confidence[body & ~wrong], result.confidence[body & wrong]
    assert stats.mannwhitneyu(right, others).statistic / (right.size * others.size) > 0.95
    assert result.confidence[body].mean() == pytest.approx(1 - wrong[body].mean(), abs=0.03)


def test_threads_layout_and_units_of_magnitude_change_nothing(head):
    phase, magnitude, *_ = head
    expected = nm.unwrap(phase, magnitude=magnitude, workers=1)
    result = nm.unwrap(np.asfortranarray(phase), magnitude=magnitude.astype(float) * 2.0**-200, workers=3)
    np.testing.assert_array_equal(result.phase, expected.phase)
    np.testing.assert_array_equal(result.components, expected.components)


def test_smooth_phase_in_heavy_noise_does_as_well_as_its_slices(rng):
    truth, _ = dome((40, 40, 40))
    phase, magnitude = observed(truth, 1, 0.9, rng)
    everywhere = np.ones(truth.shape, bool)
    slices = nm.unwrap(phase, magnitude=magnitude, axes=(1, 2)).phase
    by_slice = np.mean([share_wrong(*each) for each in zip(slices, phase, truth, everywhere, strict=True)])
    assert share_wrong(nm.unwrap(phase, magnitude=magnitude).phase, phase, truth, everywhere) < 1.1 * by_slice


@pytest.mark.parametrize("axis", range(3))
def test_thick_slices_may_step_by_more_than_half_a_cycle(rng, axis):
    z, y, x = np.mgrid[:9, :60, :70]
    truth = z * 4.2 * np.exp(-((y - 30) ** 2 + (x - 35) ** 2) / 200) + 0.3 * x + rng.uniform(-0.8, 0.8, 9)[z]
    truth = np.moveaxis(truth, 0, axis)
    phase, magnitude = observed(truth, 1, 0.2, rng)
    result = nm.unwrap(phase, magnitude=magnitude, spacing=np.roll([5, 1, 1], axis))
    assert share_wrong(result.phase, phase, truth, magnitude > 0) < 1e-3


def test_tissue_far_from_the_coil_is_as_reliable(rng):
    truth, ball = dome((40, 50, 60))
    phase, magnitude = observed(truth, ball * np.geomspace(1, 0.003, 60), 3e-4, rng)
    result = nm.unwrap(phase, magnitude=magnitude)
    assert share_wrong(result.phase, phase, truth, ball) == 0
    assert (result.components[ndimage.binary_erosion(ball)] == 1).mean() > 0.99


def test_pieces_that_a_mask_or_air_separates_are_levelled(rng):
    z, y, x = np.indices((30, 40, 80))
    truth, tissue = 0.7 * x + 0.2 * y - 0.4 * z, abs(x - 40) > 7
    phase, magnitude = observed(truth, tissue, 0.1, rng)
    for mask in (tissue, None):
        result = nm.unwrap(phase, magnitude=magnitude, mask=mask)
        assert share_wrong(result.phase, phase, truth, tissue) == 0
        assert {result.components[15, 20, 9], result.components[15, 20, 70]} == {1, 2}


def test_a_cut_takes_the_jump_and_a_reference_sets_the_cycle():
    z, y, x = np.indices((20, 50, 60))
    truth = (y > 25) * np.clip(x - 20, 0, 25) * (2 * tau / 25) + 0.2 * z
    stroke, station = (abs(y - 25) < 3) & (x > 18), (y > 45) & (x > 55) & (z == 0)
    result = nm.unwrap(wrap(truth), cuts=stroke, reference=station, axes=(0, 1, 2), find_fill=False)
    np.testing.assert_allclose(result.phase[~stroke], truth[~stroke] - 2 * tau, atol=1e-4)
    assert not result.components[stroke].any()


@pytest.mark.parametrize("axis", range(3))
def test_periodic_ends_join_what_a_gap_separates(axis):
    z, y, _ = np.indices((90, 12, 14))
    truth, mask = (np.moveaxis(a, 0, axis) for a in (22 * np.sin(tau * z / 90) + 0.1 * y, abs(z - 45) > 22))
    result = nm.unwrap(wrap(truth), mask=mask, axes=(0, 1, 2), wrap_around=axis, find_fill=False)
    assert np.ptp((result.phase - truth)[mask]) < 1e-4
    assert (result.components[mask] == 1).all()


@pytest.mark.parametrize("shape", [(2, 2, 2), (2, 40, 3), (3, 2, 200), (60, 3, 2), (30, 31, 170)])
def test_thin_shapes_and_several_bricks(shape):
    truth = 2.5 + np.tensordot([0.9, -1.3, 2.1], np.indices(shape), 1)
    result = nm.unwrap(wrap(truth), axes=(0, 1, 2))
    assert np.ptp(result.phase - truth) < 1e-3
    assert (result.components == 1).all()


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 1])
def test_pure_noise_under_any_mask_wraps_back(rng, share):
    phase, mask = rng.uniform(-np.pi, np.pi, (33, 34, 35)), rng.random((33, 34, 35)) < share
    result = nm.unwrap(phase, mask=mask, magnitude=np.zeros(phase.shape))
    np.testing.assert_array_equal(np.isfinite(result.phase), mask)
    np.testing.assert_allclose(wrap(result.phase - phase)[mask], 0, atol=1e-5)
    assert (result.components > 0).mean() < 0.01


@pytest.mark.parametrize("axis", range(3))
def test_an_empty_slice_is_fill(rng, axis):
    phase, _ = observed(dome((12, 30, 40))[0] / 3, 1, 0.1, rng)
    phase[-1] = 0
    phase = np.moveaxis(phase, 0, axis)
    np.testing.assert_array_equal(np.isnan(nm.unwrap(phase, axes=(0, 1, 2)).phase), phase == 0)


def test_residues_are_those_of_the_slices(rng):
    phase = rng.uniform(-np.pi, np.pi, (20, 6, 25))
    steps = [wrap(np.diff(phase, axis=axis)) for axis in (0, 2)]
    expected = np.rint((np.diff(steps[0], axis=2) - np.diff(steps[1], axis=0)) / tau)
    np.testing.assert_array_equal(nm.unwrap(phase, axes=(0, 1, 2)).residues, np.pad(expected, [(0, 1), (0, 0), (0, 1)]))


def test_a_series_of_volumes_on_any_axis():
    truth = np.stack([dome((20, 24, 28))[0] * scale for scale in (0.5, -0.7)], axis=-1)
    result = nm.unwrap(wrap(truth), axes=(0, 1, 2))
    assert np.ptp(result.phase - truth, axis=(0, 1, 2)).max() < 1e-4


@pytest.mark.parametrize(
    ("low", "period", "dtype"),
    [
        (-4096, 8192, "i2"),
        (0, 4096, "u2"),
        (-1000 * np.pi, 2000 * np.pi, "f4"),
        (0, 256, "u1"),
        (-180, 360, "f4"),
        (-217, 434, "f4"),
        (-217, 434, "i2"),
        (-0.0037, 0.0074, "f4"),
    ],
)
@pytest.mark.parametrize("scale", [1, 0.08])
def test_scanner_units_whether_or_not_the_tissue_wraps(rng, low, period, dtype, scale):
    truth, ball = dome((24, 48, 48))
    phase, magnitude = observed(truth * scale, ball, 0.05, rng)
    values = ((phase * period / tau - low) % period + low).astype(dtype)
    for given in ({"magnitude": magnitude}, {"axes": (0, 1, 2)}):
        result = nm.unwrap(values, **given)
        assert result.period == pytest.approx(period, rel=5e-3)
        assert np.std((result.phase - truth * scale)[ball]) < 0.1


def test_radians_are_not_rescaled_and_unknown_integers_are_refused(rng):
    truth, _ = dome((24, 30, 30))
    for phase in (truth + rng.normal(0, 0.1, truth.shape), truth / 50 + rng.normal(0, 0.05, truth.shape)):
        result = nm.unwrap(phase, axes=(0, 1, 2))
        assert result.period == tau
        np.testing.assert_array_equal(result.phase, phase)
    with pytest.raises(ValueError, match="give period"):
        nm.unwrap((truth * 30).astype(int), axes=(0, 1, 2))
