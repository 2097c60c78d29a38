"""Blurring and shrinking volumes, with a width for each axis. NaN is no-data."""

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, helper, kernel, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, bands, by_bands
from napari_markov.inference.elementary import ONE, ZERO

_REACH = 2.5  # sigmas


def smooth(volumes: Floats, sigmas: Array, job: Job) -> Floats:
    """A Gaussian blur of each volume, over the pixels that have data. All must lack the same pixels."""
    reaches = np.rint(_REACH * sigmas * np.greater(volumes.shape[1:], 1))
    if not reaches.any():
        job.advance()
        return volumes.copy()
    taps = [
        np.exp(-0.5 * (np.arange(-r, r + 1) / max(sigma, 0.1)) ** 2) for r, sigma in zip(reaches, sigmas, strict=True)
    ]
    across, down, along = ((weights / weights.sum()).astype(np.float32) for weights in taps)
    missing = by_bands(np.isnan, volumes[0], job=job)
    if missing.any():
        blurred = smooth(np.concatenate([np.where(missing, ZERO, volumes), ~missing[None]]), sigmas, job)
        blurred[-1][missing] = np.nan
        return np.asarray(blurred[:-1] / blurred[-1])
    result = np.empty_like(volumes)
    job.map(lambda band: smooth_band(volumes, across, down, along, band, result), bands(missing.shape))
    return result


@helper
def _mirrored(index: int, length: int) -> int:
    return min(max(index, -1 - index), max(2 * length - 1 - index, 0), length - 1)


@helper
def _add_scaled(total: Floats, weight: float, row: Floats) -> None:
    for x in range(total.size):
        total[x] += weight * row[x]


@kernel
def smooth_band(volumes: Floats, across: Floats, down: Floats, along: Floats, band: Band, result: Floats) -> None:
    count, planes, rows, columns = volumes.shape
    first, end, margin = band[2] - down.size // 2, band[3] + down.size // 2, along.size // 2
    plane, line = np.empty((end - first, columns), np.float32), np.empty(columns + 2 * margin, np.float32)
    for index in range(count):
        for z in range(band[0], band[1]):
            plane.fill(0)
            for y in range(first, end):
                for k in range(across.size):
                    row = volumes[index, _mirrored(z + k - across.size // 2, planes), _mirrored(y, rows)]
                    _add_scaled(plane[y - first], across[k], row)
            for y in range(band[2], band[3]):
                line.fill(0)
                for k in range(down.size):
                    _add_scaled(line[margin : margin + columns], down[k], plane[y - band[2] + k])
                for x in range(margin):
                    line[margin - 1 - x] = line[margin + _mirrored(x, columns)]
                    line[margin + columns + x] = line[margin + _mirrored(columns + x, columns)]
                result[index, z, y].fill(0)
                for k in range(along.size):
                    _add_scaled(result[index, z, y], along[k], line[k:])


def shrink(volumes: Floats, block: Array, job: Job) -> Floats:
    """The mean of each block's data. The last block along an axis may be short."""
    if (block == 1).all():
        job.advance()
        return volumes
    result = np.empty((len(volumes), *-(-np.array(volumes.shape[1:]) // block)), np.float32)
    job.map(lambda band: shrink_band(volumes, block, band, result), bands(result.shape[1:]))
    return result


@kernel
def shrink_band(volumes: Floats, block: Array, band: Band, result: Floats) -> None:
    count, planes, rows, columns = volumes.shape
    totals, weights = np.empty(columns + block[2], np.float32), np.empty(columns + block[2], np.float32)
    for index in range(count):
        for plane in range(band[0], band[1]):
            for row in range(band[2], band[3]):
                totals.fill(0)
                weights.fill(0)
                for z in range(plane * block[0], min((plane + 1) * block[0], planes)):
                    for y in range(row * block[1], min((row + 1) * block[1], rows)):
                        values = volumes[index, z, y]
                        for x in range(columns):
                            present = values[x] == values[x]
                            totals[x] += values[x] if present else ZERO
                            weights[x] += ONE if present else ZERO
                for column in range(result.shape[3]):
                    total, weight = f32(0), f32(0)
                    for x in range(column * block[2], (column + 1) * block[2]):
                        total, weight = total + totals[unsigned(x)], weight + weights[unsigned(x)]
                    result[index, plane, row, column] = total / weight
