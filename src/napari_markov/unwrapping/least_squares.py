"""Unweighted least squares (Ghiglia and Romero, 1994), the first baseline of Frey, Koetter and Petrovic."""

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.inference.edges import differences, joined
from napari_markov.inference.elementary import CYCLE
from napari_markov.inference.poisson import integrate_least_squares
from napari_markov.inference.regions import label_regions
from napari_markov.unwrapping.residues import wrapping_shifts
from napari_markov.unwrapping.scene import Scene, Solution

_RELIABLE = 0.5


def unwrap_least_squares(scene: Scene, job: Job) -> Solution:
    shifts = wrapping_shifts(scene)
    return judge(scene, fit_cycles(scene, shifts, job), shifts)


def fit_cycles(scene: Scene, shifts: Array, job: Job) -> Floats:
    """Cycles, not in general whole, whose steps are nearest the shifts. Each piece is moved as near whole as it can."""
    cycles = integrate_least_squares(shifts, joined(scene.valid), job)
    pieces, _ = label_regions(scene.valid)
    cosine, sine = (np.bincount(pieces.ravel(), f(2 * np.pi * cycles).ravel()) for f in (np.cos, np.sin))
    return np.asarray(cycles - np.arctan2(sine, cosine)[pieces] / CYCLE, np.float32)


def judge(scene: Scene, cycles: Array, shifts: Array, beliefs: Array | float = 1.0) -> Solution:
    """Confidence for the published methods: a pixel's worst edge, by its belief and how nearly its shift was kept."""
    kept = np.clip(1 - 2 * abs(differences(cycles) - shifts), 0, 1)
    down, right = np.where(joined(scene.valid), kept * beliefs, 1).astype(np.float32)
    confidence = np.minimum.reduce([down, right, np.roll(down, 1, axis=0), np.roll(right, 1, axis=1)])
    return Solution(cycles, confidence, confidence > _RELIABLE)
