"""`unwrap`."""

from collections.abc import Callable, Sequence
from functools import partial
from math import isclose, prod, tau
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_marks, as_numbers, check_memory
from napari_markov.core.options import (
    AxisNumbers,
    Choice,
    Lengths,
    Number,
    Painting,
    Picture,
    Progress,
    Switch,
    Workers,
    described,
)
from napari_markov.core.stacks import Stack, axis_numbers, check_spacing
from napari_markov.unwrapping.result import UnwrapResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job

_DEFAULT = "default"
_WORKING_BYTES = {_DEFAULT: 85, "frey": 230, "least-squares": 130, "branch-cut": 90}  # for each pixel of one plane
_NARROWEST = 16  # a last axis that is the shortest and under this is more likely a stack than a width
_RESULT_BYTES = 30  # for each pixel of the stack

_PHASE = Picture("The wrapped phase, real or complex: one image, or a stack of them.", "phase")
_COHERENCE = Picture("Interferometric coherence, from 0 to 1. It weights each pixel.", "coherence")
_LOOKS = Number(
    "Independent looks behind the coherence. With it, rough ground is told from noise. Estimated when unset.",
    "looks",
    advanced=True,
    minimum=1,
)
_MAGNITUDE = Picture(
    "Linear signal magnitude, in any unit. Without coherence it weights each pixel against its surroundings; it is "
    "never thresholded. Complex phase brings its own.",
    "magnitude",
    advanced=True,
)
_MASK = Painting("Non-zero where the data is valid. NaN and infinity are no-data too.", "mask")
_PERIOD = Number(
    "One whole cycle in the units of the phase, such as 360 for degrees. When unset: a known encoding that the values "
    "fill, else their span if they clearly wrap at it, else radians.",
    "period (data units)",
    advanced=True,
)
_CUTS = Painting(
    "Non-zero over true discontinuities, such as a fault. Jumps there are free; a broad stroke will do.", "cuts"
)
_REFERENCE = Painting("Non-zero over the area that is set to cycle zero, and to zero displacement.", "reference")
_WAVELENGTH = Number(
    "Radar wavelength in metres, such as 0.0555 for Sentinel-1. It adds line-of-sight displacement: positive toward "
    "the sensor when the phase grows with range.",
    "wavelength (m)",
    unset="no displacement",
    maximum=2,
    unit="metres",
)
_WRAP_AROUND = AxisNumbers(
    "Axes whose two ends are neighbours: axis numbers, or one True or False for each spatial axis.",
    "periodic axes",
    advanced=True,
    unset="none",
)
_SPACING = Lengths("Pixel size along each spatial axis. A plane does not need it: scatter is measured along each axis.")
_AXES = AxisNumbers(
    "The two spatial axes; any others are a stack of independent images. Three dimensions need it, unless there is "
    "coherence (then they are the last two) or an axis of length one.",
    "image axes",
    advanced=True,
)
_METHOD = Choice(
    "'default' is belief propagation on a slope-aware model, finished by min-cost flow. 'frey' is the published "
    "algorithm, and 'least-squares' and 'branch-cut' are its baselines; these three use only the phase and the mask.",
    "method",
    advanced=True,
    choices=tuple(_WORKING_BYTES),
)
_SCHEDULE = Choice(
    "For 'frey': pass messages right, left, up and down in turn ('sweeps'), or all at once ('parallel').",
    "schedule (frey)",
    advanced=True,
    choices=("sweeps", "parallel"),
)
_ITERATIONS = Number("For 'frey': rounds of message passing.", "iterations (frey)", advanced=True, whole=True)
_FIND_FILL = Switch(
    "Take a large connected region of one exact value, amid varying data, for no-data. Turn it off for a noise-free "
    "phantom with flat parts.",
    "find fill",
    advanced=True,
)


