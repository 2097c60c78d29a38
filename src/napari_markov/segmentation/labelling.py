"""The last step of every method: from each pixel's scores to its label and probabilities."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, Shape, bands, span
from napari_markov.inference.beliefs import normalise
from napari_markov.segmentation.strokes import Strokes

Scorer = Callable[[Band, Floats], None]  # writes a band of each class's scores: log probabilities, or NaN at no-data


class Model(Protocol):
    """Holds what depends on the image alone, and is not changed by use."""

    def scorer(self, strokes: Strokes, job: Job) -> Scorer: ...


def label_pixels(scorer: Scorer, strokes: Strokes, shape: Shape, job: Job) -> tuple[Array, Floats, Floats]:
    """Labels, probabilities and confidence."""
    values = np.insert(strokes.values, 0, 0)
    labels, confidence = np.empty(shape, values.dtype), np.empty(shape, np.float32)
    probabilities = np.empty((strokes.values.size, *shape), np.float32)
    flat = probabilities.reshape(len(probabilities), -1)

    def finish(band: Band) -> None:
        first, end = span(band, shape)
        scorer(band, probabilities)
        winners = normalise(flat, first, end, confidence.ravel())
        strokes.impose(first, winners, flat, confidence.ravel())
        values.take(winners, out=labels.ravel()[first:end], mode="clip")

    job.map(finish, bands(shape))
    return labels, probabilities, confidence
