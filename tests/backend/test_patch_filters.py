"""The vector kernels against plain NumPy."""

from functools import reduce

import numba
import numpy as np
import pytest
from scipy import fft, linalg, ndimage, special

from napari_markov.core.job import Job
from napari_markov.inference.bessel import scaled_bessel
from napari_markov.inference.conditional_mean import conditional_mean
from napari_markov.inference.patch_groups import Grouping, filter_groups
from napari_markov.inference.patches import corners, flatten, view
from napari_markov.inference.sliding_dct import shrink_patches


def box(corner, patch):
    return tuple(slice(start, start + side) for start, side in zip(corner, patch, strict=True))


def test_bessel_functions():
    points = np.float32(np.r_[0, np.geomspace(1e-3, 1e6, 500)])
    ours = numba.njit(lambda points: [scaled_bessel(x) for x in points])(points)
    np.testing.assert_allclose(ours, np.c_[special.i0e(points), special.i1e(points)], rtol=2e-5)


@pytest.mark.parametrize(("shape", "patch"), [((5, 7, 70), (4, 4, 4)), ((1, 40, 9), (1, 8, 8)), ((3, 6, 6), (2, 5, 5))])
def test_wiener_shrinkage_of_sliding_patches(rng, shape, patch):
    data, pilot = rng.standard_normal((2, *shape))
    total, weight = np.zeros((2, *shape))
    for corner in np.ndindex(*np.subtract(shape, patch) + 1):
        power = fft.dctn(pilot[box(corner, patch)], norm="ortho") ** 2
        gain = power / (power + 1)
        gain[0, 0, 0] = 1
        trust = 1 / np.sum(gain**2)
        total[box(corner, patch)] += trust * fft.idctn(gain * fft.dctn(data[box(corner, patch)]))
        weight[box(corner, patch)] += trust
    ours = shrink_patches(flatten(data), flatten(pilot), shape, list(map(np.eye, patch)), 1, Job())
    np.testing.assert_allclose(view(ours, shape), total / weight, atol=1e-4)


def test_conditional_mean(rng):
    data, pilot = rng.standard_normal((2, 4, 70, 19)).astype(np.float32)
    means, expected = ndimage.uniform_filter(pilot, 3, mode="nearest"), np.empty_like(data)
    for voxel in np.ndindex(data.shape):
        near = tuple(slice(max(at - reach, 0), at + reach + 1) for at, reach in zip(voxel, (1, 2, 3), strict=True))
        squares = (pilot[near] - pilot[voxel]) ** 2 + 3 * (means[near] - means[voxel]) ** 2
        expected[voxel] = np.average(data[near], weights=np.maximum(1 - squares / 1.5**2, 0) ** 4)
    np.testing.assert_allclose(conditional_mean(data, pilot, (1, 2, 3), 1.5, Job()), expected, atol=1e-4)


@pytest.mark.parametrize("correlation", [0, 0.3])
def test_groups_get_their_posterior_means(rng, correlation):
    shape, patch, members = (4, 7, 12), (2, 3, 3), 25
    data, pilot = rng.standard_normal((2, *shape))
    along = [linalg.toeplitz(np.r_[1, correlation, 0][:side]) for side in patch]
    noise, places = reduce(np.kron, along), list(np.ndindex(*np.subtract(shape, patch) + 1))
    noisy, guide = (np.array([image[box(at, patch)].ravel() for at in places]) for image in (data, pilot))
    total, weight = np.zeros((2, *shape))
    for start in np.stack(np.meshgrid(*map(corners, shape, patch, (2, 2, 2))), axis=-1).reshape(-1, 3):
        group = np.argsort(((guide - guide[places.index(tuple(start))]) ** 2).sum(axis=1))[:members]
        both = np.cov(guide[group].T, bias=True) + noise
        clean = noisy[group] - (noisy[group] - noisy[group].mean(axis=0)) @ np.linalg.solve(both, noise)
        trust = 1 / (1 + np.maximum(1 - 1 / np.diag(np.linalg.cholesky(both)) ** 2, 0).sum())
        for member, values in zip(group, clean, strict=True):
            total[box(places[member], patch)] += trust * values.reshape(patch)
            weight[box(places[member], patch)] += trust
    grouping = Grouping((9, 9, 8), (2, 2, 2), members)
    ours = filter_groups(flatten(data), flatten(pilot), np.ones(shape, bool), along, grouping, 0, Job())
    np.testing.assert_allclose(view(ours, shape), total / weight, atol=1e-3)
