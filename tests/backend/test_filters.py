import numba
import numpy as np
import pytest
from scipy import ndimage

from napari_markov.inference import elementary, fourier
from napari_markov.inference.filters import blur


def apply(function, *arrays):
    @numba.njit
    def loop(points):
        return [function(points[0, i], points[1, i]) for i in range(points.shape[1])]

    return np.array(loop(np.float32(arrays)))


@pytest.mark.parametrize(
    ("name", "points", "tolerance"),
    [
        ("cos", np.linspace(-20, 20, 9999), {"atol": 5e-6}),
        ("sin", np.linspace(-20, 20, 9999), {"atol": 5e-6}),
        ("exp", np.linspace(-79, 79, 9999), {"rtol": 1e-5}),
        ("log", np.geomspace(1e-30, 1e30, 9999), {"atol": 2e-4}),
    ],
)
def test_elementary_functions(name, points, tolerance):
    function, points = getattr(elementary, name), np.float32(points)
    ours = apply(numba.njit(lambda x, _: function(x)), points, points)
    np.testing.assert_allclose(ours, getattr(np, name)(points.astype(float)), **tolerance)


def test_atan2(rng):
    y, x = rng.standard_normal((2, 9999))
    np.testing.assert_allclose(apply(elementary.atan2, y, x), np.arctan2(y, x), atol=2e-4)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (37, 21)])
@pytest.mark.parametrize(("sigma", "radius"), [(0.7, 2), (1.0, 2), (1.7, 4), (2.0, 4)])
def test_blur_matches_scipy(rng, shape, sigma, radius):
    image = rng.random(shape, np.float32)
    expected = ndimage.gaussian_filter(image, sigma, mode="constant", radius=radius)
    np.testing.assert_allclose(blur(image, sigma), expected, atol=1e-5)


@pytest.mark.parametrize("sigma", [3.0, 4.0, 5.0])
def test_wide_blur_is_close_to_a_gaussian(rng, sigma):
    image = ndimage.gaussian_filter(rng.standard_normal((70, 83), np.float32), 3)
    expected = ndimage.gaussian_filter(image, sigma, mode="constant")
    assert (blur(image, sigma) - expected).std() < 0.08 * expected.std()


def test_windowed_filter_matches_numpy(rng):
    y, x = np.indices((21, 104))
    image = np.exp(1j * (0.9 * x - 0.4 * y + rng.standard_normal(x.shape)))
    taper = np.outer(*[np.sin(np.pi * (np.arange(16) + 0.5) / 16)] * 2)
    padded = np.pad(image, (8, 24))
    expected = np.zeros_like(padded)
    for top in range(0, 32, 8):
        for left in range(0, 112, 8):
            window = np.s_[top : top + 16, left : left + 16]
            spectrum = np.fft.fft2(padded[window] * taper)
            power = abs(spectrum) ** 2
            floor = np.exp(np.log(power).mean() + np.euler_gamma)
            expected[window] += taper * np.fft.ifft2(spectrum * (power / (power + 3 * floor)) ** 2)
    keep_peaks = numba.njit(lambda real, imaginary: fourier.keep_peaks(real, imaginary, 3.0))
    real, imaginary = keep_peaks(np.float32(image.real), np.float32(image.imag))
    np.testing.assert_allclose(real + 1j * imaginary, expected[8:-24, 8:-24], atol=2e-3)
