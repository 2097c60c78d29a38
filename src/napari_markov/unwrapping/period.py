"""The period of a phase whose units were not given."""

from collections.abc import Iterable
from math import isclose, pi, tau

import numpy as np

from napari_markov.core.arrays import Array, Bools

# (lowest value, period): half cycles, cycles, bytes, degrees, scanners' 12 and 13 bits, milliradians, 16 bits.
_ENCODINGS = [
    (start * period, period) for period in (1, 2, 256, 360, 4096, 8192, 2000 * pi, 65536) for start in (0, -0.5)
]
_REACH = 0.03  # of a period: how far short of its limits an encoding's values may stop
_WRAP, _MIDDLING, _CALM = 0.8, 0.1, 0.15  # of the span: a wrap's least size, the band about a half, a small step
_BINS, _MIN_BIN_SHARE = 8, 0.005
_MIN_WRAPS = 8


def find_period(planes: Iterable[tuple[Array, Bools]], low: float, high: float, integers: bool) -> float:
    """A known encoding that the values fill, else their span if they clearly wrap at it, else radians."""
    span = high - low
    if span <= 0 or 0.9 * tau < span < 1.001 * tau or (integers and span < tau):
        return tau
    fitting = [
        period
        for start, period in _ENCODINGS
        if start - 1e-4 * period <= low < start + _REACH * period
        and start + (1 - _REACH) * period < high <= start + 1.0001 * period
    ]
    if fitting and integers:
        return float(fitting[0])
    big, wraps, middling, histogram = (
        sum(counts) for counts in zip(*(_count_steps(*p, low, span) for p in planes), strict=True)
    )
    wraps_clearly = wraps >= 3 * middling + _MIN_WRAPS and np.min(histogram) > _MIN_BIN_SHARE * np.sum(histogram)
    if fitting and (wraps_clearly or (span > tau and big >= _MIN_WRAPS)):
        return float(fitting[0])
    if wraps_clearly and not isclose(span, tau, rel_tol=0.2):
        return span + integers
    if integers:
        raise ValueError(
            f"phase holds integers from {low:g} to {high:g}, which fit no known encoding and show no wraps: "
            "give period, the value of one whole cycle."
        )
    return tau


def _count_steps(values: Array, valid: Bools, low: float, span: float) -> tuple[int, int, int, Array]:
    """Steps of nearly the span; those, and those of half of it, between small steps; and a histogram of the values.

    Noise and cliffs make steps of every size. Only wrapping makes many of the whole span and few of half.
    """
    scaled = np.where(valid, (values - low) / span, np.nan).astype(np.float32)
    big = wraps = middling = 0
    for image in (scaled, scaled.T):
        steps = abs(image[1:] - image[:-1])
        isolated = steps[1:-1][(steps[:-2] < _CALM) & (steps[2:] < _CALM)]
        big += int(np.count_nonzero(steps > _WRAP))
        wraps += int(np.count_nonzero(isolated > _WRAP))
        middling += int(np.count_nonzero(abs(isolated - 0.5) < _MIDDLING))
    return big, wraps, middling, np.histogram(scaled[valid][:: 1 + scaled.size // 2**16], _BINS, (0, 1))[0]
