"""The energy of a Gibbs field on a grid: a likelihood at each pixel, and a potential on each clique.

Arrays are flat, with a margin at both ends, and a neighbour is a fixed step away. A clique that would leave the grid
has a weight of zero, so no loop needs a case for the border.
"""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32, helper, kernel, routine, unsigned
from napari_markov.core.vectors import CHUNK, WIDE
from napari_markov.core.volumes import Shape
from napari_markov.inference.bessel import scaled_bessel
from napari_markov.inference.elementary import HALF, ONE, TWO, ZERO, exp, log

GAUSSIAN, RICIAN, SPECKLE = range(3)  # for speckle, values are log intensities


class Potential(NamedTuple):
    """Of a difference d: ``d**2 / (2 * soft)`` up to the knee and straight beyond, times a gain, under a ceiling."""

    soft: float
    knee: float
    gain: float
    ceiling: float


QUADRATIC, ABSOLUTE = Potential(*map(f32, (1, np.inf, 1, np.inf))), Potential(*map(f32, (1, 0, 1, np.inf)))


class Field(NamedTuple):
    margin: int
    size: int
    steps: Array  # to the neighbour in each forward direction
    weights: Floats  # for each direction, of the clique that starts at each pixel
    span: int  # the steps in a clique: 1 for a difference, 2 for a second difference
    isotropic: bool  # a pixel and all its forward neighbours are one clique, which costs the norm of the differences
    potential: Potential
    function: int  # or the address of a compiled one, of three values in a line; else 0
    unit: float  # which takes ``origin + unit * value``
    origin: float
    observed: Floats  # NaN where there is no data
    likelihood: int
    variance: float  # of the noise. The energy is this times the negative log probability
    states: Floats  # the values that a pixel may take; with none, any between the limits
    low: float
    high: float

    @classmethod
    def over(cls, shape: Shape, offsets: Array, weights: Sequence[Array], span: int = 1) -> "Field":
        """Quadratic and without data. The offsets are along the last axes, and each has weights that broadcast."""
        strides = np.cumprod((1, *shape[:0:-1]))[: offsets.shape[1]][::-1]
        steps, size = (offsets @ strides).astype(np.int64), prod(shape)
        margin = 2 * int(steps.max(initial=1)) + WIDE  # loops work on whole vectors
        rows = np.zeros((steps.size, size + 2 * margin), np.float32)
        for row, offset, given in zip(rows, span * offsets, weights, strict=True):
            inside = ..., *(slice(max(-step, 0), -step if step > 0 else None) for step in offset)
            row[margin:-margin].reshape(shape)[inside] = np.broadcast_to(given, shape)[inside]
        unobserved, no_states = np.full(rows.shape[1], np.nan, np.float32), np.empty(0, np.float32)
        prior = span, False, QUADRATIC, 0, 1.0, 0.0
        return cls(margin, size, steps, rows, *prior, unobserved, GAUSSIAN, ONE, no_states, f32(-np.inf), f32(np.inf))

    def padded(self, values: Array) -> Floats:
        padded = np.zeros(self.size + 2 * self.margin, np.float32)
        self.inner(padded)[:] = np.ravel(values)
        return padded

    def inner(self, values: Floats) -> Floats:
        return values[self.margin : self.margin + self.size]

    def energy(self, values: Floats) -> float:
        return span_energy(self, values, 0, self.margin, self.margin + self.size)


