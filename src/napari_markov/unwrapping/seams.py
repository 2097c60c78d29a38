"""Products that were resampled after wrapping: interpolating from pi to -pi leaves false values along every fringe."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_markov.core.arrays import Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, tiles
from napari_markov.inference.elementary import CYCLE
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.scene import Scene

_SAMPLES = 2**15
_HALO = 8
_AGREE, _OUTLIER = 1.0, 1.2  # radians
_LEAST_SHARE = 0.2  # of the crossings; resampling spoils half or more
_STRADDLES = 3.3  # the range of a 3 x 3 neighbourhood with a wrap line through it
_BETWEEN = 0.5  # radians from both sides of that line
_CROWDED_SIGMA, _CROWDED = 3.0, 0.35  # where suspects are this dense they are noise or steep ground, not a line


def is_smeared(scene: Scene) -> bool:
    """Whether a pixel between two that agree is far more often an outlier when they agree across the wrap."""
    step = max(scene.phase.size // _SAMPLES, 1)
    across = np.s_[::step, :-2], np.s_[::step, 1:-1], np.s_[::step, 2:]
    down = np.s_[:-2:step], np.s_[1:-1:step], np.s_[2::step]
    before, middle, after = (np.append(scene.phase[a], scene.phase[b]) for a, b in zip(across, down, strict=True))
    valid = np.logical_and.reduce(
        [np.append(scene.valid[a], scene.valid[b]) for a, b in zip(across, down, strict=True)]
    )
    apart = abs(before - after)
    outlier = np.minimum(abs(middle - before), abs(middle - after)) > _OUTLIER
    at_wrap = outlier[valid & (apart > CYCLE - _AGREE)]
    at_zero = outlier[valid & (apart < _AGREE) & (before * after < 0)]
    by_chance = at_wrap.size * max(2 * (at_zero.sum() + 1) / (at_zero.size + 2), _LEAST_SHARE)
    return bool(at_wrap.sum() > by_chance + 2 * np.sqrt(by_chance))


def smeared_pixels(scene: Scene, job: Job) -> Bools:
    """The pixels whose values lie between the two sides of a wrap line."""
    smeared = np.empty(scene.phase.shape, bool)

    def find(tile: Tile) -> None:
        reach = tuple(slice(span.first, span.end) for span in tile)
        phase, valid = scene.phase[reach], scene.valid[reach]
        highest = _neighbourhood_maximum(np.where(valid, phase, -np.inf))
        lowest = -_neighbourhood_maximum(np.where(valid, -phase, -np.inf))
        suspect = (highest - lowest > _STRADDLES) & (highest - phase > _BETWEEN) & (phase - lowest > _BETWEEN) & valid
        suspect &= blur(suspect.astype(np.float32), _CROWDED_SIGMA) < _CROWDED
        own = tuple(slice(span.start - span.first, span.stop - span.first) for span in tile)
        smeared[reach][own] = suspect[own]

    job.map(find, tiles(smeared.shape, _HALO))
    return smeared


def _neighbourhood_maximum(image: Floats) -> Floats:
    image = np.pad(image, 1, "edge")
    for axis in (0, 1):
        a, b, c = np.moveaxis(sliding_window_view(image, 3, axis), -1, 0)
        image = np.maximum(np.maximum(a, b), c)
    return image
