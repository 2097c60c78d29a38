"""`unwrap`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import AS_INPUT, Method, Output
from napari_markov.api.phases import (
    COMPONENTS,
    CONFIDENCE,
    VOLUME_BYTES,
    Cuts,
    FindFill,
    Period,
    checked_inputs,
    checked_period,
    default_solver,
    surveyed,
    without_flat_axis,
)
from napari_markov.core.checks import check_memory, image_shape
from napari_markov.core.describing import described
from napari_markov.core.lazy import is_lazy, keeps_laziness
from napari_markov.core.options import AxisNumbers, Choice, Lengths, Mask, Number, Painting, Picture, Progress, Workers
from napari_markov.core.stacks import (
    Stack,
    axis_numbers,
    check_spacing,
    is_stacked_last,
    named_axes,
    slice_axis,
    voxel_sizes,
)
from napari_markov.unwrapping.result import UnwrapResult

if TYPE_CHECKING:
    from napari_markov.chunked.tiling import Tiling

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
    "Linear signal magnitude, in any unit. Without coherence it weights each pixel; it is never thresholded, and air "
    "needs no mask. Complex phase brings its own.",
    "magnitude",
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
_SPACING = Lengths("Pixel size along each spatial axis. Steps between thick slices count for less.")
_AXES = AxisNumbers(
    "The two or three spatial axes; any others are a stack of independent images. Unless a file gives them, three "
    "dimensions are a stack with coherence, a volume with magnitude or spacing, and otherwise need it.",
    "image axes",
    advanced=True,
)
_METHOD = Choice(
    "'default' is belief propagation on a slope-aware model, in two or three dimensions. 'frey' is the published "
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


@described
@keeps_laziness
def unwrap(
    phase: Annotated[ArrayLike, _PHASE],
    *,
    coherence: Annotated[ArrayLike | None, _COHERENCE] = None,
    looks: Annotated[float | None, _LOOKS] = None,
    magnitude: Annotated[ArrayLike | None, _MAGNITUDE] = None,
    mask: Mask = None,
    period: Period = None,
    cuts: Cuts = None,
    reference: Annotated[ArrayLike | None, _REFERENCE] = None,
    wavelength: Annotated[float | None, _WAVELENGTH] = None,
    wrap_around: Annotated[int | Sequence[int] | None, _WRAP_AROUND] = None,
    spacing: Annotated[Sequence[float] | None, _SPACING] = None,
    axes: Annotated[int | Sequence[int] | None, _AXES] = None,
    method: Annotated[str, _METHOD] = _DEFAULT,
    schedule: Annotated[str, _SCHEDULE] = "sweeps",
    iterations: Annotated[int, _ITERATIONS] = 10,
    find_fill: FindFill = True,
    workers: Workers = None,
    progress: Progress = None,
) -> UnwrapResult:
    """Unwrap the phase of an image or a volume, or of each one in a stack.

    Arrays beside `phase` have its shape, or the shape of one image, which then serves the whole stack. A Dask
    or Zarr phase gives Dask arrays.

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

    shape = image_shape("phase", phase)
    suggests_volume = magnitude is not None or spacing is not None
    stack = Stack(shape, _spatial_axes(shape, axes, coherence is not None, suggests_volume))
    check_spacing(spacing, stack)
    images = without_flat_axis(stack)
    is_volume = len(images.axes) == 3
    periodic = _periodic_axes(wrap_around, stack, images)
    tiling = _tiling_of(images, periodic, method) if is_lazy(phase) else None
    if tiling is None:
        working = VOLUME_BYTES if is_volume else _WORKING_BYTES[method]
        check_memory("phase", shape, working * prod(stack.image_shape) + _RESULT_BYTES * prod(shape), can_chunk=True)
    inputs = checked_inputs(stack, phase, coherence, magnitude, mask, cuts, reference, tiling is not None)
    if method != _DEFAULT and is_volume:
        raise ValueError(
            f"method {method!r} unwraps planes only: give the two axes of one as axes, or use the default."
        )
    if method != _DEFAULT and (periodic or (inputs.cuts is not None and inputs.cuts.any())):
        raise ValueError(
            f"method {method!r} cannot use cuts or wrap_around: leave them out, or use the default method."
        )
    with start_job(workers, progress) as job:
        if tiling is not None:
            from napari_markov.chunked.unwrapping import unwrap_lazily

            options = {
                "period": checked_period(period, inputs.phase),
                "looks": looks,
                "wavelength": wavelength,
                "wrap_around": tuple(axis - (len(images.axes) == 1) for axis in periodic) or None,
                "spacing": tuple(voxel_sizes(spacing, stack)) if is_volume else None,
                "method": method,
                "schedule": schedule,
                "iterations": iterations,
                "find_fill": find_fill,
                "workers": workers,
            }
            return unwrap_lazily(unwrap, inputs, tiling, options, job)
        found = surveyed(inputs, phase, images, period, find_fill, job.part(0.02))
        solver = default_solver(is_volume, job) if method == _DEFAULT else _baseline(method, schedule, iterations)
        settings = Settings(solver, looks, periodic, wavelength)
        if is_volume:
            within = tuple(axis for axis in range(3) if axis != slice_axis(stack, spacing))
            settings = replace(settings, spacing=tuple(voxel_sizes(spacing, stack)), slice_axes=within)
        return unwrap_series(found, images, settings, job.part(0.98))


UNWRAP = Method(
    unwrap,
    Output("unwrapped", "values", units=AS_INPUT),
    (
        CONFIDENCE,
        Output("radians", "phase", "The result in radians, whatever the input's units.", units="rad"),
        Output(
            "displacement",
            "displacement",
            "Metres along the line of sight, from the wavelength given or in the file.",
            units="m",
            needs="wavelength",
        ),
        COMPONENTS,
        Output("residues", "residues", "The input's residues, 1 (red in the viewer) and -1 (blue).", labels=True),
    ),
    takes_chunks=True,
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


def _periodic_axes(wrap_around: Any, stack: Stack, images: Stack) -> tuple[int, ...]:
    """As axes of one image. A line is a plane of one row."""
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
    if not set(axes) <= set(images.axes):
        raise ValueError(f"wrap_around must name only spatial axes, {images.axes}, got {wrap_around!r}.")
    return tuple(images.axes.index(axis) + (len(images.axes) == 1) for axis in axes)


def _tiling_of(images: Stack, periodic: tuple[int, ...], method: str) -> "Tiling | None":
    """None for one task's worth. Lines, periodic axes and the published methods' images are not cut."""
    from napari_markov.chunked.tiling import Tiling
    from napari_markov.chunked.unwrapping import HALO

    is_cut = method == _DEFAULT and len(images.axes) > 1
    whole = [images.axes[axis] for axis in periodic] if is_cut else images.axes
    tiling = Tiling.over(images, HALO[max(len(images.axes), 2)], whole)
    return tiling if tiling.tasks > 1 else None


def _baseline(method: str, schedule: str, iterations: int) -> Callable[..., Any]:
    """Only the chosen method is imported, which keeps the first call short."""
    if method == "frey":
        from napari_markov.unwrapping.frey import unwrap_frey

        return partial(unwrap_frey, schedule=schedule, iterations=iterations)
    if method == "least-squares":
        from napari_markov.unwrapping.least_squares import unwrap_least_squares

        return unwrap_least_squares
    from napari_markov.unwrapping.branch_cut import unwrap_branch_cut

    return unwrap_branch_cut
