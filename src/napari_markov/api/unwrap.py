"""`unwrap`."""

from collections.abc import Callable, Sequence
from functools import partial
from math import isclose, prod, tau
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import AS_INPUT, Method, Output
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_marks, as_numbers, check_memory, image_shape
from napari_markov.core.options import (
    AxisNumbers,
    Choice,
    Lengths,
    Mask,
    Number,
    Painting,
    Picture,
    Progress,
    Switch,
    Workers,
    described,
)
from napari_markov.core.stacks import Stack, axis_numbers, check_spacing, is_stacked_last, named_axes
from napari_markov.unwrapping.result import UnwrapResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job

_DEFAULT = "default"
_WORKING_BYTES = {_DEFAULT: 85, "frey": 230, "least-squares": 130, "branch-cut": 90}  # for each pixel of one plane
_RESULT_BYTES = 30  # for each pixel of the stack

_PHASE = Picture("The wrapped phase, real or complex: an image, a volume, or a stack of either.", "phase")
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
)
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
    "Radar wavelength in metres, such as 0.0555 for Sentinel-1. It gives line-of-sight displacement: positive toward "
    "the sensor when the phase grows with range.",
    "wavelength (m)",
    unset="from the file",
    maximum=2,
    unit="metres",
)
_WRAP_AROUND = AxisNumbers(
    "Axes whose two ends are neighbours: axis numbers, or in Python one True or False for each spatial axis.",
    "periodic axes",
    advanced=True,
    unset="none",
)
_SPACING = Lengths("Pixel size along each spatial axis. A volume is sliced across its thickest axis.")
_AXES = AxisNumbers(
    "The two or three spatial axes; any others are a stack of independent images. Unless a file gives them, three "
    "dimensions are a stack with coherence, a volume with magnitude or spacing, and otherwise need it.",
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
    mask: Mask = None,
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
    """Unwrap the phase of an image or a volume, or of each one in a stack.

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
    from napari_markov.unwrapping.volumes import slices_of, unwrap_volumes

    shape = image_shape("phase", phase)
    suggests_volume = magnitude is not None or spacing is not None
    stack = Stack(shape, _spatial_axes(shape, axes, coherence is not None, suggests_volume))
    check_spacing(spacing, stack)
    planes = slices_of(stack, spacing) if len(stack.axes) == 3 else stack
    is_volume = planes.count > stack.count
    check_memory("phase", shape, _WORKING_BYTES[method] * prod(stack.image_shape) + _RESULT_BYTES * prod(shape))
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
    periodic = _periodic_axes(wrap_around, stack, planes)
    if method != _DEFAULT and is_volume:
        raise ValueError(
            f"method {method!r} unwraps planes only: give the two axes of one as axes, or use the default."
        )
    if method != _DEFAULT and (periodic or (inputs.cuts is not None and inputs.cuts.any())):
        raise ValueError(
            f"method {method!r} cannot use cuts or wrap_around: leave them out, or use the default method."
        )
    integers = (phase.dtype if isinstance(phase, np.ndarray) else values.dtype).kind in "iu"
    with start_job(workers, progress) as job:
        found = survey(inputs, stack, planes, period and float(period), integers, find_fill, job.part(0.02))
        settings = Settings(_solver(method, schedule, iterations, job), looks, periodic, wavelength)
        if is_volume:
            return unwrap_volumes(found, stack, planes, settings, job.part(0.98))
        return unwrap_series(found, planes, settings, job.part(0.98))


UNWRAP = Method(
    unwrap,
    Output("unwrapped", "values", units=AS_INPUT),
    (
        Output(
            "confidence", "confidence", "The chance, from 0 to 1, that each pixel is on the right cycle.", beneath=True
        ),
        Output("radians", "phase", "The result in radians, whatever the input's units.", units="rad"),
        Output(
            "displacement",
            "displacement",
            "Metres along the line of sight, from the wavelength given or in the file.",
            units="m",
            needs="wavelength",
        ),
        Output(
            "components", "components", "Regions that are each unwrapped consistently; 0 is unreliable.", labels=True
        ),
        Output("residues", "residues", "The input's residues, 1 (red in the viewer) and -1 (blue).", labels=True),
    ),
)


def _spatial_axes(shape: tuple[int, ...], axes: Any, has_coherence: bool, suggests_volume: bool) -> tuple[int, ...]:
    if axes is not None:
        return named_axes(axes, shape)
    stacked_last = is_stacked_last(shape)
    if len(shape) <= 2 or (len(shape) == 3 and (1 in shape or (suggests_volume and not has_coherence))):
        return tuple(range(len(shape)))
    if len(shape) == 3 and has_coherence and not stacked_last:
        return (1, 2)
    last = tuple(range(len(shape)))
    raise ValueError(
        f"phase has shape {shape}: give axes, the spatial axes, such as axes={(0, 1) if stacked_last else last[-2:]} "
        f"for a stack of images or axes={last[-3:]} for a volume."
    )


def _periodic_axes(wrap_around: Any, stack: Stack, planes: Stack) -> tuple[int, ...]:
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
    axes = tuple(axis for axis in axes if stack.shape[axis] > 1)
    if not set(axes) <= set(planes.axes):
        raise ValueError(
            f"wrap_around must name only the axes of a plane or slice, {planes.axes}, got {wrap_around!r}."
        )
    return tuple(planes.axes.index(axis) + 2 - len(planes.axes) for axis in axes)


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
