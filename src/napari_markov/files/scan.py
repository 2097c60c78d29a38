"""An image from a file, with what is needed to show it, process it and save results on its grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import tau
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from napari_markov.core.arrays import Array

Role = Literal["image", "labels", "phase", "magnitude", "coherence", "magnitude and coherence"]


class FileError(ValueError):
    """A file cannot be read or written. The message is one sentence that names it and the cause."""

    def __init__(self, path: Path | str, cause: str) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        path, cause = self.args
        return f"{path} {' '.join(cause.split()).rstrip('.')}."


@dataclass(frozen=True)
class Placement:
    """Where a viewer shows the spatial axes. It is never oblique, because napari cannot slice such a layer."""

    scale: tuple[float, ...]
    translate: tuple[float, ...]
    axis_labels: tuple[str, ...]
    unit: str


@dataclass(frozen=True)
class PixelSize:
    amount: float | Array  # an area or a volume; for a raster whose pixels differ, one for each row
    unit: str


class Grid(Protocol):
    """A file's own geometry."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the spatial axes, in the order of a scan's data."""

    @property
    def placement(self) -> Placement | None: ...

    @property
    def pixel_size(self) -> PixelSize | None: ...

    def difference(self, other: "Grid") -> str | None:
        """How another grid of the same shape lies elsewhere, if it does."""

    def to_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Header:
    """What a file says of its data.

    Attributes
    ----------
    grid : object or None
        The geometry that `write` restores.
    role : str
        What the data is, as far as the file tells.
    axes : tuple of int, or None
        The spatial axes. They are the last ones; any before them are a stack.
    spacing : tuple of float, or None
        The voxel size along `axes`, in millimetres.
    period : float or None
        One cycle of a phase, in the data's units.
    wavelength : float or None
        Of the radar, in metres.
    echo_times : tuple of float
        In milliseconds: one for each echo, or the two of a phase difference.
    is_difference : bool
        Whether the data is the phase difference of those two, or a field map made from it.
    units : str or None
        Of the values.
    tags : mapping
        The sidecar's fields, or the raster's tags.
    sources : tuple of path
        The files that hold the data, such as those behind a VRT.
    is_part : bool
        Whether they hold more than this image, as a complex file does.
    """

    grid: Grid | None = field(default=None, repr=False)
    role: Role = "image"
    axes: tuple[int, ...] | None = None
    spacing: tuple[float, ...] | None = None
    period: float | None = None
    wavelength: float | None = None
    echo_times: tuple[float, ...] = ()
    units: str | None = None
    tags: Mapping[str, Any] = field(default_factory=dict, repr=False)
    sources: tuple[Path, ...] = field(default=(), repr=False)
    is_part: bool = field(default=False, repr=False)
    is_difference: bool = field(default=False, repr=False)

    def arguments(self) -> dict[str, Any]:
        """What it settles of a method's options."""
        known: dict[str, Any] = {"axes": self.axes, "spacing": self.spacing, "period": self.period}
        return {name: value for name, value in known.items() if value is not None}

    def for_result(self, units: str | None) -> "Header":
        """The same place and acquisition, with other values."""
        return replace(self, role="image", period=None, units=units)


@dataclass(frozen=True)
class Scan:
    """An image and its header.

    Attributes
    ----------
    data : array
        With any stack axes first. A raster ends in (row, column), with NaN at no-data. A NIfTI or DICOM volume ends in
        the axes nearest to (superior, posterior, right), whatever its order on disk.
    name : str
    header : Header
    levels : tuple of array
        Coarser and coarser copies, if `data` is a Dask array and large.
    """

    data: Array = field(repr=False)
    name: str
    header: Header
    levels: tuple[Array, ...] = field(default=(), repr=False)

    def pyramid(self) -> Any:
        """What a viewer's layer takes."""
        return [self.data, *self.levels] if self.levels else self.data

    def parts(self) -> list["Scan"]:
        """Real images: complex data gives its magnitude and its phase, and a two-band coherence file its bands."""

        def part(take: Callable[[Array], Array], role: Role, period: float | None = None) -> Scan:
            data = take(self.data)
            units = "rad" if period else None
            header = replace(self.header, role=role, period=period, units=units, is_part=True)
            if header.axes is not None:
                header = replace(header, axes=tuple(range(data.ndim - len(header.axes), data.ndim)))
            return Scan(data, f"{self.name} {role}", header, tuple(map(take, self.levels)))

        if self.data.dtype.kind == "c":
            return [part(abs, "magnitude"), part(_phase_of, "phase", tau)]
        if self.header.role == "magnitude and coherence":
            return [part(itemgetter(0), "magnitude"), part(itemgetter(1), "coherence")]
        return [self]


def _phase_of(data: Array) -> Array:
    return np.where(data != 0, np.angle(data), np.nan)  # a zero has no phase


def is_volume(grid: Grid | None) -> bool:
    return grid is not None and len(grid.shape) == 3
