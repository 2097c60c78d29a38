"""Separate regions of a grid: which are neighbours, and integer offsets that make them agree."""

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import kernel

_UNCLAIMED, _OUTSIDE = -1, -2


def label_regions(inside: Bools) -> tuple[Ints, int]:
    """Number the regions that are connected along the axes, from one, and count them."""
    regions, count = ndimage.label(inside)
    return np.asarray(regions, np.int32), int(count)


def region_sizes(regions: Ints, count: int) -> Ints:
    """Counted by runs, of which there are far fewer than pixels."""
    flat = regions.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    return np.bincount(flat[ends], np.diff(ends, prepend=-1), count + 1).astype(np.int32)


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


def agree_on_offsets(count: int, near: Array, far: Array, gaps: Array, weights: Array) -> Array:
    """An offset for each of `count` regions, from weighted votes that ``offset[far] - offset[near] == gap``.

    The best supported claims are granted first, unless they contradict earlier ones (Kruskal's spanning tree).
    """
    flip = near > far
    votes = np.stack([np.minimum(near, far), np.maximum(near, far), np.where(flip, -gaps, gaps)]).astype(np.int64)
    order = np.lexsort(votes)
    votes = votes[:, order]
    firsts = np.flatnonzero(np.diff(votes, prepend=-1).any(axis=0))
    support = np.add.reduceat(weights[order], firsts)
    parent, offset = list(range(count)), [0] * count

    def root(region: int) -> int:
        """Also makes the region's offset relative to that root."""
        chain = []
        while parent[region] != region:
            chain.append(region)
            region = parent[region]
        for link in reversed(chain):
            offset[link] += offset[parent[link]]
            parent[link] = region
        return region

    for a, b, gap in votes[:, firsts[np.argsort(-support, kind="stable")]].T.tolist():
        root_a, root_b = root(a), root(b)
        if root_a != root_b:
            parent[root_b], offset[root_b] = root_a, gap + offset[a] - offset[b]
    for region in range(count):
        root(region)
    return np.array(offset, np.int32)
