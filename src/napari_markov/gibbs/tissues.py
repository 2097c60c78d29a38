"""Classes with partial volumes. A voxel's hidden state is a pure class, or a blend of two that are next in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.vq import vq

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, kernel
from napari_markov.inference.beliefs import normalise
from napari_markov.inference.elementary import HALF

_BLENDS = 4  # steps from one pure class to the next
_BLEND_VARIANCE = 1 / 6  # of a step squared; the blends then add up to an even density
_TIED = 0.3  # the share of a class's variance that is the common one
_LEAST_VARIANCE = 1e-5  # for values of unit spread
_FIRST_SPREAD = 1.5  # times the median departure
_END_LEAD = 2  # a pure end class is at least this many times as likely as a blend, or its mean would drift outward


@dataclass(frozen=True)
class Tissues:
    means: Array  # (class, channel)
    variances: Array
    log_shares: Array  # of each state

    @classmethod
    def around(cls, means: Array, values: Array) -> "Tissues":
        """With the spread of the values about their nearest means, and as many blended voxels as pure."""
        means = means[np.argsort(means[:, 0], kind="stable")]
        spread = _FIRST_SPREAD * np.median(abs(values.T - means[vq(values.T, means)[0]]), axis=0)
        variances = np.broadcast_to(spread**2 + _LEAST_VARIANCE, means.shape)
        shares = np.where(np.arange((len(means) - 1) * _BLENDS + 1) % _BLENDS, 1 / (_BLENDS - 1), 1)
        return cls(means, variances, np.log(shares / shares.sum()))

    @cached_property
    def fractions(self) -> Array:
        """(state, class)"""
        return np.asarray(
            np.maximum(1 - abs(np.arange(self.log_shares.size)[:, None] / _BLENDS - np.arange(len(self.means))), 0)
        )

    @cached_property
    def _state_variances(self) -> Array:
        """A blend stands for a range of fractions, which between distant classes is far wider than the noise."""
        steps = np.repeat(np.diff(self.means, axis=0) / _BLENDS, _BLENDS, axis=0)
        steps[::_BLENDS] = 0
        return np.asarray(self.fractions @ self.variances + np.pad(steps**2, ((0, 1), (0, 0))) * _BLEND_VARIANCE)

    @cached_property
    def _tables(self) -> tuple[Floats, ...]:
        """What `state_scores` takes."""
        fractions, variances = self.fractions, self._state_variances
        heights = self.log_shares - 0.5 * np.log(variances).sum(axis=1)
        # The fractions heard sum to the weight, so a state's own square folds into its couplings.
        couplings = fractions - 0.5 * (fractions**2).sum(axis=1, keepdims=True)
        tables = fractions @ self.means, 1 / variances, heights, couplings
        return tuple(np.ascontiguousarray(table, np.float32) for table in tables)

    def scores(self, values: Floats, heard: Floats) -> Floats:
        """Each state's log probability, less a constant.

        The prior's energy is half the squared difference of fractions from each neighbour, which for pure classes is
        the Potts model. `heard` is the sum of the neighbours' fractions, each times its weight.
        """
        return state_scores(np.ascontiguousarray(values), heard, self._tables)

    def refitted(self, values: Array, beliefs: Array, with_shares: bool) -> "Tissues":
        """The M step."""
        fractions, counts = self.fractions, beliefs.sum(axis=1, dtype=float) + 1e-6
        sums, squares = beliefs @ values.T.astype(float), beliefs @ np.square(values.T, dtype=float)
        means = np.empty_like(self.means)
        for channel, variances in enumerate(self._state_variances.T):
            weighted, hold = fractions.T / variances, 1e-3 / variances.min()  # a class with no voxels stays put
            normal = weighted * counts @ fractions + hold * np.eye(len(means))
            means[:, channel] = np.linalg.solve(normal, weighted @ sums[:, channel] + hold * self.means[:, channel])
        centres = fractions @ means
        scatter = np.maximum(squares - 2 * centres * sums + centres**2 * counts[:, None], 0)
        scatter *= fractions @ self.variances / self._state_variances  # the part that is noise
        own = fractions.T @ scatter / (fractions.T @ counts)[:, None]
        variances = (1 - _TIED) * own + _TIED * scatter.sum(axis=0) / counts.sum() + _LEAST_VARIANCE
        return replace(
            self, means=means, variances=variances, log_shares=_log_shares(counts) if with_shares else self.log_shares
        )

    def gain_errors(self, values: Array, beliefs: Array) -> tuple[Array, Array]:
        """For each channel and voxel, the slope and the curvature of the likelihood in its log gain.

        Blends could explain any gain, so only pure states count.
        """
        pure, precisions = beliefs[::_BLENDS], self.means / self.variances
        curvatures = (self.means * precisions).T.astype(np.float32) @ pure
        return values * (precisions.T.astype(np.float32) @ pure) - curvatures, curvatures


def beliefs_from(scores: Floats) -> Floats:
    """In place."""
    normalise(scores, 0, scores.shape[1], np.empty(scores.shape[1], np.float32))
    return scores


def _log_shares(counts: Array) -> Array:
    """All the blends of two classes are equally likely."""
    states = np.arange(counts.size)
    groups = 2 * (states // _BLENDS) + (states % _BLENDS > 0)
    shares = (np.bincount(groups, counts) / np.bincount(groups))[groups]
    shares[[0, -1]] = np.maximum(shares[[0, -1]], _END_LEAD * shares[[1, -2]])
    return np.asarray(np.log(shares / shares.sum() + 1e-6))


@kernel
def state_scores(values: Floats, heard: Floats, tables: tuple[Floats, ...]) -> Floats:
    means, precisions, heights, couplings = tables
    scores = np.empty((heights.size, values.shape[1]), np.float32)
    for state in range(heights.size):
        score = scores[state]
        score.fill(heights[state])
        for channel in range(len(values)):
            mean, weight = f32(means[state, channel]), HALF * precisions[state, channel]
            for x in range(score.size):
                score[x] -= weight * (values[channel, x] - mean) * (values[channel, x] - mean)
        for label in range(len(heard)):
            coupling = couplings[state, label]
            for x in range(score.size):
                score[x] += coupling * heard[label, x]
    return scores
