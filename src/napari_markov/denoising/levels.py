"""The kind of noise in an image, and its level."""

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.samples import thinned
from napari_markov.denoising.blocks import Blocks
from napari_markov.denoising.magnitude import Magnitude

_ROUNDS, _MAP_ROUNDS = 6, 3
_OUTLIER = 3  # times the variance; a block's fine power is clipped there
_MAP_SIGMA = {2: 11.0, 3: 6.0}  # voxels, in a plane and in a volume
_NEAR = 0.5  # of that, for the level against which detail is judged
_UNEVEN = 1.3  # the ratio of high to low levels from which they are more than chance and texture
_DARK = 4  # deviations; above it Rician noise is as good as Gaussian
_FLOORED = 1.5  # a magnitude's mean is never below 1.9 deviations
_PROPORTIONAL = 0.7  # the slope of log deviation on log mean: one for speckle, a half for photons
_SPECKLED = 0.12  # deviation over mean at 70 looks
_UNDERSHOOT = 0.1  # deviations; resampling and the subtraction of thermal noise leave values a little below zero
_SLIGHT_NEGATIVES, _STRAY_NEGATIVES = 0.02, 1e-4  # shares of the image
_TEXTURED, _CALM = 0.04, 0.14  # a region's mean block weight; it is a half in pure noise
_MISMATCH = 0.4  # in log deviation over the whole range; anatomy too is rougher where it is bright, but by less
_WIDE_RANGE, _GRAINY = 0.25, 0.15  # the spread of log means that shows that slope; deviation over mean


def tell_noise(blocks: Blocks, values: Array, has_background: bool) -> str:
    """Speckle grows with the signal. Of the other two, only a magnitude is never negative and has a floor."""
    usable = blocks.usable & (blocks.fine > 0) & (blocks.mean > 0)
    if not usable.any():
        return "gaussian"
    mean, deviation = blocks.mean[usable], np.sqrt(blocks.fine[usable])
    negative = values[values < 0]
    slight = not negative.size or -negative.mean() < _UNDERSHOOT * np.median(deviation)
    if negative.size > (_SLIGHT_NEGATIVES if slight else _STRAY_NEGATIVES) * values.size + 1:
        return "gaussian"
    level, scatter = np.log(mean), np.log(deviation)
    if np.median(deviation / mean) > _SPECKLED:
        dark, bright = level <= np.quantile(level, 0.2), level >= np.quantile(level, 0.8)
        rise = np.median(level[bright]) - np.median(level[dark])
        slope = (np.median(scatter[bright]) - np.median(scatter[dark])) / max(rise, 1e-9)
        if slope > max(_PROPORTIONAL, 1 - _MISMATCH / max(rise, 1e-9)) and rise > _WIDE_RANGE:
            return "speckle"
        if rise <= 2 * _WIDE_RANGE and np.median(deviation / mean) > _GRAINY and slope > _PROPORTIONAL / 2:
            return "speckle"
    dark_deviation = np.median(deviation[mean <= np.quantile(mean, 0.05)])
    darkest = np.quantile(mean, 0.02) / dark_deviation
    # Rounding to steps larger than the noise hides the floor.
    floored = darkest > _FLOORED or (not negative.size and values[values > 0].min() > dark_deviation)
    return "rician" if floored and (darkest < _DARK or has_background) else "gaussian"


def looks_like_decibels(values: Array) -> bool:
    """Calibrated backscatter lies well below zero, and above any radar's noise floor."""
    low, middle, high = np.percentile(thinned(values, 10_000), (2, 50, 98)) if values.size else (0, 0, 0)
    return bool(low > -60 and -35 < middle < -3 and 3 < high - low < 60)


def even_variance(blocks: Blocks, magnitude: Magnitude | None = None, choosy: bool = True) -> float:
    """One variance for the image. Choosing blocks by their detail is unbiased only while the two bands differ."""
    usable = blocks.usable & (blocks.fine > 0)
    if not usable.any():
        return 0.0
    fine, middle, mean = blocks.fine[usable], blocks.middle[usable], blocks.mean[usable]
    variance = np.median(fine)
    for _ in range(_ROUNDS if choosy else 0):
        seen = _seen(mean, variance, magnitude)
        power, weights = _evidence(fine / seen, middle / seen, variance)
        variance = np.average(power, weights=weights)
    return float(variance)


