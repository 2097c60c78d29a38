"""The colours that the default method compares: smoothed as the noise needs, and partly whitened."""

from itertools import product

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, kernel
from napari_markov.core.job import Job
from napari_markov.core.tiles import Span, boxes
from napari_markov.core.volumes import Band, bands, by_bands
from napari_markov.inference.cliques import ABSOLUTE, Field
from napari_markov.inference.elementary import ZERO
from napari_markov.inference.primal_dual import ROUND, PrimalDual
from napari_markov.inference.smoothing import smooth
from napari_markov.segmentation.intensities import Standard

_BLUR_PER_NOISE = 1.3, 0.8  # in a plane, and in a volume, where a blur takes in more pixels
_LEAST_FLATTENED = 0.4  # pixels of blur
_FLATTENING, _FLATTENING_ROUNDS = 0.42, 2
_FLATTENED_TILE = (640, 512)
_MOST_CHANNELS = 8
_EMPTY = 1e-3  # a component that varies less is rounding
_WHITENING, _MOST_GAIN = 0.2, 3.0  # hue varies less than brightness, but says more


def comparable_colours(standard: Standard, voxel: Array, job: Job) -> Floats:
    """Principal components, the strongest first, whose variances sum to one."""
    values = smoothed(standard.values, standard.noise_to_signal, voxel, job.part(0.7))
    return mixed(values, mixing_of(values, standard.sample), job.part(0.3))


def smoothed(values: Floats, noise_to_signal: float, voxel: Array, job: Job) -> Floats:
    is_volume = values.shape[1] > 1
    sigma = _BLUR_PER_NOISE[is_volume] * noise_to_signal**0.75
    if is_volume or sigma < _LEAST_FLATTENED:
        return smooth(values, sigma / voxel, job)
    # A blur alone gives an edge the colour of any class between its two sides.
    blurred = smooth(without_spikes(values, job.part(0.1)), sigma / 2 / voxel, job.part(0.2))
    weights = _FLATTENING * noise_to_signal / np.hypot(noise_to_signal, 1) * max(sigma, 1) ** 0.5 / voxel[1:]
    result = np.empty_like(blurred)

    def flatten(task: tuple[int, tuple[Span, ...]], part: Job) -> None:
        channel, tile = task
        window = tuple(slice(span.first, span.end) for span in tile)
        own = tuple(slice(span.start - span.first, span.stop - span.first) for span in tile)
        result[channel, 0][window][own] = _flattened(blurred[channel, 0][window], weights, part)[own]

    tiles = boxes(values.shape[2:], _FLATTENED_TILE, halo=_FLATTENING_ROUNDS * ROUND + 1)  # a step reaches a pixel
    job.part(0.7).divide(flatten, list(product(range(len(values)), tiles)))
    return result


def mixing_of(values: Floats, sample: Array) -> Floats:
    """A row for each component."""
    rows = values.reshape(len(values), -1)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(rows[:, sample])))
    variances, directions = np.maximum(variances[::-1], 1e-9)[:_MOST_CHANNELS], directions.T[::-1][:_MOST_CHANNELS]
    gains = np.minimum((variances[0] / variances) ** _WHITENING, _MOST_GAIN)
    matrix = np.ascontiguousarray(directions * gains[:, None] / max(np.sqrt(gains**2 @ variances), 0.1), np.float32)
    count = len(matrix)
    # Grey that is stored as colour must give what grey gives. The sample may have missed a small coloured object.
    while count > 1 and variances[count - 1] < _EMPTY**2 and np.nanmax(abs(matrix[count - 1] @ rows)) < 10 * _EMPTY:
        count -= 1
    return matrix[:count]


def mixed(values: Floats, matrix: Floats, job: Job) -> Floats:
    """The values are used up."""
    job.map(lambda band: mix_band(values, matrix, band), bands(values.shape[1:]))
    return values if len(matrix) == len(values) else values[: len(matrix)].copy()


