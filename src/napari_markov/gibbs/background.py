"""Exact zeros around the data, which belong to no class."""

from collections.abc import Sequence

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.inference.regions import label_regions, region_sizes

_SMALLEST = 9  # pixels; rounded noise makes lone zeros


def has_fewer_levels(channels: Sequence[Array], valid: Bools, classes: int) -> bool:
    """Than classes, without the zeros. They are then a class."""
    blank = _blank(channels, valid)
    if blank.all() or not blank.any():
        return False
    values = channels[0][~blank]
    return np.unique(values[:: values.size // 1000 | 1]).size < classes and np.unique(values).size < classes


def without_background(channels: Sequence[Array], valid: Bools, anywhere: bool = False) -> Bools:
    """Less the regions of exact zeros that reach the edge or no-data. A tile cannot tell, and takes them `anywhere`."""
    blank = _blank(channels, valid)
    if not blank.any():
        return valid
    regions, count = label_regions(blank)
    is_background = np.full(count + 1, anywhere)
    for axis in np.flatnonzero(np.greater(regions.shape, 1)):
        is_background[regions.take([0, -1], axis)] = True
    is_background[regions[~valid]] = True
    is_background &= region_sizes(regions, count) >= _SMALLEST
    is_background[0] = False
    return np.asarray(valid & ~is_background[regions])


def _blank(channels: Sequence[Array], valid: Bools) -> Bools:
    return np.asarray(np.logical_and.reduce([channel == 0 for channel in channels]) | ~valid)
