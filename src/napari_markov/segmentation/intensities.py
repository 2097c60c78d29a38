"""Channels in any units as standard values: of unit variance, with speckle made additive and far tails drawn in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import as_floats
from napari_markov.core.jit import kernel
from napari_markov.core.job import Job
from napari_markov.core.samples import thinned
from napari_markov.core.volumes import by_bands
from napari_markov.inference.elementary import ONE, ZERO, log
from napari_markov.inference.smoothing import shrink

_SAMPLES = 4096
_TAIL = 0.01  # the share of values at each end that grow only as a logarithm
_TAIL_WIDTH = 0.25  # of the range between the tails
_FILL_GAP, _FARTHEST = 1.5, 1e6  # times that range
_WIDEST = 1e30  # a range that float32 can take so many times
_LEAST_SPREAD = 0.02  # of the whole range, for an image that is nearly all one value
_FILL_SHARE = 0.05  # of the image flat at its lowest value, which is then a blanked background
_BLOCK_SIDES = 4, 2.5  # in a plane and in a volume
_STRIKING, _LEAST_SIGNAL = 6, 0.03
_MAD = 0.6745  # the median absolute value of a standard normal


@dataclass(frozen=True)
class Scaling:
    """Of one channel."""

    dark: float | None  # added before taking logarithms, for speckle
    window: tuple[float, float, float, float]  # as `_window` gives it
    mean: float = 0
    spread: float = 1

    def apply(self, channel: Array, valid: Bools | None = None) -> Floats:
        low, high, lowest, highest = self.window
        width, channel = (high - low) or 1, _additive(as_floats(channel), self.dark)
        channel = np.clip(channel if width < _WIDEST else channel.astype(float), lowest, highest)
        result = np.empty(channel.shape, np.float32)
        np.divide(channel - low, width, out=result, casting="same_kind")
        draw_in_tails(result.ravel())
        result -= np.float32(self.mean)
        result /= np.float32(self.spread)
        if valid is not None and not valid.all():
            result[~valid] = np.nan
        return result


@dataclass(frozen=True)
class Standard:
    values: Floats  # (channel, plane, row, column), NaN at no-data
    sample: Array  # flat indices of valid pixels, spread over the image
    scalings: list[Scaling]
    noise: float  # its variance
    noise_to_signal: float


def standardise(channels: Sequence[Array], valid: Bools, voxel: Array, job: Job) -> Standard:
    corners = _squares(valid, voxel)
    scalings = [_scaling_of(channel, valid, corners) for channel in channels]
    values = scaled(channels, valid, scalings, job)
    squares = values.reshape(len(values), -1)[:, corners]
    noise = float(np.mean([_noise_variance(square[:, np.isfinite(square).all(axis=0)]) for square in squares]))
    ratio = noise_to_signal([block_contrast(values, voxel, job.part(0))], noise, values.shape, voxel)
    return Standard(values, corners[0], scalings, noise, ratio)


def scaled(channels: Sequence[Array], valid: Bools, scalings: Sequence[Scaling], job: Job) -> Floats:
    values = np.empty((len(channels), *valid.shape), np.float32)
    for channel, scaling, result in zip(channels, scalings, values, strict=True):
        by_bands(scaling.apply, channel, valid, job=job, out=result)
    job.advance()
    return values


def block_contrast(values: Floats, voxel: Array, job: Job) -> Array:
    """Of the squared means of small blocks: their number, their sum and the greatest."""
    means = shrink(values, _block(values.shape, voxel), job).reshape(len(values), -1)
    squares = np.einsum("cb,cb->b", means, means) / len(means)
    squares = squares[np.isfinite(squares)]
    return np.array([squares.size, squares.sum(), squares.max(initial=0)])


def noise_to_signal(contrasts: Sequence[Array], noise: float, shape: tuple[int, ...], voxel: Array) -> float:
    """The signal is the image's variance, or the contrast of its most striking parts: a small object adds little."""
    (count, total, _), greatest = np.sum(contrasts, axis=0), np.max(contrasts, axis=0)[2]
    left = noise / _block(shape, voxel).prod()  # in a block's mean
    striking = greatest - (1 + 2.2 * np.log(count) / shape[0] ** 0.5) * left
    return float(np.sqrt(noise / max(total / count - left, striking / _STRIKING, _LEAST_SIGNAL)))


def _block(shape: tuple[int, ...], voxel: Array) -> Array:
    return np.asarray(np.clip(np.rint(_BLOCK_SIDES[shape[1] > 1] / voxel), 1, shape[1:]), np.int64)


