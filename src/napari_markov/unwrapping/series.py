"""Unwrap each plane of a surveyed series, and give the result in the input's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.checks import value_range
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.looks import estimate_looks
from napari_markov.unwrapping.periodic import unwrap_periodic
from napari_markov.unwrapping.residues import residues
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.survey import Inputs, Survey

_MEDIAN_SAMPLES = 4096
_BIG_PLANE = 2**20  # pixels; from here threads share each plane, and below it they take one each


@dataclass(frozen=True)
class Settings:
    solve: Callable[[Scene, Job], Solution]
    looks: float | None
    wrap_around: tuple[int, ...]  # axes of a plane
    wavelength: float | None


def unwrap_series(survey: Survey, stack: Stack, settings: Settings, job: Job) -> UnwrapResult:
    phase, indices = survey.inputs.phase, stack.indices()
    result = UnwrapResult.allocate(stack.shape, phase.dtype, survey.period, settings.wavelength is not None)

    def unwrap_one(index: Index, part: Job) -> float | None:
        plane, valid = survey.inputs.plane(stack, index), np.ascontiguousarray(stack.image(survey.valid, index))
        target = result.plane(stack, index)
        if not valid.any():
            return None
        cycles, looks = _solve_plane(plane, valid, survey.ranges[index], settings, target, part)
        fill_in_values(plane, valid, cycles, settings.wavelength, target)
        return looks

    looks = job.divide(unwrap_one, indices, in_turn=phase.size // stack.count >= _BIG_PLANE)
    known = [value for value in looks if value is not None]
    return replace(result, looks=float(np.median(known)) if known else None)


def _solve_plane(
    plane: Inputs, valid: Bools, limits: tuple[float, float], settings: Settings, target: UnwrapResult, job: Job
) -> tuple[Array, float | None]:
    """Fill in the confidence, components and residues. Returns the cycles to add to the input, and the looks used."""
    radians, removed = _to_radians(plane.phase, valid, target.period, *limits)
    coherence, magnitude = _floats(plane.coherence, valid), _floats(_scaled(plane.magnitude, valid), valid)
    scene = Scene(radians, valid, coherence, settings.looks, magnitude, plane.cuts)
    scene = replace(scene, looks=settings.looks or estimate_looks(scene))
    job.checkpoint()
    axes = settings.wrap_around
    solution = unwrap_periodic(settings.solve, scene, axes, job) if axes else settings.solve(scene, job)
    np.multiply(solution.confidence, valid, out=target.confidence)
    job.checkpoint()
    target.components[...] = number_components(solution.reliable & valid, axes)
    job.checkpoint()
    target.residues[...] = residues(scene)
    return solution.cycles if removed is None else solution.cycles - removed, scene.looks


def fill_in_values(plane: Inputs, valid: Bools, cycles: Array, wavelength: float | None, target: UnwrapResult) -> None:
    anchor, values = valid if plane.reference is None else plane.reference, target.values
    np.multiply(cycles - int(np.rint(_median(cycles, anchor))), target.period, out=values, dtype=values.dtype)
    values += plane.phase
    if not valid.all():
        values[~valid] = np.nan
    if target.period != tau:
        np.multiply(values, tau / target.period, out=target.phase)
    if target.displacement is not None and wavelength is not None:
        target.displacement[...] = (target.phase[anchor].mean(dtype=float) - target.phase) * (wavelength / (2 * tau))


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
