"""The default method's kernels, in two halves that take about as long to compile."""

import numpy as np

from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.inference import edges, flow, offsets, regions
from napari_markov.unwrapping import guide, shifts, surface
from napari_markov.unwrapping.residues import find_residues
from napari_markov.unwrapping.scene import Scene

_SHAPE = (2, 2)


def _blank() -> tuple[Scene, guide.Guide]:
    planes = np.zeros((5, *_SHAPE), np.float32)
    return Scene(planes[0], np.ones(_SHAPE, bool)), guide.Guide(*planes[1:])


def rehearse_shifts(job: Job) -> None:
    scene, blank_guide = _blank()
    shifts.infer_shifts(scene, blank_guide, job)
    regions.nearest_inside(scene.valid)
    find_residues(scene, (0, 1), np.zeros(_SHAPE, np.int8))


def rehearse_the_rest(job: Job) -> None:
    scene, _ = _blank()
    residue = np.eye(1, 8, dtype=np.int16).reshape(2, *_SHAPE)
    cycles = edges.integrate(flow.remove_curl(residue, np.ones((2, 2, *_SHAPE), np.int32), job))
    surface.settle_pixels(scene, guide.make_guide(scene, job), cycles, scene.phase, job)
    regions.label_regions(scene.valid)
    offsets.agree_on_offsets(1, *np.zeros((4, 0)))


UNWRAPPING = Compilation((shifts.infer_tile, surface.settle_tile), (rehearse_shifts, rehearse_the_rest))
