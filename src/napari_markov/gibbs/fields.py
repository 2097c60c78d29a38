"""A prior as the backend's field."""

import inspect
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from numbers import Number
from typing import Any

import numba
import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.checks import power_of_two
from napari_markov.core.jit import f32
from napari_markov.core.volumes import Shape
from napari_markov.gibbs.prior import Prior
from napari_markov.inference.cliques import ABSOLUTE, QUADRATIC, Field, Potential
from napari_markov.inference.metropolis import Colouring

# The power of the values' unit in a potential, and of a clique's length under its weight.
POWERS = {"tv": (1, 1), "huber": (1, 1), "quadratic": (2, 2), "truncated": (2, 2), "curvature": (2, 4)}


@dataclass(frozen=True)
class Units:
    """Those in which float32 holds an image well."""

    origin: float = 0
    size: float = 1

    @classmethod
    def of(cls, values: Array, keep_zero: bool = False) -> "Units":
        low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        origin = 0 if keep_zero or abs(low) < 4 * (high - low) else low
        return cls(origin, power_of_two(max(high - origin, origin - low) or abs(low)))

    def inward(self, values: Any) -> Floats:
        scaled = np.empty(values.shape, np.float32)
        np.divide(values - self.origin if self.origin else values, self.size, out=scaled)
        return scaled

    def outward(self, values: Array, dtype: Any) -> Array:
        restored: Array = np.multiply(values, self.size, dtype=dtype)
        if self.origin:
            restored += self.origin
        return restored


def field_of(prior: Prior, shape: Shape, ndim: int, units: Units, weight: float) -> tuple[Field, Colouring]:
    """With no data, on the last `ndim` axes of a shape. Its energy is in the square of the units."""
    offsets, name = prior.offsets(ndim), prior.potential
    span = 2 if name == "curvature" or (callable(name) and prior.arity == 3) else 1
    of_unit, of_length = POWERS.get(name, (0, 1)) if isinstance(name, str) else (0, 1)
    places = _place_weights(prior, len(offsets), shape, ndim)
    scales = weight * units.size ** (of_unit - 2) / lengths_of(prior, shape[-ndim:]) ** of_length
    fitting = np.flatnonzero((span * abs(offsets) < shape[-ndim:]).all(axis=1))
    isotropic = name == "tv" and prior.states is None
    low, high = units.inward(np.array(prior.limits or (-np.inf, np.inf), float))
    field = Field.over(shape, offsets[fitting], [places[k] * scales[k] for k in fitting], span)._replace(
        isotropic=isotropic,
        potential=_potential(name, (prior.delta or 1) / units.size),
        function=_compiled(name, prior.arity, _constants_of(name)).address if callable(name) else 0,
        unit=float(units.size),
        origin=float(units.origin),
        states=units.inward(prior.values.astype(float)),
        low=low,
        high=high,
    )
    offsets = np.pad(offsets[fitting], ((0, 0), (3 - ndim, 0)))
    sideways = (offsets[:k] - offsets[k] for k in range(len(offsets) * isotropic))
    volume = (prod(shape[:-2]), *(1, *shape)[-2:]) if ndim > 1 else (1, prod(shape[:-1]), shape[-1])
    return field, Colouring.of(volume, np.concatenate([offsets, span * offsets, *sideways]))


def lengths_of(prior: Prior, shape: Shape) -> Array:
    """Of the offsets, in units of the voxel's shortest side."""
    sides = np.ones(len(shape)) if prior.spacing is None else np.asarray(prior.spacing, float)
    if sides.shape != (len(shape),) or not ((sides > 0) & (sides < np.inf)).all():
        raise ValueError(f"spacing needs a length above 0 for each of {len(shape)} axes, got {prior.spacing!r}.")
    shortest = np.min(sides, where=np.greater(shape, 1), initial=sides.max())
    return np.asarray(np.linalg.norm(prior.offsets(len(shape)) * sides / shortest, axis=1))


def _place_weights(prior: Prior, directions: int, shape: Shape, ndim: int) -> Array:
    weights, image = np.asarray(prior.weights), shape[-ndim:]
    if weights.shape in ((), image):
        return np.broadcast_to(weights, (directions, *weights.shape))
    if weights.shape not in ((directions,), (directions, *image)):
        forms = f"{(directions,)}, {image} or {(directions, *image)}"
        raise ValueError(f"weights has shape {weights.shape}, but must be a number or have shape {forms}.")
    return weights


def _potential(name: Any, delta: float) -> Potential:
    match name:
        case "tv":
            return ABSOLUTE
        case "huber":
            return Potential(*map(f32, (delta, delta, 1, np.inf)))
        case "truncated":
            return QUADRATIC._replace(ceiling=f32(delta**2 / 2))
        case "potts":
            return Potential(*map(f32, (1, 0, 1e30, 1)))
    return QUADRATIC


def _constants_of(function: Callable[..., float]) -> bytes:
    """Numba freezes the outer variables that a function reads, so it must be compiled again when they change."""
    if not inspect.isfunction(function):
        return b""
    outer = inspect.getclosurevars(function)
    values = (*outer.nonlocals.values(), *outer.globals.values())
    return pickle.dumps([value for value in values if isinstance(value, Number | np.ndarray | tuple)])


@lru_cache(64)
def _compiled(function: Callable[..., float], arity: int, _constants: bytes) -> Any:
    """The cache also keeps the machine code alive, of which a field holds only the address."""
    inner = numba.njit(error_model="numpy")(function) if inspect.isfunction(function) else function
    forms = (lambda a, b, c: inner(b - a), lambda a, b, c: inner(a, b), lambda a, b, c: inner(a, b, c))
    try:
        return numba.cfunc("float64(float64, float64, float64)", error_model="numpy")(forms[arity - 1])
    except numba.core.errors.NumbaError as error:
        raise TypeError("The prior's function must be one that Numba can compile, from numbers to a number.") from error
