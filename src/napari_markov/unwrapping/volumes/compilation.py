"""The kernels for volumes, in two parts that compile side by side."""

import numpy as np

from napari_markov.core.bricks import bricks
from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.residues import find_residues
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.volumes import brick, default

_SHAPE = (2, 2, 2)


def _blank() -> tuple[Scene, Solution]:
    scene = Scene(np.zeros(_SHAPE, np.float32), np.ones(_SHAPE, bool))
    return scene, Solution(np.zeros(_SHAPE, np.int32), scene.phase, scene.valid)


def rehearse_bricks(_: Job) -> None:
    scene, solution = _blank()
    brick.solve_brick(default.volume_of(scene), bricks(_SHAPE, 0)[0], 0, solution.cycles, solution)


def rehearse_the_rest(job: Job) -> None:
    scene, solution = _blank()
    codes, edges = np.ones(_SHAPE, np.int32), brick.Edges(np.empty((0, 3), np.int32), np.empty(0, np.float32))
    default.join_bricks(scene, solution, codes, [np.zeros(1, np.int32)], [edges], job)
    number_components(scene.valid, (), codes)
    find_residues(scene, (0, 1), np.zeros(_SHAPE, np.int8))


VOLUMES = Compilation((brick.solve_brick, default.doubt_overruled), (rehearse_bricks, rehearse_the_rest))
