"""What `unwrap` and `unwrap_echoes` share: options, checks, and the choice of solver."""

from collections.abc import Callable
from math import isclose, tau
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import Output
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_marks, as_numbers
from napari_markov.core.lazy import as_lazy, as_lazy_marks
from napari_markov.core.options import Number, Painting, Switch
from napari_markov.core.stacks import Stack

if TYPE_CHECKING:
    from napari_markov.core.job import Job
    from napari_markov.unwrapping.survey import Inputs, Survey

VOLUME_BYTES = 40  # for each voxel of the one that is being unwrapped

Period = Annotated[
    float | None,
    Number(
        "One whole cycle in the units of the phase, such as 360 for degrees. When unset: a known encoding that the "
        "values fill, else their span if they clearly wrap at it, else radians.",
        "period (data units)",
        advanced=True,
    ),
]
Cuts = Annotated[
    ArrayLike | None,
    Painting(
        "Non-zero over true discontinuities, such as a fault. Jumps there are free; a broad stroke will do.", "cuts"
    ),
]
FindFill = Annotated[
    bool,
    Switch(
        "Take a large connected region of one exact value, amid varying data, for no-data. Turn it off for a "
        "noise-free phantom with flat parts.",
        "find fill",
        advanced=True,
    ),
]
CONFIDENCE = Output(
    "confidence",
    "confidence",
    "The chance, from 0 to 1, that each pixel is on the right cycle. The viewer darkens doubt.",
)
COMPONENTS = Output(
    "components", "components", "Regions that are each unwrapped consistently; 0 is unreliable.", labels=True
)


def without_flat_axis(stack: Stack) -> Stack:
    """A volume of one slice is a plane."""
    if len(stack.axes) < 3 or 1 not in stack.image_shape:
        return stack
    flat = stack.axes[stack.image_shape.index(1)]
    return Stack(stack.shape, tuple(axis for axis in stack.axes if axis != flat))


def checked_inputs(
    stack: Stack, phase: Any, coherence: Any, magnitude: Any, mask: Any, cuts: Any, reference: Any, lazily: bool = False
) -> "Inputs":
    from napari_markov.unwrapping.survey import Inputs

    numbers, marks = (as_lazy, as_lazy_marks) if lazily else (as_numbers, as_marks)
    values = numbers("phase", phase, complex_allowed=True)
    if values.dtype.kind == "b":
        raise TypeError("phase must hold angles or complex numbers, got True and False.")

    def spread(name: str, data: Any, coerce: Callable[[str, Any], Array]) -> Array | None:
        return None if data is None else stack.spread(name, coerce(name, data))

    return Inputs(
        values,
        spread("coherence", coherence, numbers),
        spread("magnitude", magnitude, numbers),
        spread("mask", mask, marks),
        spread("cuts", cuts, marks),
        spread("reference", reference, marks),
    )


def checked_period(period: float | None, phase: Array) -> float | None:
    if phase.dtype.kind != "c":
        return period and float(period)
    if period is not None and not isclose(period, tau, rel_tol=1e-6):
        raise ValueError(f"period must be unset for complex phase, which is in radians, got {period!r}.")
    return tau


def surveyed(
    inputs: "Inputs", given: Any, images: Stack, period: float | None, find_fill: bool, job: "Job"
) -> "Survey":
    """`given` is the phase as it came, which tells integers under a mask from floats."""
    from napari_markov.unwrapping.survey import survey

    integers = (given if isinstance(given, np.ndarray) else inputs.phase).dtype.kind in "iu"
    return survey(inputs, images, checked_period(period, inputs.phase), integers, find_fill, job)


def default_solver(is_volume: bool, job: "Job") -> Callable[..., Any]:
    """Compiled, if this is its first use."""
    if is_volume:
        from napari_markov.unwrapping.volumes.compilation import VOLUMES
        from napari_markov.unwrapping.volumes.default import unwrap_volume

        VOLUMES.finish(job)
        return unwrap_volume
    from napari_markov.unwrapping.compilation import UNWRAPPING
    from napari_markov.unwrapping.default import unwrap_default

    UNWRAPPING.finish(job)
    return unwrap_default
