"""Denoise each image of a stack, with one kind of noise for all and its own level for each."""

from collections.abc import Sequence
from math import prod, tau
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import spans_a_cycle, value_range
from napari_markov.core.job import Job
from napari_markov.core.options import Levels
from napari_markov.core.stacks import Index, Stack, slice_axis, voxel_sizes
from napari_markov.denoising.image import Level, Settings, denoise_image, guess_noise, measure_level
from napari_markov.denoising.result import DenoiseResult

_BIG_IMAGE = 2**18  # voxels; from here threads share each image, and below it they take one each
_THIN = 8
_MIN_WRAPS = 0.002  # of the steps between neighbours


class Volumes:
    """The images of a stack as volumes whose first axis crosses the slices: the thick axis, or else the shortest."""

    def __init__(self, stack: Stack, spacing: Sequence[float] | None) -> None:
        self.stack = stack
        self._across, self.thickness = 0, 1.0
        if len(stack.axes) == 3:
            across, sizes = slice_axis(stack, spacing), voxel_sizes(spacing, stack)
            self.thickness = float(sizes[across] / sizes.min())
            if self.thickness > 1 or stack.image_shape[across] < _THIN:  # otherwise any axis will do, without a copy
                self._across = across

    def at(self, array: Array, index: Index) -> Array:
        image = self.stack.image(array, index)
        return np.moveaxis(image[(None,) * (3 - image.ndim)], self._across, 0)


def check_not_phase(image: Array, valid: Bools) -> None:
    """Values that span one cycle and often jump by it. Averaging across a wrap gives nonsense."""
    low, high = value_range(image, valid)
    if spans_a_cycle(high - low) and (abs(low + high) < 0.4 or abs(low) < 0.4) and image.shape[-1] > 1:
        steps = abs(np.diff(np.where(valid, image, np.nan)))
        if np.count_nonzero(steps > 0.8 * tau) > _MIN_WRAPS * steps.size + 4:
            raise ValueError("image is wrapped phase: unwrap it first, or denoise the complex data that it came from.")


def kind_of_noise(image: Array, valid: Bools, volumes: Volumes) -> str:
    return guess_noise(*_fullest(image, valid, volumes), volumes.thickness)


def level_of_noise(image: Array, valid: Bools, volumes: Volumes, noise: str, domain: str) -> float:
    """Sigma or the looks, as one number for the whole stack."""
    return measure_level(*_fullest(image, valid, volumes), Settings(noise, "default", domain, 1, 1, volumes.thickness))


def _fullest(image: Array, valid: Bools, volumes: Volumes) -> tuple[Array, Bools]:
    index, *others = indices = volumes.stack.indices()
    if others:
        index = max(indices, key=lambda index: np.count_nonzero(volumes.at(image, index)[volumes.at(valid, index)]))
    return volumes.at(image, index), volumes.at(valid, index)


def is_signed(values: Array, valid: Bools) -> bool:
    """Interpolation leaves a magnitude a little below zero in places."""
    lowest, highest = value_range(values, valid)
    return lowest < -0.1 * max(highest, 0)


def check_levels(levels: Array, stack: Stack, are_looks: bool) -> Array:
    """A number, one for each image, or a map with the stack's shape."""
    name, stacked = "looks" if are_looks else "sigma", stack.stacked_shape
    if not Levels("").accepts(levels):  # it may have been lazy when the arguments were checked
        raise ValueError(f"{name} must be {Levels('').kind()}, got NaN, infinite or negative values.")
    if levels.shape in ((), stacked):
        return levels
    if are_looks or levels.shape not in (stack.shape, stack.image_shape):
        forms = f"a number or have shape {stacked}" if stacked else "a number"
        maps = f", or be a map of shape {stack.shape}" * (not are_looks)
        raise ValueError(f"{name} must be {forms}{maps}; got shape {levels.shape}.")
    return stack.spread(name, levels)


def denoise_series(
    image: Array, valid: Bools, given: Any, volumes: Volumes, settings: Settings, job: Job
) -> DenoiseResult:
    """`given` is sigma or the looks, in any of the forms that a result has, or None."""
    stack, indices = volumes.stack, volumes.stack.indices()
    is_speckle, stacked = settings.noise == "speckle", stack.stacked_shape
    levels = None if given is None else check_levels(np.asarray(given, float), stack, is_speckle)
    clean = np.empty(stack.shape, image.dtype)

    def denoise_one(index: Index, part: Job) -> Level:
        level: Any = levels
        if levels is not None:
            level = (
                volumes.at(levels, index)
                if levels.shape == stack.shape
                else float(np.broadcast_to(levels, stacked)[index])
            )
        volumes.at(clean, index)[...], level = denoise_image(
            volumes.at(image, index), volumes.at(valid, index), level, settings, part
        )
        return level  # type: ignore[no-any-return]

    found = job.divide(denoise_one, indices, in_turn=prod(stack.image_shape) >= _BIG_IMAGE)
    if not valid.all():
        clean[~valid] = np.nan
    level = _gather(found, stacked, volumes, image.real.dtype)
    sigma, looks = (None, level) if is_speckle else (level, None)
    return DenoiseResult(clean, settings.noise, settings.domain if sigma is None else None, sigma, looks, image)


def _gather(found: list[Level], stacked: tuple[int, ...], volumes: Volumes, dtype: np.dtype[Any]) -> float | Array:
    if not any(map(np.ndim, found)):
        return np.array(found).reshape(stacked) if stacked else float(found[0])
    whole = np.empty(volumes.stack.shape, dtype)
    for index, level in zip(volumes.stack.indices(), found, strict=True):
        volumes.at(whole, index)[...] = level
    return whole
