"""What `segment` returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from napari_markov.core.arrays import Array, Floats


@dataclass(frozen=True)
class SegmentResult:
    """A label for every pixel, and how sure it is.

    Attributes
    ----------
    labels : array of int
        The strokes' own values, in the shape of the seeds; 0 at no-data.
    probabilities : array of float32
        For each of `classes`, along a new first axis. They sum to one; NaN at no-data.
    confidence : array of float32
        The probability of the label that was chosen: 1 under a stroke, and NaN at no-data.
    classes : tuple of int
        The labels that were painted on valid pixels, in rising order.
    """

    labels: Array = field(repr=False)
    probabilities: Floats = field(repr=False)
    confidence: Floats = field(repr=False)
    classes: tuple[int, ...]

    @property
    def uncertainty(self) -> Floats:
        """From 0 where the label is certain to 1 where all are as likely. A stroke helps most where it is high."""
        return cast(Floats, (1 - self.confidence) * np.float32(len(self.classes) / (len(self.classes) - 1)))

    def memberships(self) -> Iterator[Array]:
        """Each class's share of each pixel."""
        return (self.labels == label for label in self.classes)

    def summary(self) -> str:
        """One line on what was found."""
        listed = ", ".join(map(str, self.classes[:8])) + ", ..." * (len(self.classes) > 8)
        return f"{len(self.classes)} classes, of labels {listed}."
