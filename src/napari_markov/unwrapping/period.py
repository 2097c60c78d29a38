"""The period of a phase whose units were not given."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isclose, pi, tau

import numpy as np

from napari_markov.core.arrays import Array, Bools

# Cycles, half cycles, bytes, degrees, Philips's field maps in Hz, scanners' 12 and 13 bits, milliradians, 16 bits.
_ENCODINGS = (1, 2, 256, 360, 1000, 4096, 8192, 2000 * pi, 65536)
_REACH = 0.03  # of a period: how far short of an encoding's limits its values may stop
_WRAP, _MIDDLING, _STEADY = 0.8, 0.1, 0.15  # of the span: a wrap's least size, the band about a half, a change of slope
_BINS, _MIN_BIN_SHARE = 8, 0.005
_MIN_WRAPS = 8
_MANY_CYCLES, _TOO_ROUGH = 8, 0.4  # phase in radians that is unwrapped already has few steps above half a cycle


@dataclass(frozen=True)
class _Evidence:
    breaks: Array  # the sizes, in spans, of large departures from a steady slope
    histogram: Array  # of the values
    aliased_steps: int  # if the values were radians
    steps: int

    def wrap_size(self) -> float | None:
        """Noise and cliffs make breaks of every size. Only wrapping makes many of the whole span and few of half."""
        wraps, middling = self.breaks[self.breaks > _WRAP], np.count_nonzero(abs(self.breaks - 0.5) < _MIDDLING)
        fills_the_span = self.histogram.min() > _MIN_BIN_SHARE * self.histogram.sum()
        return float(np.median(wraps)) if fills_the_span and wraps.size >= 3 * middling + _MIN_WRAPS else None


def find_period(planes: Iterable[tuple[Array, Bools]], low: float, high: float, integers: bool) -> float:
    """A known encoding that the values fill, else the size of their wraps if they clearly have some, else radians."""
    span = high - low
    if span <= 0 or 0.9 * tau < span < 1.001 * tau or (integers and span < tau):
        return tau
    filled = _encoding(low, high, span, 2 * _REACH)
    if filled and integers:
        return filled
    evidence = _gather(planes, low, span)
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


def _gather(planes: Iterable[tuple[Array, Bools]], low: float, span: float) -> _Evidence:
    breaks, histogram, aliased, total = [], np.zeros(_BINS, int), 0, 0
    for values, valid in planes:
        scaled = np.where(valid, (values - low) / span, np.nan).astype(np.float32)
        histogram += np.histogram(scaled[valid][:: scaled.size // 2**16 | 1], _BINS, (0, 1))[0]
        for axis in (0, 1):
            steps = np.moveaxis(np.diff(scaled, axis=axis), axis, 0)
            before, step, after = steps[:-2], steps[1:-1], steps[2:]
            large = (abs(step) > 0.5 - _MIDDLING) & (abs(before - after) < _STEADY) & (abs(before) < 0.5 - _MIDDLING)
            breaks.append(abs(step[large] - (before[large] + after[large]) / 2))
            aliased += int(np.count_nonzero(abs(steps) > pi / span))
            total += int(np.count_nonzero(np.isfinite(steps)))
    return _Evidence(np.concatenate(breaks), histogram, aliased, total)
