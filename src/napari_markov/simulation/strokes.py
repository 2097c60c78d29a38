"""Strokes that a program draws from the truth."""

from math import tau

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_markov.core.arrays import Array


def scribble(truth: Array, rng: Generator, count: int = 3, length: float = 0.2) -> Array:
    """On each class of a plane's labels, this many arcs that keep clear of its edge. Their length is at most this share
    of the plane's side, and with none they are single pixels. Label 0 gets no strokes."""
    seeds, side = np.zeros(truth.shape, np.uint8), max(truth.shape)
    steps = np.arange(int(length * side / 2) + 1)
    for label in np.unique(truth[truth > 0]):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))
        inside = depth >= np.clip(0.3 * depth.max(), 1, 8)
        odds = inside * np.sqrt(depth)
        for _ in range(count):
            if not odds.any():
                break
            start = np.unravel_index(rng.choice(odds.size, p=odds.ravel() / odds.sum()), odds.shape)
            arcs = []
            for heading, bend in zip(rng.uniform(0, tau, 6), rng.normal(0, 3 / side, 6), strict=True):
                halves = []
                for sign in (1, -1):
                    path = np.cumsum(sign * np.exp(1j * (heading + sign * bend * steps)) * (steps > 0))
                    points = np.rint([start[0] + path.imag, start[1] + path.real]).astype(int)
                    flat = np.ravel_multi_index(tuple(points), inside.shape, mode="clip")
                    halves.append(points[:, np.logical_and.accumulate(inside.ravel()[flat])])
                arcs.append(np.concatenate(halves, axis=1))
            seeds[tuple(max(arcs, key=np.size) - 1)] = label
            odds = inside * np.sqrt(depth) * ndimage.distance_transform_edt(np.pad(seeds != label, 1)) ** 2
        if side > 200 and length:
            seeds[ndimage.binary_dilation(seeds == label) & (truth == label)] = label
    return seeds


def scribble_slices(truth: Array, axis: int, rng: Generator, count: int = 3) -> Array:
    """Strokes on three slices of a volume."""
    seeds = np.zeros(truth.shape, np.uint8)
    for share in (0.35, 0.5, 0.65):
        index = int(share * truth.shape[axis])
        np.moveaxis(seeds, axis, 0)[index] = scribble(truth.take(index, axis), rng, count)
    return seeds
