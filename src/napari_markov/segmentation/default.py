"""The default method: a Gaussian random field over patches, whose beliefs each pixel then refines by its colour."""

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, span
from napari_markov.inference.encoding import decode_band
from napari_markov.inference.gaussian_field import field_mean
from napari_markov.inference.graphs import Graph
from napari_markov.segmentation import field
from napari_markov.segmentation.evidence import Evidence, gather_evidence
from napari_markov.segmentation.intensities import Standard
from napari_markov.segmentation.labelling import Scorer
from napari_markov.segmentation.palette import Palette
from napari_markov.segmentation.patchwork import patchwork_of
from napari_markov.segmentation.strokes import Strokes
from napari_markov.segmentation.terrain import Terrain


class DefaultModel:
    def __init__(self, standard: Standard, voxel: Array, job: Job) -> None:
        self.patchwork = patchwork_of(standard, voxel, job.part(0.8))
        self.terrain = Terrain(self.patchwork, job.part(0.2))
        self.palette = Palette.covering(self.patchwork.colours)
        self.places = self.patchwork.lattice.places(standard.values.shape[1:])

    def evidence(self, strokes: Strokes, job: Job) -> Evidence:
        return gather_evidence(self.patchwork, self.terrain, self.palette.colours, strokes, job)

    def scorer(self, strokes: Strokes, job: Job) -> Scorer:
        def solve(graph: Graph, couplings: Array, precisions: Array, forces: Array) -> Array:
            return np.array(job.part(0.5).map(lambda row: field_mean(graph, couplings, precisions, row), list(forces)))

        evidence, colours = self.evidence(strokes, job.part(0.5)), self.patchwork.colours
        of_patches, of_shades = field.infer(field.WEIGHTS, self.patchwork.graph, evidence, solve)
        # A pixel's own colour takes the place of its patch's.
        table = self.table(evidence.colours, of_patches - self.palette.at(of_shades, evidence.colours))

        def score(band: Band, scores: Floats) -> None:
            self.palette.look_up(of_shades, colours, span(band, colours.shape[1:]), scores)
            decode_band(colours, self.places, self.patchwork.lattice.cells, table, band, scores)

        return score

    def table(self, colours: Floats, scores: Array) -> Floats:
        """What `decode_band` takes, from the patches' colours and scores."""
        table = np.pad(self.patchwork.centres, ((0, len(scores)), (0, 0)))
        table[:, self.patchwork.used] = np.concatenate([colours, scores])
        return table
