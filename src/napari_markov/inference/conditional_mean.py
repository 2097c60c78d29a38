"""The mean of the data at nearby voxels whose neighbourhoods look alike: a Parzen estimate of the conditional mean.

A neighbourhood is summed up by a pilot estimate's value and its local mean.
"""

from itertools import product

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, kernel
from napari_markov.core.job import Job
from napari_markov.core.vectors import NARROW, at_least, load_narrow, narrow, store
from napari_markov.inference.elementary import ONE, ZERO
from napari_markov.inference.patches import Triple

_MEAN_WEIGHT = 3**0.5  # the local mean is less noisy than the value, so it counts for more
_FAR = 1e18  # a feature beyond the border, like no other
_ROWS = 64


def conditional_mean(data: Floats, pilot: Floats, radius: Triple, width: float, job: Job) -> Floats:
    """`width` is the distance between neighbourhoods at which the weight reaches zero."""
    result = np.empty(data.shape, np.float32)
    depth, height, _ = data.shape

    def fill(start: tuple[int, int]) -> None:
        core = tuple(
            slice(first, min(first + side, length))
            for first, side, length in zip(start, sides, data.shape, strict=False)
        )
        reach = tuple(slice(max(own.start - r - 1, 0), own.stop + r + 1) for own, r in zip(core, radius, strict=False))
        guide = pilot[reach] / f32(width)
        padded = np.full((3, *guide.shape[:2], guide.shape[2] + 2 * radius[2] + NARROW), _FAR, np.float32)
        inner = padded[..., radius[2] : radius[2] + guide.shape[2]]
        inner[0], inner[1], inner[2] = (
            data[reach],
            guide,
            ndimage.uniform_filter(guide, 3, mode="nearest") * _MEAN_WEIGHT,
        )
        means = np.empty((*result[core].shape[:2], padded.shape[3]), np.float32)
        _average(padded, core[0].start - reach[0].start, core[1].start - reach[1].start, radius, data.shape[2], means)
        result[core] = means[..., : data.shape[2]]

    sides = _ROWS // 2, _ROWS
    job.map(fill, list(product(range(0, depth, sides[0]), range(0, height, sides[1]))))
    return result


@kernel
def _average(padded: Floats, first_z: int, first_y: int, radius: Triple, columns: int, means: Floats) -> None:
    _, depth, height, width = padded.shape
    plane = depth * height * width
    for z in range(first_z, first_z + means.shape[0]):
        for y in range(first_y, first_y + means.shape[1]):
            for x in range(0, columns, NARROW):
                here = (z * height + y) * width + x + radius[2]
                value, mean = load_narrow(padded, here + plane), load_narrow(padded, here + 2 * plane)
                total, weights = narrow(ZERO), narrow(ZERO)
                for other_z in range(max(z - radius[0], 0), min(z + radius[0] + 1, depth)):
                    for other_y in range(max(y - radius[1], 0), min(y + radius[1] + 1, height)):
                        row = (other_z * height + other_y) * width + x
                        for there in range(row, row + 2 * radius[2] + 1):
                            a, b = (
                                load_narrow(padded, there + plane) - value,
                                load_narrow(padded, there + 2 * plane) - mean,
                            )
                            weight = at_least(narrow(ONE) - a * a - b * b, ZERO)
                            weight *= weight
                            weight *= weight
                            total += weight * load_narrow(padded, there)
                            weights += weight
                store(means, ((z - first_z) * means.shape[1] + y - first_y) * width + x, total / weights)
