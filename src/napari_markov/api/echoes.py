"""`unwrap_echoes`."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import Method, Output
from napari_markov.api.phases import (
    COMPONENTS,
    CONFIDENCE,
    VOLUME_BYTES,
    Cuts,
    FindFill,
    Period,
    checked_inputs,
    default_solver,
    surveyed,
    without_flat_axis,
)
from napari_markov.core.checks import as_numbers, check_memory, image_shape
from napari_markov.core.describing import described
from napari_markov.core.options import (
    AxisNumbers,
    Lengths,
    Mask,
    OneAxis,
    Painting,
    Picture,
    Progress,
    Spacing,
    Workers,
)
from napari_markov.core.stacks import Stack, axis_numbers, check_spacing, named_axes, voxel_sizes
from napari_markov.unwrapping.echoes.result import EchoesResult

_SHORTEST, _LONGEST = 0.5, 1000  # milliseconds, of the last echo; times in another unit fall outside
_TOO_MANY_ECHOES = 16  # so with two times, an axis this long is one of a phase difference's volume
_FIELD_BYTES, _ECHO_BYTES = 60, 30  # for each voxel of one image, and of all

_PHASE = Picture("The wrapped phase of each echo, real or complex; or one image of the difference of two.", "phase")
_TIMES = Lengths(
    "In milliseconds: one for each echo, or the two of a phase difference.", "echo times (ms)", unset="from the file"
)
_MAGNITUDE = Picture(
    "Linear magnitude, of each echo or one for all. It weights the voxels and the echoes.", "magnitude"
)
_REFERENCE = Painting(
    "Non-zero over the area whose median field is to be nearest zero. By default, all tissue.", "reference"
)
_ECHO_AXIS = OneAxis("The axis of the echoes. In Python, None for a phase difference.")
_AXES = AxisNumbers(
    "The two or three spatial axes, if there are others beside that of the echoes, such as time.",
    "image axes",
    advanced=True,
)


@described
def unwrap_echoes(
    phase: Annotated[ArrayLike, _PHASE],
    echo_times: Annotated[Sequence[float], _TIMES],
    *,
    magnitude: Annotated[ArrayLike | None, _MAGNITUDE] = None,
    mask: Mask = None,
    period: Period = None,
    cuts: Cuts = None,
    reference: Annotated[ArrayLike | None, _REFERENCE] = None,
    spacing: Spacing = None,
    echo_axis: Annotated[int | None, _ECHO_AXIS] = 0,
    axes: Annotated[int | Sequence[int] | None, _AXES] = None,
    find_fill: FindFill = True,
    workers: Workers = None,
    progress: Progress = None,
) -> EchoesResult:
    """Unwrap the echoes of an MRI scan together, and map its field in Hz.

    Echoes may be unequally spaced, and from three on may be bipolar. Arrays beside `phase` have its shape, or that of
    one echo.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    EchoesResult
        The field is known only up to multiples of one over the echo spacing. The one whose median is nearest zero is
        taken, unless unequal spacing rules it out.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> z, y, x = np.mgrid[-8:8, -16:16, -16:16]
    >>> hertz, times = 9.0 * x - 0.3 * y * z, np.array([4.0, 9.0, 15.0])
    >>> echoes = np.exp(1j * (0.4 * y + 2 * np.pi * hertz * times[:, None, None, None] / 1000))
    >>> bool(abs(nm.unwrap_echoes(echoes, times).field - hertz).max() < 0.01)
    True
    """
    from napari_markov.core.job import start_job
    from napari_markov.unwrapping.echoes.series import map_fields
    from napari_markov.unwrapping.series import Settings

    times, given = _checked_times(echo_times), image_shape("phase", phase)
    axis = _echo_axis(echo_axis, given, len(times))
    one_echo = given if axis is None else given[:axis] + given[axis + 1 :]
    spatial = _spatial_axes(axes, given, axis)
    as_given = Stack(given, spatial)
    check_spacing(spacing, as_given)
    firsts = tuple(k + (axis is None or k < axis) for k in spatial)
    stack = Stack((1 if axis is None else given[axis], *one_echo), firsts)
    check_memory("phase", given, (VOLUME_BYTES + _FIELD_BYTES) * prod(stack.image_shape) + _ECHO_BYTES * prod(given))

    def echoes_first(name: str, data: Any) -> Any:
        if data is None:
            return None
        array = as_numbers(name, data, complex_allowed=name == "phase")
        if array.shape == one_echo:
            return np.broadcast_to(array, stack.shape)
        if array.shape == given and axis is not None:
            return np.moveaxis(array, axis, 0)
        if array.shape != stack.image_shape:
            raise ValueError(f"{name} has shape {array.shape}, but must have the phase's, {given}, or one echo's.")
        return array

    named = {"magnitude": magnitude, "mask": mask, "cuts": cuts, "reference": reference}
    inputs = checked_inputs(stack, echoes_first("phase", phase), None, *map(echoes_first, named, named.values()))
    images = without_flat_axis(stack)
    with start_job(workers, progress) as job:
        found = surveyed(inputs, phase, images, period, find_fill, job.part(0.02))
        is_volume = len(images.axes) == 3
        sizes = tuple(voxel_sizes(spacing, as_given)) if is_volume else None
        settings = Settings(default_solver(is_volume, job), spacing=sizes)
        result = map_fields(found, images, times, settings, job.part(0.98))
    return replace(result, phase=result.phase[0] if axis is None else np.moveaxis(result.phase, 0, axis))


FIELDMAP = Method(
    unwrap_echoes,
    Output("fieldmap", "field", units="Hz"),
    (
        Output("unwrapped", "phase", "The echoes in radians.", units="rad", beneath=True, first_axis="echo"),
        CONFIDENCE,
        COMPONENTS,
    ),
)


def _checked_times(given: Sequence[float]) -> tuple[float, ...]:
    times = tuple(map(float, given))
    listed = ", ".join(f"{time:g}" for time in times)
    if len(times) < 2 or len(set(times)) < len(times):
        raise ValueError(f"echo_times must be two or more different times, got {listed or 'none'}.")
    if max(times) < _SHORTEST:
        raise ValueError(f"echo_times must be in milliseconds, and {listed} look like seconds: multiply them by 1000.")
    if max(times) > _LONGEST:
        raise ValueError(f"echo_times of {listed} ms are too long: give milliseconds, and in a sidecar seconds.")
    return times


def _echo_axis(given: Any, shape: tuple[int, ...], count: int) -> int | None:
    """None for a phase difference that has none."""
    axis = None if given is None else axis_numbers("echo_axis", given, shape)[0]
    length = 1 if axis is None else shape[axis]
    if count == 2 and given == 0 and len(shape) <= 3 and length >= _TOO_MANY_ECHOES and 2 not in shape:
        return None
    if axis is None and count != 2:
        raise ValueError(f"phase has no echo axis, so it is a difference and needs two echo_times, got {count}.")
    if length != count and (length, count) != (1, 2):
        raise ValueError(
            f"phase of shape {shape} has {length} echoes along echo_axis {given}, but there are {count} echo_times: "
            "give a time for each echo. A phase difference has two times, and no echo axis."
        )
    if axis is not None and len(shape) < 2:
        raise ValueError(f"phase must hold an image for each echo, got shape {shape}.")
    return axis


def _spatial_axes(axes: Any, shape: tuple[int, ...], echo_axis: int | None) -> tuple[int, ...]:
    others = [axis for axis in range(len(shape)) if axis != echo_axis]
    if axes is None and len(others) > 3:
        raise ValueError(f"phase has shape {shape}: give axes, the spatial axes, such as axes={tuple(others[-3:])}.")
    spatial = others if axes is None else named_axes(axes, shape)
    if echo_axis in spatial:
        raise ValueError(f"axes must not include echo_axis, {echo_axis}, got {axes!r}.")
    return tuple(spatial)
