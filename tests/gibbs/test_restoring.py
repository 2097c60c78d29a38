"""Minima against independent solvers and brute force, and images against their truth."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, special
from skimage.restoration import denoise_tv_chambolle

import napari_markov as nm
from napari_markov import simulation

PRIORS = ("tv", "huber", "quadratic", "curvature", "truncated", "potts")
BLOCKS = np.kron([[1, 3, 2], [2, 1, 3]], np.ones((24, 24)))


def energy(x, image, prior, weight):
    return np.nansum((x - image) ** 2) / 2 + weight * prior.energy(x)


@pytest.mark.parametrize("shape", [(300, 260), (14, 20, 24)])
def test_total_variation_agrees_with_scikit_image(rng, shape):
    image = rng.normal(simulation.gaussian_process(rng, shape, 3) > 0, 0.3)
    theirs = denoise_tv_chambolle(image, 0.2, eps=1e-9, max_num_iter=1000)
    result = nm.restore(image, weight=0.2, noise="gaussian")
    assert result.energies[-1] == pytest.approx(energy(result.image, image, nm.Prior(), 0.2), rel=1e-5)
    assert result.energies[-1] == pytest.approx(energy(theirs, image, nm.Prior(), 0.2), rel=1e-3)
    assert (np.diff(result.energies) <= 0).all()


@pytest.mark.parametrize("noise", ["gaussian", "rician", "speckle"])
@pytest.mark.parametrize("name", ["quadratic", "huber", "curvature", "own"])
def test_smooth_problems_agree_with_bfgs(rng, name, noise):
    image, weights = rng.gamma(4, 1, (9, 11)), rng.uniform(0.5, 1.5, (2, 9, 11))
    image[3:6, 4:7] = np.nan
    potentials = {"huber": lambda d: special.huber(0.5, d) / 0.5, "own": lambda d: np.sqrt(1 + d * d)}
    order, potential = 1 + (name == "curvature"), potentials.get(name, lambda d: d * d / 2)

    def total(x):
        x = x.reshape(image.shape)
        misfit = x + image * np.exp(-x) if noise == "speckle" else (x - image) ** 2 / 2
        misfit = misfit - np.log(special.i0e(x * image)) * (noise == "rician")
        prior = (weights[0, :-order] * potential(np.diff(x, order, 0))).sum()
        return np.nansum(misfit) + 0.7 * (prior + (weights[1, :, :-order] * potential(np.diff(x, order, 1))).sum())

    expected = optimize.minimize(total, np.full(image.size, 2.0)).x.reshape(image.shape)
    prior, level = (
        nm.Prior(potential if name == "own" else name, None, weights, 0.5),
        {"looks" if noise == "speckle" else "sigma": 1},
    )
    found = nm.restore(image, prior=prior, weight=0.7, noise=noise, tolerance=1e-7, **level).image
    np.testing.assert_allclose(np.log(found) if noise == "speckle" else found, expected, atol=0.02)


@pytest.mark.parametrize(("shape", "neighbours"), [((3, 4), 4), ((3, 4), 8), ((2, 2, 3), 26)])
def test_a_binary_problem_is_solved_exactly(rng, shape, neighbours):
    prior = nm.Prior("potts", neighbours, rng.random((neighbours // 2, *shape)), states=2)
    images = np.reshape(list(product((0, 1), repeat=12)), (-1, *shape))
    costs = np.array([prior.energy(x) for x in images]) / neighbours
    for image in rng.normal(0.5, 0.6, (8, *shape)):
        best = images[np.argmin(((images - image) ** 2).reshape(len(images), -1).sum(axis=1) / 2 + costs)]
        np.testing.assert_array_equal(
            nm.restore(image, prior=prior, weight=1 / neighbours, noise="gaussian").image, best
        )


def test_annealing_reaches_the_cut_where_icm_sticks(rng):
    image = rng.normal(np.hypot(*np.mgrid[-10:10, -10:10]) < 6, 0.7)
    problem = {"prior": "potts", "states": 2, "weight": 0.5, "noise": "gaussian", "sigma": 0.7}
    exact, stuck = (nm.restore(image, method=method, **problem) for method in ("default", "icm"))
    annealed = nm.restore(image, method="annealing", temperatures=(1.5, 0.3, 0.01), iterations=20_000, **problem)
    np.testing.assert_array_equal(annealed.image, exact.image)
    assert stuck.energies[-1] > exact.energies[-1] + 1
    assert (np.diff(annealed.energies) > 0).any()


@pytest.mark.parametrize("method", ["default", "icm", "annealing"])
@pytest.mark.parametrize("prior", PRIORS)
def test_every_prior_and_method_removes_noise_unaided(rng, prior, method):
    image, seen = rng.normal(BLOCKS - 2, 0.3), []
    result = nm.restore(image, prior=prior, method=method, iterations=150, monitor=seen.append)
    assert (result.image - BLOCKS + 2).std() < 0.3 * (0.7 if prior in ("quadratic", "curvature") else 0.5)
    assert result.energies[-1] == pytest.approx(energy(result.image, image, result.prior, result.weight), rel=1e-4)
    assert (result.noise, result.sigma, len(seen)) == ("gaussian", pytest.approx(0.3, rel=0.1), result.energies.size)


@pytest.mark.parametrize("share", [0.02, 0.15])
def test_flipped_pixels_are_put_back(rng, share):
    truth = BLOCKS == 3
    assert np.mean(nm.restore(truth ^ (rng.random(truth.shape) < share), prior="potts").image != truth) < share / 8


def test_a_huge_weight_gives_the_mean(rng):
    image = rng.normal(BLOCKS, 0.3)
    assert abs(nm.restore(image, weight=300, noise="gaussian").image - image.mean()).max() < 0.01


def test_an_outlier_changes_nothing_far_from_it(rng):
    image = rng.normal(BLOCKS - 2, 0.3)
    plain = nm.restore(image).image
    image[2, 2] = 1e5
    assert abs(nm.restore(image).image - plain)[10:].mean() < 0.02


def test_limits_are_in_the_images_units(rng):
    clean = nm.restore(simulation.speckle(BLOCKS**2, 4, rng), prior=nm.Prior(limits=(2, 6)), noise="speckle").image
    assert (clean.min(), clean.max()) == pytest.approx((2, 6))


def test_rician_bias_is_removed(rng):
    result = nm.restore(simulation.magnitude_noise(20 * BLOCKS - 10, 8, rng), noise="rician", sigma=8)
    assert result.image[BLOCKS == 1].mean() == pytest.approx(10, abs=1.5)  # the noisy mean is 13.6


@pytest.mark.parametrize(
    ("domain", "form"), [("intensity", lambda x: x), ("amplitude", np.sqrt), ("dB", lambda x: 10 * np.log10(x))]
)
def test_speckle_in_each_domain(rng, domain, form):
    power = simulation.speckle(BLOCKS**2, 4, rng)
    clean = nm.restore(power, noise="speckle").image
    assert np.log(clean / BLOCKS**2).std() < 0.17
    np.testing.assert_allclose(nm.restore(form(power), domain=domain).image, form(clean), atol=0.03, rtol=0.01)


@pytest.mark.parametrize("prior", ["tv", "huber", "quadratic", "curvature"])
def test_a_deep_hole_takes_few_iterations_to_nearly_the_least_energy(rng, prior):
    y, x = np.mgrid[:150, :171]
    image = np.where(np.hypot(y - 70, x - 90) < 45, np.nan, rng.normal(np.sin(y / 25) + (x > 80), 0.2))
    quick = nm.restore(image, prior=prior)
    direct = nm.restore(image, prior=nm.Prior(prior, weights=np.ones(image.shape)), tolerance=1e-7, iterations=4000)
    assert quick.energies.size < 50
    assert quick.energies[-1] < 1.003 * direct.energies[-1]
    assert abs(quick.image - direct.image).mean() < (0.03 if prior == "curvature" else 0.01)  # it extrapolates noise


@pytest.mark.parametrize("radius", [15, 28])
@pytest.mark.parametrize("prior", ["quadratic", "curvature"])
def test_a_wide_hole_in_a_plane_is_filled_with_the_plane(prior, radius):
    y, x = np.mgrid[:70, :80]
    plane, hole = 1000 + 2.0 * y + x, np.hypot(y - 35, x - 40) < radius
    forms = ({"holes": hole}, {"mask": ~hole})
    results = [nm.restore(np.where(hole, -7, plane), prior=prior, **form).image for form in forms]
    results.append(nm.restore(np.where(hole, np.nan, plane), prior=prior).image)
    np.testing.assert_array_equal(results[1:], results[:-1])
    np.testing.assert_allclose(results[0], plane, atol=0.3)


def test_images_of_a_stack_do_not_mix(rng):
    stack = np.stack([rng.normal(BLOCKS, 0.3), rng.normal(-BLOCKS, 0.3), BLOCKS * np.nan], axis=-1)
    together = nm.restore(stack, axes=(0, 1), weight=0.3).image
    np.testing.assert_allclose(together[..., 1], nm.restore(stack[..., 1], weight=0.3).image, atol=0.02)
    assert np.isnan(together[..., 2]).all()


@pytest.mark.parametrize("prior", PRIORS)
def test_units_and_threads_do_not_matter(rng, prior):
    image = rng.normal(np.kron(BLOCKS - 2, np.ones((5, 5))), 0.3)
    plain = nm.restore(image, prior=prior, workers=1).image
    np.testing.assert_array_equal(nm.restore(image, prior=prior, workers=3).image, plain)
    assert abs(nm.restore(image * 1e-25, prior=prior).image * 1e25 - plain).mean() < 2e-3


@pytest.mark.parametrize("method", ["default", "icm", "annealing"])
@pytest.mark.parametrize("shape", [(1,), (9,), (1, 1), (1, 9), (9, 1), (2, 2), (1, 5, 5), (5, 5, 1)])
def test_thin_tiny_and_constant(shape, method):
    for prior in PRIORS:
        result = nm.restore(np.full(shape, 7, ">i2"), prior=prior, method=method, iterations=20)
        np.testing.assert_allclose(result.image, np.full(shape, 7), atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": BLOCKS + 0j}, "image must be real"),
        ({"image": 100 * BLOCKS, "states": 3}, "means the values 0 to 2"),
        ({"noise": "speckle", "states": (0, 1)}, "above 0 for speckle"),
        ({"weight": -1}, "weight must be"),
        ({"holes": np.ones(3)}, "holes has shape"),
        ({"temperatures": ()}, "temperatures must"),
        ({"temperatures": (1, 0)}, "temperatures must"),
        ({"prior": lambda d: np.log(-1 - d * d)}, "gives NaN"),
        ({"sigma": 1, "looks": 2}, "disagree"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nm.restore(**{"image": BLOCKS} | arguments)
