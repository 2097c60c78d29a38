"""The default and the fast method, on a volume whose noise is Gaussian and of unit variance. A plane is one slice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.inference.conditional_mean import conditional_mean
from napari_markov.inference.patch_groups import Grouping, filter_groups
from napari_markov.inference.patches import Triple, flatten, view
from napari_markov.inference.sliding_dct import shrink_patches

_THICK, _VERY_THICK = 1.7, 3.5  # slice spacing over the finest spacing
_DCT_STEP = 2
_FAST_WIDTH, _FAST_SHARE = 2.3, 0.75  # of the conditional mean
_COARSE_SHARE, _COARSE_BAND, _HALVABLE = 0.7, 0.9, 16


class Round(NamedTuple):
    """One pass of the group filter and the conditional mean. The values maximise PSNR on simulated noise."""

    members: int
    caution: float  # scales the noise: the pilot's own leftover noise inflates each group's prior
    residue: float  # the share of the removed noise that is put back first, and with it any removed detail
    mean_share: float
    mean_width: float
    detail: float = 0  # the same for the pilot, whose prior would otherwise lack what it has smoothed away


class Design(NamedTuple):
    patch: Triple
    search: Triple
    step: Triple
    mean_radius: Triple
    rounds: tuple[Round, ...]


_VOLUME_ROUNDS = (Round(44, 2.0, 1, 0, 0), Round(44, 1.75, 1, 0.15, 1.5), Round(56, 1.5, 0.4, 0.4, 1.8))
_PLANE_ROUNDS = (Round(22, 1.8, 1, 0, 0, 0.15), Round(44, 1.45, 0.95, 0, 0), Round(54, 1.3, 0.5, 0.4, 2.15))


def design_for(shape: Sequence[int], thickness: float) -> Design:
    """Patches about as deep as they are wide, and no larger than the volume. Slices lie along the first axis."""
    if shape[0] == 1:
        design = Design((1, 8, 8), (0, 15, 16), (1, 4, 4), (0, 7, 7), _PLANE_ROUNDS)
    elif thickness >= _VERY_THICK:
        design = Design((1, 7, 7), (2, 7, 8), (1, 5, 5), (1, 5, 5), _PLANE_ROUNDS)
    elif thickness >= _THICK or shape[0] < 4:
        design = Design((2, 5, 5), (3, 6, 8), (2, 4, 4), (2, 4, 4), _VOLUME_ROUNDS)
    else:
        design = Design((4, 4, 4), (4, 4, 8), (4, 4, 4), (3, 3, 3), _VOLUME_ROUNDS)
    depth, height, width = map(min, design.patch, shape)
    return design._replace(patch=(depth, height, width))


def patch_covariances(correlations: Sequence[Sequence[float]], patch: Triple) -> list[Array]:
    """Of unit noise along each axis of a patch, from its correlations at lags from one."""
    return [
        linalg.toeplitz(np.r_[1, lags, np.zeros(side)][:side]) for lags, side in zip(correlations, patch, strict=True)
    ]


@dataclass(frozen=True)
class Filter:
    design: Design
    wanted: Bools  # the rest has been filled in
    strength: float = 1.0  # scales the noise's deviation
    correlations: Sequence[Sequence[float]] = ((), (), ())  # of the noise along each axis, from a lag of one

    def fast(self, data: Floats, job: Job) -> Floats:
        pilot = self._cosine_pilot(data, job.part(0.5))
        return self._mix_in_mean(data, pilot, _FAST_SHARE, _FAST_WIDTH, job.part(0.5))

    def default(self, data: Floats, job: Job) -> Floats:
        pilot = self.fast(data, job.part(0.06)) if len(data) == 1 else self._cosine_pilot(data, job.part(0.06))
        estimate = self.refine(lambda _: data, pilot, job.part(0.82))
        del pilot
        return self._correct_coarse_scale(data, estimate, job.part(0.12))

    def refine(self, observe: Callable[[Floats], Floats], estimate: Floats, job: Job) -> Floats:
        """`observe` gives the data, which may be linearised about the estimate so far."""
        design, job = self.design, job.part(1 / len(self.design.rounds))
        for turn, plan in enumerate(design.rounds):
            data = observe(estimate)
            mixed, estimate = (flatten(estimate + share * (data - estimate)) for share in (plan.residue, plan.detail))
            # Earlier rounds start fewer groups. A voxel that none of them reaches keeps its estimate.
            last = turn == len(design.rounds) - 1
            z, y, x = (
                min(step, side) + (not last and side > 1) for step, side in zip(design.step, design.patch, strict=True)
            )
            grouping = Grouping(design.search, (z, y, x), plan.members)
            noise = self._covariances(plan.caution * plan.residue**2)
            estimate = view(
                filter_groups(mixed, estimate, self.wanted, noise, grouping, turn, job.part(0.9)), data.shape
            )
            del mixed
            if plan.mean_share:
                estimate = self._mix_in_mean(data, estimate, plan.mean_share, plan.mean_width, job.part(0.1))
        return estimate

    def _covariances(self, variance: float) -> list[Array]:
        along = patch_covariances(self.correlations, self.design.patch)
        return [along[0] * variance * self.strength**2, *along[1:]]

    def _cosine_pilot(self, data: Floats, job: Job) -> Floats:
        flat, noise = flatten(data), self._covariances(1)
        shape = data.shape[0], data.shape[1], data.shape[2]
        rough = shrink_patches(flat, None, shape, noise, _DCT_STEP, job.part(0.4))
        return view(shrink_patches(flat, rough, shape, noise, _DCT_STEP, job.part(0.6)), shape)

    def _mix_in_mean(self, data: Floats, pilot: Floats, share: float, width: float, job: Job) -> Floats:
        mean = conditional_mean(data, pilot, self.design.mean_radius, width * self.strength, job)
        mean -= pilot
        mean *= share
        return np.add(mean, pilot, out=mean)

    def _correct_coarse_scale(self, data: Floats, estimate: Floats, job: Job) -> Floats:
        """Small patches leave blotches of noise. The low frequencies are taken from a half-size copy, filtered too."""
        halved = [length >= _HALVABLE and side > 1 for length, side in zip(data.shape, self.design.patch, strict=True)]
        if not all(halved):  # planes gain almost nothing
            return estimate
        low = tuple(slice((length + 1) // 2) for length in data.shape)
        small = fft.idctn(fft.dctn(data, norm="ortho")[low], norm="ortho")
        job.checkpoint()
        coarse = Filter(
            self.design._replace(rounds=self.design.rounds[1:]), self.wanted[::2, ::2, ::2].copy(), self.strength
        )
        small = coarse.refine(lambda _: small, coarse._cosine_pilot(small, job.part(0.1)), job.part(0.9))
        spectrum = fft.dctn(estimate, norm="ortho")
        job.checkpoint()
        z, y, x = (np.linspace(0, 1, length, endpoint=False, dtype=np.float32) ** 2 for length in small.shape)
        frequency = np.sqrt(z[:, None, None] + y[:, None] + x)
        share = _COARSE_SHARE * np.clip(2 - 2 * frequency / _COARSE_BAND, 0, 1)
        spectrum[low] += share * (fft.dctn(small, norm="ortho") - spectrum[low])
        return np.ascontiguousarray(fft.idctn(spectrum, norm="ortho", overwrite_x=True), np.float32)
