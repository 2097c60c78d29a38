"""The sampler against exact distributions, and the Ising model."""

import doctest
from itertools import product

import numpy as np
import pytest
from scipy import stats

import napari_markov as nm
from napari_markov.gibbs import prior as prior_module

CRITICAL = 1 / np.log(1 + np.sqrt(2))  # of two Potts states, which is half of Onsager's for spins


def brute_energy(image, offsets, weights, potential, span=1):
    total = 0
    for (k, offset), at in product(enumerate(offsets), np.ndindex(image.shape)):
        line = [np.add(at, step * offset) for step in range(span + 1)]
        if all((place >= 0).all() and (place < image.shape).all() for place in line):
            total += weights[k][at] * potential(*(image[tuple(place)] for place in line))
    return total


def copies(tile, count, neighbours, weights, span=1, **prior):
    """Independent tiny grids, side by side in one, with no weight on the cliques that join them."""
    shape, offsets = (*tile[:-1], tile[-1] * count), nm.Prior(neighbours=neighbours).offsets(len(tile))
    reached = np.arange(shape[-1]) % tile[-1] + span * offsets[:, -1:]
    within = ((reached >= 0) & (reached < tile[-1])).reshape(len(offsets), *[1] * (len(tile) - 1), -1)
    return shape, nm.Prior(neighbours=neighbours, weights=np.tile(weights, count) * within, **prior)


def test_the_priors_example():
    assert doctest.testmod(prior_module) == (0, 1)


@pytest.mark.parametrize(
    ("name", "power", "potential"),
    [
        ("quadratic", 2, lambda a, b: (a - b) ** 2 / 2),
        ("huber", 1, lambda a, b: (a - b) ** 2 / 3 if abs(a - b) < 1.5 else abs(a - b) - 0.75),
        ("truncated", 2, lambda a, b: min((a - b) ** 2, 2.25) / 2),
        ("potts", 1, lambda a, b: a != b),
        ("curvature", 4, lambda a, b, c: (a - 2 * b + c) ** 2 / 2),
        (None, 1, lambda a, b: a * b * b),
        (None, 1, lambda a, b, c: a - b * c),
    ],
)
def test_energies_are_the_sums_over_cliques(rng, name, power, potential):
    image, spacing = rng.integers(100, 104, (3, 4, 5)), (3, 1.5, 2)
    weights, offsets = rng.random((13, *image.shape)), nm.Prior(neighbours=26).offsets(3)
    lengths = np.linalg.norm(offsets * spacing, axis=1)[:, None, None, None] / 1.5
    expected = brute_energy(image, offsets, weights / lengths**power, potential, potential.__code__.co_argcount - 1)
    prior = nm.Prior(name or potential, 26, weights, delta=1.5, spacing=spacing)
    assert prior.energy(image) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("tile", "neighbours", "potential", "states"),
    [
        ((2, 3), 4, "potts", 2),
        ((2, 3), 8, "potts", 2),
        ((2, 2), 8, "quadratic", 3),
        ((2, 2, 2), 6, "potts", 2),
        ((2, 2, 2), 18, "potts", 2),
        ((2, 2, 2), 26, "potts", 2),
        ((1, 4), 4, "curvature", 3),
        ((2, 2), 4, lambda a, b: a * b - a, 3),
    ],
)
def test_a_tiny_grid_has_its_exact_distribution(rng, tile, neighbours, potential, states):
    weights, count = rng.uniform(0.3, 1, (neighbours // 2, *tile)), 30_000
    one = nm.Prior(potential, neighbours, weights, states=states)
    odds = np.exp([-one.energy(np.reshape(x, tile)) / 2 for x in product(range(states), repeat=np.prod(tile))])
    shape, prior = copies(
        tile, count, neighbours, weights, 1 + (potential == "curvature"), potential=potential, states=states
    )
    drawn = nm.sample(shape, prior=prior, temperature=2, sweeps=80, rng=1).reshape(-1, count, tile[-1])
    codes = np.ravel_multi_index(tuple(drawn.transpose(0, 2, 1).reshape(-1, count)), (states,) * np.prod(tile))
    assert stats.chisquare(np.bincount(codes, minlength=odds.size), count * odds / odds.sum()).pvalue > 1e-3


@pytest.mark.parametrize(("name", "law"), [("quadratic", stats.norm(0, 3**0.5)), ("tv", stats.laplace(0, 3))])
def test_the_steps_of_a_continuous_chain_follow_the_potential(name, law):
    shape, prior = copies((1, 3), 5000, 4, np.ones((2, 1, 3)), potential=name)
    steps = np.diff(nm.sample(shape, prior=prior, temperature=3, sweeps=300, rng=0).reshape(-1, 3))
    assert stats.kstest(steps.ravel(), law.cdf).pvalue > 1e-3


def test_total_variation_is_isotropic_when_sampled():
    """A pixel with two forward neighbours: the norm of their differences has a gamma distribution."""
    corner = np.zeros((2, 2, 2))
    corner[:, 0, 0] = 1
    shape, prior = copies((2, 2), 5000, 4, corner, potential="tv")
    top, bottom = nm.sample(shape, prior=prior, sweeps=300, rng=0)
    assert stats.kstest(np.hypot(top[1::2] - top[::2], bottom[::2] - top[::2]), stats.gamma(2).cdf).pvalue > 1e-3


def test_a_function_follows_its_outer_variables():
    def potential(difference):
        return stiffness * difference**2

    for stiffness in (1, 5):
        assert nm.Prior(potential).energy([0, 2]) == 4 * stiffness


def spins(temperature, sweeps=600):
    return nm.sample((160, 160), prior=nm.Prior("potts", states=(-1, 1)), temperature=temperature, sweeps=sweeps, rng=2)


@pytest.mark.parametrize("share", [0.7, 0.9])
def test_the_magnetisation_is_onsagers(share):
    expected = (1 - np.sinh(1 / (share * CRITICAL)) ** -4) ** (1 / 8)
    assert abs(spins(share * CRITICAL)[12:-12, 12:-12].mean()) == pytest.approx(expected, abs=0.02)


def test_order_is_lost_at_the_critical_temperature():
    assert abs(spins(0.94 * CRITICAL).mean()) > 0.7 > 0.2 > abs(spins(1.07 * CRITICAL, 1500).mean())
    inner = spins(CRITICAL, 1500)[20:-20, 20:-20]
    assert np.mean(inner[1:] * inner[:-1]) == pytest.approx(np.sqrt(0.5), abs=0.03)


def test_a_seed_repeats_whatever_the_threads():
    one, three, other = (nm.sample((400, 400), sweeps=5, rng=rng, workers=n) for rng, n in ((4, 1), (4, 3), (5, 1)))
    np.testing.assert_array_equal(one, three)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shape": (4, 0)}, "shape must be"),
        ({"shape": (10**6, 10**6)}, "GB of memory"),
        ({"temperature": 0}, "temperature must be"),
        ({"prior": "ising"}, "prior must be"),
        ({"neighbours": 6}, "neighbours needs 4 or 8"),
        ({"states": 1}, "states must be"),
        ({"rng": "x"}, "rng must be"),
        ({"spacing": (1, 2, 3)}, "spacing needs"),
        ({"start": np.zeros(3)}, "start must be"),
        ({"prior": nm.Prior(weights=np.ones(3))}, "weights has shape"),
        ({"prior": lambda: 0}, "1, 2 or 3 numbers"),
        ({"prior": lambda d: stats.norm.pdf(d)}, "Numba can compile"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nm.sample(**{"shape": (4, 5)} | arguments)
