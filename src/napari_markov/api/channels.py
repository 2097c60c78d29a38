"""The input of the functions that label: one image or volume, of any number of channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.chunked import is_chunked
from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_marks, as_numbers, check_memory, image_shape
from napari_markov.core.lazy import as_lazy, as_lazy_marks
from napari_markov.core.options import AxisNumbers, Pictures
from napari_markov.core.stacks import Stack, axis_numbers, check_spacing, voxel_sizes
from napari_markov.core.volumes import Layout

Channels = Annotated[
    Sequence[ArrayLike] | None,
    Pictures("More channels on the same grid, such as other MRI contrasts or SAR polarisations.", "more channels"),
]
ChannelAxis = Annotated[
    int | None,
    AxisNumbers(
        "The axis of the image that holds channels, such as -1 for colour. A file's bands or volumes are channels.",
        "channel axis",
        advanced=True,
    ),
]


@dataclass(frozen=True)
class Scene:
    """Its arrays are in the kernels' layout. They are Dask arrays if the work is to go tile by tile."""

    layout: Layout
    channels: list[Array]
    valid: Bools
    voxel: Array

    def inward(self, name: str, array: Array) -> Array:
        return self.layout.inward(_same_shape(name, array, self.layout.given))


def scene_of(
    image: Any, channels: Any, channel_axis: Any, mask: Any, spacing: Any, bytes_a_voxel: int, can_chunk: bool = False
) -> Scene:
    shape = image_shape("image", image)
    stacked = () if channel_axis is None else axis_numbers("channel_axis", channel_axis, shape)
    stack = Stack(shape, tuple(axis for axis in range(len(shape)) if axis not in stacked))
    if len(stacked) > 1 or not 0 < len(stack.axes) <= 3:
        raise ValueError(
            f"image has shape {shape} and channel_axis is {channel_axis}: it needs two or three spatial axes, and may "
            "have one more, which channel_axis names."
        )
    check_spacing(spacing, stack)
    others = [] if channels is None else list(channels)
    lazily = can_chunk and is_chunked(image, Stack(stack.image_shape, tuple(range(len(stack.axes)))))
    if not lazily:
        needed = prod(stack.image_shape) * (bytes_a_voxel + 16 * (stack.count + len(others)))
        check_memory("image", shape, needed, can_chunk=True)
    numbers, marks = (as_lazy, as_lazy_marks) if lazily else (as_numbers, as_marks)
    values, layout = numbers("image", image), Layout(stack.image_shape)
    planes = list(np.moveaxis(values, stacked[0], 0)) if stacked else [values]
    planes += [_same_shape("channels", numbers("channels", other), layout.given) for other in others]
    valid = np.ones_like(layout.inward(planes[0]), bool, "C")
    if mask is not None:
        valid &= layout.inward(_same_shape("mask", marks("mask", mask), layout.given))
    for plane in planes:
        if plane.dtype.kind == "f":
            valid &= np.isfinite(layout.inward(plane))
    return Scene(layout, [layout.inward(plane) for plane in planes], valid, layout.voxel(voxel_sizes(spacing, stack)))


def _same_shape(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        advice = ": if the image has channels, give channel_axis" * (array.ndim == len(shape) - 1)
        raise ValueError(f"{name} has shape {array.shape}, but must have the image's spatial shape, {shape}{advice}.")
    return array
