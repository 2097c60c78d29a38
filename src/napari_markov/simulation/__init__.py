"""Scenes with a known truth, for the samples, the tests and the benchmarks."""

from napari_markov.simulation.backscatter import farmland, speckle
from napari_markov.simulation.interferograms import Interferogram, observe, patchy_coherence, wrap, wrong_cycles
from napari_markov.simulation.mri import Echoes, acquire, head, head_field, magnitude_noise
from napari_markov.simulation.strokes import scribble, scribble_slices
from napari_markov.simulation.surfaces import cells, cliff, elevation, gaussian_process, rupture, terrain

__all__ = [
    "Echoes",
    "Interferogram",
    "acquire",
    "cells",
    "cliff",
    "elevation",
    "farmland",
    "gaussian_process",
    "head",
    "head_field",
    "magnitude_noise",
    "observe",
    "patchy_coherence",
    "rupture",
    "scribble",
    "scribble_slices",
    "speckle",
    "terrain",
    "wrap",
    "wrong_cycles",
]
