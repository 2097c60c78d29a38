"""`classify` on Dask arrays: the classes and the bias are fitted to a sample, and each tile is swept under them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np

from napari_markov.chunked.background import without_background
from napari_markov.chunked.denoising import denoise_window, settle
from napari_markov.chunked.sampling import sample_of
from napari_markov.chunked.tiling import Tile, Tiling, part_of
from napari_markov.core.arrays import Array, Bools, Box
from napari_markov.core.job import Job, start_job
from napari_markov.core.lazy import Lazy
from napari_markov.core.stacks import Stack
from napari_markov.core.volumes import bounding_box
from napari_markov.denoising.image import Settings
from napari_markov.denoising.series import Volumes
from napari_markov.gibbs.background import has_fewer_levels
from napari_markov.gibbs.classifying import STRENGTH, Classification, likeliest
from napari_markov.gibbs.learning import Denoiser, Model, Options, learn

_HALO = 16


def classify_lazily(
    channels: Sequence[Lazy],
    valid: Lazy,
    voxel: Array,
    denoised: Denoiser,
    options: Options,
    job: Job,
) -> tuple[Lazy, Lazy, Lazy, Array]:
    """Labels, fractions, gains and means. Images have three axes."""
    classes = options.classes
    tiling = Tiling.over(Stack(valid.shape, (0, 1, 2)), _HALO)
    if options.drops_zeros:
        sample = sample_of(channels, valid)
        if not has_fewer_levels(sample.arrays, sample.valid, classes):
            valid = without_background(channels, valid, tiling)
    box = bounding_box(valid, dask.compute)
    if box is None:
        fractions, gains = (da.full((n, *valid.shape), np.nan, dtype=np.float32) for n in (classes, len(channels)))
        return da.zeros(valid.shape, dtype=np.uint8), fractions, gains, np.full((classes, len(channels)), np.nan)
    job.advance(0.2)
    sample = sample_of(channels, valid, box)
    raws, inside = sample.arrays, sample.valid
    model = learn(raws, inside, voxel, _in_box(sample.coordinates, box), denoised, options, job.part(0.8))[0]
    thickness = Volumes(Stack(valid.shape, (0, 1, 2)), voxel.tolist()).thickness
    kinds = (Settings(noise, "fast", domain or "intensity", 1, STRENGTH, thickness) for noise, domain in model.noises)
    noises = [
        settle(raw, inside, None, voxel.tolist(), kind, job.part(0)) for raw, kind in zip(raws, kinds, strict=True)
    ]
    task = _Task(noises, model, box, voxel, options)
    outcomes = tiling.map(task, *map(tiling.windows, (valid, *channels)))
    return (
        tiling.array(part_of("labels"), np.uint8, outcomes),
        tiling.array(part_of("fractions"), np.float32, outcomes, first=classes),
        tiling.array(part_of("gains"), np.float32, outcomes, first=len(channels)),
        model.means(),
    )


def _in_box(coordinates: Sequence[Array], box: Box) -> list[Array]:
    """From -1 to 1 across it, and held there beyond it."""
    return [
        np.clip(2 * (along - span.start) / max(span.stop - span.start - 1, 1) - 1, -1, 1)
        for along, span in zip(coordinates, box, strict=True)
    ]


@dataclass(frozen=True)
class _Task:
    noises: list[tuple[Settings, float | None]]
    model: Model
    box: Box
    voxel: Array
    options: Options

    def __call__(self, tile: Tile, inside: Bools, *channels: Array) -> dict[str, Any]:
        coordinates = _in_box([np.r_[span] for span in tile.window], self.box)
        with start_job(tile.threads(self.options.workers), None) as job:
            values = [
                scale.apply(denoise_window(channel, inside, level, self.voxel.tolist(), settings, job).image)
                for channel, scale, (settings, level) in zip(channels, self.model.scales, self.noises, strict=True)
            ]
            field = Classification(values, inside, self.voxel, self.options.classes, coordinates, job)
            fractions, gains = (
                each[:, *tile.inner] for each in field.sweep_through(self.model.rounds, self.options.method, job)
            )
        return {"labels": likeliest(fractions), "fractions": fractions, "gains": gains}
