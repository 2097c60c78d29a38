"""A Wiener filter on the spectra of small overlapping windows of a complex image.

Fringes of any slope are a peak in a window's spectrum, and noise is its floor. The transforms run on many windows at
once, one in each vector lane, which is several times faster than a library's FFT of such small windows.
"""

import numpy as np

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, helper, routine, spliced, unsigned
from napari_markov.inference.elementary import ONE, TINY, ZERO, exp, log

SIZE = 16  # of a window
_STEP = SIZE // 2
_BINS = SIZE * SIZE
_LANES = 32
_IMAGINARY = _BINS * _LANES  # where the imaginary parts start in a block of windows
_TAPER = np.sin(np.pi * (np.arange(SIZE) + 0.5) / SIZE).astype(np.float32)  # its squares add up to one at half overlap
_COS, _SIN = (f(2 * np.pi * np.arange(SIZE) / SIZE).astype(np.float32) for f in (np.cos, np.sin))
_MEAN_OVER_GEOMETRIC_MEAN = f32(np.exp(np.euler_gamma))  # of the power of noise; the geometric mean ignores peaks


@spliced
def keep_peaks(real: Floats, imaginary: Floats, threshold: float) -> tuple[Floats, Floats]:
    """Damp what is not well above `threshold` times the local noise floor. The width must be a multiple of eight."""
    rows, columns = real.shape
    down, across = (rows + _STEP - 1) // _STEP + 2, columns // _STEP + 2
    # Sorted by position within a cell of the step's size, the same pixel of successive windows is contiguous.
    source = np.zeros((2, _STEP, _STEP, down * across + 1), np.float32)
    target = np.zeros(source.shape, np.float32)
    _sort(real, source[0], across)
    _sort(imaginary, source[1], across)
    _filter_windows(source, across, (down - 1) * across, f32(threshold), target)
    return _unsort(target[0], across, real.shape), _unsort(target[1], across, real.shape)


@routine
def _sort(image: Floats, cells: Floats, across: int) -> None:
    for y in range(image.shape[0]):
        first = (y // _STEP + 1) * across + 1  # after a margin of one empty cell
        for cell in range(image.shape[1] // _STEP):
            for x in range(_STEP):
                cells[y % _STEP, x, unsigned(first + cell)] = image[y, unsigned(cell * _STEP + x)]


@routine
def _unsort(cells: Floats, across: int, shape: tuple[int, ...]) -> Floats:
    image = np.empty(shape, np.float32)
    for y in range(shape[0]):
        first = (y // _STEP + 1) * across + 1
        for cell in range(shape[1] // _STEP):
            for x in range(_STEP):
                image[y, unsigned(cell * _STEP + x)] = cells[y % _STEP, x, unsigned(first + cell)]
    return image


@helper
def _butterflies(block: Floats, apart: int, group: int, line: int, turn: float, twiddled: np.bool_) -> None:
    """Four-point transforms of the samples that lie `apart`, for the four groups of each line of every window."""
    for index in range(SIZE * 4):
        member = index & 3
        start = (index >> 2) * line + member * group
        step = member if twiddled else 0
        c1, c2, c3 = _COS[step], _COS[2 * step], _COS[3 * step]
        s1, s2, s3 = turn * _SIN[step], turn * _SIN[2 * step], turn * _SIN[3 * step]
        for lane in range(_LANES):
            a = start + lane
            b, c, d = a + apart, a + 2 * apart, a + 3 * apart
            ai, bi, ci, di = a + _IMAGINARY, b + _IMAGINARY, c + _IMAGINARY, d + _IMAGINARY
            even, even_i = block[a] + block[c], block[ai] + block[ci]
            odd, odd_i = block[b] + block[d], block[bi] + block[di]
            gap, gap_i = block[a] - block[c], block[ai] - block[ci]
            turned, turned_i = turn * (block[di] - block[bi]), turn * (block[b] - block[d])
            block[a], block[ai] = even + odd, even_i + odd_i
            block[b], block[bi] = _rotate(gap + turned, gap_i + turned_i, c1, s1)
            block[c], block[ci] = _rotate(even - odd, even_i - odd_i, c2, s2)
            block[d], block[di] = _rotate(gap - turned, gap_i - turned_i, c3, s3)


@helper
def _rotate(real: float, imaginary: float, cosine: float, sine: float) -> tuple[float, float]:
    return real * cosine - imaginary * sine, real * sine + imaginary * cosine


@spliced
def _transform(block: Floats, first: int, second: int, turn: float) -> None:
    """A 16 x 16 transform in radix four. The bins come out shuffled; swapping the strides takes them in that order."""
    _butterflies(block, first * _LANES, second * _LANES, SIZE * _LANES, turn, np.True_)
    _butterflies(block, second * _LANES, first * _LANES, SIZE * _LANES, turn, np.False_)
    _butterflies(block, first * SIZE * _LANES, second * SIZE * _LANES, _LANES, turn, np.True_)
    _butterflies(block, second * SIZE * _LANES, first * SIZE * _LANES, _LANES, turn, np.False_)


@helper
def _power(block: Floats, at: int) -> float:
    return block[at] * block[at] + block[at + _IMAGINARY] * block[at + _IMAGINARY] + TINY  # type: ignore[no-any-return]


@spliced
def _shrink(block: Floats, threshold: float) -> None:
    floor = 2 * _IMAGINARY  # the block's last row
    for lane in range(_LANES):
        block[floor + lane] = ZERO
    for index in range(_BINS):
        for lane in range(_LANES):
            block[floor + lane] += log(_power(block, index * _LANES + lane))
    for lane in range(_LANES):
        block[floor + lane] = threshold * _MEAN_OVER_GEOMETRIC_MEAN * exp(block[floor + lane] * f32(1 / _BINS))
    for index in range(_BINS):
        for lane in range(_LANES):
            at = index * _LANES + lane
            power = _power(block, at)
            gain = power / (power + block[floor + lane])
            gain *= gain * f32(1 / _BINS)
            block[at] *= gain
            block[at + _IMAGINARY] *= gain


@helper
def _locate(index: int, first: int, across: int) -> tuple[int, int, int, int, float]:
    """For a row of the block: its part, its position within a cell, its first cell, and its taper."""
    y, x = (index // SIZE) % SIZE, index % SIZE
    cell = max(first + (y // _STEP) * across + x // _STEP, 0)  # max() tells the compiler it is not from the end
    return index // _BINS, y % _STEP, x % _STEP, cell, _TAPER[y] * _TAPER[x]


@routine
def _filter_windows(source: Floats, across: int, windows: int, threshold: float, target: Floats) -> None:
    block = np.zeros(2 * _IMAGINARY + _LANES, np.float32)
    for first in range(0, windows, _LANES):
        lanes = min(_LANES, windows - first)  # a constant count would be unrolled, and then not vectorised
        for index in range(2 * _BINS):
            part, y, x, cell, taper = _locate(index, first, across)
            for lane in range(lanes):
                block[index * _LANES + lane] = taper * source[part, y, x, cell + lane]
        _transform(block, 4, 1, -ONE)
        _shrink(block, threshold)
        _transform(block, 1, 4, ONE)
        for index in range(2 * _BINS):
            part, y, x, cell, taper = _locate(index, first, across)
            for lane in range(lanes):
                target[part, y, x, cell + lane] += taper * block[index * _LANES + lane]
