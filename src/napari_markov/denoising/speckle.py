"""Speckle: intensity times gamma noise, which neighbouring pixels may share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, optimize, special

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.job import Job
from napari_markov.denoising.blocks import measure_blocks
from napari_markov.denoising.filtering import Filter, Round, patch_covariances
from napari_markov.denoising.levels import even_variance
from napari_markov.inference.patches import Triple
from napari_markov.inference.sliding_dct import coefficient_variances

MOST_LOOKS = 1e6
_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS = 16, 8, 2000
_CORRELATED, _MOST_CORRELATED = 0.1, 0.7  # at a lag of one; texture alone can look like the first
_ROUNDS = (Round(58, 1.2, 1, 0.15, 3.2, 0.27), Round(56, 1.25, 0.65, 0.15, 2.5), Round(64, 1.7, 0.35, 0.4, 2.15))
_FEW_LOOKS, _DEEPEST = 3, 1.6  # the second in deviations
_CLIP = 7  # deviations; beyond, the estimate is wrong, and the linear form would overshoot
_TARGET = 12  # times the background, at least
_FALSE_TARGETS = 1e-10  # the chance that speckle alone passes for a point target
_MEAN_WINDOW = 41


def estimate_correlations(logarithm: Array, valid: Bools) -> list[tuple[float, ...]]:
    """Along each axis, from a lag of one."""
    middle = len(logarithm) // 2
    plane = np.where(valid[middle], logarithm[middle], np.nan)
    firsts = [0.0, _correlation_down(plane), _correlation_down(plane.T)]
    return [_gaussian_shape(first) if first > _CORRELATED else () for first in firsts]


def _gaussian_shape(first: float) -> tuple[float, ...]:
    """Correlations that start so, and always make a valid covariance."""
    return tuple(min(first, _MOST_CORRELATED) ** (lag * lag) for lag in range(1, 6))


def _correlation_down(image: Array) -> float:
    """From differences of one and two rows, in the calmer blocks, once a difference across has removed the scene."""
    rows, columns = ((length - 2) // _BLOCK for length in image.shape)
    if min(rows, columns) < 1:
        return 0.0
    every = rows * columns // _MOST_BLOCKS + 1
    blocks = sliding_window_view(image, (_BLOCK + 2, _BLOCK + 2))[:: _BLOCK * every, ::_BLOCK]
    across = np.diff(blocks, 2, axis=3)
    near, far = (np.square(across[:, :, lag:] - across[:, :, :-lag]).mean(axis=(2, 3)).ravel() for lag in (1, 2))
    known = np.isfinite(near) & (near > 0)
    if np.count_nonzero(known) < _FEWEST_BLOCKS:
        return 0.0
    calm = known & (near + far <= np.quantile((near + far)[known], 0.6))
    candidates = np.linspace(0, _MOST_CORRELATED, 50)
    return float(np.interp(far[calm].sum() / near[calm].sum(), (1 - candidates**4) / (1 - candidates), candidates))


def estimate_looks(logarithm: Array, valid: Bools, patch: Triple, correlations: Sequence[Sequence[float]]) -> float:
    blocks = measure_blocks(logarithm, valid, patch)
    gains = coefficient_variances(patch_covariances(correlations, blocks.side))
    fine, middle = blocks.fine / gains[blocks.fine_band].mean(), blocks.middle / gains[blocks.middle_band].mean()
    # Correlated speckle has almost no power at the highest frequencies, so a small error in its shape would count much.
    variance = even_variance(
        replace(blocks, fine=middle if any(correlations) else fine, middle=middle), choosy=not any(correlations)
    )
    if variance <= special.polygamma(1, MOST_LOOKS):
        return MOST_LOOKS
    if variance >= special.polygamma(1, 1):
        return 1.0
    return float(optimize.brentq(lambda looks: special.polygamma(1, looks) - variance, 1, MOST_LOOKS))


def despeckle(
    logarithm: Array, looks: float, unit_filter: Filter, thorough: bool, lift: float | None, job: Job
) -> tuple[Array, float]:
    """From the logarithm of the intensity, which is changed, to that of its mean.

    `lift` is added everywhere. If None, it is what keeps the image's mean intensity. It is returned too.
    """
    spread, bias = float(np.sqrt(special.polygamma(1, looks))), float(special.digamma(looks) - np.log(looks))
    # With few looks, lone pixels fall so far below the rest that they would pass for detail.
    floor: Any = ndimage.uniform_filter(logarithm, (1, 3, 3)) - _DEEPEST * spread if looks < _FEW_LOOKS else -np.inf
    estimate = (
        unit_filter.fast((np.maximum(logarithm, floor) - bias) / spread, job.part(0.1 if thorough else 0.9)) * spread
    )
    background = ndimage.grey_opening(estimate, (1, 3, 3))
    targets = logarithm - background > np.log(max(special.gammainccinv(looks, _FALSE_TARGETS) / looks, _TARGET))
    peaks = logarithm[targets]
    logarithm[targets] = estimate[targets] = background[targets]
    del background, floor
    if thorough:
        estimate = _refine(logarithm, estimate, looks, unit_filter, job.part(0.85))
    estimate += _missing_brightness(logarithm, estimate, unit_filter.wanted)
    if lift is None:
        valid, top = unit_filter.wanted, logarithm.max()
        wanted, found = (np.exp(each[valid] - top).sum(dtype=float) for each in (logarithm, estimate))
        lift = float(np.log(wanted / found))
    estimate += lift
    estimate[targets] = peaks
    return estimate, lift


def _refine(logarithm: Array, estimate: Array, looks: float, unit_filter: Filter, job: Job) -> Array:
    """Fisher scoring: the ratio to the estimate is less noisy than the logarithm, with its long tail of dark pixels."""
    spread: float = looks**-0.5

    def observe(current: Array) -> Array:
        ratio = logarithm - current * spread
        linear = np.expm1(np.minimum(ratio, 80))
        return np.asarray(current + np.minimum(linear, np.maximum(ratio, _CLIP * spread)) / spread)

    # The logarithm weakens a correlation by about this factor.
    gain = float(looks * special.polygamma(1, looks))
    correlations = [_gaussian_shape(lags[0] * gain) if lags else () for lags in unit_filter.correlations]
    speckle_filter = replace(unit_filter, design=unit_filter.design._replace(rounds=_ROUNDS), correlations=correlations)
    estimate /= spread
    return speckle_filter.refine(observe, estimate, job) * spread


def _missing_brightness(logarithm: Array, estimate: Array, valid: Bools) -> Array:
    """Smoothing a logarithm darkens textured ground. This gives back the mean intensity over a wide window."""
    window = (1, _MEAN_WINDOW, _MEAN_WINDOW)
    # Ratios, so that a bright town does not outweigh the water beside it.
    ratio = np.where(valid, np.exp(np.minimum(logarithm - estimate, 5)), np.float32(1))
    return np.asarray(np.log(ndimage.uniform_filter(ratio, window)), np.float32)
