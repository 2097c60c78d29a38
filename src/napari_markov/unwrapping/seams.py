"""Products that were resampled after wrapping: interpolating from pi to -pi leaves false values along every fringe."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_markov.core.arrays import Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.tiles import Tile, tiles
from napari_markov.inference.filters import blur
from napari_markov.unwrapping.scene import Scene

_SAMPLES = 4096
_HALO = 8
_OUTLIER = 1.5  # radians from the neighbours' mean
_STRADDLES = 3.3  # the range of a 3 x 3 neighbourhood with a wrap line through it
_BETWEEN = 0.5  # radians from both sides of that line
_CROWDED_SIGMA, _CROWDED = 3.0, 0.35  # where suspects are this dense they are noise or steep ground, not a line


def is_smeared(scene: Scene) -> bool:
    """Whether outliers are at least twice as common on the wrap lines as elsewhere, beyond chance."""
    rows, columns = scene.phase.shape
    if min(rows, columns) < 3:
        return False
    corners = np.linspace(0, (rows - 2) * columns - 3, min(_SAMPLES, (rows - 2) * columns - 2)).astype(np.intp)
    corners = corners[corners % columns < columns - 2]
    patches = (np.arange(3)[:, None] * columns + np.arange(3)).reshape(9, 1) + corners
    phase, whole = scene.phase.take(patches), scene.valid.take(patches).all(axis=0)
    cosine, sine = np.cos(phase), np.sin(phase)
    expected = np.arctan2(sine.sum(axis=0) - sine[4], cosine.sum(axis=0) - cosine[4])
    outlier = np.cos(phase[4] - expected) < np.cos(_OUTLIER)
    on_line = outlier[whole & (abs(expected) > 2.6)]
    off_line = outlier[whole & (abs(abs(expected) - 1.3) < 0.5)]
    by_chance = 2 * on_line.size * (off_line.sum() + 1) / (off_line.size + 1)
    return bool(on_line.sum() > by_chance + 2 * np.sqrt(by_chance))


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
