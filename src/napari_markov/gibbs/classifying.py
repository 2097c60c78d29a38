"""A hidden Markov random field, fitted by EM.

The classes and the bias are fitted on a sample of the voxels. Between fits, a sweep over all renews what each hears
from its neighbours.
"""

import numpy as np
from scipy.special import logsumexp

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.gibbs.bias import BiasModel
from napari_markov.gibbs.tissues import Tissues, beliefs_from
from napari_markov.inference.clustering import k_means, spread_along
from napari_markov.inference.label_field import LabelField

_SAMPLES, _TRIAL_SAMPLES = 16_000, 5_000
_ROUNDS, _STEPS = 3, 8  # sweeps, and steps of EM before each
_COUPLING = 4.2  # the prior's weight, summed over a voxel's neighbours
_COOLING = np.geomspace(2, 0.1, 24)
_MOSTLY, _FEW_LEVELS = 0.75, 64
_TASK_VOXELS = 2**15
_CLEARLY_LIKELIER = 0.03  # nats a voxel


class Classification:
    def __init__(self, values: Floats, inside: Bools, voxel: Array, classes: int, has_bias: bool) -> None:
        """`values` are (channel, *volume), of a spread near one. If they have a bias, zero is no signal."""
        self._field, self._classes = LabelField(inside, voxel, classes), classes
        self._values = values.reshape(len(values), -1)[:, self._field.voxels]
        count = self._field.voxels.size
        self._sample = np.random.default_rng(0).choice(count, min(count, _SAMPLES), replace=False)
        # A mask a little wider than a stripped brain takes in some zeros, which must not take a class.
        lit = self._values[:, self._sample].any(axis=0)
        if has_bias and lit.mean() > _MOSTLY and np.unique(self._values[0, self._sample]).size > _FEW_LEVELS:
            self._sample = self._sample[lit]
        self._bias = BiasModel(inside.shape, self._field.voxels[self._sample], has_bias)
        self._shape = inside.shape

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

        def attempt(means: Array) -> tuple[float, tuple[Tissues, Array]]:
            tissues, coefficients = self._fit(
                Tissues.around(means), self._bias.flat(len(values)), silence, with_shares=True
            )
            scores = tissues.scores(values / self._bias.at_sample(coefficients, values.shape[1]), silence)
            return float(np.mean(logsumexp(scores, axis=0))), (tissues, coefficients)

        likelihoods, fits = zip(*map(attempt, [*starts, k_means(few, self._classes)[0]]), strict=True)
        job.advance()
        best: tuple[Tissues, Array] = fits[int(np.argmax(np.add(likelihoods, [_CLEARLY_LIKELIER, 0, 0])))]
        return best

    def _fit(self, tissues: Tissues, coefficients: Array, heard: Floats, with_shares: bool) -> tuple[Tissues, Array]:
        """On as much of the sample as there is `heard` for."""
        values = self._values[:, self._sample[: heard.shape[1]]]
        for _ in range(_STEPS):
            corrected = values / self._bias.at_sample(coefficients, values.shape[1])
            beliefs = beliefs_from(tissues.scores(corrected, heard))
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
