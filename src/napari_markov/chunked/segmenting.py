"""`segment` on Dask arrays.

The field lives on patches, which are made from the means of blocks. Those are few enough to gather from all the tiles,
so there is one field for the whole image, as in memory. Only the pixels' colours are made tile by tile, twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_markov.chunked.sampling import sample_of
from napari_markov.chunked.tiling import Tile, Tiling, part_of
from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import marks_in
from napari_markov.core.job import Job, start_job
from napari_markov.core.lazy import Lazy
from napari_markov.core.stacks import Stack
from napari_markov.inference.smoothing import shrink
from napari_markov.segmentation.colours import fine_detail, mixed, mixing_of, smoothed
from napari_markov.segmentation.compilation import SEGMENTING
from napari_markov.segmentation.default import Decoder, DefaultModel
from napari_markov.segmentation.intensities import Scaling, block_contrast, noise_to_signal, scaled, standardise
from napari_markov.segmentation.labelling import label_pixels
from napari_markov.segmentation.palette import Palette
from napari_markov.segmentation.patchwork import lattice_of, patchwork_from
from napari_markov.segmentation.strokes import Strokes

HALO = 24  # the widest blur, and the steps of flattening


def segment_lazily(
    channels: Sequence[Lazy],
    valid: Lazy,
    seeds: Lazy,
    voxel: Array,
    strokes_in: Callable[[Array], Strokes],
    workers: int | None,
    job: Job,
) -> tuple[Lazy, Lazy, Lazy, Array]:
    """Labels, probabilities, confidence and the classes. Images have three axes."""
    SEGMENTING.finish(job)
    _, block = lattice_of(valid.shape, voxel)
    tiling = Tiling.over(Stack(valid.shape, (0, 1, 2)), HALO, steps=block.tolist())
    windows = [tiling.windows(array) for array in (valid, *channels)]
    sample = sample_of(channels, valid)
    if not sample.valid.any():
        raise ValueError("seeds has no strokes on valid pixels, of which there are none: check the mask.")
    standard = standardise([np.asarray(array) for array in sample.arrays], sample.valid, voxel, job.part(0.05))

    def contrast(_: Tile, present: Bools, *own: Array) -> Array:
        return block_contrast(scaled(own, present, standard.scalings, Job()), voxel, Job())

    contrasts = tiling.map(contrast, *map(tiling.cores, (valid, *channels))).compute().ravel().tolist()
    standard = replace(
        standard, noise_to_signal=noise_to_signal(contrasts, standard.noise, standard.values.shape, voxel)
    )
    job.advance(0.15)
    matrix = mixing_of(smoothed(standard.values, standard.noise_to_signal, voxel, job.part(0.05)), standard.sample)
    painter = _Painter(standard.scalings, standard.noise_to_signal, matrix, voxel, block, valid.shape, workers)
    surveys = tiling.map(painter.survey, tiling.cores(seeds), *windows).compute()
    job.advance(0.55)

    def joined(name: str) -> Array:
        return np.block(np.vectorize(lambda survey: survey[name], otypes=[object])(surveys).tolist())

    places, labels, colours, limits = (
        np.concatenate([survey[name] for survey in surveys.flat], axis=-1)
        for name in ("places", "labels", "paint", "limits")
    )
    order = np.argsort(places)
    strokes = strokes_in(np.append(labels[order], labels.dtype.type(0)))  # so that it is not empty
    patchwork = patchwork_from(
        joined("blocks"), joined("detail"), valid.shape, standard.noise_to_signal, voxel, job.part(0.1)
    )
    # All that the field asks of the pixels concerns the painted ones, which stand in for the image as one row.
    owners = patchwork.owners[tuple(np.array(np.unravel_index(places[order], valid.shape)) // block[:, None])]
    row = np.ascontiguousarray(colours[:, None, None, order])
    model = DefaultModel(
        replace(patchwork, owners=owners[None, None], block=np.ones_like(block)),
        row,
        Palette.covering(limits),
        job.part(0.05),
    )
    decoder = model.decoder(strokes, job.part(0.05))

    def label(tile: Tile, painted: Array, present: Bools, *own: Array) -> dict[str, Any]:
        return painter.label(tile, decoder, strokes.values, painted, present, *own)

    outcomes = tiling.map(label, tiling.cores(seeds), *windows)
    return (
        tiling.array(part_of("labels"), strokes.values.dtype, outcomes),
        tiling.array(part_of("probabilities"), np.float32, outcomes, first=strokes.values.size),
        tiling.array(part_of("confidence"), np.float32, outcomes),
        strokes.values,
    )


@dataclass(frozen=True)
class _Painter:
    """Gives every tile the colours that the whole image would have."""

    scalings: list[Scaling]
    noise_to_signal: float
    matrix: Floats
    voxel: Array
    block: Array
    shape: tuple[int, ...]
    workers: int | None

    def _colours(self, tile: Tile, values: Floats, job: Job) -> Floats:
        SEGMENTING.finish(job)
        colours = mixed(smoothed(values, self.noise_to_signal, self.voxel, job), self.matrix, job)
        return np.ascontiguousarray(colours[:, *tile.inner])

    def survey(self, tile: Tile, seeds: Array, valid: Bools, *channels: Array) -> dict[str, Array]:
        with start_job(tile.threads(self.workers), None) as job:
            values = scaled(channels, valid, self.scalings, job)
            colours, detail = self._colours(tile, values, job), fine_detail(values, job)[:, *tile.inner]
            blocks, detail = (shrink(np.ascontiguousarray(each), self.block, job) for each in (colours, detail))
        painted = np.nonzero(marks_in(seeds) & valid[tile.inner])
        places = np.ravel_multi_index(
            tuple(at + span.start for at, span in zip(painted, tile.core, strict=True)), self.shape
        )
        rows = colours.reshape(len(colours), -1)
        limits = np.c_[np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)]
        paint = {"places": places, "labels": seeds[painted], "paint": colours[:, painted[0], painted[1], painted[2]]}
        return paint | {"blocks": blocks, "detail": detail, "limits": limits}

    def label(
        self, tile: Tile, decoder: Decoder, classes: Array, seeds: Array, valid: Bools, *channels: Array
    ) -> dict[str, Array]:
        with start_job(tile.threads(self.workers), None) as job:
            colours = self._colours(tile, scaled(channels, valid, self.scalings, job), job)
            strokes = Strokes.among(classes, seeds, valid[tile.inner])
            arrays = label_pixels(decoder.scorer(colours, tile.core), strokes, seeds.shape, job)
        return dict(zip(("labels", "probabilities", "confidence"), arrays, strict=True))
