"""The period of a phase whose units were not given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isclose, pi, tau

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import spans_a_cycle
from napari_markov.unwrapping.scene import tissue_level

# Cycles, half cycles, bytes, degrees, Philips's field maps in Hz, scanners' 12 and 13 bits, milliradians, 16 bits.
_ENCODINGS = (1, 2, 256, 360, 1000, 4096, 8192, 2000 * pi, 65536)
_REACH = 0.03  # of a period: how far short of an encoding's limits its values may stop
_WRAP, _MIDDLING, _STEADY = 0.8, 0.1, 0.15  # of the span: a wrap's least size, the band about a half, a change of slope
_BINS, _MIN_BIN_SHARE = 8, 0.005
_MIN_WRAPS = 8
_SAMPLES = 2**19  # pixels of a series that are looked at along each axis
_DARK = 0.3  # of the magnitude that tissue has
_CALM, _ERRATIC = 0.03, 0.25  # changes of slope, in spans
_MIN_NOISE, _EVEN, _MIN_CALM = 400, 0.7, 0.03  # pixels of air, its emptiest bin's share of the mean, and of steps
_MANY_CYCLES, _TOO_ROUGH = 2, 0.35  # phase in radians that is unwrapped already has few steps above half a cycle


Image = tuple[Array, Bools, Array | None]  # phase, where it is valid, and magnitude


@dataclass(frozen=True)
class _Evidence:
    breaks: Array  # the sizes, in spans, of large departures from a steady slope in pixels with signal
    values: Array  # a sample, in spans from the lowest
    noise: Array  # those of them whose neighbours on both sides are erratic
    aliased_steps: int  # if the values were radians
    calm_steps: int
    steps: int

    def wrap_size(self) -> float | None:
        """Noise and cliffs make breaks of every size. Only wrapping makes many of the whole span and few of half."""
        wraps, middling = self.breaks[self.breaks > _WRAP], np.count_nonzero(abs(self.breaks - 0.5) < _MIDDLING)
        fills_the_span = _shares(self.values).min() > _MIN_BIN_SHARE
        if fills_the_span and wraps.size >= 3 * middling + _MIN_WRAPS:
            return float(np.median(wraps))
        # Beside smooth tissue, the phase of air is spread evenly over exactly one cycle.
        has_air = self.noise.size >= _MIN_NOISE and _shares(self.noise).min() > _EVEN / _BINS
        return 1 if has_air and self.calm_steps > _MIN_CALM * self.steps else None


def _shares(values: Array) -> Array:
    return np.asarray(np.histogram(values, _BINS, (0, 1))[0] / max(values.size, 1))


def find_period(images: Sequence[Image], low: float, high: float, integers: bool) -> float:
    """A known encoding that the values fill, else the size of their wraps if they clearly have some, else radians."""
    span = high - low
    if span <= 0 or spans_a_cycle(span) or (integers and span < tau):
        return tau
    filled = _encoding(low, high, span, 2 * _REACH)
    if filled and integers:
        return filled
    evidence = _gather(images, low, span)
    if filled and span > tau and evidence.aliased_steps >= _MIN_WRAPS:
        return filled
    if (wrap_size := evidence.wrap_size()) is not None:
        # Steep, regular fringes stop short of both limits, so their wraps are larger than their span.
        period = wrap_size * span if wrap_size > 1 + _REACH else span + integers
        return tau if isclose(period, tau, rel_tol=0.2) else _encoding(low, high, period, _REACH) or period
    if integers or (span > _MANY_CYCLES * tau and evidence.aliased_steps > _TOO_ROUGH * evidence.steps):
        raise ValueError(
            f"phase holds {'integers' if integers else 'values too rough for radians,'} from {low:g} to {high:g}, "
            "which fit no known encoding and do not clearly wrap: give period, the value of one whole cycle."
        )
    return tau


def _encoding(low: float, high: float, near: float, tolerance: float) -> float | None:
    """The known period near the one given whose range, from zero or centred on it, holds the values."""
    for period in _ENCODINGS:
        holds = any(start - 1e-4 <= low / period and high / period <= start + 1.0001 for start in (0, -0.5))
        if holds and isclose(period, near, rel_tol=tolerance):
            return float(period)
    return None


def _gather(images: Sequence[Image], low: float, span: float) -> _Evidence:
    breaks, values, noise, aliased, calm, total = [], [], [], 0, 0, 0
    for lines, is_bright in _sampled_lines(images):
        scaled = ((lines - low) / span).astype(np.float32)
        steps = np.diff(scaled)
        before, step, after = steps[:, :-2], steps[:, 1:-1], steps[:, 2:]
        large = (abs(step) > 0.5 - _MIDDLING) & (abs(before - after) < _STEADY) & (abs(before) < 0.5 - _MIDDLING)
        large &= is_bright[:, 1:-2]
        breaks.append(abs(step[large] - (before[large] + after[large]) / 2))
        values.append(scaled[np.isfinite(scaled)][:: scaled.size // 2**16 | 1])
        bends = abs(np.diff(steps))
        beside = np.minimum(bends[:, :-4], bends[:, 4:])  # these leave out the pixel itself
        noise.append(scaled[:, 3:-3][beside > _ERRATIC])
        calm += int(np.count_nonzero(np.maximum(bends[:, :-4], bends[:, 4:]) + bends[:, 2:-2] < _CALM))
        aliased += int(np.count_nonzero(abs(steps) > pi / span))
        total += int(np.count_nonzero(np.isfinite(steps)))
    return _Evidence(np.concatenate(breaks), np.concatenate(values), np.concatenate(noise), aliased, calm, total)


def _sampled_lines(images: Sequence[Image]) -> Iterator[tuple[Array, Bools]]:
    """Lines along each axis of each image, with NaN at no-data; and where they have signal."""
    thinning = sum(phase.size for phase, _, _ in images) // _SAMPLES | 1
    for phase, valid, magnitude in images:
        for axis, length in enumerate(phase.shape):
            others = np.delete(phase.shape, axis)
            chosen = np.unravel_index(np.arange(thinning // 2 % others.prod(), others.prod(), thinning), others)
            lines, usable = (np.moveaxis(array, axis, -1)[chosen].reshape(-1, length) for array in (phase, valid))
            is_bright = usable
            if magnitude is not None and usable.any():
                strength = np.moveaxis(magnitude, axis, -1)[chosen].astype(float)
                is_bright = strength >= _DARK * tissue_level(strength[usable])
            yield np.where(usable, lines, np.nan), is_bright
