"""Connected components in SNAPHU's convention: numbered from one by falling size, and zero where unreliable."""

import numpy as np

from napari_markov.core.arrays import Bools, Ints
from napari_markov.inference.regions import label_regions, region_sizes

_MIN_PIXELS, _MIN_SHARE = 100, 0.01  # a smaller island may be a chance pattern in noise, unless the image is tiny


def number_components(reliable: Bools, wrap_around: tuple[int, ...] = ()) -> Ints:
    if reliable.all():
        return np.ones(reliable.shape, np.int32)
    regions, count = label_regions(reliable)
    if wrap_around:
        regions = _join_across_ends(regions, count, wrap_around)
    sizes = region_sizes(regions, count)
    sizes[0] = 0
    order = np.argsort(-sizes, kind="stable")
    order = order[sizes[order] >= max(min(_MIN_PIXELS, _MIN_SHARE * reliable.size), 1)]
    numbers = np.zeros(count + 1, np.int32)
    numbers[order] = np.arange(1, order.size + 1)
    return numbers.take(regions)


def _join_across_ends(regions: Ints, count: int, axes: tuple[int, ...]) -> Ints:
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    first, last = (np.concatenate([regions.take(end, axis) for axis in axes]) for end in (0, -1))
    both = (first > 0) & (last > 0)
    links = coo_array((np.ones(both.sum()), (first[both], last[both])), shape=(count + 1, count + 1))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][regions], np.int32)
