"""The guide: the phase, filtered where it is noisy and continued across narrow gaps. It is what gets unwrapped."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Bools, Floats
from napari_markov.core.jit import f32, kernel, pointwise, routine
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, read, tiles, write
from napari_markov.inference import fourier
from napari_markov.inference.elementary import HALF, ONE, TINY, TWO, ZERO, atan2, clamp, cos, log, sin
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.scene import Scene
from napari_markov.unwrapping.seams import is_smeared, smeared_pixels

FAINT = f32(0.02)  # the weight of a pixel with no coherence, or one that only bridges a gap
_BRIDGE_SIGMA, _BRIDGE_LEVEL = 2.0, f32(0.03)  # reaches four pixels into a gap, as far as the filter extrapolates well
_NOISE_SIGMA = 4.0
_CLEAN, _NOISY = f32(0.15), f32(0.45)  # variances in rad². Below the first, filtering only rounds off real detail
_FULLY_EXPLAINED = f32(0.25)  # a variance from coherence and looks, above which roughness is taken for noise
_PEAK_THRESHOLD = 4.5  # one bin of noise in a hundred exceeds it
CUT = f32(1e-3)  # not zero, so that a jump still finds the fault within a broad stroke
_SMALLEST = f32(1e-37)  # dark ground may be any number of decibels below the brightest target
_NONE = np.empty((0, 0), np.float32)
_HALO = 12  # windows that reach further have almost no weight in the core


class Guide(NamedTuple):
    phase: Floats
    weights: Floats  # of the measured phase; zero where there is none
    smoothing: Floats  # the filter's share in the phase
    support: Floats  # one at valid pixels, faint on bridges, fainter in cuts, zero in wide gaps


def make_guide(scene: Scene, job: Job) -> Guide:
    guide = Guide(*np.empty((4, *scene.phase.shape), np.float32))
    measured = scene.valid & ~smeared_pixels(scene, job.part(0)) if is_smeared(scene) else scene.valid
    coherence, magnitude = (_NONE if image is None else image for image in (scene.coherence, scene.magnitude))
    inputs = scene.phase, scene.valid, measured, coherence, float(scene.looks or 1), magnitude
    job.map(lambda tile: _guide_tile(*inputs, tile, guide), tiles(scene.phase.shape, _HALO))
    if scene.cuts is not None:
        guide.support[scene.cuts] *= CUT
    return guide


@kernel
def _guide_tile(
    wrapped: Floats,
    is_valid: Bools,
    is_measured: Bools,
    coherence: Floats,
    looks: float,
    magnitude: Floats,
    tile: Tile,
    guide: Guide,
) -> None:
    phase, valid, weights = read(wrapped, tile), read(is_valid, tile), read(is_measured, tile)
    agreement, loops = _loop_agreement(phase, weights)
    smoothing = _share_of_filter(blur(agreement, _NOISE_SIGMA), blur(loops, _NOISE_SIGMA))
    if coherence.size:
        gamma = read(coherence, tile)
        weights, squared = _coherence_weight(weights, gamma)
        if looks > 1:  # the coherence of one look is always one
            smoothing = _explained(smoothing, blur(squared, _NOISE_SIGMA), blur(valid, _NOISE_SIGMA), f32(looks))
    elif magnitude.size:
        strength = read(magnitude, tile)
        weights = _relative_weight(weights, strength, blur(strength, _NOISE_SIGMA), blur(valid, _NOISE_SIGMA))
    real, imaginary = phasor(phase, weights)
    smooth_real, smooth_imaginary = fourier.keep_peaks(real, imaginary, _PEAK_THRESHOLD)
    phase, smoothing = _blend(real, imaginary, weights, smooth_real, smooth_imaginary, smoothing)
    write(guide.phase, tile, phase)
    write(guide.weights, tile, weights)
    write(guide.smoothing, tile, smoothing)
    write(guide.support, tile, _support(valid, blur(valid, _BRIDGE_SIGMA)))


@routine
def _loop_agreement(phase: Floats, measured: Floats) -> tuple[Floats, Floats]:
    """The cosine of each loop's mixed second difference, which noise affects and a slope does not; and its weight."""
    agreement, loops = np.zeros(phase.shape, np.float32), np.zeros(phase.shape, np.float32)
    for y in range(phase.shape[0] - 1):
        for x in range(phase.shape[1] - 1):
            whole = measured[y, x] * measured[y, x + 1] * measured[y + 1, x] * measured[y + 1, x + 1]
            agreement[y, x] = whole * cos(phase[y, x] - phase[y, x + 1] - phase[y + 1, x] + phase[y + 1, x + 1])
            loops[y, x] = whole
    return agreement, loops


@pointwise
def phasor(angle: float, weight: float) -> tuple[float, float]:
    return weight * cos(angle), weight * sin(angle)


@pointwise
def _support(valid: float, nearby: float) -> float:
    return ONE if valid > ZERO else FAINT if nearby > _BRIDGE_LEVEL else ZERO


@pointwise
def _coherence_weight(measured: float, coherence: float) -> tuple[float, float]:
    return measured * max(coherence, FAINT), coherence * coherence


@pointwise
def _share_of_filter(agreement: float, weight: float) -> float:
    # Four pixels of variance v agree by exp(-2 v). With no loop nearby, as in a single row, nothing is filtered.
    variance = -HALF * log(max((agreement + TINY) / (weight + TINY), f32(0.01)))
    return clamp((variance - _CLEAN) / (_NOISY - _CLEAN), ZERO, ONE)


@pointwise
def _explained(smoothing: float, squares: float, count: float, *, looks: float) -> float:
    """Rough ground at high coherence is signal: filter no more than the Cramér-Rao variance warrants."""
    variance = (count - squares) / (TWO * looks * squares + TINY)
    return clamp(variance / _FULLY_EXPLAINED, ZERO, smoothing)


@pointwise
def _relative_weight(measured: float, magnitude: float, total: float, count: float) -> float:
    """Dark ground is not bad ground, so a pixel is compared with its surroundings only."""
    return measured * clamp(HALF * magnitude * count / (total + _SMALLEST), FAINT, ONE)


@pointwise
def _blend(
    real: float, imaginary: float, weight: float, smooth_real: float, smooth_imaginary: float, smoothing: float
) -> tuple[float, float]:
    smoothing = smoothing if weight > ZERO else ONE
    raw = (ONE - smoothing) / (weight + TINY)
    smooth = smoothing / f32(np.sqrt(smooth_real * smooth_real + smooth_imaginary * smooth_imaginary + TINY * TINY))
    return atan2(raw * imaginary + smooth * smooth_imaginary, raw * real + smooth * smooth_real), smoothing