def estimate_sigma(blocks: Blocks, shape: tuple[int, ...], magnitude: Magnitude | None) -> float | Floats:
    """One number, or a map where the level clearly varies."""
    overall = even_variance(blocks, magnitude)
    variances = _uneven_variance(blocks, overall, magnitude) if overall > 0 else None
    if variances is None:
        return float(np.sqrt(overall))
    sigma: Floats = np.sqrt(variances, dtype=np.float32)
    for axis, (length, side, step) in enumerate(zip(shape, blocks.side, blocks.step, strict=True)):
        place = np.clip((np.arange(length) - (side - 1) / 2) / step, 0, sigma.shape[axis] - 1)
        below = place.astype(int)
        share = np.expand_dims((place - below).astype(np.float32), [other for other in range(3) if other != axis])
        sigma = sigma.take(below, axis) * (1 - share) + sigma.take(below + 1, axis, mode="clip") * share
    return sigma


def _uneven_variance(blocks: Blocks, overall: float, magnitude: Magnitude | None) -> Array | None:
    """At each block; or None, if it varies no more than chance and texture explain."""
    usable, variance = blocks.usable & (blocks.fine > 0), np.full(blocks.mean.shape, overall)
    sigmas = np.divide(_MAP_SIGMA[3 if blocks.side[0] > 1 else 2], blocks.step) * np.greater(usable.shape, 1)

    def around(values: Array | float, reach: float = 1) -> Array:
        return np.asarray(ndimage.gaussian_filter(usable * values, reach * sigmas, mode="reflect", truncate=3))

    presence, nearby = around(1.0) + 1e-12, around(1.0, _NEAR) + 1e-12
    for _ in range(_MAP_ROUNDS):
        # Detail is judged against the plain local level, not the map: a map that started low would stay low.
        seen = _seen(blocks.mean, variance, magnitude)
        logarithm = np.log(np.maximum(blocks.fine / (seen * overall), 1e-3))
        typical = overall * np.exp(around(logarithm, _NEAR) / nearby)
        power, weights = _evidence(blocks.fine / seen, blocks.middle / seen, typical)
        weight = around(weights)
        prior = 0.002 * weight.max() + 1e-30  # where no block has a say, the overall level
        variance = (around(weights * power) + prior * overall) / (weight + prior)
    # Where every block has detail, that is what was measured. Calmer ground further off knows better.
    trust = np.clip((weight / presence - _TEXTURED) / (_CALM - _TEXTURED), 0, 1)
    distant = (around(trust * weights * power, 3) + prior * overall / 9) / (around(trust * weights, 3) + prior / 9)
    variance = np.minimum(variance, distant + trust * (variance - distant))
    # Few whole blocks, as amid scattered no-data, make a map that varies by chance.
    window = np.clip(2 * np.sqrt(np.pi) * sigmas, 1, usable.shape) * np.minimum(np.divide(blocks.step, blocks.side), 1)
    samples = np.median(weight[usable]) * np.prod(np.maximum(window, 1)) * blocks.fine_band.size
    low, high = np.sqrt(np.quantile(variance[usable], (0.05, 0.95)))
    return variance if np.log(high / low) > max(np.log(_UNEVEN), 5 / np.sqrt(samples + 1e-9)) else None


def _seen(mean: Array, variance: Array | float, magnitude: Magnitude | None) -> Array | float:
    """The share of the noise's variance that shows in a block: less in a dark magnitude."""
    return 1 if magnitude is None else magnitude.variance(mean / np.sqrt(variance))


def _evidence(fine: Array, middle: Array, variance: Array | float) -> tuple[Array, Array]:
    """Each block's estimate of the variance, and its weight: less the more detail it has beyond that much noise."""
    return np.minimum(fine, _OUTLIER * variance), 1 / (1 + np.minimum(middle / variance, 1e6) ** 6)
