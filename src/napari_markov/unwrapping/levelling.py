"""Pieces that a wide gap separates: continue the slope across it to choose their relative cycle."""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.job import Job
from napari_markov.inference.elementary import CYCLE
from napari_markov.inference.regions import agree_on_offsets, facing_pairs, label_regions, nearest_inside
from napari_markov.unwrapping.guide import Guide
from napari_markov.unwrapping.scene import Scene

_RADIUS = 5  # of the patch on each bank to which a plane is fitted
_MOST_PAIRS = 2000  # beyond these, every pair of pieces gives up the same share of its votes
_BATCH = 500  # patches fitted at once, which bounds the memory
_RIDGE = 1e-3  # keeps the plane level in a direction in which the patch has no extent


def level_pieces(scene: Scene, guide: Guide, guide_cycles: Ints, cycles: Ints, job: Job) -> None:
    """Add a whole number to the `cycles` of each piece, in place."""
    if scene.valid.all():
        return
    pieces, count = label_regions(guide.support > 0)
    if count < 2:
        return
    job.checkpoint()
    nearest = nearest_inside(scene.valid)
    job.checkpoint()
    near, far = facing_pairs(pieces, nearest)
    near, far = _thin_out(near, far, pieces.take(near).astype(np.int64) * (count + 1) + pieces.take(far))
    job.checkpoint()
    span = np.subtract(np.unravel_index(far, pieces.shape), np.unravel_index(near, pieces.shape))
    (near_height, near_slope), (far_height, far_slope) = (
        _fit_planes(bank, scene.valid, guide, guide_cycles, job.part(0.5)) for bank in (near, far)
    )
    expected = near_height + ((near_slope + far_slope) / 2 * span).sum(axis=0)
    gaps = np.rint((expected - far_height) / CYCLE)
    offsets = agree_on_offsets(count + 1, pieces.take(near), pieces.take(far), gaps, 1 / (span * span).sum(axis=0))
    cycles += offsets[pieces]


def _thin_out(near: Array, far: Array, link: Array) -> tuple[Array, Array]:
    order = np.argsort(link, kind="stable")
    keep = np.diff(link[order], prepend=-1) != 0
    keep[:: max(near.size // _MOST_PAIRS, 1)] = True
    return near[order[keep]], far[order[keep]]


def _fit_planes(pixels: Array, valid: Bools, guide: Guide, guide_cycles: Ints, job: Job) -> tuple[Array, Array]:
    """The height and the two slopes of the unwrapped guide at each of these pixels, by least squares."""
    batches = np.array_split(pixels, pixels.size // _BATCH + 1)
    planes = np.concatenate(job.map(lambda batch: _fit_batch(batch, valid, guide, guide_cycles), batches)).T
    return planes[0], planes[1:]


def _fit_batch(pixels: Array, valid: Bools, guide: Guide, guide_cycles: Ints) -> Array:
    rows, columns = valid.shape
    dy, dx = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1].reshape(2, -1)
    y, x = pixels[:, None] // columns + dy, pixels[:, None] % columns + dx
    patch = np.where((y >= 0) & (y < rows) & (x >= 0) & (x < columns), y * columns + x, -1)
    weights = (valid.take(patch) & (patch >= 0)).astype(np.float64)
    heights = guide.phase.take(patch) + float(CYCLE) * guide_cycles.take(patch)
    basis = np.stack([np.ones_like(dy), dy, dx])
    normal = np.einsum("pk,ijk->pij", weights, basis[:, None] * basis) + np.diag([0, _RIDGE, _RIDGE])
    return np.linalg.solve(normal, np.einsum("pk,ik->pi", weights * heights, basis)[..., None])[..., 0]
