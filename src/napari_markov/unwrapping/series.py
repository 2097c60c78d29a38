"""A stack of wrapped planes: find what is valid and the period, then unwrap each plane in the input's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import tau
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import check_range, value_range
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.fill import find_fill
from napari_markov.unwrapping.looks import estimate_looks
from napari_markov.unwrapping.period import find_period
from napari_markov.unwrapping.periodic import unwrap_periodic
from napari_markov.unwrapping.residues import residues
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.unwrapping.scene import Scene, Solution

_MEDIAN_SAMPLES = 4096
_BIG_PLANE = 2**20  # pixels; from here threads share each plane, and below it they take one each


@dataclass(frozen=True)
class Series:
    """Checked input. Every array has the stack's shape, and is the caller's own: none may be written to."""

    stack: Stack
    phase: Array
    coherence: Array | None
    magnitude: Array | None
    mask: Bools | None
    cuts: Bools | None
    reference: Bools | None

    def planes(self, index: Index) -> "Series":
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        images: dict[str, Any] = {name: self.stack.image(array, index) for name, array in arrays.items()}
        return replace(self, **images)


@dataclass(frozen=True)
class Settings:
    solve: Callable[[Scene, Job], Solution]
    period: float | None
    looks: float | None
    wrap_around: tuple[int, ...]  # axes of a plane
    wavelength: float | None
    find_fill: bool


def unwrap_series(series: Series, settings: Settings, job: Job) -> UnwrapResult:
    stack, indices = series.stack, series.stack.indices()
    integers = series.phase.dtype.kind in "iu"
    series = _in_floats(series)
    valid = np.empty(stack.shape, bool)
    ranges = job.part(0.02).map(lambda i: _survey(series.planes(i), settings, stack.image(valid, i)), indices)
    period = settings.period or find_period(
        ((stack.image(series.phase, index), stack.image(valid, index)) for index in indices),
        min(low for low, _ in ranges),
        max(high for _, high in ranges),
        integers,
    )
    series = replace(series, mask=valid, reference=_shared_reference(series, valid))
    result = UnwrapResult.allocate(stack.shape, series.phase.dtype, period, settings.wavelength is not None)

    def unwrap_one(number: int, part: Job) -> float | None:
        return _unwrap_plane(series, indices[number], ranges[number], settings, result, part)

    numbers, job = range(len(indices)), job.part(0.98)
    if series.phase.size // stack.count >= _BIG_PLANE:
        looks = [unwrap_one(number, job.part(1 / len(numbers))) for number in numbers]
    else:
        looks = job.divide(unwrap_one, numbers)
    known = [value for value in looks if value is not None]
    return replace(result, looks=float(np.median(known)) if known else None)


def _in_floats(series: Series) -> Series:
    """Real phase in native float32, or float64 if it came so. A complex zero has no phase."""
    phase, magnitude = series.phase, series.magnitude
    if phase.dtype.kind == "c":
        if magnitude is None and series.coherence is None:
            magnitude = abs(phase)
        phase = np.where(np.isfinite(phase) & (phase != 0), np.angle(phase), np.nan)
    double = phase.dtype.kind == "f" and phase.itemsize > 4
    return replace(series, phase=phase.astype(np.float64 if double else np.float32, copy=False), magnitude=magnitude)


def _survey(plane: Series, settings: Settings, valid: Bools) -> tuple[float, float]:
    """Set `valid`, and return the range of the valid phase."""
    valid[...] = np.isfinite(plane.phase)  # NumPy 2.4 gets this wrong when `out` is strided
    for weights in (plane.coherence, plane.magnitude):
        if weights is not None:
            valid &= np.isfinite(weights)
    if plane.mask is not None:
        valid &= plane.mask
    if settings.find_fill and (fill := find_fill(plane.phase, valid)) is not None:
        valid &= ~fill
    if plane.coherence is not None:
        check_range("coherence", plane.coherence, valid, 0, 1.001, "scale it to lie from 0 to 1")
    if plane.magnitude is not None:
        check_range("magnitude", plane.magnitude, valid, 0, np.inf, "pass linear values, which are never negative")
    return value_range(plane.phase, valid)


def _shared_reference(series: Series, valid: Bools) -> Bools | None:
    """An area painted on some images of a stack serves those on which none is painted."""
    if series.reference is None or not series.reference.any():
        return None
    stack = series.stack
    stacked = tuple(axis for axis in range(len(stack.shape)) if axis not in stack.axes)
    painted = series.reference.any(stack.axes, keepdims=True)
    reference = np.where(painted, series.reference, series.reference.any(stacked, keepdims=True)) & valid
    missed = valid.any(stack.axes) & ~reference.any(stack.axes)
    if missed.any():
        where = f" in image {', '.join(map(str, np.argwhere(missed)[0]))}" if stacked else ""
        raise ValueError(f"reference covers only no-data{where}: mark an area that has valid phase.")
    return np.asarray(reference)


def _unwrap_plane(
    series: Series, index: Index, limits: tuple[float, float], settings: Settings, result: UnwrapResult, job: Job
) -> float | None:
    """Fill in one plane of the result, and return the looks used."""
    plane, period = series.planes(index), result.period
    assert plane.mask is not None
    valid = np.ascontiguousarray(plane.mask)
    values, confidence, components, charges = (
        series.stack.image(array, index)
        for array in (result.values, result.confidence, result.components, result.residues)
    )
    cycles: Array = np.zeros(1, np.int32)
    looks = None
    if valid.any():
        radians, removed = _to_radians(plane.phase, valid, period, *limits)
        weights = _floats(plane.coherence, valid), settings.looks, _floats(_scaled(plane.magnitude, valid), valid)
        scene = Scene(radians, valid, *weights, plane.cuts)
        looks = settings.looks or estimate_looks(scene)
        scene = replace(scene, looks=looks)
        job.checkpoint()
        axes = settings.wrap_around
        solution = unwrap_periodic(settings.solve, scene, axes, job) if axes else settings.solve(scene, job)
        cycles = solution.cycles if removed is None else solution.cycles - removed
        anchor = valid if plane.reference is None else plane.reference
        cycles = cycles - int(np.rint(_median(cycles, anchor)))
        np.multiply(solution.confidence, valid, out=confidence)
        components[...] = number_components(solution.reliable & valid, axes)
        job.checkpoint()
        charges[...] = residues(scene)
    np.multiply(cycles, period, out=values, dtype=values.dtype)
    values += plane.phase
    if not valid.all():
        values[~valid] = np.nan
    phase = series.stack.image(result.phase, index)
    if result.phase is not result.values:
        np.multiply(values, tau / period, out=phase)
    if result.displacement is not None and settings.wavelength is not None:
        level = phase[valid if plane.reference is None else plane.reference].mean(dtype=float) if valid.any() else 0
        series.stack.image(result.displacement, index)[...] = (level - phase) * (settings.wavelength / (2 * tau))
    return looks


def _to_radians(values: Array, valid: Bools, period: float, low: float, high: float) -> tuple[Floats, Array | None]:
    """The phase centred on zero, so that it wraps where the input does, and any whole cycles taken off it."""
    if not valid.all():
        values = np.where(valid, values, (low + high) / 2)
    if high - low <= 1.0001 * period:
        return np.multiply(values - (low + high) / 2, tau / period, dtype=np.float32, order="C"), None
    turns = values / np.float64(period)
    removed = np.rint(turns)
    if max(high, -low) > 2**22 * period:
        raise ValueError(
            f"phase has values from {low:g} to {high:g}, millions of cycles: mask them, or set them to NaN."
        )
    return np.multiply(turns - removed, tau, dtype=np.float32, order="C") * valid, removed.astype(np.int32)


def _scaled(magnitude: Array | None, valid: Bools) -> Array | None:
    """To a greatest value of one, which float32 holds whatever the unit was."""
    if magnitude is None:
        return None
    magnitude = magnitude.astype(np.promote_types(magnitude.dtype, np.float32), copy=False)
    return np.where(valid, magnitude, 0) / (value_range(magnitude, valid)[1] or 1)


def _floats(image: Array | None, valid: Bools) -> Floats | None:
    if image is None:
        return None
    return np.require(image if valid.all() else np.where(valid, image, 0), np.float32, ["C", "W", "A"])


def _median(values: Array, where: Bools) -> float:
    """Of an even sample, and always one of the values."""
    chosen = values.ravel() if where.all() else values[where]
    sample = chosen[:: chosen.size // _MEDIAN_SAMPLES | 1]
    return float(np.partition(sample, sample.size // 2)[sample.size // 2])
