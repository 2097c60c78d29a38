"""The cues that an image gives before any stroke: where its edges are, and how far each patch is from its border."""

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.job import Job
from napari_markov.inference.merging import merge_costs
from napari_markov.segmentation.patchwork import Patchwork

_SHORTEST = np.float32(0.05)  # steps; interleaved patches can share a centre
_FLAT_COST = np.float32(0.003)  # of a step without contrast, so that the nearer of two equal paths wins


class Terrain:
    """The numbers inside the cues' logarithms are floors, and those outside centre them for the fit."""

    def __init__(self, patchwork: Patchwork, job: Job) -> None:
        graph, colours = patchwork.graph, patchwork.centres[:, patchwork.used]
        looks, contrast = np.concatenate([colours, patchwork.textures]), graph.difference(colours)
        self.is_blank = not contrast.any()
        self.usual_contrast = float(np.median(contrast)) if contrast.size else 0.0
        self.lengths = graph.difference(patchwork.positions) + _SHORTEST
        self.climbs = np.maximum(contrast - self.usual_contrast, 0) + _FLAT_COST * self.lengths
        surroundings = graph.average(looks, 1)
        tasks = [
            lambda: merge_costs(graph, looks, patchwork.areas),
            lambda: _relative(graph.distances(self.lengths, patchwork.on_border), 0.1),
            lambda: _relative(graph.distances(self.climbs, patchwork.on_border), 0.1),
            lambda: graph.average(surroundings[: len(colours)], 3),
        ]
        mergers, self.inset, self.depth, blurred = job.map(lambda task: task(), tasks)
        # Much contrast between neighbours and little between neighbourhoods: the scene is made of small pieces.
        breadth = blurred.var(axis=1).sum() / (np.sum(contrast**2) / max(contrast.size, 1) + 1e-4)
        self.grain = float(np.clip(-np.log(breadth / 2 + 1e-3), -1, 1.5))
        self.edges = {
            "constant": np.full(contrast.size, 0.3, np.float32),
            "sharpness": _relative(patchwork.sharpness, 0.3),
            "contrast around": np.log(graph.difference(surroundings) + 0.03) + 1.5,
            "contrast of hue": np.log(graph.difference(colours[1:] if len(colours) > 1 else colours) + 0.03) + 2,
            "cost of merging": 0.3 * np.log(mergers),
            "inset": graph.midpoint(self.inset),
        }


def _relative(values: Floats, floor: float) -> Floats:
    return np.asarray(np.log(values / (float(values.sum()) / max(values.size, 1) + 1e-4) + floor))
