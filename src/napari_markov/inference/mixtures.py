"""Densities of points: Gaussian mixtures fitted by EM, and Parzen windows. Coordinates come first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, kernel
from napari_markov.inference.elementary import HALF, ONE, exp, log

_EM_ROUNDS = 12
_CHUNK = 512  # points, so that their working rows stay in the first cache
_LEAST = f32(1e-30)


@dataclass(frozen=True)
class Mixture:
    means: Floats  # (component, coordinate)
    whiteners: Floats  # the inverses of the covariances' Cholesky factors
    log_heights: Floats  # of each weighted component at its mean, less a constant

    @classmethod
    def fit(cls, points: Floats, components: int, least_variance: float) -> "Mixture":
        """From equal slices along the points' longest direction, so that no chance is involved."""
        size, count = points.shape
        _, directions = np.linalg.eigh(np.atleast_2d(np.cov(points, bias=True)))
        ranks = np.argsort(np.argsort(directions[:, -1] @ points, kind="stable"))
        components = min(components, count)
        shares = np.eye(components)[:, ranks * components // count]
        for _ in range(_EM_ROUNDS):
            weights = shares.sum(axis=1) + 1e-9
            means = shares @ points.T / weights[:, None]
            offsets = points - means[..., None]
            covariances = (offsets * shares[:, None]) @ offsets.mT / weights[:, None, None]
            whiteners = np.linalg.inv(np.linalg.cholesky(covariances + least_variance * np.eye(size)))
            log_heights = np.log(weights / count * np.diagonal(whiteners, 0, 1, 2).prod(axis=1))
            logs = log_heights[:, None] - 0.5 * ((whiteners @ offsets) ** 2).sum(axis=1)
            shares = softmax(logs)
        return cls(*(np.ascontiguousarray(part, np.float32) for part in (means, whiteners, log_heights)))

    def write_log_density(self, points: Floats, first: int, end: int, logs: Floats) -> None:
        mixture_logs(points, self.means, self.whiteners, self.log_heights, first, end, logs)


def softmax(scores: Array, xp: Any = np) -> Any:
    """Over the first axis. `xp` may be a module that differentiates."""
    powers = xp.exp(scores - xp.max(scores, axis=0))
    return powers / xp.sum(powers, axis=0)


@kernel
def mixture_logs(
    points: Floats, means: Floats, whiteners: Floats, log_heights: Floats, first: int, end: int, logs: Floats
) -> None:
    term, white = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32)
    for start in range(first, end, _CHUNK):
        total = logs[start : min(start + _CHUNK, end)]
        total.fill(-1e30)
        for component in range(len(means)):
            term.fill(log_heights[component])
            for row in range(len(points)):
                white.fill(0)
                for column in range(row + 1):
                    gain, mean, values = (
                        whiteners[component, row, column],
                        means[component, column],
                        points[column, start:],
                    )
                    for x in range(total.size):
                        white[x] += gain * (values[x] - mean)
                for x in range(total.size):
                    term[x] -= HALF * white[x] * white[x]
            for x in range(total.size):
                total[x] = (total[x] if total[x] > term[x] else term[x]) + log(ONE + exp(-abs(total[x] - term[x])))


def window(squares: Array, width: float) -> Array:
    """Of squared distances. It is like a Gaussian nearby, but its tails are heavy, so a point far from every sample is
    not claimed with certainty by the least far."""
    return np.asarray(np.square(np.square(1 / (1 + squares / (8 * width**2)))))


def parzen(points: Array, samples: Array, weights: Array, width: float) -> Floats:
    """The log of the weighted mean of a `window` round each sample, at each point."""
    points, samples = np.ascontiguousarray(points, np.float32), np.ascontiguousarray(samples, np.float32)
    return parzen_logs(points, samples, (weights / weights.sum()).astype(np.float32), f32(1 / (8 * width**2)))


@kernel
def parzen_logs(points: Floats, samples: Floats, weights: Floats, scale: float) -> Floats:
    logs, squares = np.zeros(points.shape[1], np.float32), np.empty(_CHUNK, np.float32)
    for start in range(0, logs.size, _CHUNK):
        total = logs[start : start + _CHUNK]
        for sample in range(weights.size):
            squares.fill(1)
            for row in range(len(points)):
                centre, values = samples[row, sample], points[row, start:]
                for x in range(total.size):
                    squares[x] += scale * (values[x] - centre) * (values[x] - centre)
            weight = weights[sample]
            for x in range(total.size):
                fourth = squares[x] * squares[x]
                total[x] += weight / (fourth * fourth)
        for x in range(total.size):
            total[x] = log(total[x] + _LEAST)
    return logs
