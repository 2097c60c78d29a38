"""What is decided for a whole series before any of it is unwrapped: the valid pixels, the period, the reference."""

from dataclasses import dataclass, replace
from math import tau
from typing import Any, NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_floats, check_range, spans_a_cycle, value_range
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
from napari_markov.core.volumes import slabs
from napari_markov.unwrapping.fill import remove_fill
from napari_markov.unwrapping.period import find_period


@dataclass(frozen=True)
class Inputs:
    """Checked arrays of one shape: a stack, or one image of it. They may be the caller's, so none is written to."""

    phase: Array
    coherence: Array | None
    magnitude: Array | None
    mask: Bools | None
    cuts: Bools | None
    reference: Bools | None

    def image(self, stack: Stack, index: Index) -> "Inputs":
        images: dict[str, Any] = {name: stack.image(a, index) for name, a in vars(self).items() if a is not None}
        return replace(self, **images)


class Limits(NamedTuple):
    """Of one image's valid pixels. With none, `low` is infinity and `high` minus infinity."""

    low: float
    high: float
    brightest: float  # magnitude

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2 if self.low <= self.high else 0


@dataclass(frozen=True)
class Survey:
    inputs: Inputs  # with real phase in native floats, and a reference on every image or none
    valid: Bools  # each image is contiguous
    limits: dict[Index, Limits]
    period: float


def survey(inputs: Inputs, stack: Stack, period: float | None, integers: bool, find_fill: bool, job: Job) -> Survey:
    """`integers` says that the phase was stored as such, even if no-data has since made it float."""
    inputs, valid, indices = _in_floats(inputs), stack.zeros(bool), stack.indices()

    def look_at(index: Index, part: Job) -> Limits:
        image, usable = inputs.image(stack, index), stack.image(valid, index)
        return _find_usable(image, period, find_fill, stack.count > 1, usable, part)

    limits = dict(zip(indices, job.divide(look_at, indices), strict=True))
    varying = {index: own for index, own in limits.items() if own.low < own.high} or limits
    images = ((inputs.image(stack, index), stack.image(valid, index)) for index in varying)
    period = period or find_period(
        [(image.phase, usable, image.magnitude) for image, usable in images],
        min(own.low for own in varying.values()),
        max(own.high for own in varying.values()),
        integers,
    )
    return Survey(replace(inputs, reference=_usable_reference(inputs.reference, stack, valid)), valid, limits, period)


def _in_floats(inputs: Inputs) -> Inputs:
    """Real phase in native float32, or float64 if it came so. A complex zero has no phase."""
    phase, magnitude = inputs.phase, inputs.magnitude
    if phase.dtype.kind == "c":
        if magnitude is None and inputs.coherence is None:
            magnitude = abs(phase)
        phase = np.where(np.isfinite(phase) & (phase != 0), np.angle(phase), np.nan)
    return replace(inputs, phase=as_floats(phase), magnitude=magnitude)


def _find_usable(
    image: Inputs, period: float | None, find_fill: bool, in_a_stack: bool, valid: Bools, job: Job
) -> Limits:
    """Fill in `valid`."""
    valid[...] = True if image.mask is None else image.mask

    def drop_gaps(slab: slice) -> tuple[float, float]:
        for values in (image.phase, image.coherence, image.magnitude):
            if values is not None:
                valid[slab] &= np.isfinite(values[slab])
        return image.phase[slab].min(), image.phase[slab].max()

    extremes = np.array(job.map(drop_gaps, slabs(valid.shape)))
    low, high = float(extremes.min()), float(extremes.max())
    in_radians = spans_a_cycle(high - low) and max(-low, high) < 1.001 * tau
    if find_fill:
        remove_fill(image.phase, valid, in_a_stack, not in_radians, period or 0)
    if image.coherence is not None:
        check_range("coherence", image.coherence, valid, 0, 1.001, "scale it from 0 to 1, with NaN for no-data", job)
    brightest = 0.0
    if image.magnitude is not None:
        advice = "pass linear values, with NaN for no-data"
        brightest = max(check_range("magnitude", image.magnitude, valid, 0, np.inf, advice, job), 0)
    return Limits(*value_range(image.phase, valid, job), brightest)


def shared_reference(reference: Any, stack: Stack) -> Any:
    """An area painted on some images of a NumPy or Dask stack serves those on which none is painted."""
    if reference is None or not (painted := np.asarray(reference.any(stack.axes, keepdims=True))).any():
        return None
    return (
        reference if painted.all() else np.where(painted, reference, reference.any(stack.stacked_axes, keepdims=True))
    )


def _usable_reference(reference: Bools | None, stack: Stack, valid: Bools) -> Bools | None:
    if (reference := shared_reference(reference, stack)) is None:
        return None
    shared: Bools = reference & valid
    missed = valid.any(stack.axes) & ~shared.any(stack.axes)
    if missed.any():
        where = f" in image {', '.join(map(str, np.argwhere(missed)[0]))}" if stack.stacked_axes else ""
        raise ValueError(f"reference covers only no-data{where}: mark an area that has valid phase.")
    return shared
