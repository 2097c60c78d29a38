"""One volume, sliced along its first axis: its no-data, its noise, and the filter in units of that noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import power_of_two, value_range
from napari_markov.core.domains import Domain
from napari_markov.core.job import Job
from napari_markov.core.volumes import by_bands
from napari_markov.denoising import speckle
from napari_markov.denoising.blocks import measure_blocks
from napari_markov.denoising.filtering import Filter, design_for
from napari_markov.denoising.levels import estimate_sigma, even_variance, tell_noise
from napari_markov.denoising.magnitude import magnitude_of
from napari_markov.inference.regions import nearest_inside

Level = float | Floats
_MASKED = 0.9  # a valid share below which air has probably been masked out
_FAINTEST = 1e-6  # of the data's range: float32 holds no weaker noise


@dataclass(frozen=True)
class Settings:
    noise: str
    method: str
    domain: str
    coils: int
    strength: float
    thickness: float  # the slice spacing over the finest spacing
    # Of speckle, where tiles are to share them.
    correlations: Sequence[tuple[float, ...]] | None = None
    lift: float | None = None


def guess_noise(image: Array, valid: Bools, thickness: float) -> str:
    blank = _zeroed(image, valid)
    measured = valid & ~blank
    values, _ = _normalised(image, measured)
    unsaturated = measured & (values < value_range(values, measured)[1])
    blocks = measure_blocks(values, unsaturated, design_for(image.shape, thickness).patch)
    return tell_noise(blocks, values[measured], bool(blank.any() or valid.mean() < _MASKED))


def measure_level(image: Array, valid: Bools, settings: Settings) -> float:
    """One sigma for the image, or the looks."""
    measured = _measured(image, valid, _zeroed(image, valid), settings)
    if not measured.any():
        return 1.0 * (settings.noise == "speckle")
    if settings.noise != "speckle":
        return float(_sigma_of(image, measured, settings, even=True))
    logarithm, _ = _log_intensity(image, measured, settings)
    patch = design_for(image.shape, settings.thickness).patch
    return speckle.estimate_looks(logarithm, measured, patch, speckle.estimate_correlations(logarithm, measured))


def settle_noise(
    sample: Array, valid: Bools, level: float | None, settings: Settings, job: Job
) -> tuple[Settings, float | None]:
    """What all the parts of an image are to share. The level is None if each must find its own, because it varies."""
    measured = _measured(sample, valid, _zeroed(sample, valid), settings)
    if not measured.any():
        return settings, measure_level(sample, valid, settings) if level is None else level
    if settings.noise == "speckle":
        _, looks, settled = _despeckle(sample, measured, level, settings, job)
        return settled, looks
    sigma = _sigma_of(sample, measured, settings) if level is None else level
    return settings, sigma if isinstance(sigma, float) else None


def denoise_image(image: Array, valid: Bools, level: Level | None, settings: Settings, job: Job) -> tuple[Array, Level]:
    """`level` is sigma, or the looks. A zeroed background stays zero; values at no-data mean nothing."""
    blank = _zeroed(image, valid)
    measured = _measured(image, valid, blank, settings)
    if not measured.any():
        return np.zeros_like(image), level if level is not None else 1.0 * (settings.noise == "speckle")
    if settings.noise == "speckle":
        clean, level, _ = _despeckle(image, measured, level, settings, job)
    else:
        clean, level = _denoise_additive(image, measured, level, settings, job)
    clean[blank] = 0
    return clean, level


def _measured(image: Array, valid: Bools, blank: Bools, settings: Settings) -> Bools:
    if settings.noise == "speckle" and settings.domain != "dB":
        return valid & (image > 0)  # the rest have no logarithm, and take their surroundings' value
    return valid & ~blank


def _zeroed(image: Array, valid: Bools) -> Bools:
    """Exact zeros that fill a 3 x 3 square, and those that touch one. Noise that is rounded makes lone zeros."""
    zero: Bools = valid & (image == 0)
    if np.count_nonzero(zero) < 9:
        return np.zeros_like(zero)
    square = (1, 3, 3) if image.shape[1] > 1 else (1, 1, 9)
    return np.asarray(
        zero & ndimage.maximum_filter(ndimage.minimum_filter(zero, square), (1, 5, 9 if square[1] == 1 else 5))
    )


def _normalised(image: Array, measured: Bools) -> tuple[Floats, float]:
    """In float32 whatever the unit, and that unit."""
    low, high = value_range(image, measured)
    unit = power_of_two(max(-low, high))
    return np.ascontiguousarray((image if measured.all() else np.where(measured, image, 0)) / unit, np.float32), unit


def _filled(values: Floats, measured: Bools) -> Floats:
    """No-data continues the local mean of the data nearest to it, so that it drags on nothing."""
    if measured.all():
        return values
    missing = ~measured
    nearest = nearest_inside(measured)[missing]
    total, count = (
        ndimage.uniform_filter(each, 3).take(nearest) for each in (values * measured, measured.astype(np.float32))
    )
    values[missing] = total / count
    return values


def _denoise_additive(
    image: Array, measured: Bools, sigma: Level | None, settings: Settings, job: Job
) -> tuple[Array, Level]:
    if image.dtype.kind == "c":
        parts = image.real, image.imag
        sigma = _sigma_of(image, measured, settings) if sigma is None else sigma
        real, imaginary = (_denoise_additive(part, measured, sigma, settings, job.part(0.5))[0] for part in parts)
        return real + 1j * imaginary, sigma
    sigma = _sigma_of(image, measured, settings) if sigma is None else sigma
    job.checkpoint()
    low, high = value_range(image, measured)
    if np.max(sigma) <= _FAINTEST * (high - low) or low == high:
        return image.copy(), sigma
    rician = settings.noise == "rician"
    deviation = np.broadcast_to(np.maximum(sigma, _FAINTEST * (high - low)).astype(image.dtype), image.shape)
    offset = 0 if rician else (low + high) / 2  # float32 has most digits near zero

    def in_sigmas(image: Array, measured: Bools, deviation: Array) -> Floats:
        return np.asarray((np.where(measured, image, offset) - offset) / deviation, np.float32)

    data = _filled(by_bands(in_sigmas, image, measured, deviation, job=job), measured)
    if settings.method == "icer":
        from napari_markov.denoising.icer import denoise_icer

        clean = denoise_icer(data, measured, rician, settings.strength, job)
    else:
        unit_filter = Filter(
            design_for(data.shape, settings.thickness), np.ascontiguousarray(measured), settings.strength
        )
        clean = unit_filter.fast(data, job) if settings.method == "fast" else unit_filter.default(data, job)
        clean = by_bands(magnitude_of(settings.coils).signal, clean, job=job) if rician else clean
    return by_bands(lambda own, unit: own * unit + offset, clean, deviation, job=job), sigma


def _sigma_of(image: Array, measured: Bools, settings: Settings, even: bool = False) -> Level:
    if image.dtype.kind == "c":
        return (_sigma_of(image.real, measured, settings, even) + _sigma_of(image.imag, measured, settings, even)) / 2
    values, unit = _normalised(image, measured)
    blocks = measure_blocks(values, measured, design_for(image.shape, settings.thickness).patch)
    magnitude = magnitude_of(settings.coils) if settings.noise == "rician" else None
    sigma = float(np.sqrt(even_variance(blocks, magnitude))) if even else estimate_sigma(blocks, image.shape, magnitude)
    return sigma * unit if isinstance(sigma, float) else sigma.astype(image.dtype, copy=False) * unit


def _log_intensity(image: Array, measured: Bools, settings: Settings) -> tuple[Floats, Callable[[Floats], Array]]:
    """Less its mean; and the way back."""
    scale = Domain.of_speckle(settings.domain, value_range(image, measured)[1])
    logarithm = scale.inward(np.where(measured, image, scale.unit), floor=0)
    centre = float(np.mean(logarithm[measured], dtype=float))
    values = _filled(np.ascontiguousarray(logarithm - centre, np.float32), measured)
    return values, lambda estimate: scale.outward(estimate.astype(image.dtype) + centre)


def _despeckle(
    image: Array, measured: Bools, looks: Level | None, settings: Settings, job: Job
) -> tuple[Array, float, Settings]:
    """Also returns the looks, and the settings with all that was estimated."""
    logarithm, restored = _log_intensity(image, measured, settings)
    design = design_for(image.shape, settings.thickness)
    correlations = settings.correlations or speckle.estimate_correlations(logarithm, measured)
    if looks is None:
        looks = speckle.estimate_looks(logarithm, measured, design.patch, correlations)
    if (looks := float(np.mean(looks))) >= speckle.MOST_LOOKS:
        return image.copy(), looks, settings
    unit_filter = Filter(design, np.ascontiguousarray(measured), settings.strength, correlations)
    estimate, lift = speckle.despeckle(logarithm, looks, unit_filter, settings.method != "fast", settings.lift, job)
    return restored(estimate), looks, replace(settings, correlations=correlations, lift=lift)
