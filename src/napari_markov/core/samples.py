"""Even samples of an array, from which to estimate what is global."""

import numpy as np

from napari_markov.core.arrays import Array, Bools


def thinned(array: Array, count: int) -> Array:
    """About this many values, or all. An odd step does not keep to a few columns of most images."""
    return array.flat[:: array.size // count | 1]


def even_sample(where: Bools, count: int) -> Array:
    """The flat indices of about this many pixels, or of all."""
    step = int(np.count_nonzero(where)) // count | 1
    while np.gcd(step, where.size) > 1:  # or it would keep to a few columns
        step += 2
    chosen = np.flatnonzero(where.ravel()[::step]) * step
    return chosen if chosen.size else np.flatnonzero(where)
