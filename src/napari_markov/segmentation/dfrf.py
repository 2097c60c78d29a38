"""The deep-structured fully-connected random field of Wong, Shafiee, Siva and Wang (2015), and its layer 0.

The paper does not write its energy; `docs/segmenting.md` states the one used here.
"""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.spatial.distance import cdist

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import f32, kernel, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, Shape, span
from napari_markov.inference.elementary import ONE, exp, log
from napari_markov.inference.encoding import Lattice, decode_band, encode
from napari_markov.inference.mixtures import Mixture
from napari_markov.inference.smoothing import shrink
from napari_markov.segmentation.intensities import Standard
from napari_markov.segmentation.labelling import Scorer
from napari_markov.segmentation.strokes import Strokes

_COMPONENTS = 5
_SAMPLES = 600  # painted pixels that a class's mixture is fitted to
_LEAST_VARIANCE = 5e-3
_LEAST_BELIEF = f32(1e-4)  # in layer 0, so that the later layers can overrule any pixel
_ROUNDS = 1  # of EM for an encoding
_VOTE = 12.0  # the energy of disagreeing with all the pixels that one is connected to
_COLOUR_SIGMA, _PLACE_SIGMA = 0.35, 1.2  # of the connections; the second is in steps between nodes
_LAYER_PIXELS = 250_000  # beyond these, the layers before the last run on means of blocks
_PAINT_VOTES = 10  # a painted pixel counts as this many


@dataclass(frozen=True)
class _Encoding:
    lattice: Lattice
    centres: Floats
    owners: Ints
    connections: Floats  # between all pairs of nodes


class DeepField:
    """With no nodes, it is the mixture alone."""

    def __init__(self, standard: Standard, voxel: Array, nodes: Array, job: Job) -> None:
        self._colours = standard.values / np.float32(len(standard.values) ** 0.5)
        self._shape = shape = self._colours.shape[1:]
        coarse = Lattice.over(shape, voxel, _LAYER_PIXELS if nodes.size else prod(shape))
        self._block = np.maximum(np.rint(shape / coarse.cells), 1).astype(np.int64)
        self._blocks = shrink(self._colours, self._block, job.part(0.1))
        self._encodings = job.part(0.9).divide(lambda count, part: self._encode(count, voxel, part), list(nodes))

    def scorer(self, strokes: Strokes, job: Job) -> Scorer:
        mixtures = [
            Mixture.fit(strokes.sample(self._colours, k, _SAMPLES), _COMPONENTS, _LEAST_VARIANCE)
            for k in range(strokes.values.size)
        ]
        table = self._last_layer(mixtures, strokes, job) if self._encodings else None
        places = [encoding.lattice.places(self._shape) for encoding in self._encodings[-1:]]

        def score(band: Band, scores: Floats) -> None:
            _layer_zero(mixtures, self._colours, band, scores)
            if table is not None:
                decode_band(self._colours, places[0], self._encodings[-1].lattice.cells, table, band, scores)

        return score

    def _encode(self, count: float, voxel: Array, job: Job) -> _Encoding:
        lattice = Lattice.over(self._shape, voxel, min(count, self._blocks[0].size))
        centres, owners = encode(self._blocks, lattice.places(self._shape, self._block), lattice, _ROUNDS, job)
        pitch = self._shape * voxel / lattice.cells / lattice.step
        places = lattice.nodes * pitch[:, None]
        points = np.concatenate([centres / _COLOUR_SIGMA, places / _PLACE_SIGMA]).T
        squares = cdist(points, points, "sqeuclidean").astype(np.float32)
        return _Encoding(lattice, centres, owners, np.exp(-0.5 * np.minimum(squares, 100)))

    def _last_layer(self, mixtures: list[Mixture], strokes: Strokes, job: Job) -> Floats:
        """The table that gives the last layer's scores, when decoded on top of those of layer 0."""
        shape: Shape = self._blocks.shape[1:]
        first, scores = np.empty((2, len(mixtures), *shape), np.float32)
        whole = 0, shape[0], 0, shape[1]
        _layer_zero(mixtures, self._blocks, whole, first)
        scores[:] = first
        for encoding in self._encodings:
            lattice = encoding.lattice
            votes = count_votes(scores.reshape(len(scores), -1), encoding.owners.ravel(), lattice.size)
            votes += (
                _PAINT_VOTES
                / self._block.prod()
                * strokes.totals(self._colours[:0], encoding.owners, self._block, lattice.size)[..., 0]
            )
            heard = np.einsum("kn,mn->km", votes, encoding.connections)
            table = np.concatenate([encoding.centres, _VOTE * heard / (heard.sum(axis=0) + 1e-9)], dtype=np.float32)
            if encoding is not self._encodings[-1]:
                scores[:] = first
                decode_band(self._blocks, lattice.places(self._shape, self._block), lattice.cells, table, whole, scores)
            job.advance(1 / len(self._encodings))
        return table


def _layer_zero(mixtures: list[Mixture], colours: Floats, band: Band, scores: Floats) -> None:
    first, end = span(band, colours.shape[1:])
    points, logs = colours.reshape(len(colours), -1), scores.reshape(len(scores), -1)
    for mixture, row in zip(mixtures, logs, strict=True):
        mixture.write_log_density(points, first, end, row)
    soften(logs[:, first:end].max(axis=0), first, logs)


@kernel
def soften(highest: Floats, first: int, logs: Floats) -> None:
    """Make log densities relative to each pixel's highest, with a floor. NaN stays."""
    for label in range(len(logs)):
        row = logs[label, first:]
        for x in range(highest.size):
            row[x] = log(exp(row[x] - highest[x]) + _LEAST_BELIEF) + highest[x] * f32(0)


@kernel
def count_votes(scores: Floats, owners: Ints, nodes: int) -> Floats:
    """For each label and node, the pixels of which it is the MAP label."""
    votes = np.zeros((len(scores), nodes), np.float32)
    for pixel in range(owners.size):
        best, highest = 0, scores[0, pixel]
        for label in range(1, len(scores)):
            best, highest = (label, scores[label, pixel]) if scores[label, pixel] > highest else (best, highest)
        if owners[pixel] >= 0:
            votes[unsigned(best), unsigned(owners[pixel])] += ONE
    return votes
