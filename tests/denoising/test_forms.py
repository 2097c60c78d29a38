"""The forms that input takes, good and bad."""

import makers
import nibabel
import numpy as np
import pytest
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app
from napari_markov.simulation import magnitude_noise, speckle, wrap

PLANE = np.random.default_rng(0).uniform(1, 2, (12, 14))


@pytest.fixture
def small(head, rng):
    return magnitude_noise(head[12:30, 10:50, 4:40], 12, rng)


@pytest.mark.parametrize("method", ["default", "fast", "icer"])
@pytest.mark.parametrize(
    "shape", [(1,), (90,), (1, 1), (2, 2), (1, 90), (90, 1), (3, 40), (1, 20, 20), (20, 20, 2), (3, 3, 3)]
)
def test_thin_and_tiny_shapes(rng, shape, method):
    noisy = 50 + rng.standard_normal(shape)
    clean = nm.denoise(noisy, method=method).image
    assert clean.shape == shape
    assert abs(clean - 50).mean() <= abs(noisy - 50).mean() * (
        1.3 if noisy.size < 80 else 1 if method == "icer" else 0.7
    )


@pytest.mark.parametrize("noise", [None, "rician", "gaussian", "speckle"])
@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_constant_or_empty_images_come_back(value, noise):
    image = np.full((20, 20), value)
    np.testing.assert_array_equal(nm.denoise(image, noise=noise).image, image)


def test_threads_layout_and_units_do_not_matter(small):
    expected = nm.denoise(small, workers=1).image
    other = np.asfortranarray(small.astype(">f4"))
    other.flags.writeable = False
    np.testing.assert_array_equal(nm.denoise(other, workers=5).image, expected)
    for unit in (1e-30, 1e30):
        assert abs(nm.denoise(small * np.float32(unit)).image / unit - expected).mean() < 0.02


def test_each_volume_of_a_series_has_its_own_level(head, rng):
    series = np.stack([magnitude_noise(head[10:30], sigma, rng) for sigma in (8, 20)], axis=-1)
    result = nm.denoise(series, axes=(0, 1, 2), method="fast")
    np.testing.assert_allclose(result.sigma, (8, 20), rtol=0.06)
    np.testing.assert_array_equal(result.image[..., 1], nm.denoise(series[..., 1], method="fast").image)
    again = nm.denoise(series, axes=(0, 1, 2), method="fast", noise=result.noise, sigma=result.sigma)
    np.testing.assert_array_equal(again.image, result.image)


def test_three_dimensions_of_speckle_are_a_stack(farmland, rng):
    stack = np.stack([speckle(farmland[:90, :90], looks, rng) for looks in (2, 9)])
    result = nm.denoise(stack, noise="speckle", method="fast")
    np.testing.assert_allclose(result.looks, (2, 9), rtol=0.15)
    np.testing.assert_array_equal(nm.denoise(stack, looks=result.looks, method="fast").image, result.image)


def test_strength(small):
    removed = [nm.denoise(small, noise="gaussian", strength=s, method="fast").removed.std() for s in (0.5, 1, 2)]
    assert removed == sorted(set(removed))


@pytest.mark.parametrize("method", ["default", "fast", "icer"])
def test_progress_rises_to_one(small, method):
    fractions = []
    nm.denoise(small, method=method, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert (fractions[-1], fractions[-2] > 0.8) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"image": np.ones((2, 2, 2, 2))}, "give axes"),
        ({"image": "scan.nii"}, "image must be an array"),
        ({"image": wrap(np.indices((40, 40))[1] * 0.77)}, "wrapped phase"),
        ({"image": PLANE + 0j, "noise": "speckle"}, "must be real for speckle"),
        ({"image": -PLANE, "domain": "intensity"}, "set domain to dB"),
        ({"image": PLANE - 1.5, "noise": "rician"}, "set noise to gaussian"),
        ({"image": np.broadcast_to(np.float32(0), (10**6, 10**6))}, "needs about"),
        ({"noise": "poisson"}, "noise must be one of"),
        ({"noise": "rician", "looks": 4}, "noise and looks disagree"),
        ({"domain": "dB", "sigma": 1}, "domain and sigma disagree"),
        ({"sigma": -1}, "sigma must be a number of at least 0"),
        ({"sigma": [1, 2, 3]}, r"sigma must be a number, or be a map of shape \(12, 14\)"),
        ({"looks": PLANE}, "looks must be a number;"),
        ({"coils": 1.5}, "coils must be a whole number"),
        ({"strength": 0}, "strength must be"),
        ({"mask": PLANE.T}, "mask has shape"),
        ({"method": "icer", "noise": "speckle"}, "'icer' is for Gaussian noise"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nm.denoise(**{"image": PLANE} | options)


def test_the_command(small, tmp_path):
    source, phase = (makers.nifti(tmp_path / f"{name}.nii", small) for name in ("t1", "sub-1_phase"))
    outcome = CliRunner().invoke(
        app, ["denoise", str(source), str(phase), "-o", str(tmp_path / "out"), "--also", "removed"]
    )
    assert outcome.exit_code == 1
    assert "Rician noise, sigma 1" in outcome.output
    assert "sub-1_phase.nii: The image is wrapped phase" in outcome.output
    clean, removed = (nibabel.load(tmp_path / f"out/t1_denoised{end}.nii").get_fdata() for end in ("", "_removed"))
    np.testing.assert_allclose(clean + removed, small, atol=1e-3)
    assert removed.std() == pytest.approx(12, rel=0.25)
