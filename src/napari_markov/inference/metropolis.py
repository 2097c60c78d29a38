"""Changing one pixel at a time: Metropolis sampling, and iterated conditional modes.

Pixels of one colour share no clique, so threads can change them together. Each random number is a hash of the seed,
the sweep and the pixel, so the threads do not change the result.
"""

from functools import partial
from itertools import count, product
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import bare_kernel, f32, helper, routine, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Shape
from napari_markov.inference.cliques import Field, local_energy
from napari_markov.inference.elementary import HALF, LN2, ONE, TWO, ZERO, clamp, exp

_TASK_PIXELS = 2**15  # worth a thread's waking
_SMALLEST, _OCTAVES = f32(1 / 16), f32(7)  # of proposals, in strides; a mixture of sizes suits any potential
_HALVINGS = 8


class Colouring(NamedTuple):
    """A pixel's colour is ``(across * plane + down * row + column) % colours``."""

    rows: int
    columns: int
    across: int
    down: int
    colours: int

    @classmethod
    def of(cls, shape: Shape, joined: Array) -> "Colouring":
        """With the fewest colours that tell apart all pixels that are one of the `joined` offsets apart."""
        for colours in count(1):
            for across, down in product(range(colours), repeat=2):
                if (joined @ [across, down, 1] % colours).all():
                    return cls(shape[1], shape[2], across, down, colours)
        raise AssertionError


def sweep(
    field: Field, colouring: Colouring, values: Floats, temperatures: Array, stride: float, key: int, job: Job
) -> None:
    """Once for each temperature, in place; at zero, each pixel goes to its conditional mode.

    `stride` is the size of a typical change, and `key` seeds the chance.
    """
    lines, temperatures = field.size // colouring.columns, np.asarray(temperatures, np.float32)
    tasks = min(field.size // (_TASK_PIXELS * colouring.colours) * 2, lines, 64)
    keys = np.random.default_rng(key).integers(2**63, size=temperatures.size)

    def update(turns: slice, colours: tuple[int, int], span: tuple[int, int]) -> None:
        update_lines(field, colouring, values, temperatures[turns], keys[turns], f32(stride), colours, span)

    if tasks:
        spans = [(lines * task // tasks, lines * (task + 1) // tasks) for task in range(tasks)]
        for turn, colour in product(range(keys.size), range(colouring.colours)):
            job.part(1 / keys.size / colouring.colours).map(
                partial(update, slice(turn, turn + 1), (colour, colour + 1)), spans
            )
    else:
        together = 8 * _TASK_PIXELS // field.size + 1
        for first in range(0, keys.size, together):
            update(slice(first, first + together), (0, colouring.colours), (0, lines))
            job.advance(min(together, keys.size - first) / keys.size)


@helper
def _at(values: Floats, index: int) -> float:
    return f32(values[unsigned(index)])


@helper
def _uniforms(key: int, at: int) -> tuple[float, float, float]:
    """Three numbers between 0 and 1, of 21 bits each, from the SplitMix64 hash."""
    bits = unsigned(key) + unsigned(at) * unsigned(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    bits ^= bits >> unsigned(31)
    mask, scale = unsigned(2**21 - 1), f32(2**-21)
    return (
        (f32(np.int32(bits & mask)) + HALF) * scale,
        (f32(np.int32(bits >> unsigned(21) & mask)) + HALF) * scale,
        (f32(np.int32(bits >> unsigned(42) & mask)) + HALF) * scale,
    )


@helper
def _proposal(field: Field, value: float, stride: float, first: float, second: float) -> float:
    """Symmetric. A state may be proposed again, or a two-state field could flip in step for ever."""
    if field.states.size:
        return _at(field.states, int(first * f32(field.states.size)))
    moved = value + stride * _SMALLEST * exp(LN2 * _OCTAVES * second) * (TWO * first - ONE)
    return moved if field.low <= moved <= field.high else value


@helper
def _candidate(field: Field, values: Floats, at: int, trial: int, best: float, stride: float) -> float:
    """Each state; or else the data, each neighbour's value, and then ever smaller steps both ways."""
    if field.states.size:
        return _at(field.states, trial)
    if trial < 2 * field.steps.size:
        step = field.steps[trial >> 1] * (1 if trial & 1 else -1)
        return _at(values, at + step) if field.weights[trial >> 1, unsigned(at + min(step, 0))] else best
    trial -= 2 * field.steps.size + 1
    if trial < 0:
        seen = _at(field.observed, at)
        return clamp(seen, field.low, field.high) if seen == seen else best
    return clamp(best + stride * f32(1 if trial & 1 else -1) / f32(1 << (trial >> 1)), field.low, field.high)


@routine
def _update_line(field: Field, values: Floats, pixels: range, temperature: float, key: int, stride: float) -> None:
    trials = 1 if temperature else field.states.size or 2 * (field.steps.size + _HALVINGS) + 1
    for at in pixels:
        best, least, known = _at(values, at), ZERO, False
        first, second, chance = _uniforms(key, at)
        for trial in range(trials):
            if temperature:
                value = _proposal(field, best, stride, first, second)
            else:
                value = _candidate(field, values, at, trial, best, stride)
            if value != best:
                for is_new in range(int(known), 2):  # one call, because it is inlined
                    values[unsigned(at)] = value if is_new else best
                    energy = local_energy(field, values, at)
                    if not is_new or energy < least or (temperature and chance < exp((least - energy) / temperature)):
                        best, least, known = _at(values, at), energy, True
        values[unsigned(at)] = best


@bare_kernel
def update_lines(
    field: Field,
    colouring: Colouring,
    values: Floats,
    temperatures: Floats,
    keys: Array,
    stride: float,
    colours: tuple[int, int],
    lines: tuple[int, int],
) -> None:
    rows, columns, across, down, period = colouring
    for turn in range(keys.size):
        for colour in range(colours[0], colours[1]):
            for line in range(lines[0], lines[1]):
                start = field.margin + line * columns
                first = (colour - across * (line // rows) - down * (line % rows)) % period
                _update_line(
                    field, values, range(start + first, start + columns, period), temperatures[turn], keys[turn], stride
                )