@described
def unwrap(
    phase: Annotated[ArrayLike, _PHASE],
    *,
    coherence: Annotated[ArrayLike | None, _COHERENCE] = None,
    looks: Annotated[float | None, _LOOKS] = None,
    magnitude: Annotated[ArrayLike | None, _MAGNITUDE] = None,
    mask: Annotated[ArrayLike | None, _MASK] = None,
    period: Annotated[float | None, _PERIOD] = None,
    cuts: Annotated[ArrayLike | None, _CUTS] = None,
    reference: Annotated[ArrayLike | None, _REFERENCE] = None,
    wavelength: Annotated[float | None, _WAVELENGTH] = None,
    wrap_around: Annotated[int | Sequence[int] | None, _WRAP_AROUND] = None,
    spacing: Annotated[Sequence[float] | None, _SPACING] = None,
    axes: Annotated[int | Sequence[int] | None, _AXES] = None,
    method: Annotated[str, _METHOD] = _DEFAULT,
    schedule: Annotated[str, _SCHEDULE] = "sweeps",
    iterations: Annotated[int, _ITERATIONS] = 10,
    find_fill: Annotated[bool, _FIND_FILL] = True,
    workers: Workers = None,
    progress: Progress = None,
) -> UnwrapResult:
    """Unwrap the phase of an image, or of each image in a stack.

    Arrays beside `phase` have its shape, or the shape of one image, which then serves the whole stack.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    UnwrapResult
        With the default method, `values` differs from the input by whole periods at every valid pixel. Without a
        `reference`, the median pixel keeps its value.

    References
    ----------
    B. J. Frey, R. Koetter and N. Petrovic, "Very loopy belief propagation for unwrapping phase images", Advances in
    Neural Information Processing Systems 14, 2001.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> y, x = np.mgrid[:64, :64]
    >>> truth = 0.01 * (x - 20.0) ** 2 + 0.5 * y
    >>> result = nm.unwrap(np.exp(1j * truth))
    >>> bool(np.ptp(result.phase - truth) < 1e-6)
    True
    """
    from napari_markov.core.job import start_job
    from napari_markov.unwrapping.series import Settings, unwrap_series
    from napari_markov.unwrapping.survey import Inputs, survey

    if not hasattr(phase, "shape"):
        phase = as_numbers("phase", phase, complex_allowed=True)
    shape = tuple(np.shape(phase))
    if not shape or 0 in shape:
        raise ValueError(f"phase must be an image with at least one pixel, got shape {shape}.")
    stack = Stack(shape, _spatial_axes(shape, axes, coherence is not None))
    check_memory("phase", shape, _WORKING_BYTES[method] * prod(stack.image_shape) + _RESULT_BYTES * prod(shape))
    check_spacing(spacing, stack)
    values = as_numbers("phase", phase, complex_allowed=True)
    if values.dtype.kind == "b":
        raise TypeError("phase must hold angles or complex numbers, got True and False.")
    if values.dtype.kind == "c":
        if period is not None and not isclose(period, tau, rel_tol=1e-6):
            raise ValueError(f"period must be unset for complex phase, which is in radians, got {period!r}.")
        period = tau

    def spread(name: str, data: Any, coerce: Callable[[str, Any], Array]) -> Array | None:
        return None if data is None else stack.spread(name, coerce(name, data))

    inputs = Inputs(
        values,
        spread("coherence", coherence, as_numbers),
        spread("magnitude", magnitude, as_numbers),
        spread("mask", mask, as_marks),
        spread("cuts", cuts, as_marks),
        spread("reference", reference, as_marks),
    )
    periodic = _periodic_axes(wrap_around, stack)
    if method != _DEFAULT and (periodic or (inputs.cuts is not None and inputs.cuts.any())):
        raise ValueError(
            f"method {method!r} cannot use cuts or wrap_around: leave them out, or use the default method."
        )
    integers = (phase.dtype if isinstance(phase, np.ndarray) else values.dtype).kind in "iu"
    with start_job(workers, progress) as job:
        found = survey(inputs, stack, period and float(period), integers, find_fill, job.part(0.02))
        settings = Settings(_solver(method, schedule, iterations, job), looks, periodic, wavelength)
        return unwrap_series(found, stack, settings, job.part(0.98))


def _spatial_axes(shape: tuple[int, ...], axes: Any, has_coherence: bool) -> tuple[int, ...]:
    if axes is not None:
        numbers = axis_numbers("axes", axes, shape)
        long = tuple(axis for axis in numbers if shape[axis] > 1)
        if not numbers or len(long) > 2:
            raise ValueError(f"axes must name the two axes of a plane (volumes are not supported), got {axes!r}.")
        return numbers if len(numbers) <= 2 else long or numbers[-2:]
    if len(shape) <= 2:
        return tuple(range(len(shape)))
    if len(shape) == 3 and 1 in shape:
        return tuple(axis for axis in range(3) if axis != shape.index(1))
    stacked_last = shape[-1] < min(*shape[:-1], _NARROWEST)
    if len(shape) == 3 and has_coherence and not stacked_last:
        return (1, 2)
    example = (0, 1) if stacked_last else (len(shape) - 2, len(shape) - 1)
    raise ValueError(
        f"phase has shape {shape}: give axes, the two axes of each image, such as "
        f"axes={example} for a stack (volumes are not supported)."
    )


def _periodic_axes(wrap_around: Any, stack: Stack) -> tuple[int, ...]:
    """As axes of one plane."""
    if wrap_around is None:
        return ()
    given = np.asarray(wrap_around)
    if given.dtype != bool:
        axes = axis_numbers("wrap_around", wrap_around, stack.shape)
    elif given.ndim == 0 or given.size == len(stack.axes):
        axes = tuple(np.compress(np.broadcast_to(given, len(stack.axes)), stack.axes))
    elif given.size == len(stack.shape):
        axes = tuple(np.flatnonzero(given))
    else:
        raise ValueError(f"wrap_around needs a True or False for each of {len(stack.axes)} axes, got {wrap_around!r}.")
    if not set(axes) <= set(stack.axes):
        raise ValueError(f"wrap_around must name only the spatial axes {stack.axes}, got {wrap_around!r}.")
    return tuple(stack.axes.index(axis) + 2 - len(stack.axes) for axis in axes if stack.shape[axis] > 1)


def _solver(method: str, schedule: str, iterations: int, job: "Job") -> Callable[..., Any]:
    """Only the chosen method is imported, which keeps the first call short."""
    if method == "frey":
        from napari_markov.unwrapping.frey import unwrap_frey

        return partial(unwrap_frey, schedule=schedule, iterations=iterations)
    if method == "least-squares":
        from napari_markov.unwrapping.least_squares import unwrap_least_squares

        return unwrap_least_squares
    if method == "branch-cut":
        from napari_markov.unwrapping.branch_cut import unwrap_branch_cut

        return unwrap_branch_cut
    from napari_markov.unwrapping.compilation import UNWRAPPING
    from napari_markov.unwrapping.default import unwrap_default

    UNWRAPPING.finish(job)
    return unwrap_default
