"""All the cues that the field weighs. `docs/segmenting.md` says what each means.

Arrays over classes have the classes first. The numbers inside the cues' logarithms are floors, and the others scale
and centre the cues for the fit. A change to any of them calls for fitting the weights again.
"""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.job import Job
from napari_markov.inference.mixtures import parzen, softmax
from napari_markov.segmentation.paint import SAMPLES, Paint, draw_evenly
from napari_markov.segmentation.patchwork import Patchwork
from napari_markov.segmentation.strokes import Strokes
from napari_markov.segmentation.terrain import Terrain

Cues = dict[str, Floats]


@dataclass(frozen=True)
class Evidence:
    gates: dict[str, float]  # of the whole problem; they scale the weights of the cues
    edges: Cues
    patches: Cues
    classes: Cues  # for each class and patch
    shades: Cues  # for each class and colour of the palette
    reach: float  # the usual distance from paint to that of another class, in steps of the lattice
    paint: Floats  # each class's fraction of each patch's paint
    colours: Floats  # of the patches


def gather_evidence(
    patchwork: Patchwork, terrain: Terrain, colours: Floats, shades: Floats, strokes: Strokes, job: Job
) -> Evidence:
    graph, paint = patchwork.graph, Paint(patchwork, colours, strokes, terrain.usual_contrast)
    pixels = [strokes.sample(colours[: len(shades)], k, SAMPLES) for k in range(strokes.values.size)]

    def of_class(k: int) -> tuple[Floats, ...]:
        return (
            paint.likeness(k, paint.looks),
            paint.likeness(k, paint.looks, 0.5),
            paint.likeness(k, paint.colours),
            parzen(shades, pixels[k], np.ones(pixels[k].shape[1]), paint.width),
            graph.distances(terrain.lengths, paint.fractions[k] > 0),
            graph.distances(terrain.climbs, paint.fractions[k] > 0),
        )

    found = zip(*job.map(of_class, range(len(pixels))), strict=True)
    likeness, close_likeness, colour_likeness, shade_likeness, distances, climbs = map(np.array, found)
    anywhere, repeats = draw_evenly(patchwork.areas)
    commonness = parzen(paint.looks, paint.looks[:, anywhere], repeats, paint.width)
    strangeness = np.clip(commonness - likeness.max(axis=0), -1, 3)
    reach = max(_to_other_classes(distances[:, paint.marked]), 1)
    nearness = -np.log(distances / reach + 0.1)
    ease = -np.log(climbs / (_to_other_classes(climbs[:, paint.marked]) + 1e-3) + 0.05)
    territory, by_looks = softmax(2 * (nearness + ease)), softmax(likeness)

    edges = terrain.edges | {
        "change of class": np.log(graph.difference(graph.average(by_looks, 2)) + 0.03) + 2.3,
        "nearness": graph.midpoint(nearness.max(axis=0)),
        "commonness": graph.midpoint(commonness - commonness.mean()),
        "change of commonness": graph.difference(commonness),
    }
    classes = {
        "likeness": _capped(likeness, 2),
        "close likeness": _capped(close_likeness, 4),
        "colour likeness": 0.5 * _capped(colour_likeness, 9),
        "nearest mean": _nearest_mean(paint.colours, paint.means),
        "nearness": nearness,
        "ease": ease,
        "territory": np.log(territory.mean(axis=1, keepdims=True) + 0.01),
        "same inset": -abs(terrain.inset - np.sum(paint.shares * terrain.inset, axis=1, keepdims=True)),
        "same depth": -abs(terrain.depth - np.sum(paint.shares * terrain.depth, axis=1, keepdims=True)),
    }
    confusion = paint.confusion(max(reach / 2, 2))
    clarity, alike = np.exp(-5 * confusion), by_looks > 0.8
    gates = {
        "always": 1,
        "confusion": 2.5 * confusion**0.5 - 1,
        "separation": np.exp(-8 * paint.overlap),
        "novelty": 3 * np.maximum(strangeness, 0).mean() ** 0.5 - 1,
        "scatter": 3 * clarity * np.max(np.sum(alike * (1 - territory), axis=1) / (alike.sum(axis=1) + 1)),
        "few channels": clarity * (len(paint.colours) < 3),
        "grain": terrain.grain,
        "mosaic": max(terrain.grain, 0) * np.exp(-16 * confusion**2) * (len(paint.colours) < 3),
        "noise": np.tanh(patchwork.noise_to_signal),
        "volume": patchwork.is_volume,
        "blank": terrain.is_blank,
    }
    return Evidence(
        {name: float(value) for name, value in gates.items()},
        edges,
        {"constant": np.ones(graph.size, np.float32), "strangeness": strangeness},
        classes,
        {"likeness": _capped(shade_likeness, 8)},
        reach,
        paint.fractions,
        paint.colours,
    )


def _to_other_classes(distances: Floats) -> float:
    """From painted patches, to which their own class is nearest."""
    return float(np.median(np.partition(distances, 1, axis=0)[1]))


def _capped(logs: Floats, cap: float) -> Floats:
    """Log probabilities that go no lower than about minus the cap."""
    return np.asarray(np.log(softmax(logs) + np.float32(np.exp(-cap))))


def _nearest_mean(colours: Floats, means: Floats) -> Floats:
    """Changes class half way between the classes' mean colours, as the edge of a blurred object does."""
    squares = ((colours - means[..., None]) ** 2).sum(axis=1)
    nearest = squares.min(axis=0)
    second = np.min(squares + np.float32(1e9) * (squares == nearest), axis=0)
    return _capped(-4 * squares / (2 * nearest + second + 0.05), 4)
