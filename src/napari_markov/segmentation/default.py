"""The default method: a Gaussian random field over patches, whose beliefs each pixel then refines by its colour."""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, span
from napari_markov.inference.encoding import decode_band
from napari_markov.inference.gaussian_field import field_mean
from napari_markov.inference.graphs import Graph
from napari_markov.segmentation import field
from napari_markov.segmentation.colours import comparable_colours
from napari_markov.segmentation.evidence import Evidence, gather_evidence
from napari_markov.segmentation.intensities import Standard
from napari_markov.segmentation.labelling import Scorer
from napari_markov.segmentation.palette import Palette
from napari_markov.segmentation.patchwork import Patchwork, patchwork_of
from napari_markov.segmentation.strokes import Strokes
from napari_markov.segmentation.terrain import Terrain


@dataclass(frozen=True)
class Decoder:
    """The field's beliefs, as the scores of any pixel of known place and colour."""

    palette: Palette
    of_shades: Floats
    places: tuple[Floats, ...]
    cells: Ints
    table: Floats

    def scorer(self, colours: Floats, box: tuple[slice, ...] = (slice(None),) * 3) -> Scorer:
        """For the pixels in a box of the image."""
        places = tuple(along[part] for along, part in zip(self.places, box, strict=True))

        def score(band: Band, scores: Floats) -> None:
            self.palette.look_up(self.of_shades, colours, span(band, colours.shape[1:]), scores)
            decode_band(colours, places, self.cells, self.table, band, scores)

        return score


class DefaultModel:
    def __init__(self, patchwork: Patchwork, colours: Floats, palette: Palette, job: Job) -> None:
        self.patchwork, self.colours, self.palette = patchwork, colours, palette
        self.terrain = Terrain(patchwork, job)
        self.places = patchwork.lattice.places(patchwork.shape)

    @classmethod
    def of(cls, standard: Standard, voxel: Array, job: Job) -> "DefaultModel":
        colours = comparable_colours(standard, voxel, job.part(0.25))
        patchwork = patchwork_of(standard, colours, voxel, job.part(0.55))
        limits = job.part(0).map(lambda extreme: extreme.reduce(colours, axis=(1, 2, 3)), (np.fmin, np.fmax))
        return cls(patchwork, colours, Palette.covering(np.transpose(limits)), job.part(0.2))

    def evidence(self, strokes: Strokes, job: Job) -> Evidence:
        return gather_evidence(self.patchwork, self.terrain, self.colours, self.palette.colours, strokes, job)

    def decoder(self, strokes: Strokes, job: Job) -> Decoder:
        def solve(graph: Graph, couplings: Array, precisions: Array, forces: Array) -> Array:
            return np.array(job.part(0.5).map(lambda row: field_mean(graph, couplings, precisions, row), list(forces)))

        evidence = self.evidence(strokes, job.part(0.5))
        of_patches, of_shades = field.infer(field.WEIGHTS, self.patchwork.graph, evidence, solve)
        # A pixel's own colour takes the place of its patch's.
        table = self.table(evidence.colours, of_patches - self.palette.at(of_shades, evidence.colours))
        return Decoder(self.palette, of_shades, self.places, self.patchwork.lattice.cells, table)

    def scorer(self, strokes: Strokes, job: Job) -> Scorer:
        return self.decoder(strokes, job).scorer(self.colours)

    def table(self, colours: Floats, scores: Array) -> Floats:
        """What `decode_band` takes, from the patches' colours and scores."""
        table = np.pad(self.patchwork.centres, ((0, len(scores)), (0, 0)))
        table[:, self.patchwork.used] = np.concatenate([colours, scores])
        return table