def _declare_call(_typing: Any, address: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.float64(types.int64, types.float64, types.float64, types.float64), emit


# By address, so that one cached kernel serves every user's function.
_call = intrinsic(_declare_call)


@helper
def stencil(span: int) -> tuple[float, float, float]:
    """The factors of a clique's first, second and last value in its difference."""
    return (-ONE, ONE, ZERO) if span == 1 else (ONE, -TWO, ONE)


@helper
def of_difference(potential: Potential, difference: float) -> float:
    size = abs(difference)
    cost = HALF * size * size / potential.soft if size < potential.knee else size - HALF * potential.knee
    cost *= potential.gain
    return cost if cost < potential.ceiling else potential.ceiling


@helper
def of_clique(field: Field, a: float, b: float, c: float) -> float:
    if field.function:
        unit, origin = field.unit, field.origin
        return f32(_call(field.function, origin + unit * a, origin + unit * b, origin + unit * c))
    return of_difference(field.potential, b - a if field.span == 1 else a - TWO * b + c)


@helper
def _gaussian(value: float, seen: float) -> float:
    return HALF * (value - seen) * (value - seen)


@helper
def _rician(value: float, seen: float, variance: float) -> float:
    return _gaussian(value, seen) - variance * log(scaled_bessel(abs(value * seen) / variance)[0])


@helper
def _speckle(value: float, seen: float) -> float:
    return value - seen + exp(seen - value) - ONE


@helper
def misfit(likelihood: int, variance: float, value: float, seen: float) -> float:
    if likelihood == GAUSSIAN:
        cost = _gaussian(value, seen)
    else:
        cost = _rician(value, seen, variance) if likelihood == RICIAN else _speckle(value, seen)
    return cost if seen == seen else ZERO


@routine
def _chunk_of_prior(field: Field, values: Floats, start: int, costs: Floats) -> None:
    """Add the cost of the cliques that begin at each pixel. `values` start at the first."""
    near, middle, far = stencil(field.span)
    potential = field.potential
    for direction in range(field.steps.size):
        weights, step = field.weights[direction, start:], field.steps[direction]
        second, last = values[step:], values[step * field.span :]
        if field.isotropic:
            for x in range(costs.size):
                slope = weights[x] * (second[x] - values[x])
                costs[x] += slope * slope
        elif field.function:
            for x in range(costs.size):
                if weights[x]:
                    costs[x] += weights[x] * of_clique(field, values[x], second[x], last[x])
        else:
            for x in range(costs.size):
                costs[x] += weights[x] * of_difference(potential, near * values[x] + middle * second[x] + far * last[x])
    if field.isotropic:
        for x in range(costs.size):
            costs[x] = np.sqrt(costs[x])


@kernel
def span_energy(field: Field, values: Floats, shift: int, first: int, end: int) -> float:
    """Of these pixels, and the cliques that begin at them. `values` may be a window that starts at `shift`."""
    total, buffer, likelihood, variance = 0.0, np.empty(CHUNK, np.float32), field.likelihood, field.variance
    for start in range(first, end, CHUNK):
        costs, own, seen = buffer[: min(CHUNK, end - start)], values[start - shift :], field.observed[start:]
        costs.fill(0)
        _chunk_of_prior(field, own, start, costs)
        if likelihood == GAUSSIAN:  # apart, or the vector code would work out all three
            for x in range(costs.size):
                costs[x] += misfit(GAUSSIAN, variance, own[x], seen[x])
        else:
            for x in range(costs.size):
                costs[x] += misfit(likelihood, variance, own[x], seen[x])
        for x in range(costs.size):
            total += costs[x]
    return total


@helper
def local_energy(field: Field, values: Floats, at: int) -> float:
    """The part of the energy that one pixel's value affects."""
    steps, weights, span = field.steps, field.weights, field.span
    total = misfit(field.likelihood, field.variance, values[unsigned(at)], field.observed[unsigned(at)])
    if field.isotropic:
        for back in range(-1, steps.size):
            start, square = at if back < 0 else at - steps[back], ZERO
            for k in range(steps.size):
                slope = weights[k, unsigned(start)] * (values[unsigned(start + steps[k])] - values[unsigned(start)])
                square += slope * slope
            total += f32(np.sqrt(square))
    else:
        for k in range(steps.size):
            step = steps[k]
            for place in range(span + 1):
                start = at - place * step
                weight = weights[k, unsigned(start)]
                if weight:
                    a, b, c = (
                        values[unsigned(start)],
                        values[unsigned(start + step)],
                        values[unsigned(start + span * step)],
                    )
                    total += weight * of_clique(field, a, b, c)
    return total


@kernel
def tangent_weights(field: Field, values: Floats, least: float) -> Floats:
    """The weights of the quadratic prior that has the same slopes at these values, and lies above a robust one."""
    weights = np.zeros(field.weights.shape, np.float32)
    for k in range(field.steps.size):
        step = field.steps[k]
        for at in range(field.margin, field.margin + field.size):
            if field.weights[k, at]:
                a, b, c = values[at], values[at + step], values[at + field.span * step]
                level = a if field.span == 1 else TWO * b - a  # the last value at which the difference is zero
                size = f32(np.copysign(max(abs(c - level), least), c - level))
                far, near = level + f32(1.1) * size, level + f32(0.9) * size
                rise = of_clique(field, a, b if field.span > 1 else far, far)
                rise -= of_clique(field, a, b if field.span > 1 else near, near)
                weights[k, at] = field.weights[k, at] * max(rise, ZERO) / (f32(0.2) * size * size)
    return weights