def _flattened(plane: Floats, weights: Array, job: Job) -> Floats:
    """After a few steps of total variation. No-data has no edges."""
    present = ~np.isnan(plane)
    edges = [weight * (present.all() or present & np.roll(present, -1, axis)) for axis, weight in enumerate(weights)]
    field = Field.over(plane.shape, np.eye(2, dtype=int), edges)._replace(isotropic=True, potential=ABSOLUTE)
    field.inner(field.observed).reshape(plane.shape)[...] = plane
    solver = PrimalDual(field, field.padded(plane if present.all() else np.where(present, plane, 0)), job)
    for _ in range(_FLATTENING_ROUNDS):
        solver.run_round(job)
    job.advance()
    return np.where(present, field.inner(solver.values(job)).reshape(plane.shape), plane)


def fine_detail(values: Floats, job: Job) -> Floats:
    """How much each pixel differs from the next along its row and column: the texture that smoothing removes."""
    detail = np.zeros((1, *values.shape[1:]), np.float32)
    job.map(lambda band: detail_band(values, band, detail[0]), bands(values.shape[1:]))
    return detail


def without_spikes(planes: Floats, job: Job) -> Floats:
    """Hold each pixel within the second highest and lowest of its neighbours. A line has two, and so it stays."""
    result = by_bands(np.asarray, planes, job=job, out=np.empty_like(planes))
    job.map(lambda band: clip_band(planes, band, result), bands(planes.shape[1:]))
    return result


@kernel
def clip_band(planes: Floats, band: Band, result: Floats) -> None:
    channels, _, rows, columns = planes.shape
    bounds = np.empty((4, max(columns - 2, 0)), np.float32)
    highest, high, lowest, low = bounds[0], bounds[1], bounds[2], bounds[3]
    for channel in range(channels):
        for y in range(max(band[2], 1), min(band[3], rows - 1)):
            bounds[:2].fill(-np.inf)
            bounds[2:].fill(np.inf)
            for place in (0, 1, 2, 3, 5, 6, 7, 8):
                others = planes[channel, 0, y - 1 + place // 3, place % 3 :]
                for x in range(columns - 2):
                    other, first, second = others[x], highest[x], high[x]
                    highest[x] = other if other > first else first
                    high[x] = first if other > first else other if other > second else second
                for x in range(columns - 2):
                    other, first, second = others[x], lowest[x], low[x]
                    lowest[x] = other if other < first else first
                    low[x] = first if other < first else other if other < second else second
            own = result[channel, 0, y, 1:]
            for x in range(columns - 2):
                value, ceiling, floor = own[x], high[x], low[x]
                own[x] = value if ceiling < floor else ceiling if value > ceiling else floor if value < floor else value


@kernel
def mix_band(colours: Floats, matrix: Floats, band: Band) -> None:
    """The first channels become the matrix's mixtures of all."""
    mixed = np.empty((len(matrix), colours.shape[3]), np.float32)
    for z in range(band[0], band[1]):
        for y in range(band[2], band[3]):
            mixed.fill(0)
            for row in range(len(matrix)):
                for channel in range(len(colours)):
                    for x in range(colours.shape[3]):
                        mixed[row, x] += matrix[row, channel] * colours[channel, z, y, x]
            for row in range(len(matrix)):
                for x in range(colours.shape[3]):
                    colours[row, z, y, x] = mixed[row, x]


@kernel
def detail_band(values: Floats, band: Band, detail: Floats) -> None:
    channels, _, rows, columns = values.shape
    for z in range(band[0], band[1]):
        for y in range(band[2], band[3]):
            for channel in range(channels):
                row, below = values[channel, z, y], values[channel, z, y + 1 if y + 1 < rows else max(y - 1, 0)]
                for x in range(columns - 1):
                    change = abs(row[x] - row[x + 1]) + abs(row[x] - below[x])
                    detail[z, y, x] += change * f32(0.5) if change == change else ZERO
            detail[z, y, columns - 1] = detail[z, y, max(columns - 2, 0)]
