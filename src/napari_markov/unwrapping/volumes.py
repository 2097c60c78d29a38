"""A volume as its slices: each is unwrapped as a plane, and their regions are then brought onto one cycle."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.job import Job
from napari_markov.core.stacks import Stack, slice_axis
from napari_markov.inference.regions import agree_on_offsets, nearest_inside
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.unwrapping.series import Settings, fill_in_values, unwrap_series
from napari_markov.unwrapping.survey import Survey

_CORE, _SURE = 5, 0.9  # a square of this side, all of it this confident
_VOTERS_A_SLICE = 4096
_UNRELIABLE_VOTE = 1e-3


def slices_of(stack: Stack, spacing: Sequence[float] | None) -> Stack:
    """Across the thick axis, along which the phase changes most between voxels; else across the shortest."""
    across = stack.axes[slice_axis(stack, spacing)]
    return Stack(stack.shape, tuple(axis for axis in stack.axes if axis != across))


def unwrap_volumes(survey: Survey, stack: Stack, slices: Stack, settings: Settings, job: Job) -> UnwrapResult:
    unanchored = replace(survey, inputs=replace(survey.inputs, reference=None))
    result = unwrap_series(unanchored, slices, settings, job.part(0.8))
    (across,) = (place for place, axis in enumerate(stack.axes) if axis not in slices.axes)

    def level(index: tuple[int, ...]) -> None:
        inputs, target, valid = (
            survey.inputs.plane(stack, index),
            result.plane(stack, index),
            stack.image(survey.valid, index),
        )
        if not valid.any():
            return
        turns = np.where(valid, target.values / target.period, 0)
        by_slice: list[Array] = [np.moveaxis(array, across, 0) for array in (turns, target.confidence, valid)]
        offsets = _offsets(*by_slice)
        cycles = np.rint(np.where(valid, turns - inputs.phase / target.period, 0)) + np.moveaxis(offsets, 0, across)
        fill_in_values(inputs, valid, cycles, settings.wavelength, target)
        # A jump that is left between slices means that one of its two sides is wrong.
        jumps = abs(np.diff(target.phase, axis=across, prepend=np.nan)) > np.pi
        jumps |= np.roll(jumps, -1, across)
        target.confidence[jumps] /= 2
        target.components[...] = number_components((target.components > 0) & ~jumps)

    job.part(0.2).map(level, stack.indices())
    return result


def _offsets(turns: Array, confidence: Array, valid: Bools) -> Array:
    """Whole cycles to add to each voxel. The slices are on the first axis."""
    # Stricter than a slice's components, which a chance path through air can join.
    sure = valid & (ndimage.minimum_filter(np.where(valid, confidence, 1), (1, _CORE, _CORE)) > _SURE)
    regions, count = np.empty(turns.shape, np.int32), 0
    for region, own in zip(regions, map(number_components, sure), strict=True):
        region[...] = count + (own.take(nearest_inside(own > 0)) if own.any() else 0)
        count += int(own.max()) + 1
    voters = np.flatnonzero(valid[:-1] & valid[1:])
    near = voters[:: voters.size // (_VOTERS_A_SLICE * len(turns)) | 1]
    if not near.size:
        return np.zeros_like(regions)
    far = near + turns[0].size
    weights = np.where(sure.take(near) & sure.take(far), 1, _UNRELIABLE_VOTE)
    gaps = np.rint(turns.take(near) - turns.take(far))
    return agree_on_offsets(count, regions.take(near), regions.take(far), gaps, weights)[regions]
