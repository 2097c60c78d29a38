"""Painted strokes as runs of pixels, so that much paint costs little more than a line."""

from dataclasses import dataclass

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.checks import marks_in
from napari_markov.core.jit import kernel, unsigned
from napari_markov.inference.elementary import ONE

_ADVICE = "paint at least two, such as 1 on the background and 2 on the object"


@dataclass(frozen=True)
class Strokes:
    values: Array  # each class's label, in rising order
    starts: Array  # flat indices
    ends: Array
    classes: Array  # of the runs, counted from 0

    @classmethod
    def find(cls, seeds: Array, valid: Bools | None) -> "Strokes":
        """Paint on no-data does not count."""
        starts, ends, labels = _runs(seeds, valid)
        values, classes = np.unique(labels, return_inverse=True)
        if (bad := values[(values < 0) | (values != np.floor(values)) | np.isinf(values)]).size:
            raise ValueError(f"seeds must hold whole numbers above 0, and 0 where nothing is painted, got {bad[0]}.")
        if values.size < 2:
            found = f"strokes of label {int(values[0])} only" if values.size else "no strokes"
            raise ValueError(f"seeds has {found}{' on valid pixels' * (valid is not None)}: {_ADVICE}.")
        whole = values.dtype if values.dtype.kind in "iu" else np.int32 if int(values[-1]) < 2**31 else np.int64
        return cls(values.astype(np.dtype(whole).newbyteorder("=")), starts, ends, classes)

    @classmethod
    def among(cls, values: Array, seeds: Array, valid: Bools) -> "Strokes":
        """In part of an image whose classes are known."""
        starts, ends, labels = _runs(seeds, valid)
        return cls(values, starts, ends, np.searchsorted(values, labels))

    def sample(self, colours: Floats, index: int, most: int) -> Floats:
        """The colours of pixels spread evenly over one class's paint."""
        own = self.classes == index
        ends, reached = self.ends[own], np.cumsum((self.ends - self.starts)[own])
        count = min(most, reached[-1])
        picks = (2 * np.arange(count) + 1) * reached[-1] // (2 * count)
        runs = np.searchsorted(reached, picks, side="right")
        return colours.reshape(len(colours), -1)[:, ends[runs] - (reached[runs] - picks)]

    def totals(self, colours: Floats, owners: Ints, block: Array, nodes: int) -> Floats:
        """For each class and node: the sum of each channel over the paint, and then its pixels.

        `owners` gives the node of each block of pixels.
        """
        totals = np.zeros((self.values.size, nodes, len(colours) + 1), np.float32)
        add_runs(self.starts, self.ends, self.classes, colours, owners, block, totals)
        return totals

    def impose(self, first: int, winners: Ints, probabilities: Floats, confidence: Floats) -> None:
        """Make the painted pixels certain, among those from `first` that `winners` covers."""
        runs = slice(np.searchsorted(self.ends, first, "right"), np.searchsorted(self.starts, first + winners.size))
        impose_runs(self.starts[runs], self.ends[runs], self.classes[runs], first, winners, probabilities, confidence)


def _runs(seeds: Array, valid: Bools | None) -> tuple[Array, Array, Array]:
    flat = (seeds if valid is None else np.where(valid, seeds, seeds.dtype.type(0))).ravel()
    limits = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    labels = flat[limits[:-1]]
    runs = np.flatnonzero(marks_in(labels))
    return limits[runs], limits[runs + 1], labels[runs]


@kernel
def add_runs(
    starts: Array, ends: Array, classes: Array, colours: Floats, owners: Ints, block: Array, totals: Floats
) -> None:
    channels, _, rows, columns = colours.shape
    for run in range(starts.size):
        at, own = starts[run], totals[classes[run]]
        while at < ends[run]:
            z, y, first = at // (rows * columns), at // columns % rows, at % columns
            end, nodes = min(columns, first + ends[run] - at), owners[z // block[0], y // block[1]]
            at += end - first
            for column in range(first // block[2], (end - 1) // block[2] + 1):
                node = unsigned(nodes[column])
                for x in range(max(first, column * block[2]), min(end, (column + 1) * block[2])):
                    for channel in range(channels):
                        own[node, channel] += colours[channel, z, y, unsigned(x)]
                    own[node, channels] += ONE


@kernel
def impose_runs(
    starts: Array, ends: Array, classes: Array, first: int, winners: Ints, probabilities: Floats, confidence: Floats
) -> None:
    for run in range(starts.size):
        start, end = max(starts[run], first), min(ends[run], first + winners.size)
        winners[start - first : end - first].fill(classes[run] + 1)
        confidence[start:end].fill(1)
        for label in range(len(probabilities)):
            probabilities[label, start:end].fill(1 if label == classes[run] else 0)
