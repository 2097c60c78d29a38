"""No-data that a processor stored as one exact value, without saying so."""

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import value_range
from napari_markov.inference.regions import label_regions

SENTINEL = 999  # the size of the smallest conventional marker, such as -9999 or 65535
_MIN_PIXELS = 64
_MIN_CORES = 12  # 2 x 2 squares of one value that such a region has, unless it is a thin line
_CANDIDATES = 3
_OUTWARD = 8  # pixels from the rim within which the data must vary; resampled data repeats its values
_VARYING = 0.75  # the share of the rim at which it must
_ABRUPT = 0.5  # a natural plateau's rim is a far smaller step than the next one out,
_QUANTA = 2.5  # or is one of the smallest steps that the data can make
_RARE = 1e-3  # where neighbours are equal less often than this, any two equal to the fill are fill


def remove_fill(values: Array, valid: Bools, in_a_stack: bool, seek_markers: bool, period: float = 0) -> None:
    """Clear `valid` at sentinels, and in large connected regions of one value amid varying data.

    A value within a known `period` of zero is no sentinel.
    """
    for extreme in value_range(values, valid) if seek_markers else ():
        if SENTINEL <= abs(extreme) < np.inf and abs(extreme) > period:
            low, high = value_range(values, valid & (values != extreme))
            far_from_the_rest = high > low and max(low - extreme, extreme - high) > (high - low) / 2
            if far_from_the_rest or (in_a_stack and low > high):
                valid &= values != extreme
    if values.ndim == 2:
        _remove_plateaus(values, valid)
    elif _repeats(values, valid) >= _MIN_CORES:
        # A volume is searched as one tall plane of its slices.
        across = int(np.argmin(values.shape))
        slices, usable = (np.ascontiguousarray(np.moveaxis(array, across, 0)) for array in (values, valid))
        _remove_plateaus(slices.reshape(-1, slices.shape[2]), usable.reshape(-1, slices.shape[2]))
        valid[...] = np.moveaxis(usable, 0, across)


def _repeats(values: Array, valid: Bools) -> int:
    """Along the longest axis of a volume, which lies within its slices."""
    lines, usable = (np.moveaxis(array, int(np.argmax(values.shape)), 0) for array in (values, valid))
    return int(np.count_nonzero((lines[1:] == lines[:-1]) & usable[1:]))


def _remove_plateaus(values: Array, valid: Bools) -> None:
    same = (values[:, 1:] == values[:, :-1]) & valid[:, 1:]
    if np.count_nonzero(same) < _MIN_PIXELS // 2:
        return
    cores = same[1:] & same[:-1] & (values[1:, 1:] == values[:-1, 1:])
    candidates, counts = np.unique(values[1:, 1:][cores], return_counts=True)
    for index in np.argsort(-counts)[:_CANDIDATES]:
        if counts[index] >= _MIN_CORES:
            _remove_value(values, valid, values == candidates[index], cores)


def _remove_value(values: Array, valid: Bools, equal: Bools, cores: Bools) -> None:
    groups, count = label_regions(equal)
    members = groups[equal]
    sizes = np.bincount(members, minlength=count + 1)
    is_large = (sizes >= _MIN_PIXELS) & (np.bincount(groups[1:, 1:][cores], minlength=count + 1) >= _MIN_CORES)
    large, others = np.zeros(values.shape, bool), valid & ~equal
    large[equal] = is_large[members]
    if _stands_out(values, large, others):
        repeats = np.count_nonzero(
            others[1:, 1:] & ((values[1:, 1:] == values[1:, :-1]) | (values[1:, 1:] == values[:-1, 1:]))
        )
        by_chance = repeats > _RARE * np.count_nonzero(others)
        valid[equal] &= ~(is_large if by_chance else sizes >= 2)[members]


def _stands_out(values: Array, region: Bools, others: Bools) -> bool:
    profiles = np.concatenate(
        [_outward_profiles(values, region, others, axis, way) for axis in (0, 1) for way in (1, -1)]
    )
    steps = abs(np.diff(profiles))
    rim, beyond = steps[:, 0], steps[:, 1:]
    varies = (beyond > 0).any(axis=1)
    if np.count_nonzero(varies) <= _VARYING * varies.size:
        return False
    following = beyond[varies, (beyond[varies] > 0).argmax(axis=1)]
    span = np.ptp(profiles[np.isfinite(profiles)])
    wrapped = rim > span - following.min() * _QUANTA  # a plateau at a limit of the range, next to a wrap
    abruptness = np.median(np.where(wrapped & (span > 8 * _QUANTA * following.min()), span - rim, rim))
    return bool(abruptness > _ABRUPT * np.median(following) and abruptness > _QUANTA * following.min())


def _outward_profiles(values: Array, region: Bools, others: Bools, axis: int, way: int) -> Array:
    """For each pixel of the region's rim on one side: its value and those of the next ones out; NaN at no-data."""
    image, within, beyond = (np.moveaxis(array, axis, 0)[::way] for array in (values, region, others))
    y, x = np.nonzero(within[:-2] & beyond[1:-1] & beyond[2:])
    path = np.minimum(y[:, None] + np.arange(_OUTWARD + 2), len(image) - 1), x[:, None]
    return np.where(beyond[path] | (np.arange(_OUTWARD + 2) == 0), image[path], np.nan)
