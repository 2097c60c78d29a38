"""Exact zeros around the data, which belong to no class."""

from collections.abc import Sequence

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.samples import thinned
from napari_markov.inference.regions import label_regions, region_sizes

_SMALLEST = 9  # pixels; rounded noise makes lone zeros


def has_fewer_levels(channels: Sequence[Array], valid: Bools, classes: int) -> bool:
    """Than classes, without the zeros. They are then a class."""
    blank = _blank(channels, valid)
    if blank.all() or not blank.any():
        return False
    values = channels[0][~blank]
    return np.unique(thinned(values, 1000)).size < classes and np.unique(values).size < classes


def without_background(channels: Sequence[Array], valid: Bools) -> Bools:
    """Less the regions of exact zeros that reach the edge or no-data."""
    edges = [(axis, end) for axis, length in enumerate(valid.shape) for end in (0, -1) if length > 1]
    regions, sizes, is_open = blank_regions(channels, valid, edges)
    return valid if sizes.size == 1 else np.asarray(valid & ~is_background(sizes, is_open)[regions])


def blank_regions(
    channels: Sequence[Array], valid: Bools, edges: Sequence[tuple[int, int]]
) -> tuple[Ints, Ints, Bools]:
    """Of zeros and no-data; their sizes; and which reach no-data or one of these ends of the axes."""
    regions, count = label_regions(_blank(channels, valid))
    is_open = np.zeros(count + 1, bool)
    if not count:
        return regions, np.zeros(1, np.int32), is_open
    for axis, end in edges:
        is_open[regions.take(end, axis)] = True
    is_open[regions[~valid]] = True
    is_open[0] = False
    return regions, region_sizes(regions, count), is_open


def is_background(sizes: Array, is_open: Bools) -> Bools:
    return np.asarray(is_open & (sizes >= _SMALLEST))


def _blank(channels: Sequence[Array], valid: Bools) -> Bools:
    return np.asarray(np.logical_and.reduce([channel == 0 for channel in channels]) | ~valid)
