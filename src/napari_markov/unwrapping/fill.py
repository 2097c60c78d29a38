"""No-data that a processor stored as one exact value, without saying so."""

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.inference.regions import label_regions

_MIN_PIXELS = 64
_MIN_CORES = 12  # pixels amid their own value that such a region has, unless it is a thin line
_CANDIDATES = 3
_VARYING = 0.75  # the share of steps beside the region that must not be zero
_ABRUPT = 0.5  # a natural plateau's rim is a far smaller step than the next one out
_RARE = 1e-3  # where neighbours are equal less often than this, any two equal to the fill are fill


def find_fill(values: Array, valid: Bools) -> Bools | None:
    """Large connected regions of one value amid varying data, if the plane has any."""
    same = values[:, 1:] == values[:, :-1]
    if np.count_nonzero(same & valid[:, 1:]) < _MIN_PIXELS // 2:
        return None
    cores = same[1:] & same[:-1] & (values[1:, 1:] == values[:-1, 1:]) & valid[1:, 1:]
    candidates, counts = np.unique(values[1:, 1:][cores], return_counts=True)
    fill = np.zeros(values.shape, bool)
    for index in np.argsort(-counts)[:_CANDIDATES]:
        if counts[index] < _MIN_CORES:
            break
        equal = values == candidates[index]
        groups, _ = label_regions(equal)
        members = groups[equal]
        sizes = np.bincount(members)[members]
        large = np.zeros(values.shape, bool)
        large[equal] = sizes >= _MIN_PIXELS
        others = valid & ~equal
        if _stands_out(values, large, others):
            by_chance = np.count_nonzero(same & others[:, 1:]) > _RARE * np.count_nonzero(others)
            fill[equal] = sizes >= (_MIN_PIXELS if by_chance else 2)
    return fill if fill.any() else None


def _stands_out(values: Array, region: Bools, others: Bools) -> bool:
    rims, nexts = [], []
    for inner, rim, outer in ((np.s_[:-2], np.s_[1:-1], np.s_[2:]), (np.s_[2:], np.s_[1:-1], np.s_[:-2])):
        for image, within, beyond in ((values, region, others), (values.T, region.T, others.T)):
            leaving = within[inner] & beyond[rim] & beyond[outer]
            rims.append(image[rim][leaving] - image[inner][leaving])
            nexts.append(image[outer][leaving] - image[rim][leaving])
    rim_steps, next_steps = abs(np.concatenate(rims)), abs(np.concatenate(nexts))
    if np.count_nonzero(next_steps) <= _VARYING * next_steps.size:
        return False
    return bool(np.median(rim_steps) > _ABRUPT * np.median(next_steps))
