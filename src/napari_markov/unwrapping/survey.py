"""What is decided for a whole series before any of it is unwrapped: the valid pixels, the period, the reference."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_floats, check_range, value_range
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
from napari_markov.unwrapping.fill import remove_fill
from napari_markov.unwrapping.period import find_period


@dataclass(frozen=True)
class Inputs:
    """Checked arrays of one shape: a stack, or one plane of it. They may be the caller's, so none is written to."""

    phase: Array
    coherence: Array | None
    magnitude: Array | None
    mask: Bools | None
    cuts: Bools | None
    reference: Bools | None

    def plane(self, stack: Stack, index: Index) -> "Inputs":
        planes: dict[str, Any] = {name: stack.image(a, index) for name, a in vars(self).items() if a is not None}
        return replace(self, **planes)


@dataclass(frozen=True)
class Survey:
    inputs: Inputs  # with real phase in native floats, and a reference on every image or none
    valid: Bools
    ranges: dict[Index, tuple[float, float]]  # of each plane's valid phase
    period: float


def survey(
    inputs: Inputs, images: Stack, stack: Stack, period: float | None, integers: bool, find_fill: bool, job: Job
) -> Survey:
    """`stack` is of planes: the `images`, or the slices of those that are volumes.

    `integers` says that the phase was stored as such, even if no-data has since made it float.
    """
    inputs, valid, indices = _in_floats(inputs), np.empty(stack.shape, bool), stack.indices()

    def look_at(index: Index) -> tuple[float, float]:
        plane = inputs.plane(stack, index)
        stack.image(valid, index)[...] = usable = _usable(plane, find_fill, stack.count > 1)
        return value_range(plane.phase, usable)

    ranges = dict(zip(indices, job.map(look_at, indices), strict=True))
    varying = {index: limits for index, limits in ranges.items() if limits[0] < limits[1]} or ranges
    period = period or find_period(
        ((stack.image(inputs.phase, index), stack.image(valid, index)) for index in varying),
        min(low for low, _ in varying.values()),
        max(high for _, high in varying.values()),
        integers,
    )
    return Survey(replace(inputs, reference=_shared_reference(inputs.reference, images, valid)), valid, ranges, period)


def _in_floats(inputs: Inputs) -> Inputs:
    """Real phase in native float32, or float64 if it came so. A complex zero has no phase."""
    phase, magnitude = inputs.phase, inputs.magnitude
    if phase.dtype.kind == "c":
        if magnitude is None and inputs.coherence is None:
            magnitude = abs(phase)
        phase = np.where(np.isfinite(phase) & (phase != 0), np.angle(phase), np.nan)
    return replace(inputs, phase=as_floats(phase), magnitude=magnitude)


def _usable(plane: Inputs, find_fill: bool, in_a_stack: bool) -> Bools:
    valid: Bools = np.isfinite(plane.phase)
    for weights in (plane.coherence, plane.magnitude):
        if weights is not None:
            valid &= np.isfinite(weights)
    if plane.mask is not None:
        valid &= plane.mask
    if find_fill:
        remove_fill(plane.phase, valid, in_a_stack)
    if plane.coherence is not None:
        check_range("coherence", plane.coherence, valid, 0, 1.001, "scale it from 0 to 1, with NaN for no-data")
    if plane.magnitude is not None:
        check_range("magnitude", plane.magnitude, valid, 0, np.inf, "pass linear values, with NaN for no-data")
    return valid


def _shared_reference(reference: Bools | None, stack: Stack, valid: Bools) -> Bools | None:
    """An area painted on some images of a stack serves those on which none is painted."""
    if reference is None or not reference.any():
        return None
    stacked = stack.stacked_axes
    painted = reference.any(stack.axes, keepdims=True)
    shared: Bools = np.where(painted, reference, reference.any(stacked, keepdims=True)) & valid
    missed = valid.any(stack.axes) & ~shared.any(stack.axes)
    if missed.any():
        where = f" in image {', '.join(map(str, np.argwhere(missed)[0]))}" if stacked else ""
        raise ValueError(f"reference covers only no-data{where}: mark an area that has valid phase.")
    return shared
