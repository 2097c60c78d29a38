"""`denoise` on Dask arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from napari_markov.chunked.sampling import image_at, sample_of
from napari_markov.chunked.tiling import Tile, Tiling, part_of
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_floats
from napari_markov.core.job import Job, start_job
from napari_markov.core.lazy import Lazy, as_lazy
from napari_markov.core.stacks import Index, Stack
from napari_markov.denoising.compilation import DENOISING
from napari_markov.denoising.image import Settings, settle_noise
from napari_markov.denoising.result import DenoiseResult
from napari_markov.denoising.series import Volumes, check_levels, denoise_series, is_signed

HALO = {2: 48, 3: 16}  # the searches of all the rounds reach about this far


def first_sample(image: Lazy, valid: Lazy, stack: Stack) -> tuple[Array, Array]:
    """Of the first image that has data."""
    for index in stack.indices():
        values, present = _sample(image, valid, stack, index)
        if np.any(values, where=present):
            break
    return values, present


def _sample(image: Lazy, valid: Lazy, stack: Stack, index: Index) -> tuple[Array, Array]:
    """Its values, and where they are valid."""
    own, present = image_at(stack, image, index), image_at(stack, valid, index)
    values, present = sample_of([own, present], image_at(stack, valid & (image != 0), index)).arrays
    return values, present


def denoise_lazily(
    image: Lazy,
    valid: Lazy,
    given: Any,
    tiling: Tiling,
    spacing: Sequence[float] | None,
    settings: Settings,
    workers: int | None,
    job: Job,
) -> DenoiseResult:
    """`given` is sigma or the looks, in any of the forms that a result has, or None. `spacing` is of one image."""
    stack, indices, is_speckle = tiling.stack, tiling.stack.indices(), settings.noise == "speckle"
    levels: Lazy = None if given is None else check_levels(as_lazy("sigma", given), stack, is_speckle)
    level_map = levels if levels is not None and levels.shape == stack.shape else None
    each = None if levels is None or level_map is not None else np.broadcast_to(levels.compute(), stack.stacked_shape)
    plans = {index: (settings, None if each is None else float(each[index])) for index in indices}

    def plan(index: Index, part: Job) -> tuple[Settings, float | None]:
        return settle(*_sample(image, valid, stack, index), plans[index][1], spacing, settings, part)

    if tiling.cuts_images and (given is None or is_speckle):
        plans = dict(zip(indices, job.divide(plan, indices, in_turn=True), strict=True))
    task = _Task(plans, spacing, workers, tiling.cuts_images)
    outcomes = tiling.map(task, *map(tiling.windows, (image, valid, level_map)))
    dtype, numbers = as_floats(np.empty(0, image.dtype)).dtype, [level for _, level in plans.values()]
    level: Any
    if None not in numbers:
        level = np.reshape(np.array(numbers), stack.stacked_shape) if stack.stacked_axes else numbers[0]
    elif tiling.cuts_images or level_map is not None:
        level = tiling.array(part_of("levels"), np.float32, outcomes)
    else:
        level = da.squeeze(tiling.map(part_of("level"), outcomes).astype(float), stack.axes)
    sigma, looks, domain = (None, level, settings.domain) if is_speckle else (level, None, None)
    clean = tiling.array(part_of("image"), dtype, outcomes)
    return DenoiseResult(clean, settings.noise, domain, sigma, looks, image.astype(dtype))


def _volumes(image: Array, spacing: Sequence[float] | None) -> Volumes:
    return Volumes(Stack(image.shape, tuple(range(image.ndim))), spacing)


def settle(
    sample: Array, valid: Array, level: float | None, spacing: Sequence[float] | None, settings: Settings, job: Job
) -> tuple[Settings, float | None]:
    DENOISING.finish(job)
    volumes = _volumes(sample, spacing)
    return settle_noise(volumes.at(as_floats(sample), ()), volumes.at(valid, ()), level, settings, job)


def denoise_window(
    window: Array, valid: Array, level: Any, spacing: Sequence[float] | None, settings: Settings, job: Job
) -> DenoiseResult:
    if settings.method != "icer":
        DENOISING.finish(job)
    return denoise_series(as_floats(window), valid, level, _volumes(window, spacing), settings, job)


@dataclass(frozen=True)
class _Task:
    plans: dict[Index, tuple[Settings, float | None]]  # a level of None is left to the task
    spacing: Sequence[float] | None
    workers: int | None
    is_tiled: bool

    def __call__(self, tile: Tile, window: Array, valid: Array, level_map: Array | None) -> dict[str, Any]:
        settings, level = self.plans[tile.index]
        if settings.noise == "rician" and not self.is_tiled and is_signed(window, valid):
            settings = replace(settings, noise="gaussian")  # unlike the image that told the kind
        with start_job(tile.threads(self.workers), None) as job:
            result = denoise_window(
                window, valid, level if level_map is None else level_map, self.spacing, settings, job
            )
        found = np.asarray(result.looks if result.sigma is None else result.sigma)
        levels = np.broadcast_to(found.astype(np.float32), window.shape)[tile.inner]
        return {"image": result.image[tile.inner], "levels": levels, "level": float(np.median(found))}
