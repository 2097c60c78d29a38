"""k-means without chance. Coordinates come first."""

import numpy as np
from scipy.cluster.vq import vq

from napari_markov.core.arrays import Array

_ROUNDS = 15


def spread_along(points: Array, levels: Array) -> Array:
    """For each level of the first coordinate, the mean of the points nearest to it there."""
    order = np.argsort(points[0], kind="stable")
    ranks, reach = np.searchsorted(points[0, order], levels), max(points.shape[1] // 200, 1)
    centres = np.array([points[:, order[max(rank - reach, 0) : rank + reach]].mean(axis=1) for rank in ranks])
    centres[:, 0] = levels
    return centres


def k_means(points: Array, count: int) -> tuple[Array, Array]:
    """The centres, as rows, and each point's. The best of three starts: by rank, by range, and far apart."""
    rows = np.ascontiguousarray(points.T)
    low, high = np.quantile(points, (0.002, 0.998), axis=1)
    tame, far = np.clip(rows, low, high), [np.median(rows, axis=0)]
    while len(far) < count:
        far.append(tame[vq(tame, np.array(far))[1].argmax()])
    by_rank = spread_along(points, np.quantile(points[0], (np.arange(count) + 0.5) / count))
    outcomes = []
    for centres in (by_rank, spread_along(points, np.linspace(low[0], high[0], count)), np.array(far)):
        for _ in range(_ROUNDS):
            owners, distances = vq(rows, centres)
            sizes = np.bincount(owners, minlength=count)[:, None]
            sums = np.array([np.bincount(owners, row, count) for row in points]).T
            centres = np.where(sizes, sums / np.maximum(sizes, 1), centres)
        outcomes.append((np.sum(distances**2), centres, owners))
    return min(outcomes, key=lambda outcome: outcome[0])[1:]
