"""A coarse grid over colour space, so that a function of colour costs each pixel one look-up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import f32, kernel, unsigned
from napari_markov.core.vectors import CHUNK
from napari_markov.inference.elementary import ZERO, clamp

_CHANNELS = 3  # the strongest; patches are told apart by all
_SIZE, _FINEST = 4096, 0.01


@dataclass(frozen=True)
class Palette:
    lowest: Floats
    step: float
    counts: Ints

    @classmethod
    def covering(cls, colours: Floats) -> "Palette":
        rows = colours[:_CHANNELS].reshape(min(len(colours), _CHANNELS), -1)
        lowest, highest = np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)
        steps = np.geomspace(_FINEST, 1000, 256)
        counts = (highest - lowest) // steps[:, None] + 1
        best = np.argmax(counts.prod(axis=1) <= _SIZE)
        return cls(lowest, float(steps[best]), counts[best].astype(np.int32))

    @cached_property
    def colours(self) -> Floats:
        cells: Array = np.indices(self.counts.tolist()).reshape(self.counts.size, -1)
        return (self.lowest[:, None] + (cells + 0.5) * self.step).astype(np.float32)

    def at(self, table: Floats, colours: Floats) -> Floats:
        """Each row of the table, at these colours."""
        result = np.empty((len(table), colours.shape[1]), np.float32)
        self.look_up(table, np.ascontiguousarray(colours), (0, colours.shape[1]), result)
        return result

    def look_up(self, table: Floats, colours: Floats, pixels: tuple[int, int], result: Floats) -> None:
        """The same for a span of an image's pixels, written into the result."""
        points, rows = colours.reshape(len(colours), -1), result.reshape(len(result), -1)
        look_up_colours(table, self.lowest, f32(1 / self.step), self.counts, points, *pixels, rows)


@kernel
def look_up_colours(
    table: Floats, lowest: Floats, scale: float, counts: Ints, colours: Floats, first: int, end: int, result: Floats
) -> None:
    entries = np.empty(CHUNK, np.int32)
    for start in range(first, end, CHUNK):
        length = min(CHUNK, end - start)
        entries.fill(0)
        for channel in range(counts.size):
            values, count, low = colours[channel, start:], counts[channel], lowest[channel]
            for x in range(length):
                entries[x] = entries[x] * count + np.int32(clamp((values[x] - low) * scale, ZERO, f32(count - 1)))
        for row in range(len(table)):
            written = result[row, start:]
            for x in range(length):
                written[x] = table[row, unsigned(entries[x])]
