"""A hidden Markov random field, fitted by EM.

The classes and the bias are fitted on a sample of the voxels. Between fits, a sweep over all renews what each hears
from its neighbours.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.gibbs.bias import BiasModel
from napari_markov.gibbs.intensities import Intensities
from napari_markov.gibbs.tissues import Tissues, beliefs_from
from napari_markov.inference.clustering import k_means, spread_along
from napari_markov.inference.label_field import LabelField

_SAMPLES, _TRIAL_SAMPLES = 16_000, 5_000
_ROUNDS, _STEPS = 3, 8  # sweeps, and steps of EM before each
_COUPLING = 4.2  # the prior's weight, summed over a voxel's neighbours
_COOLING = np.geomspace(2, 0.1, 24)
_OUTLIER = -7.0  # the log density of a value that belongs to no class
_NEAR = 0.2  # of the values' range
_TASK_VOXELS = 2**15
_CLEARLY_LIKELIER = 0.03  # nats a voxel


class Classification:
    def __init__(self, channels: Sequence[Intensities], inside: Bools, voxel: Array, classes: int) -> None:
        self._field, self._classes, self._shape = LabelField(inside, voxel, classes), classes, inside.shape
        voxels = self._field.voxels
        self._values = np.array([channel.values.take(voxels) for channel in channels])
        drawn = np.random.default_rng(0).choice(voxels.size, min(voxels.size, _SAMPLES), replace=False)
        informative = np.all([channel.informative.take(voxels[drawn]) for channel in channels], axis=0)
        self._sample = drawn[informative] if informative.any() else drawn
        self._bias = BiasModel(inside.shape, voxels[self._sample], [channel.has_bias for channel in channels])

    def run(self, method: str, job: Job) -> tuple[Floats, Floats, Array]:
        """The fractions and the bias, NaN outside, and the means."""
        tissues, coefficients = self._best_start(job.part(0.2))
        for turn in range(_ROUNDS):
            if turn:
                heard = _COUPLING * self._field.heard(self._sample)
                tissues, coefficients = self._fit(tissues, coefficients, heard, with_shares=False)
            gains = self._bias.everywhere(coefficients).take(self._field.voxels, axis=1)
            corrected = self._values / gains
            fractions = self._sweep(
                tissues, corrected, None if method == "mean-field" else 0, turn, job.part(0.4 / _ROUNDS)
            )
        if method == "annealing":
            for turn, temperature in enumerate([*_COOLING, 0, 0]):
                fractions = self._sweep(tissues, corrected, temperature, turn, job.part(0.4 / (_COOLING.size + 2)))
        order = np.argsort(tissues.means[:, 0], kind="stable")
        return self._spread(fractions[order]), self._spread(gains), tissues.means[order]

    def _best_start(self, job: Job) -> tuple[Tissues, Array]:
        """k-means splits a large class rather than find a small one, such as fluid. Starts from the extremes do not."""
        values = self._values[:, self._sample[:_TRIAL_SAMPLES]]
        few = values.astype(float)
        by_rank = np.quantile(few[0], np.linspace(0.005, 0.91, self._classes))
        starts = [
            spread_along(few, levels) for levels in (by_rank, np.linspace(by_rank[0], by_rank[-1], self._classes))
        ]
        silence = np.zeros((self._classes, values.shape[1]), np.float32)

        def attempt(means: Array) -> tuple[float, Tissues, Array]:
            fit = self._fit(Tissues.around(means, few), self._bias.flat(), silence, with_shares=True)
            scores = fit[0].scores(values / self._bias.at_sample(fit[1], values.shape[1]), silence)
            return float(np.mean(np.logaddexp(logsumexp(scores, axis=0), _OUTLIER))), *fit

        attempts = [attempt(means) for means in (*starts, k_means(few, self._classes)[0])]
        job.advance()
        first, best = attempts[0], max(attempts, key=lambda each: each[0])
        # Where classes overlap, the likelihood hardly tells near fits apart, and the first start has drifted least.
        is_near = abs(best[1].means - first[1].means).max() < _NEAR
        return first[1:] if best[0] - first[0] < (_CLEARLY_LIKELIER if is_near else 0) else best[1:]

    def _fit(self, tissues: Tissues, coefficients: Array, heard: Floats, with_shares: bool) -> tuple[Tissues, Array]:
        """On as much of the sample as there is `heard` for. A voxel that no state explains has no say."""
        values = self._values[:, self._sample[: heard.shape[1]]]
        for _ in range(_STEPS):
            corrected = values / self._bias.at_sample(coefficients, values.shape[1])
            scores = tissues.scores(corrected, heard)
            beliefs = beliefs_from(np.concatenate([scores, np.full_like(scores[:1], _OUTLIER)]))[:-1]
            tissues = tissues.refitted(corrected, beliefs, with_shares)
            coefficients = self._bias.improved(coefficients, *tissues.gain_errors(corrected, beliefs))
        return tissues, coefficients

    def _sweep(self, tissues: Tissues, values: Floats, temperature: float | None, turn: int, job: Job) -> Floats:
        """Returns each voxel's expected fractions, given its neighbours.

        With no temperature, those are what it tells them: mean field. Otherwise it tells a state drawn at that
        temperature, which at zero is the likeliest.
        """
        field, table = self._field, tissues.fractions.T.astype(np.float32)
        fractions = np.empty((self._classes, field.voxels.size), np.float32)

        def update(which: slice) -> None:
            scores = tissues.scores(values[:, which], np.float32(_COUPLING) * field.heard(which))
            if temperature is not None:
                chance = (
                    np.random.default_rng([turn, which.start]).gumbel(0, temperature, scores.shape)
                    if temperature
                    else 0
                )
                field.tell(which, table[:, np.argmax(scores + chance, axis=0)])
            fractions[:, which] = np.einsum("ks,sv->kv", table, beliefs_from(scores))
            if temperature is None:
                field.tell(which, fractions[:, which])

        for first, end in ((0, field.middle), (field.middle, field.voxels.size)):
            job.part(0.5).map(
                update, [slice(at, min(at + _TASK_VOXELS, end)) for at in range(first, end, _TASK_VOXELS)]
            )
        return fractions

    def _spread(self, rows: Floats) -> Floats:
        volumes = np.full((len(rows), *self._shape), np.nan, np.float32)
        for volume, row in zip(volumes, rows, strict=True):
            volume.ravel()[self._field.voxels] = row
        return volumes
