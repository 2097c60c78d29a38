"""Iterated conditional entropy reduction (Awate and Whitaker, 2007), on data in units of the noise's deviation.

The prior of a voxel given its nearest neighbours is a Parzen sum of Gaussians over a sample of neighbourhoods. The
sample stands for the uncorrupted image, and is fitted to the noisy one by EM through the noise model.
"""

import numpy as np
from scipy import optimize, special
from scipy.spatial import distance

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.jit import f32, helper, kernel
from napari_markov.core.job import Job
from napari_markov.inference.bessel import scaled_bessel
from napari_markov.inference.elementary import HALF, ONE, ZERO, exp, least, log

_SAMPLE, _TRAINING, _EM_ROUNDS = 768, 24_000, 8
_NARROWEST = 0.4  # EM collapses flat tissue onto single points, whose leave-one-out width would shrink to nothing
_SWEEPS, _STEPS = 4, 3
_VOXELS_A_TASK = 2**14


def denoise_icer(data: Floats, valid: Bools, rician: bool, strength: float, job: Job) -> Floats:
    sample = fit_sample(data, valid, rician, job.part(0.1))
    width = strength * max(kernel_width(sample), _NARROWEST)
    job.checkpoint()
    padded = np.pad(most_likely(data) if rician else data, 1, "edge")
    job.checkpoint()
    offsets, inner = _offsets(data.shape), (slice(1, -1),) * 3
    places = np.flatnonzero(np.pad(valid, 1))
    tasks = np.array_split(np.arange(places.size), places.size // _VOXELS_A_TASK + 1)
    observed = data[valid]
    for _ in range(_SWEEPS):
        flat = padded.ravel()

        def climb(task: Array, flat: Floats = flat) -> Floats:
            return ascend(flat[places[task, None] + offsets], observed[task], sample, f32(width), rician, _STEPS)

        flat[places] = np.concatenate(job.part(0.9 / _SWEEPS).map(climb, tasks))
        padded = np.pad(padded[inner], 1, "edge")
    return padded[inner].copy()


def most_likely(observed: Floats) -> Floats:
    """The Rician maximum-likelihood signal of one observation, which is zero up to the square root of two."""
    products = np.geomspace(1e-3, 1e4, 2000)
    ratios = special.i1e(products) / special.i0e(products)
    # At the maximum the signal is the observation times the Bessel ratio of their product.
    return (observed * np.interp(observed, np.sqrt(products / ratios), ratios, 0, 1)).astype(np.float32)


def _offsets(shape: tuple[int, ...]) -> Array:
    """To a voxel and its nearest neighbours, in the volume padded by one: six, or eight in a plane."""
    steps = np.array(list(np.ndindex(3, 3, 3))) - 1
    steps = steps[steps[:, 0] == 0] if shape[0] == 1 else steps[abs(steps).sum(axis=1) <= 1]
    steps = steps[np.argsort(abs(steps).sum(axis=1), kind="stable")]
    return np.asarray(steps @ [(shape[1] + 2) * (shape[2] + 2), shape[2] + 2, 1])


def fit_sample(data: Floats, valid: Bools, rician: bool, job: Job) -> Floats:
    """Neighbourhoods of the uncorrupted image, one in each column with its centre first."""
    places = np.flatnonzero(np.pad(valid, 1))
    places = np.random.default_rng(0).choice(places, min(_TRAINING, places.size), replace=False)
    training = np.pad(data, 1, "edge").ravel()[places[:, None] + _offsets(data.shape)]
    sample = np.ascontiguousarray(training[: min(_SAMPLE, len(training) // 8 + 1)].T)
    batches = np.array_split(training, 8)
    for _ in range(_EM_ROUNDS):
        sums = np.sum(job.part(1 / _EM_ROUNDS).map(lambda batch: _expect(batch, sample, rician), batches), axis=0)
        sample[...] = sums[:-1] / np.maximum(sums[-1], 1e-20)
    return sample


def kernel_width(sample: Floats) -> float:
    """The width of greatest leave-one-out likelihood."""
    dimensions, count = sample.shape
    if count < 2:
        return 0
    squares = distance.squareform(distance.pdist(sample.T, "sqeuclidean")) + np.diag(np.full(count, np.inf))

    def loss(log_width: float) -> float:
        return float(dimensions * log_width - special.logsumexp(-squares / (2 * np.exp(2 * log_width)), axis=1).mean())

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-3, 12), method="bounded", options={"xatol": 0.02}).x))


@helper
def _pull(observed: float, signal: float, rician: bool) -> float:
    """The likelihood's gradient is this less the signal."""
    zeroth, first = scaled_bessel(abs(observed * signal))
    return observed * first / zeroth if rician else observed


@helper
def _to_probabilities(scores: Floats) -> None:
    best = scores[0]
    for index in range(scores.size):
        best = max(best, scores[index])
    total = ZERO
    for index in range(scores.size):
        scores[index] = exp(max(scores[index] - best, f32(-60)))
        total += scores[index]
    for index in range(scores.size):
        scores[index] /= total


@kernel
def _expect(training: Floats, sample: Floats, rician: bool) -> Floats:
    """For each sampled neighbourhood: the summed pulls of the training ones it explains; and last, their number."""
    dimensions, count = sample.shape
    sums, shares = np.zeros((dimensions + 1, count), np.float32), np.empty(count, np.float32)
    for row in range(len(training)):
        for index in range(count):
            shares[index] = ZERO
        for axis in range(dimensions):
            observed = training[row, axis]
            for index in range(count):
                signal = sample[axis, index]
                skew = log(scaled_bessel(abs(observed * signal))[0])
                shares[index] += (skew if rician else ZERO) - HALF * (observed - signal) * (observed - signal)
        _to_probabilities(shares)
        for axis in range(dimensions):
            observed = training[row, axis]
            for index in range(count):
                sums[axis, index] += shares[index] * _pull(observed, sample[axis, index], rician)
        for index in range(count):
            sums[dimensions, index] += shares[index]
    return sums


@kernel
def ascend(neighbourhoods: Floats, observed: Floats, sample: Floats, width: float, rician: bool, steps: int) -> Floats:
    """Each centre after some steps up the gradient of its log posterior, given its neighbours.

    The step's length, 1 / (1 + 1 / width²), lands on the maximum of a lower bound that touches the posterior. So the
    posterior never falls.
    """
    dimensions, count = sample.shape
    centres, precision = np.empty(observed.size, np.float32), ONE / (width * width)
    context, shares = np.empty(count, np.float32), np.empty(count, np.float32)
    for row in range(observed.size):
        for index in range(count):
            context[index] = ZERO
        for axis in range(1, dimensions):
            neighbour = neighbourhoods[row, axis]
            for index in range(count):
                context[index] += (neighbour - sample[axis, index]) * (neighbour - sample[axis, index])
        value = neighbourhoods[row, 0]
        for _ in range(steps):
            for index in range(count):
                shares[index] = context[index] + (value - sample[0, index]) * (value - sample[0, index])
            nearest = least(shares)
            total = weighted = ZERO
            for index in range(count):
                weight = exp(max(HALF * precision * (nearest - shares[index]), f32(-60)))
                total += weight
                weighted += weight * sample[0, index]
            gradient = (weighted / total - value) * precision + _pull(observed[row], value, rician) - value
            value += gradient / (ONE + precision)
        centres[row] = value
    return centres
