import numpy as np
import pytest
from scipy import special, stats

import napari_markov as nm
from napari_markov.core.job import Job
from napari_markov.denoising import icer
from napari_markov.simulation import magnitude_noise

WIDTH = np.float32(0.7)


@pytest.fixture
def problem(rng):
    return tuple(rng.uniform(0.1, 5, shape).astype(np.float32) for shape in ((200, 7), 200, (7, 40)))


def log_posterior(centres, neighbourhoods, observed, sample):
    vectors = np.c_[centres, neighbourhoods[:, 1:]].astype(float)
    prior = special.logsumexp(-((vectors[:, :, None] - sample) ** 2).sum(axis=1) / (2 * float(WIDTH) ** 2), axis=1)
    return prior + stats.rice.logpdf(observed.astype(float), vectors[:, 0])


def test_the_step_follows_the_gradient(problem):
    start = problem[0][:, 0].astype(float)
    gradient = (log_posterior(start + 1e-4, *problem) - log_posterior(start - 1e-4, *problem)) / 2e-4
    step = icer.ascend(*problem, WIDTH, True, 1) - start
    np.testing.assert_allclose(step * (1 + WIDTH**-2), gradient, atol=1e-3)


def test_the_posterior_never_falls(problem):
    heights = np.array([log_posterior(icer.ascend(*problem, WIDTH, True, steps), *problem) for steps in range(8)])
    assert np.diff(heights, axis=0).min() > -1e-5
    assert (heights[-1] - heights[0]).mean() > 1


def test_pixels_start_at_their_maximum_likelihood():
    observed, signals = np.float32([0.5, 1.4, 1.6, 3, 20]), np.linspace(0, 21, 21001)
    expected = signals[stats.rice.logpdf(observed[:, None], signals).argmax(axis=1)]
    np.testing.assert_allclose(icer.most_likely(observed), expected, atol=5e-3)


def test_the_sample_stands_for_the_uncorrupted_image(rng):
    data = magnitude_noise(np.where(np.indices((30, 30, 30))[0] < 15, 2.0, 8.0), 1, rng)
    centres = icer.fit_sample(data, data > 0, True, Job())[0]
    dark = centres[centres < 5]
    assert dark.mean() == pytest.approx(2, abs=0.1)
    assert dark.std() < 0.6


def test_the_width_maximises_the_leave_one_out_likelihood(rng):
    sample = rng.standard_normal((3, 60)).astype(np.float32)

    def likelihood(width):
        kernel = stats.multivariate_normal(np.zeros(3), width**2).pdf
        return sum(np.log(kernel(np.delete(sample.T, k, 0) - sample.T[k]).sum()) for k in range(60))

    assert icer.kernel_width(sample) == pytest.approx(max(np.arange(0.3, 1.2, 0.01), key=likelihood), rel=0.03)


def test_noise_and_bias_are_removed(head, rng):
    noisy, fluid = magnitude_noise(head, 25, rng), abs(head - 45) < 3
    clean = nm.denoise(noisy, noise="rician", method="icer").image
    assert (clean - head).std() < 0.65 * (noisy - head).std()
    assert clean[head == 0].mean() < 0.4 * noisy[head == 0].mean()
    dark = magnitude_noise(np.full((24, 24, 24), 1.5), 1, rng)
    assert dark.mean() > 1.85
    assert nm.denoise(dark, noise="rician", sigma=1, method="icer").image.mean() == pytest.approx(1.5, abs=0.1)
    assert abs(clean - head)[fluid].mean() < abs(noisy - head)[fluid].mean()
