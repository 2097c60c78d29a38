"""Axes whose two ends are neighbours."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from napari_markov.core.job import Job
from napari_markov.inference.offsets import agree_on_offsets
from napari_markov.inference.regions import facing_pairs, label_regions, nearest_inside
from napari_markov.unwrapping.scene import Scene, Solution

_MARGIN = 24  # enough for the filters and the beliefs to see across the ends
_BRIDGED = 6  # a gap up to this wide has been unwrapped across, and is as good a link as any
_GUESS = 1e-6  # the weight of a link through a gap or through noise, where a link across the ends has one


def unwrap_periodic(solve: Callable[[Scene, Job], Solution], scene: Scene, axes: tuple[int, ...], job: Job) -> Solution:
    """Unwrap with a margin copied from the far end, then shift the regions that meet there until they agree.

    A phase that gains whole cycles on the way round keeps that jump at the ends.
    """
    shape = scene.phase.shape
    margins = [min(_MARGIN, length) if axis in axes else 0 for axis, length in enumerate(shape)]
    arrays: dict[str, Any] = {name: value for name, value in vars(scene).items() if isinstance(value, np.ndarray)}
    arrays = {name: np.pad(array, [(margin, margin) for margin in margins], "wrap") for name, array in arrays.items()}
    padded = solve(replace(scene, **arrays), job)
    inner = tuple(slice(margin, margin + length) for margin, length in zip(margins, shape, strict=True))
    solution = Solution._make(array[inner].copy() for array in padded)
    reliable = solution.reliable & scene.valid
    bridges = ndimage.maximum_filter(reliable, _BRIDGED + 1) & ~scene.valid
    regions, count = label_regions(reliable | bridges)
    if count < 2:
        return solution
    nearest = nearest_inside(reliable)
    near, far = facing_pairs(regions, nearest)
    votes = [(regions.take(near), regions.take(far), np.zeros(near.size), np.full(near.size, _GUESS))]
    for axis in axes:
        last, first = np.moveaxis(regions * reliable, axis, 0)[[-1, 0]]
        continued = padded.cycles[(*inner[:axis], inner[axis].stop, *inner[axis + 1 :])]
        both = (last > 0) & (first > 0)
        votes.append((last[both], first[both], (continued - solution.cycles.take(0, axis))[both], np.ones(both.sum())))
    offsets = agree_on_offsets(count + 1, *map(np.concatenate, zip(*votes, strict=True)))
    return solution._replace(cycles=solution.cycles + offsets[regions.take(nearest)])
