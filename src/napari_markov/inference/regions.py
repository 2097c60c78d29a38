"""Separate regions of a grid: what they hold, and which are neighbours."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import kernel, unsigned
from napari_markov.inference.offsets import find_leader

_UNCLAIMED, _OUTSIDE = -1, -2


class Runs(NamedTuple):
    """The regions that are connected along the axes, as stretches of rows. There are far fewer of those than pixels."""

    starts: Ints  # flat indices
    stops: Ints
    regions: Ints  # from one

    def sizes(self) -> Array:
        return np.bincount(self.regions, self.stops - self.starts, 1)


def runs_of(inside: Bools) -> Runs:
    """Of a plane or a volume."""
    return find_runs(np.require(inside, bool, ["C", "W"]).reshape((1, 1, *inside.shape)[-3:]))


def label_regions(inside: Bools) -> tuple[Ints, int]:
    """Number the regions that are connected along the axes, from one, and count them."""
    runs, regions = runs_of(inside), np.zeros(inside.shape, np.int32)
    paint_runs(runs, regions.ravel())
    return regions, int(runs.regions.max(initial=0))


def region_sizes(regions: Ints, count: int) -> Ints:
    flat = regions.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    return np.bincount(flat[ends], np.diff(ends, prepend=-1), count + 1).astype(np.int32)


@kernel
def find_runs(inside: Bools) -> Runs:
    planes, rows, columns = inside.shape
    ends, firsts, count = (
        np.empty(planes * rows * (columns + 1) + 1, np.int32),
        np.zeros(planes * rows + 1, np.int32),
        0,
    )
    flat = inside.ravel()
    for line in range(planes * rows):
        previous = False
        for at in range(unsigned(line * columns), unsigned((line + 1) * columns)):
            ends[unsigned(count)] = at
            count += flat[at] != previous
            previous = flat[at]
        ends[count] = (line + 1) * columns
        count += previous
        firsts[line + 1] = count // 2
    starts, stops = ends[:count:2].copy(), ends[1:count:2].copy()
    leaders, unused = np.arange(starts.size, dtype=np.int32), np.zeros(starts.size, np.int32)
    for line in range(planes * rows):
        for back in (1 if line % rows else 0, rows if line >= rows else 0):
            own, other, apart = firsts[line], firsts[line - back], back * columns
            while back and own < firsts[line + 1] and other < firsts[line - back + 1]:
                if starts[own] < stops[other] + apart and starts[other] + apart < stops[own]:
                    a, b = find_leader(leaders, unused, own), find_leader(leaders, unused, other)
                    leaders[max(a, b)] = min(a, b)
                if stops[own] < stops[other] + apart:
                    own += 1
                else:
                    other += 1
    count = 0
    for run in range(starts.size):  # a leader comes before all that it leads, so it has its number by then
        count += leaders[run] == run
        leaders[run] = count if leaders[run] == run else leaders[leaders[run]]
    return Runs(starts, stops, leaders)


@kernel
def paint_runs(runs: Runs, flat: Ints) -> None:
    for run in range(runs.starts.size):
        flat[runs.starts[run] : runs.stops[run]] = runs.regions[run]


def nearest_inside(inside: Bools) -> Ints:
    """For each pixel, the flat index of the nearest one `inside`, in steps along the axes. There must be one."""
    indices = np.arange(inside.size, dtype=np.int32).reshape(inside.shape)
    owners = np.pad(np.where(inside, indices, np.int32(_UNCLAIMED)), 1, constant_values=_OUTSIDE)
    strides = np.array(owners.strides) // owners.itemsize
    _claim(owners.ravel(), np.concatenate([strides, -strides]))
    return owners[(slice(1, -1),) * inside.ndim]


@kernel
def _claim(owners: Ints, steps: Array) -> None:
    """A breadth-first search from every owned pixel at once."""
    queue = np.empty(owners.size, np.int32)
    count = 0
    for at in range(owners.size):
        if owners[at] == _UNCLAIMED:
            for step in steps:
                if owners[at + step] >= 0 and owners[at] == _UNCLAIMED:
                    owners[at] = _OUTSIDE - 1 - owners[at + step]  # held back, so that this pass claims one layer only
                    queue[count] = at
                    count += 1
    for index in range(count):
        owners[queue[index]] = _OUTSIDE - 1 - owners[queue[index]]
    index = 0
    while index < count:
        at = queue[index]
        index += 1
        for step in steps:
            if owners[at + step] == _UNCLAIMED:
                owners[at + step] = owners[at]
                queue[count] = at + step
                count += 1


def facing_pairs(regions: Ints, nearest: Ints) -> tuple[Array, Array]:
    """The flat indices of pixels of different regions that face each other across the middle of a gap."""
    territory = regions.ravel()[nearest]
    near, far = [], []
    for axis in range(regions.ndim):
        owner, region = np.moveaxis(nearest, axis, 0), np.moveaxis(territory, axis, 0)
        frontier = region[1:] != region[:-1]
        near.append(owner[:-1][frontier])
        far.append(owner[1:][frontier])
    return np.concatenate(near), np.concatenate(far)
