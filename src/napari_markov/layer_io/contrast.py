"""Contrast limits from a sample of an image."""

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.core.lazy import is_lazy
from napari_markov.core.samples import thinned
from napari_markov.files.chunks import glance
from napari_markov.files.scan import Scan

_SAMPLES = 100_000
_THUMBNAIL = 2**22


def thumbnail(scan: Scan) -> Array:
    """The data, or as much of a lazy scan as is quick to read."""
    if not is_lazy(scan.data):
        return scan.data
    coarsest = (scan.data, *scan.levels)[-1]
    return np.asarray(coarsest) if coarsest.size <= _THUMBNAIL else glance(coarsest)


def contrast_limits(data: Array, outliers: float = 0.2) -> tuple[float, float]:
    """The range without this percentage at each end, so that a few bright targets do not darken the rest."""
    sample = thinned(data, _SAMPLES).astype(float)
    sample = sample[np.isfinite(sample)]
    if not sample.size:
        return 0, 1
    low, high = np.percentile(sample, (outliers, 100 - outliers))
    if low == high:
        low, high = sample.min(), sample.max()
    return float(low), float(high if high > low else low + max(1, abs(low)))
