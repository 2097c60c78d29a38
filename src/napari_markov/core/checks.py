"""Checks and coercions that all public functions share. Messages name the argument, what it was and what would work."""

from math import tau
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.volumes import slabs

if TYPE_CHECKING:
    from napari_markov.core.job import Job


def as_numbers(name: str, data: Any, *, complex_allowed: bool = False) -> Array:
    """A numeric array, not copied where possible. What a masked array hides becomes NaN."""
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise TypeError(f"{name} must be an array of numbers, got rows of different lengths.") from error
    if array.dtype.kind not in "buifc":
        given = f"an array of {array.dtype}" if array.ndim else type(data).__name__
        raise TypeError(f"{name} must be an array of numbers, got {given}.")
    if array.dtype.kind == "c" and not complex_allowed:
        raise TypeError(f"{name} must be real, got {array.dtype}: pass its absolute value.")
    if np.ma.is_masked(data):
        hidden = np.ma.getmaskarray(data)
        if array.dtype.kind in "iu" and (hidden | ((array > -(2**24)) & (array < 2**24))).all():
            array = array.astype(np.float32)  # as it would become with no mask
        return np.where(hidden, np.float32(np.nan), array)
    return array


def as_floats(values: Array) -> Array:
    """Native single precision, or double if it came so. Complex values stay complex."""
    double = values.dtype.kind in "fc" and values.real.itemsize > 4
    single = np.complex64 if values.dtype.kind == "c" else np.float32
    return values.astype(np.promote_types(single, np.float64 if double else np.float32), copy=False)


def image_shape(name: str, data: Any) -> tuple[int, ...]:
    """Without loading a lazy array, which may yet be refused for its size."""
    shape = tuple(data.shape if hasattr(data, "shape") else as_numbers(name, data, complex_allowed=True).shape)
    if np.isnan(shape).any():
        raise ValueError(f"{name} has chunks of unknown size: call its compute_chunk_sizes first.")
    if not shape or 0 in shape:
        raise ValueError(f"{name} must be an image with at least one pixel, got shape {shape}.")
    return shape


def as_marks(name: str, data: Any) -> Bools:
    return np.asarray(marks_in(as_numbers(name, data)))


def marks_in(array: Any) -> Any:
    """True where a NumPy or Dask array is neither zero nor NaN."""
    return array if array.dtype == bool else (array > 0) | (array < 0)


def check_range(
    name: str, values: Array, valid: Bools, low: float, high: float, advice: str, job: "Job | None" = None
) -> float:
    """Returns the greatest valid value."""
    lowest, highest = value_range(values, valid, job)
    if lowest < low or highest > high:
        raise ValueError(f"{name} has values from {lowest:g} to {highest:g}: {advice}.")
    return highest


def value_range(values: Array, valid: Bools, job: "Job | None" = None) -> tuple[float, float]:
    """The least and greatest valid values; infinity and minus infinity if there are none."""
    if job is not None and values.size:
        lows, highs = zip(
            *job.part(0).map(lambda slab: value_range(values[slab], valid[slab]), slabs(values.shape)), strict=True
        )
        return min(lows), max(highs)
    values = values if valid.all() else values[valid]
    return (float(values.min()), float(values.max())) if values.size else (np.inf, -np.inf)


def power_of_two(size: float) -> float:
    """The greatest within a size, or 1 for none. As a unit, it changes no digit."""
    return 2.0 ** (int(np.frexp(size)[1]) - 1) if 0 < size < np.inf else 1.0


def check_memory(name: str, shape: tuple[int, ...], needed: float, can_chunk: bool = False) -> None:
    """Refuse a job of this many bytes before any of it is allocated."""
    available = psutil.virtual_memory().available
    if needed > available:
        advice = "pass it as a Dask array, with the default method, to run it in chunks" if can_chunk else "crop it"
        raise ValueError(
            f"{name} of shape {shape} needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is "
            f"free: {advice}."
        )


def spans_a_cycle(span: float) -> bool:
    """Of radians."""
    return 0.9 * tau < span < 1.001 * tau
