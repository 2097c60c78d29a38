"""The guide: the phase, filtered where it is noisy and continued across narrow gaps. It is what gets unwrapped."""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, pointwise
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, ends, tiles
from napari_markov.inference import fourier
from napari_markov.inference.elementary import HALF, ONE, TINY, TWO, ZERO, atan2, clamp, cos, log, sin
from napari_markov.inference.filters import blur, local_mean
from napari_markov.unwrapping.scene import Scene
from napari_markov.unwrapping.seams import smeared_pixels

FAINT = f32(0.02)  # the weight of a pixel with no coherence, or one that only bridges a gap
_BRIDGE_SIGMA, _BRIDGE_LEVEL = 2.0, f32(0.03)  # reaches four pixels into a gap, as far as the filter extrapolates well
_NOISE_SIGMA = 4.0
_CLEAN, _NOISY = f32(0.15), f32(0.45)  # variances in rad². Below the first, filtering only rounds off real detail
_FULLY_EXPLAINED = f32(0.25)  # a variance from coherence and looks, above which roughness is taken for noise
_PEAK_THRESHOLD = 4.5  # one bin of noise in a hundred exceeds it
_HALO = 12  # windows that reach further have almost no weight in the core


@dataclass(frozen=True)
class Guide:
    phase: Floats
    weights: Floats  # of the measured phase; zero where there is none
    smoothing: Floats  # the filter's share in the phase
    support: Floats  # one at valid pixels, faint on bridges, zero in wide gaps


def make_guide(scene: Scene, smeared: bool, job: Job) -> Guide:
    """`smeared` says that the image was resampled across its wrap lines."""
    planes = np.empty((4, *scene.phase.shape), np.float32)

    def fill(tile: Tile) -> None:
        for plane, window in zip(planes, _guide_tile(scene, tile, smeared), strict=True):
            tile.write(plane, window)

    job.map(fill, tiles(scene.phase.shape, _HALO))
    return Guide(*planes)


def _guide_tile(scene: Scene, tile: Tile, smeared: bool) -> tuple[Floats, ...]:
    phase, valid = tile.read(scene.phase), tile.read(scene.valid)
    support = valid if scene.valid[tile.reach].all() else _support(valid, blur(valid, _BRIDGE_SIGMA))
    measured = valid * ~smeared_pixels(phase, valid) if smeared else valid
    smoothing = _smoothing(phase, measured)
    weights = measured
    if scene.coherence is not None:
        coherence = tile.read(scene.coherence)
        weights = measured * np.maximum(coherence, FAINT)
        if scene.looks is not None and scene.looks > 1:  # the coherence of one look is always one
            squared = local_mean(coherence * coherence, valid, _NOISE_SIGMA)
            smoothing = _explained(smoothing, squared, looks=scene.looks)
    elif scene.magnitude is not None:
        magnitude = tile.read(scene.magnitude)
        magnitude /= max(magnitude.max(), np.finfo(np.float32).tiny)
        weights = _relative_weight(measured, magnitude, local_mean(magnitude, valid, _NOISE_SIGMA))
    if not smoothing.any() and support is valid and not smeared:
        return phase, weights, smoothing, support
    phasors = phasor(phase, weights)
    guide, smoothing = _blend(*phasors, weights, *fourier.keep_peaks(phasors, _PEAK_THRESHOLD), smoothing)
    return guide, weights, smoothing, support


def _smoothing(phase: Floats, measured: Floats) -> Floats:
    """How much to filter, from the scatter of mixed second differences, which a slope does not affect."""
    upper, lower = (row.ravel() for row in ends(phase, 0))
    both = np.minimum(*ends(measured, 0)).ravel()
    agreement = np.zeros((2, phase.size), np.float32)
    agreement[:, : both.size - 1] = _loop_agreement(upper[:-1], upper[1:], lower[:-1], lower[1:], both[:-1], both[1:])
    return _share_of_filter(*blur(agreement.reshape(2, *phase.shape), _NOISE_SIGMA))


@pointwise
def phasor(angle: float, weight: float) -> tuple[float, float]:
    return weight * cos(angle), weight * sin(angle)


@pointwise
def _support(valid: float, nearby: float) -> float:
    return ONE if valid > ZERO else FAINT if nearby > _BRIDGE_LEVEL else ZERO


@pointwise
def _loop_agreement(a: float, b: float, c: float, d: float, left: float, right: float) -> tuple[float, float]:
    return left * right * cos(a - b - c + d), left * right


@pointwise
def _share_of_filter(agreement: float, weight: float) -> float:
    # Four pixels of variance v agree by exp(-2 v). With no loop nearby, as in a single row, nothing is filtered.
    variance = -HALF * log(max((agreement + TINY) / (weight + TINY), f32(0.01)))
    return clamp((variance - _CLEAN) / (_NOISY - _CLEAN), ZERO, ONE)


@pointwise
def _explained(smoothing: float, squared_coherence: float, *, looks: float) -> float:
    """Rough ground at high coherence is signal: filter no more than the Cramér-Rao variance warrants."""
    variance = (ONE - squared_coherence) / (TWO * looks * squared_coherence + TINY)
    return clamp(variance / _FULLY_EXPLAINED, ZERO, smoothing)


@pointwise
def _relative_weight(measured: float, magnitude: float, typical: float) -> float:
    """Dark ground is not bad ground, so a pixel is compared with its surroundings only."""
    return measured * clamp(HALF * magnitude / (typical + TINY), FAINT, ONE)


@pointwise
def _blend(
    real: float, imaginary: float, weight: float, smooth_real: float, smooth_imaginary: float, smoothing: float
) -> tuple[float, float]:
    smoothing = smoothing if weight > ZERO else ONE
    raw = (ONE - smoothing) / (weight + TINY)
    smooth = smoothing / f32(np.sqrt(smooth_real * smooth_real + smooth_imaginary * smooth_imaginary + TINY * TINY))
    return atan2(raw * imaginary + smooth * smooth_imaginary, raw * real + smooth * smooth_real), smoothing
