"""Pieces that a wide gap separates: continue the slope across it to choose their relative cycle."""

from collections.abc import Callable

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.job import Job
from napari_markov.inference.elementary import CYCLE
from napari_markov.inference.offsets import agree_on_offsets
from napari_markov.inference.regions import facing_pairs, label_regions, nearest_inside
from napari_markov.unwrapping.guide import Guide
from napari_markov.unwrapping.scene import Scene

Heights = Callable[[Array], Array]  # the unwrapped phase at flat indices

_RADIUS = 5  # of the patch on each bank to which a plane is fitted
_COARSE_RADIUS, _LEAST_BANK = 2, 4  # in samples of a coarse grid
_MOST_PAIRS = 2000  # beyond these, every pair of pieces gives up the same share of its votes
_BATCH = 500  # patches fitted at once, which bounds the memory
_RIDGE = 1e-3  # keeps the plane level in a direction in which the patch has no extent


def level_pieces(scene: Scene, guide: Guide, guide_cycles: Ints, cycles: Ints, job: Job) -> None:
    """Add a whole number to the `cycles` of each piece of a plane, in place."""
    if scene.valid.all():
        return
    pieces, count = label_regions(guide.support > 0)
    if count < 2:
        return
    job.checkpoint()

    def heights(pixels: Array) -> Array:
        return guide.phase.take(pixels) + float(CYCLE) * guide_cycles.take(pixels)

    banks = pieces * scene.valid
    cycles += _offsets_across_gaps(banks, count, nearest_inside(scene.valid), heights, _RADIUS, job)[pieces]


def level_groups(groups: Array, heights: Array, count: int, job: Job) -> tuple[Ints, Bools, Array]:
    """The cycles to add to each of `count` groups, from a coarse grid of their numbers (-1 for none) and heights.

    Also returns which groups were large enough to be levelled, and at each sample the nearest such one's new height.
    """
    sizes = np.bincount(groups[groups >= 0], minlength=count)
    is_level = sizes >= np.clip(sizes.max(initial=0), 1, _LEAST_BANK)
    if not is_level.any():
        return np.zeros(count, np.int32), is_level, np.zeros_like(heights)
    numbers = np.cumsum(is_level, dtype=np.int32) * is_level
    banks, lifts = np.append(numbers, np.int32(0))[groups], np.zeros(2, np.int32)
    nearest = nearest_inside(banks > 0)
    if numbers.max() > 1:
        lifts = _offsets_across_gaps(banks, int(numbers.max()), nearest, heights.take, _COARSE_RADIUS, job)
    return lifts[numbers] * is_level, is_level, (heights + CYCLE * lifts[banks].astype(np.float32)).take(nearest)


def _offsets_across_gaps(pieces: Ints, count: int, nearest: Ints, heights: Heights, radius: int, job: Job) -> Ints:
    """The cycles to add to each piece of a plane or a volume. `pieces` are numbered from one, with zero in the gaps."""
    job.checkpoint()
    near, far = facing_pairs(pieces, nearest)
    near, far = _thin_out(near, far, pieces.take(near).astype(np.int64) * (count + 1) + pieces.take(far))
    job.checkpoint()
    span = np.subtract(np.unravel_index(far, pieces.shape), np.unravel_index(near, pieces.shape))
    (near_height, near_slope), (far_height, far_slope) = (
        _fit_planes(bank, pieces, heights, radius, job.part(0.5)) for bank in (near, far)
    )
    expected = near_height + ((near_slope + far_slope) / 2 * span).sum(axis=0)
    gaps = np.rint((expected - far_height) / CYCLE)
    return agree_on_offsets(count + 1, pieces.take(near), pieces.take(far), gaps, 1 / (span * span).sum(axis=0))


def _thin_out(near: Array, far: Array, link: Array) -> tuple[Array, Array]:
    order = np.argsort(link, kind="stable")
    keep = np.diff(link[order], prepend=-1) != 0
    keep[:: max(near.size // _MOST_PAIRS, 1)] = True
    return near[order[keep]], far[order[keep]]


def _fit_planes(pixels: Array, pieces: Ints, heights: Heights, radius: int, job: Job) -> tuple[Array, Array]:
    """The height and the slopes of its own piece at each of these pixels, by least squares."""
    batches = np.array_split(pixels, pixels.size // _BATCH + 1)
    planes = np.concatenate(job.map(lambda batch: _fit_batch(batch, pieces, heights, radius), batches)).T
    return planes[0], planes[1:]


def _fit_batch(pixels: Array, pieces: Ints, heights: Heights, radius: int) -> Array:
    steps = np.indices((2 * radius + 1,) * pieces.ndim).reshape(pieces.ndim, -1) - radius
    places = np.array(np.unravel_index(pixels, pieces.shape))[:, :, None] + steps[:, None]
    within = ((places >= 0) & (places < np.reshape(pieces.shape, (-1, 1, 1)))).all(axis=0)
    patch = np.ravel_multi_index(tuple(places), pieces.shape, mode="clip")
    weights = (within & (pieces.take(patch) == pieces.take(pixels)[:, None])).astype(np.float64)
    basis = np.vstack([np.ones(steps.shape[1]), steps])
    normal = np.tensordot(weights, basis[:, None] * basis, (1, 2)) + np.diag([0] + [_RIDGE] * pieces.ndim)
    return np.linalg.solve(normal, ((weights * heights(patch)) @ basis.T)[..., None])[..., 0]
