"""From each pixel's score for each label to probabilities and a decision."""

import numpy as np

from napari_markov.core.arrays import Floats, Ints
from napari_markov.core.jit import kernel
from napari_markov.core.vectors import CHUNK
from napari_markov.inference.elementary import ONE, exp


@kernel
def normalise(scores: Floats, first: int, end: int, confidence: Floats) -> Ints:
    """Turn these pixels' scores into probabilities, in place, and write the greatest of each pixel.

    Returns the most probable label, counted from 1; or 0 where the scores are NaN, as all else then is.
    """
    winners, highest = np.zeros(end - first, np.int32), np.empty(CHUNK, np.float32)
    for start in range(first, end, CHUNK):
        total, best = confidence[start : min(start + CHUNK, end)], winners[start - first :]
        highest.fill(-np.inf)
        for label in range(len(scores)):
            score, number = scores[label, start:], np.int32(label + 1)
            for x in range(total.size):
                value, held, top = score[x], best[x], highest[x]
                best[x] = number if value > top else held
                highest[x] = value if value > top else top
        total.fill(0)
        for label in range(len(scores)):
            score = scores[label, start:]
            for x in range(total.size):
                score[x] = exp(score[x] - highest[x])
                total[x] += score[x]
        for x in range(total.size):
            total[x] = ONE / total[x] if best[x] else np.float32(np.nan)
        for label in range(len(scores)):
            score = scores[label, start:]
            for x in range(total.size):
                score[x] *= total[x]
    return winners
