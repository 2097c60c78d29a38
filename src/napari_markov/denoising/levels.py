"""The kind of noise in an image, and its level."""

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Floats
from napari_markov.denoising.blocks import Blocks
from napari_markov.denoising.magnitude import Magnitude

_ROUNDS = 6
_OUTLIER = 3  # times the variance; a block's fine power is clipped there
_MAP_SIGMA = {2: 16.0, 3: 9.0}  # voxels, in a plane and in a volume
_UNEVEN = 1.3  # the ratio of high to low levels from which they are more than chance and texture
_DARK = 4  # deviations; above it Rician noise is as good as Gaussian
_FLOORED = 1.5  # a magnitude's mean is never below 1.9 deviations
_PROPORTIONAL = 0.7  # the slope of log deviation on log mean: one for speckle, a half for photons
_MISMATCH = 0.4  # in log deviation over the whole range; anatomy too is rougher where it is bright, but by less
_WIDE_RANGE, _GRAINY = 0.25, 0.15  # the spread of log means that shows that slope; deviation over mean


def tell_noise(blocks: Blocks, lowest: float, zeroed_background: bool) -> str:
    """Speckle grows with the signal. Of the other two, only a magnitude is never negative and has a floor."""
    usable = blocks.usable & (blocks.fine > 0)
    if lowest < 0 or not usable.any():
        return "gaussian"
    mean, deviation = blocks.mean[usable], np.sqrt(blocks.fine[usable])
    level, scatter = np.log(mean), np.log(deviation)
    if np.median(deviation / mean) > 0.03:
        dark, bright = level <= np.quantile(level, 0.2), level >= np.quantile(level, 0.8)
        rise = np.median(level[bright]) - np.median(level[dark])
        slope = (np.median(scatter[bright]) - np.median(scatter[dark])) / max(rise, 1e-9)
        if slope > max(_PROPORTIONAL, 1 - _MISMATCH / max(rise, 1e-9)) and rise > _WIDE_RANGE:
            return "speckle"
        if rise <= 2 * _WIDE_RANGE and np.median(deviation / mean) > _GRAINY and slope > _PROPORTIONAL / 2:
            return "speckle"
    darkest = np.quantile(mean, 0.02) / np.median(deviation[mean <= np.quantile(mean, 0.05)])
    return "rician" if darkest > _FLOORED and (darkest < _DARK or zeroed_background) else "gaussian"


def looks_like_decibels(values: Array) -> bool:
    """Calibrated backscatter lies well below zero, and above any radar's noise floor."""
    low, middle, high = np.percentile(values[:: values.size // 10_000 | 1], (2, 50, 98)) if values.size else (0, 0, 0)
    return bool(low > -60 and -35 < middle < -3 and 3 < high - low < 60)


def even_variance(blocks: Blocks, magnitude: Magnitude | None = None, choosy: bool = True) -> float:
    """One variance for the image. Choosing blocks by their detail is unbiased only while the two bands differ."""
    usable = blocks.usable & (blocks.fine > 0)
    if not usable.any():
        return 0.0
    fine, middle, mean = blocks.fine[usable], blocks.middle[usable], blocks.mean[usable]
    variance = np.median(fine)
    for _ in range(_ROUNDS if choosy else 0):
        power, weights = _evidence(fine, middle, mean, variance, magnitude)
        variance = np.average(power, weights=weights)
    return float(variance)


def estimate_sigma(blocks: Blocks, shape: tuple[int, ...], magnitude: Magnitude | None) -> float | Floats:
    """One number, or a map where the level clearly varies."""
    overall = even_variance(blocks, magnitude)
    if overall == 0:
        return 0.0
    usable, variance = blocks.usable & (blocks.fine > 0), np.full(blocks.mean.shape, overall)
    sigmas = np.divide(_MAP_SIGMA[3 if blocks.side[0] > 1 else 2], blocks.step)
    for _ in range(_ROUNDS):
        power, weights = _evidence(blocks.fine, blocks.middle, blocks.mean, variance, magnitude)
        total, weight = (
            ndimage.gaussian_filter(usable * each, sigmas, mode="constant", truncate=3)
            for each in (weights * power, weights)
        )
        prior = 0.002 * weight.max()  # where no block has a say, the overall level
        variance = (total + prior * overall) / (weight + prior)
    low, high = np.sqrt(np.quantile(variance[usable], (0.05, 0.95)))
    if high < _UNEVEN * low:
        return float(np.sqrt(overall))
    sigma: Floats = np.sqrt(variance, dtype=np.float32)
    for axis, (length, side, step) in enumerate(zip(shape, blocks.side, blocks.step, strict=True)):
        place = np.clip((np.arange(length) - (side - 1) / 2) / step, 0, sigma.shape[axis] - 1)
        below = place.astype(int)
        share = np.expand_dims((place - below).astype(np.float32), [other for other in range(3) if other != axis])
        sigma = sigma.take(below, axis) * (1 - share) + sigma.take(below + 1, axis, mode="clip") * share
    return sigma


def _evidence(
    fine: Array, middle: Array, mean: Array, variance: Array | float, magnitude: Magnitude | None
) -> tuple[Array, Array]:
    """Each block's estimate of the variance, and its weight: less the more detail it has beyond that much noise."""
    seen = 1 if magnitude is None else magnitude.variance(mean / np.sqrt(variance))
    detail = np.minimum(middle / (seen * variance), 1e6)
    return np.minimum(fine / seen, _OUTLIER * variance), 1 / (1 + detail**6)
