"""First guesses for the holes in images on the last `ndim` axes of an array, which are NaN there."""

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Bools, Floats
from napari_markov.inference.regions import nearest_inside


def filled(observed: Floats, ndim: int) -> tuple[Floats, float]:
    """Holes take the nearest value in their own image. Also how deep the deepest is, in pixels."""
    holes: Bools = np.isnan(observed)
    if not holes.any():
        return observed, 0
    guess, depth = np.nan_to_num(observed), 1.0
    for index in np.ndindex(observed.shape[:-ndim]):
        own = holes[index]
        if own.any() and not own.all():
            at = np.flatnonzero(own)
            nearest = nearest_inside(~own).ravel()[at]
            guess[index].flat[at] = guess[index].flat[nearest]
            apart = np.subtract(np.unravel_index(at, own.shape), np.unravel_index(nearest, own.shape))
            depth = max(depth, float(np.sqrt((apart**2).sum(axis=0).max())))
    return guess, depth


def halved(observed: Floats, ndim: int) -> Floats:
    """The means of blocks of two a side. A partly empty one is off centre, so it counts only far from whole ones."""
    present = ~np.isnan(observed)
    sums = np.array([np.where(present, observed, 0), present], np.float32)
    for axis in range(-ndim, 0):
        if sums.shape[axis] > 1:
            along = np.moveaxis(sums, axis, 0)
            sums = along[::2].copy("K")
            sums[: len(along) // 2] += along[1::2]
            sums = np.moveaxis(sums, 0, axis)
    totals, counts = sums
    whole = counts == 2 ** sum(length > 1 for length in observed.shape[-ndim:])
    kept = whole | ((counts > 0) & ~ndimage.maximum_filter(whole, 3, axes=tuple(range(-ndim, 0))))
    means = np.full(totals.shape, np.nan, np.float32)
    np.divide(totals, counts, out=means, where=kept)
    return means


def doubled(coarse: Floats, shape: tuple[int, ...]) -> Floats:
    """From a halved array back to this shape, linearly."""
    for axis, length in enumerate(shape):
        if coarse.shape[axis] < length:
            own = np.arange(length) // 2
            beside = own + np.where(np.arange(length) % 2, 1, -1)
            coarse = 0.75 * coarse.take(own, axis) + 0.25 * coarse.take(beside, axis, mode="clip")
    return coarse
