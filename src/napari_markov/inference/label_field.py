"""Labels under a smoothness prior, where each voxel hears only the sum of its neighbours' beliefs."""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.jit import kernel, unsigned
from napari_markov.core.job import Job


class LabelField:
    """Over the voxels inside a mask, in the order of a chequerboard: no two in one half are neighbours."""

    def __init__(self, inside: Bools, voxel: Array, labels: int, job: Job) -> None:
        z, y, x = np.ix_(*(np.arange(length).astype(np.uint8) for length in inside.shape))
        black = ((z + y) & 1) == (x & 1)
        padded = np.pad(inside, 1)  # so that every voxel has neighbours, which outside believe nothing

        def indices(is_black: bool) -> tuple[Array, Array]:
            own = inside & (black == is_black)
            return np.flatnonzero(own), np.flatnonzero(np.pad(own, 1))

        voxels, places = zip(*job.map(indices, (True, False)), strict=True)
        self.voxels, self._places = job.map(np.concatenate, (voxels, places))  # flat indices
        self.middle = voxels[0].size
        self._beliefs = np.zeros((padded.size, labels), np.float32)
        axes = np.greater(inside.shape, 1)
        self._steps = np.array(padded.strides)[axes]
        self._weights = (1 / voxel[axes] / max(np.sum(2 / voxel[axes]), 1)).astype(np.float32)

    def heard(self, which: slice | Array) -> Floats:
        """For each label and each of these voxels, the weighted mean of the neighbours' beliefs."""
        return neighbour_sums(self._beliefs, self._places[which], self._steps, self._weights)

    def tell(self, which: slice, beliefs: Floats) -> None:
        write_beliefs(self._beliefs, self._places[which], np.ascontiguousarray(beliefs))


@kernel
def neighbour_sums(beliefs: Floats, places: Array, steps: Array, weights: Floats) -> Floats:
    sums = np.zeros((beliefs.shape[1], places.size), np.float32)
    for label in range(len(sums)):
        for axis in range(steps.size):
            step, weight = steps[axis], weights[axis]
            for k in range(places.size):
                sums[label, k] += weight * (
                    beliefs[unsigned(places[k] - step), label] + beliefs[unsigned(places[k] + step), label]
                )
    return sums


@kernel
def write_beliefs(beliefs: Floats, places: Array, new: Floats) -> None:
    for k in range(places.size):
        for label in range(len(new)):
            beliefs[unsigned(places[k]), label] = new[label, k]
