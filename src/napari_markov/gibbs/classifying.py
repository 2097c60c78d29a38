"""A hidden Markov random field over tissues, swept under given classes and bias."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, bands, by_bands, span
from napari_markov.gibbs.bias import gains_of
from napari_markov.gibbs.tissues import Tissues, beliefs_from
from napari_markov.inference.label_field import LabelField

STRENGTH = 0.8  # of the denoiser that comes first: more blurs thin layers of tissue, and the field smooths too
ROUNDS = 3  # sweeps
COUPLING = 4.2  # the prior's weight, summed over a voxel's neighbours
_COOLING = np.geomspace(2, 0.1, 24)
_TASK_VOXELS = 2**15

Round = tuple[Tissues, Floats]  # the classes and the bias's polynomial, under which one sweep is made


class Classification:
    """The field over one image's voxels, or one tile's."""

    def __init__(
        self,
        channels: Sequence[Floats],
        inside: Bools,
        voxel: Array,
        classes: int,
        coordinates: Sequence[Array],
        job: Job,
    ) -> None:
        self.field, self.classes, self.coordinates = (
            LabelField(inside, voxel, classes, job.part(0)),
            classes,
            coordinates,
        )
        self.values, self._inside = np.array([channel.take(self.field.voxels) for channel in channels]), inside

    def sweep_through(self, rounds: Iterable[Round], method: str, job: Job) -> tuple[Floats, Floats]:
        """The fractions and the bias, NaN outside."""
        for turn, (tissues, polynomial) in enumerate(rounds):
            gains = gains_of(polynomial, self.coordinates, job.part(0))
            fractions = self._sweep(tissues, gains, None if method == "mean-field" else 0, turn, job.part(0.5 / ROUNDS))
        if method == "annealing":
            for turn, temperature in enumerate([*_COOLING, 0, 0]):
                fractions = self._sweep(tissues, gains, temperature, turn, job.part(0.5 / (_COOLING.size + 2)))
        ordered = [fractions[k] for k in np.argsort(tissues.means[:, 0], kind="stable")]
        return self._spread(ordered, job), by_bands(
            lambda own, inside: np.where(inside, own, np.float32(np.nan)), gains, self._inside, job=job
        )

    def _sweep(self, tissues: Tissues, gains: Floats, temperature: float | None, turn: int, job: Job) -> Floats:
        """Returns each voxel's expected fractions, given its neighbours.

        With no temperature, those are what it tells them: mean field. Otherwise it tells a state drawn at that
        temperature, which at zero is the likeliest.
        """
        field, table = self.field, tissues.fractions.T.astype(np.float32)
        fractions = np.empty((self.classes, field.voxels.size), np.float32)

        def update(which: slice) -> None:
            corrected = self.values[:, which] / gains.reshape(len(gains), -1).take(field.voxels[which], axis=1)
            scores = tissues.scores(corrected, np.float32(COUPLING) * field.heard(which))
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

    def _spread(self, rows: list[Floats], job: Job) -> Floats:
        volumes = np.empty((len(rows), *self._inside.shape), np.float32)

        def fill(band: Band) -> None:
            first, end = span(band, volumes.shape[1:])
            flat[:, first:end] = np.nan
            for start, stop in ((0, middle), (middle, voxels.size)):
                own = slice(*start + np.searchsorted(voxels[start:stop], (first, end)))
                for volume, row in zip(flat, rows, strict=True):
                    volume[voxels[own]] = row[own]

        flat, voxels, middle = volumes.reshape(len(rows), -1), self.field.voxels, self.field.middle
        job.part(0).map(fill, bands(volumes.shape[1:]))
        return volumes


def likeliest(fractions: Floats) -> Array:
    labels, most = np.zeros(fractions.shape[1:], np.uint8), np.full(fractions.shape[1:], -1, np.float32)
    for label, shares in enumerate(fractions, 1):  # argmax along a first axis would copy them all
        labels[shares > most] = label
        np.fmax(most, shares, out=most)
    return labels
