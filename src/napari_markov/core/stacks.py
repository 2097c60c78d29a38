"""An array seen as a stack of independent images."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from napari_markov.core.arrays import Array

Index = tuple[int, ...]
_THICKER, _NARROWEST = 1.2, 16


def axis_numbers(name: str, axes: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Distinct axes of the shape, counted from the start and in rising order."""
    given = np.atleast_1d(axes).tolist()
    numbers = sorted({int(axis) % len(shape) for axis in given if -len(shape) <= axis < len(shape)})
    if len(numbers) != len(given):
        raise ValueError(f"{name} must be different axes of shape {shape}, from 0 to {len(shape) - 1}, got {axes!r}.")
    return tuple(numbers)


def is_stacked_last(shape: tuple[int, ...]) -> bool:
    """A last axis that is the shortest, and very short, is more likely a stack than a width."""
    return shape[-1] < min((*shape[:-1], _NARROWEST))


def named_axes(axes: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    numbers = axis_numbers("axes", axes, shape)
    if not 0 < len(numbers) <= 3:
        raise ValueError(f"axes must name the two axes of an image or the three of a volume, got {axes!r}.")
    return numbers


@dataclass(frozen=True)
class Stack:
    shape: tuple[int, ...]
    axes: tuple[int, ...]  # the spatial ones, in rising order

    @property
    def image_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def stacked_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.axes)

    @property
    def stacked_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.stacked_axes)

    @property
    def count(self) -> int:
        return prod(self.stacked_shape)

    def indices(self) -> list[Index]:
        return list(np.ndindex(*self.stacked_shape))

    def image(self, array: Array, index: Index) -> Array:
        """A view of one image. A line is a plane of one row."""
        return np.atleast_2d(array.transpose(*self.stacked_axes, *self.axes)[index])

    def zeros(self, dtype: DTypeLike) -> Array:
        """An array of the stack's shape in which each image is contiguous."""
        array = np.zeros(self.stacked_shape + self.image_shape, dtype)
        return array.transpose(np.argsort(self.stacked_axes + self.axes))

    def spread(self, name: str, array: Array) -> Array:
        """A view with the stack's shape, of an array that has it already or is one image for all."""
        if array.shape == self.shape:
            return array
        one_image = tuple(length if axis in self.axes else 1 for axis, length in enumerate(self.shape))
        if array.shape not in (self.image_shape, one_image):
            wanted = str(self.shape) + f" or {self.image_shape}" * (self.shape != self.image_shape)
            raise ValueError(f"{name} has shape {array.shape}, but must have the image's shape, {wanted}.")
        return np.broadcast_to(array.reshape(one_image), self.shape)


def voxel_sizes(spacing: Sequence[float] | None, stack: Stack) -> Array:
    """Along the spatial axes."""
    if spacing is None:
        return np.ones(len(stack.axes))
    return np.take(spacing, range(len(spacing)) if len(spacing) == len(stack.axes) else stack.axes)


def slice_axis(stack: Stack, spacing: Sequence[float] | None) -> int:
    """Which of a volume's three axes crosses its slices: the thick one, or else the shortest."""
    sizes = voxel_sizes(spacing, stack)
    thick = sizes.max() > _THICKER * np.median(sizes) and 1 not in stack.image_shape
    return int(sizes.argmax() if thick else np.argmin(stack.image_shape))


def check_spacing(spacing: Sequence[float] | None, stack: Stack) -> None:
    if spacing is not None and len(spacing) not in (len(stack.axes), len(stack.shape)):
        raise ValueError(f"spacing needs a length for each of {len(stack.axes)} spatial axes, got {spacing!r}.")
