"""In heavy noise the guide is too noisy to choose each voxel's cycle, and a smoother surface does it."""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.samples import even_sample
from napari_markov.inference.elementary import CYCLE
from napari_markov.inference.smoothing import smooth
from napari_markov.unwrapping.scene import Scene, Solution

_HEAVY = 0.6  # the mean cosine of a mixed second difference, at a signal of about twice the noise
_SIGMA = 1.7
_SURROUNDED = 0.95  # the share of the window with signal; a one-sided mean is biased on a slope
_FITS = 0.8  # of the usual agreement between the data and the surface; less means a ridge or a jump
_SAMPLES = 1024


def settle_voxels(scene: Scene, live: Bools, solution: Solution, job: Job) -> None:
    """Change the solution's cycles in place, unless the noise is light."""
    if not _is_noisy(scene, solution.reliable):
        return
    spacing = np.array(scene.spacing or (1, 1, 1))
    sigmas = _SIGMA * spacing.min() / spacing
    weights = (1 if scene.magnitude is None else scene.magnitude) * live.astype(np.float32)

    def blurred(*images: Array) -> Floats:
        return smooth(np.array(images, np.float32), sigmas, job.part(0.25))

    unwrapped = scene.phase + CYCLE * solution.cycles.astype(np.float32)
    total, moment, coverage = blurred(weights, weights * unwrapped, live)
    total += 1e-30
    surface = moment / total
    surface += blurred(weights * (unwrapped - surface))[0] / total  # restores the ridges that one smoothing flattens
    real, imaginary = blurred(weights * np.cos(scene.phase - surface), weights * np.sin(scene.phase - surface))
    fits = np.hypot(real, imaginary) / total
    surface += np.arctan2(imaginary, real)
    fits_well = fits > _FITS * np.median(fits[solution.reliable])
    cycles = np.rint((surface - scene.phase) / CYCLE)
    np.copyto(solution.cycles, cycles, "unsafe", (coverage > _SURROUNDED) & fits_well)


def _is_noisy(scene: Scene, reliable: Bools) -> bool:
    """Judged within slices, where a smooth phase has no mixed second difference."""
    order = np.argsort(scene.spacing or np.negative(reliable.shape), kind="stable")[:2]
    down, right = (reliable.strides[axis] for axis in order)
    corners = even_sample(reliable, _SAMPLES)[:, None] + [0, down, right, down + right]
    corners = corners[reliable.take(corners, mode="clip").all(axis=1) & (corners[:, 3] < reliable.size)]
    return corners.size > 0 and bool(np.cos(scene.phase.take(corners) @ [1, -1, -1, 1]).mean() < _HEAVY)
