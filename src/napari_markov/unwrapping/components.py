"""Connected components in SNAPHU's convention: numbered from one by falling size, and zero where unreliable."""

import numpy as np

from napari_markov.core.arrays import Bools, Ints
from napari_markov.inference.offsets import leaders_of
from napari_markov.inference.regions import paint_runs, runs_of

_MIN_PIXELS, _MIN_SHARE = 100, 0.01  # a smaller island may be a chance pattern in noise, unless the image is tiny


def number_components(reliable: Bools, wrap_around: tuple[int, ...], components: Ints) -> None:
    """Into a contiguous array of zeros."""
    runs = runs_of(reliable)
    if wrap_around:
        paint_runs(runs, components.ravel())
        runs = runs._replace(regions=_join_across_ends(components, runs.sizes().size, wrap_around)[runs.regions])
    sizes = runs.sizes()
    order = np.argsort(-sizes, kind="stable")
    order = order[sizes[order] >= max(min(_MIN_PIXELS, _MIN_SHARE * reliable.size), 1)]
    numbers = np.zeros(sizes.size, np.int32)
    numbers[order] = np.arange(1, order.size + 1)
    paint_runs(runs._replace(regions=numbers[runs.regions]), components.ravel())


def _join_across_ends(regions: Ints, count: int, axes: tuple[int, ...]) -> Ints:
    """For each region, one that stands for all that it meets."""
    first, last = (np.concatenate([regions.take(end, axis).ravel() for axis in axes]) for end in (0, -1))
    both = (first > 0) & (last > 0)
    return leaders_of(count, first[both], last[both])