def _squares(valid: Bools, voxel: Array) -> Array:
    """The flat indices of 2 x 2 squares in the finest plane, each with a valid first corner."""
    shape, draws = valid.shape, np.random.default_rng(0).random(_SAMPLES)
    inside = None if valid.all() else np.flatnonzero(valid)
    first = np.sort(draws * (valid.size if inside is None else inside.size)).astype(int)
    first = first if inside is None else inside[first]
    steps = []
    for axis in np.argsort(np.where(np.greater(shape, 1), voxel, np.inf)[::-1], kind="stable")[:2]:
        length, stride = shape[2 - axis], prod(shape[3 - axis :])
        steps.append(np.where(first // stride % length < length - 1, stride, -stride) * (length > 1))
    return np.array([first, first + steps[0], first + steps[1], first + steps[0] + steps[1]])


def _scaling_of(channel: Array, valid: Bools, corners: Array) -> Scaling:
    drawn = channel[np.unravel_index(corners[:2], channel.shape)]
    pairs = np.where(valid.ravel()[corners[:2]], drawn, drawn[0]).astype(float)
    dark = _speckle_floor(pairs)
    ordered = np.sort(_additive(pairs[0], dark))
    scaling = Scaling(dark, _window(ordered, lambda: _additive(as_floats(channel[valid]), dark)))
    sample = scaling.apply(drawn[0])
    return replace(scaling, mean=float(sample.mean()), spread=max(float(sample.std()), _LEAST_SPREAD))


def _additive(values: Array, dark: float | None) -> Array:
    return values if dark is None else np.log(np.maximum(values, 0) + values.dtype.type(dark))


def _window(ordered: Array, everything: Callable[[], Array]) -> tuple[float, float, float, float]:
    """The values between the tails, and the limits beyond which all are alike."""
    low, high = _quantile(ordered, _TAIL), _quantile(ordered, 1 - _TAIL)
    if low == high and (others := (values := everything())[values != low]).size:
        others = np.sort(thinned(others, _SAMPLES))
        low, high = min(low, _quantile(others, 0.1)), max(high, _quantile(others, 0.9))
    elif (inner := ordered[(ordered > ordered[0]) & (ordered < ordered[-1])]).size > _SAMPLES // 50:
        # One exact value far from all the rest is fill, such as -9999, and must not set the scale.
        first, last = _quantile(inner, _TAIL), _quantile(inner, 1 - _TAIL)
        gap = _FILL_GAP * (last - first)
        below, above = low == ordered[0] < inner[0] - gap, high == ordered[-1] > inner[-1] + gap
        if gap and (below or above):
            low, high = (inner[0] - gap if below else low), (inner[-1] + gap if above else high)
            return float(low), float(high), float(low - gap * (not below)), float(high + gap * (not above))
    far = _FARTHEST * (high - low)
    return low, high, low - far, high + far


def _quantile(ordered: Array, share: float) -> float:
    return float(ordered[int(share * (ordered.size - 1))])


def _speckle_floor(pairs: Array) -> float | None:
    """A dark level to add before taking logarithms, if values are skewed and their noise grows with them."""
    lit = pairs[:, (pairs > 0).all(axis=0)]
    if lit.shape[1] < _SAMPLES // 16 or np.mean(pairs < 0) > 0.05:
        return None
    levels, ordered = lit.sum(axis=0), np.sort(lit[0])
    contrasts = (abs(lit[0] - lit[1]) / levels)[np.argsort(levels)]
    dim, bright = np.median(contrasts[: contrasts.size // 3]), np.median(contrasts[-contrasts.size // 16 :])
    dark, middle, top = (_quantile(ordered, share) for share in (0.02, 0.5, 0.99))
    return dark if bright > max(0.6 * dim, 0.06) and top - middle > 2 * (middle - dark) else None


def _noise_variance(squares: Floats) -> float:
    """From the squares' diagonal detail, which edges along the axes do not touch."""
    lowest = squares == np.min(squares, initial=np.inf)
    share = 1.0
    if lowest.all(axis=0).sum() > _FILL_SHARE * squares.shape[1]:
        squares, share = squares[:, ~lowest.any(axis=0)], float(np.mean(~lowest))
    detail = abs(squares[0] - squares[1] - squares[2] + squares[3]) / 2
    return share * float(np.median(detail) / _MAD) ** 2 if detail.size else 0.0


@kernel
def draw_in_tails(values: Floats) -> None:
    """Those below 0 and above 1, in place."""
    width = np.float32(_TAIL_WIDTH)
    for index in range(values.size):
        value = values[index]
        edge = ZERO if value < ZERO else ONE if value > ONE else value
        beyond = width * log(ONE + abs(value - edge) / width)
        values[index] = edge + beyond if value > ONE else edge - beyond
