"""The kernels of the default method, in two halves that take about as long to compile."""

import numpy as np

from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.inference import (
    beliefs,
    cliques,
    encoding,
    gaussian_field,
    graphs,
    merging,
    mixtures,
    primal_dual,
    smoothing,
)
from napari_markov.segmentation import colours, patchwork
from napari_markov.segmentation.default import DefaultModel
from napari_markov.segmentation.intensities import standardise
from napari_markov.segmentation.labelling import label_pixels
from napari_markov.segmentation.palette import Palette
from napari_markov.segmentation.strokes import Strokes

_IMAGE = np.random.default_rng(0).random((1, 1, 8, 8), np.float32)


def rehearse_image(job: Job) -> DefaultModel:
    return DefaultModel.of(standardise(list(_IMAGE), _IMAGE[0] >= 0, np.ones(3), job), np.ones(3), job)


def rehearse_strokes(job: Job) -> None:
    """Also the kernels that a model calls last, which the other process then finds in the cache."""
    lattice, flat = encoding.Lattice(np.ones(3, np.int32), 1), _IMAGE.reshape(1, -1).copy()
    graph = graphs.Graph(2, np.zeros(1, np.int32), np.ones(1, np.int32), flat[0, :1])
    strokes = Strokes.find(1 + (_IMAGE[0] > 0.5), None)
    strokes.totals(_IMAGE, np.zeros(_IMAGE.shape[1:], np.int32), np.ones(3, np.int64), 1)
    encoding.decode_band(
        _IMAGE, lattice.places((1, 8, 8)), lattice.cells, flat.reshape(64, 1), (0, 1, 0, 8), _IMAGE.copy()
    )
    label_pixels(lambda _, scores: scores.fill(0), strokes, (1, 8, 8), job)
    gaussian_field.field_mean(graph, graph.contact, flat[0, :2], flat[0, :2])
    Palette.covering(_IMAGE).at(np.zeros((1, 4096), np.float32), flat)
    mixtures.parzen(flat, flat, flat[0], 1)
    field = cliques.Field.over((64,), np.ones((1, 1), int), [flat[0]])
    primal_dual.PrimalDual(field, field.padded(flat), job).run_round(job)
    colours.without_spikes(_IMAGE, job)
    merging.merge_costs(graph, flat[:, :2], flat[0, :2])
    graph.distances(graph.difference(flat[0, :2]), flat[0, :2] >= 0)


SEGMENTING = Compilation(
    (smoothing.smooth_band, encoding.assign_band, patchwork.survey_patches, beliefs.normalise, graphs.shortest_paths),
    (rehearse_image, rehearse_strokes),
)
