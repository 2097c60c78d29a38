"""Unwrap each image of a surveyed series, and give the result in the input's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.job import Job
from napari_markov.core.samples import even_sample
from napari_markov.core.stacks import Index, Stack
from napari_markov.core.volumes import slabs
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.looks import estimate_looks
from napari_markov.unwrapping.periodic import unwrap_periodic
from napari_markov.unwrapping.residues import find_residues
from napari_markov.unwrapping.result import UnwrapResult, displacement_of
from napari_markov.unwrapping.scene import Scene, Solution
from napari_markov.unwrapping.survey import Inputs, Limits, Survey

_MEDIAN_SAMPLES = 4096
BIG_IMAGE = 2**20  # pixels; from here threads share each image, and below it they take one each


@dataclass(frozen=True)
class Settings:
    """Axes are those of one image."""

    method: Callable[[Scene, Job], Solution]
    looks: float | None = None
    wrap_around: tuple[int, ...] = ()
    wavelength: float | None = None
    spacing: tuple[float, ...] | None = None
    slice_axes: tuple[int, ...] = (0, 1)  # of the loops whose residues are reported

    def solve(self, scene: Scene, job: Job) -> Solution:
        if self.wrap_around:
            return unwrap_periodic(self.method, scene, self.wrap_around, job)
        return self.method(scene, job)


def unwrap_series(survey: Survey, stack: Stack, settings: Settings, job: Job) -> UnwrapResult:
    phase = survey.inputs.phase
    result = UnwrapResult.allocate(stack, phase.dtype, survey.period, settings.wavelength is not None)

    def unwrap_one(index: Index, part: Job) -> float | None:
        image, valid = survey.inputs.image(stack, index), stack.image(survey.valid, index)
        target = result.image(stack, index)
        scene, removed = scene_of(image, valid, survey.limits[index], survey.period, settings, part.part(0.03))
        cycles = np.zeros(valid.shape, np.int32)
        if valid.any():
            solution = settings.solve(scene, part.part(0.9))
            cycles = solution.cycles if removed is None else solution.cycles - removed
            reports: list[Callable[[], object]] = [
                lambda: number_components(solution.reliable & valid, settings.wrap_around, target.components),
                lambda: np.copyto(target.confidence, solution.confidence, where=valid),
                lambda: find_residues(scene, settings.slice_axes, target.residues),
            ]
            part.part(0.04).map(lambda report: report(), reports)
        fill_in_values(image, valid, cycles, settings.wavelength, target, part.part(0.03))
        return scene.looks

    looks = job.divide(unwrap_one, stack.indices(), in_turn=phase.size // stack.count >= BIG_IMAGE)
    known = [value for value in looks if value is not None]
    return replace(result, looks=float(np.median(known)) if known else None)


def scene_of(
    image: Inputs, valid: Bools, limits: Limits, period: float, settings: Settings, job: Job
) -> tuple[Scene, Array | None]:
    """With the phase centred on zero, so that it wraps where the input does; and any whole cycles taken off it."""
    if max(limits.high, -limits.low) > 2**22 * period:
        raise ValueError(
            f"phase has values from {limits.low:g} to {limits.high:g}, millions of cycles: mask them, or set them to "
            "NaN."
        )
    is_wrapped = limits.high - limits.low <= 1.0001 * period
    radians, removed = np.empty(valid.shape, np.float32), None if is_wrapped else np.zeros(valid.shape, np.int32)
    coherence, magnitude = (None if a is None else np.empty_like(radians) for a in (image.coherence, image.magnitude))

    def convert(slab: slice) -> None:
        missing = ~valid[slab]
        with np.errstate(all="ignore"):  # no-data may hold anything
            if removed is None:
                _rescale(image.phase[slab] - limits.middle, tau / period, missing, radians[slab])
            else:
                turns = np.where(missing, 0, image.phase[slab] / np.float64(period))
                removed[slab] = np.rint(turns)
                _rescale(turns - removed[slab], tau, missing, radians[slab])
            if coherence is not None and image.coherence is not None:
                _rescale(image.coherence[slab], 1, missing, coherence[slab])
            if magnitude is not None and image.magnitude is not None:  # to a range that float32 holds
                _rescale(image.magnitude[slab], 1 / (limits.brightest or 1), missing, magnitude[slab])

    job.map(convert, slabs(valid.shape))
    scene = Scene(radians, valid, coherence, settings.looks, magnitude, image.cuts, settings.spacing)
    return replace(scene, looks=settings.looks or estimate_looks(scene)), removed


def _rescale(values: Array, factor: float, missing: Bools, target: Floats) -> None:
    np.multiply(values, factor, out=target, dtype=np.promote_types(values.dtype, np.float32))
    np.copyto(target, 0, where=missing)


def fill_in_values(
    image: Inputs, valid: Bools, cycles: Array, wavelength: float | None, target: UnwrapResult, job: Job
) -> None:
    anchor = valid if image.reference is None else image.reference
    level = int(np.rint(median_of(cycles, anchor)))

    def fill(slab: slice) -> None:
        values = target.values[slab]
        np.multiply(cycles[slab] - level, target.period, out=values, dtype=values.dtype)
        values += image.phase[slab]
        np.copyto(values, np.nan, where=~valid[slab])
        if target.period != tau:
            np.multiply(values, tau / target.period, out=target.phase[slab])

    job.map(fill, slabs(valid.shape))
    if target.displacement is not None and wavelength is not None:
        mean = target.phase[anchor].mean(dtype=float) if anchor.any() else 0
        target.displacement[...] = displacement_of(target.phase, mean, wavelength)


def median_of(values: Array, where: Bools) -> float:
    """Of an even sample, and always one of the values; zero if there are none."""
    sample = values.ravel()[even_sample(where, _MEDIAN_SAMPLES)]
    return float(np.partition(sample, sample.size // 2)[sample.size // 2]) if sample.size else 0
