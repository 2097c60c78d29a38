"""The area or volume of each class, and its CSV file."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.files.scan import PixelSize
from napari_markov.files.targets import whole_or_nothing

# A spreadsheet keeps as text only what starts with a letter, and is no truth value or date.
_NOT_TEXT = re.compile(r"[\W\d]|(true|false)\s*$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d", re.I)


@dataclass(frozen=True)
class Sizes:
    classes: Sequence[int]
    pixels: Sequence[float]
    physical: Sequence[float]
    unit: str | None  # None where a pixel's size is unknown

    @classmethod
    def measure(cls, classes: Sequence[int], memberships: Iterable[Array], size: PixelSize | None) -> "Sizes":
        pixels, physical = [], []
        for shares in memberships:
            if size is not None and np.ndim(size.amount):
                by_row = np.nansum(shares, axis=-1, dtype=float)
                pixels.append(float(by_row.sum()))
                physical.append(float(np.sum(by_row * size.amount)))
            else:
                pixels.append(
                    float(np.count_nonzero(shares) if shares.dtype == bool else np.nansum(shares, dtype=float))
                )
                physical.append(pixels[-1] * (1 if size is None else float(size.amount)))
        return cls(classes, pixels, physical, None if size is None else size.unit)

    @property
    def heading(self) -> str:
        return "pixels" if self.unit is None else f"{'volume' if self.unit.endswith('³') else 'area'} ({self.unit})"


def write_sizes(path: Path, sizes: Sizes, names: Mapping[int, str], overwrite: bool) -> None:
    """With the byte-order mark by which spreadsheets know UTF-8."""
    columns = {"pixels": sizes.pixels, sizes.heading: sizes.physical}
    with whole_or_nothing(path, overwrite) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", "name", *columns])
        for label, *amounts in zip(sizes.classes, *columns.values(), strict=True):
            name = names.get(label, f"class {label}")
            writer.writerow(
                [label, "'" * bool(_NOT_TEXT.match(name)) + name, *(f"{amount:.10g}" for amount in amounts)]
            )
