"""The classes and the bias, fitted by EM on a sample of the voxels. Between fits, a sweep renews what each hears."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import by_bands
from napari_markov.gibbs.bias import BiasModel
from napari_markov.gibbs.classifying import COUPLING, ROUNDS, Classification, Round
from napari_markov.gibbs.intensities import Scale, is_informative
from napari_markov.gibbs.tissues import Tissues, beliefs_from
from napari_markov.inference.clustering import k_means, spread_along

Denoiser = Callable[[Array, Bools, Job], Any]  # its result has an `image`, a `noise` and a `domain`

_SAMPLES, _TRIAL_SAMPLES = 16_000, 5_000
_STEPS = 8  # of EM before each sweep
_OUTLIER = -7.0  # the log density of a value that belongs to no class
_NEAR = 0.2  # of the values' range
_CLEARLY_LIKELIER = 0.03  # nats a voxel


@dataclass(frozen=True)
class Options:
    classes: int
    bias: bool
    method: str
    workers: int | None
    drops_zeros: bool  # those around the data


@dataclass(frozen=True)
class Model:
    noises: list[tuple[str, str | None]]  # each channel's kind and domain
    scales: list[Scale]
    rounds: list[Round]

    def means(self) -> Array:
        """(class, channel), in the image's units and in rising order."""
        means = self.rounds[-1][0].means
        ordered = means[np.argsort(means[:, 0], kind="stable")]
        return np.array([scale.original(column) for scale, column in zip(self.scales, ordered.T, strict=True)]).T


def learn(
    channels: Sequence[Array],
    inside: Bools,
    voxel: Array,
    coordinates: Sequence[Array],
    denoised: Denoiser,
    options: Options,
    job: Job,
) -> tuple[Model, Floats, Floats]:
    """Also returns the image's fractions and bias."""
    model, values, informative = Model([], [], []), [], [is_informative(channel, inside) for channel in channels]
    for channel, useful in zip(channels, informative, strict=True):
        clean = denoised(channel, inside, job.part(0.5 / len(channels)))
        model.noises.append((clean.noise, clean.domain))
        model.scales.append(Scale.of(clean.image, useful, inside, clean.domain, options.bias))
        values.append(by_bands(model.scales[-1].apply, clean.image, job=job))
    image = Classification(values, inside, voxel, options.classes, coordinates, job)
    del clean, values

    def fitted() -> Iterator[Round]:
        for each in _Fitting(image, informative, [scale.has_bias for scale in model.scales]).rounds(job.part(0.1)):
            model.rounds.append(each)
            yield each

    return model, *image.sweep_through(fitted(), options.method, job.part(0.4))


class _Fitting:
    def __init__(self, image: Classification, informative: Sequence[Bools], has_bias: Sequence[bool]) -> None:
        self._field, self._classes, self._values, voxels = image.field, image.classes, image.values, image.field.voxels
        drawn = np.random.default_rng(0).choice(voxels.size, min(voxels.size, _SAMPLES), replace=False)
        useful = np.all([channel.take(voxels[drawn]) for channel in informative], axis=0)
        self._sample = drawn[useful] if useful.any() else drawn
        self._bias = BiasModel(image.coordinates, voxels[self._sample], has_bias)

    def rounds(self, job: Job) -> Iterator[Round]:
        """Each after the first is fitted to what the field has heard by the time that it is asked for."""
        tissues, coefficients = self._best_start(job)
        for turn in range(ROUNDS):
            if turn:
                heard = COUPLING * self._field.heard(self._sample)
                tissues, coefficients = self._fit(tissues, coefficients, heard, with_shares=False)
            yield tissues, self._bias.polynomial(coefficients)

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
