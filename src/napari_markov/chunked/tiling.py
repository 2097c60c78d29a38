"""A stack as Dask tasks: each image on its own, and a large one in overlapping tiles.

Tiles depend on the shape alone, so neither the input's chunks nor the scheduler change a result.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from math import prod
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from napari_markov.chunked.cutting import cut
from napari_markov.core.arrays import Array, Box
from napari_markov.core.blas import single_threaded_blas
from napari_markov.core.job import thread_count
from napari_markov.core.lazy import Lazy
from napari_markov.core.stacks import Index, Stack

Outcomes = Any  # a Dask array of objects: one for each task, laid out as the tiles are

TILE_SETTING = "napari-markov.tile-pixels"
_TILE_PIXELS = {2: 1536**2, 3: 256**3}  # a few hundred megabytes of work, of which the halo is about a sixth
_ROUND, _FILE_BLOCK = 16, 256  # a file is written fastest in whole blocks
_TILES_HELD = 16  # an image of more is too large to wait in memory


def dimensions(shape: Sequence[int]) -> int:
    """Two for a plane, however it is stored, and three for a volume."""
    return max(sum(length > 1 for length in shape), 2)


@dataclass(frozen=True)
class Tile:
    """Boxes are along the spatial axes."""

    index: Index  # of its image in the stack
    place: tuple[int, ...]  # among that image's tiles
    core: Box  # what it writes, in the image
    window: Box  # what it reads
    tasks: int  # in the whole stack

    @property
    def inner(self) -> Box:
        """The core, in the window."""
        return self.within(self.core)

    def within(self, box: Box) -> Box:
        return tuple(slice(a.start - b.start, a.stop - b.start, a.step) for a, b in zip(box, self.window, strict=True))

    def threads(self, workers: int | None) -> int:
        """The scheduler runs tasks side by side, so a task has several threads only if there are cores to spare."""
        if "distributed" in sys.modules:
            with suppress(ValueError):
                sys.modules["distributed"].get_worker()
                return 1
        return max(thread_count(workers) // self.tasks, 1)


@dataclass(frozen=True)
class Tiling:
    stack: Stack
    chunks: tuple[tuple[int, ...], ...]
    halos: tuple[int, ...]

    @classmethod
    def over(cls, stack: Stack, halo: int, whole: Collection[int] = (), steps: Sequence[int] = ()) -> "Tiling":
        """No tile ends along the `whole` axes. Ends and halos are multiples of `steps` along the spatial axes."""
        lengths = dict(zip(stack.axes, stack.image_shape, strict=True))
        divided = sorted((axis for axis in stack.axes if axis not in whole), key=lengths.__getitem__)
        pixels = dask.config.get(TILE_SETTING, _TILE_PIXELS[dimensions(stack.image_shape)])
        room = pixels / prod(lengths[axis] for axis in stack.axes if axis in whole)
        chunks = [(length,) if axis in lengths else (1,) * length for axis, length in enumerate(stack.shape)]
        halos = [0] * len(chunks)
        for done, axis in enumerate(divided if prod(stack.image_shape) > 2 * pixels else ()):
            length, step = lengths[axis], int(steps[stack.axes.index(axis)]) if len(steps) else _ROUND
            depth = _multiple(halo, step)
            count = -(-length // max(round(room ** (1 / (len(divided) - done))), 2 * depth))
            side = -(-length // count)
            side = min(_multiple(side, _FILE_BLOCK if side > 4 * _FILE_BLOCK and not len(steps) else step), length)
            full, rest = divmod(length, side)
            chunks[axis] = (side,) * full + (rest,) if rest >= depth else (side,) * (full - 1) + (side + rest,)
            halos[axis], room = depth * (len(chunks[axis]) > 1), room / side
        return cls(stack, tuple(chunks), tuple(halos))

    @property
    def tasks(self) -> int:
        return prod(map(len, self.chunks))

    @property
    def cuts_images(self) -> bool:
        return self.tasks > self.stack.count

    def tile(self, block: Sequence[int]) -> Tile:
        cores, windows = (
            tuple(spans[axis][block[axis]] for axis in self.stack.axes) for spans in (self._cores, self._windows)
        )
        index, place = (tuple(block[axis] for axis in axes) for axes in (self.stack.stacked_axes, self.stack.axes))
        return Tile(index, place, cores, windows, self.tasks)

    def windows(self, array: Lazy | None) -> Lazy | None:
        """Of an array with the stack's shape, as `map` takes them."""
        return None if array is None else cut(array, self._windows, self._apart)

    def cores(self, array: Lazy, after: Outcomes | None = None) -> Lazy:
        """An image too large to wait in memory is read anew, `after` those outcomes."""
        return cut(array, self._cores, self._apart, after)

    @property
    def _apart(self) -> tuple[int, ...]:
        """Each row of a large image's tiles reads it for itself."""
        if self.tasks // self.stack.count <= _TILES_HELD:
            return ()
        divided = [axis for axis, halo in enumerate(self.halos) if halo]
        return (*self.stack.stacked_axes, *(divided[:-1] or divided))

    @cached_property
    def _cores(self) -> list[list[slice]]:
        """Along each axis."""
        return [[slice(*ends) for ends in pairwise([0, *accumulate(sides)])] for sides in self.chunks]

    @cached_property
    def _windows(self) -> list[list[slice]]:
        return [
            [slice(max(core.start - halo, 0), min(core.stop + halo, length)) for core in cores]
            for cores, halo, length in zip(self._cores, self.halos, self.stack.shape, strict=True)
        ]

    def map(self, work: Callable[..., Any], *inputs: Lazy | None) -> Outcomes:
        """``work(tile, *pieces)``, where each input is windows, cores, outcomes or None. Pieces lose the stack axes."""
        ones = tuple((1,) * len(lengths) for lengths in self.chunks)
        return self._blocks(partial(_boxed, self, work), inputs, np.dtype(object), ones)

    def array(self, work: Callable[..., Array], dtype: Any, *inputs: Lazy | None, first: int | None = None) -> Lazy:
        """The same, where the work gives each core. It may have a `first` axis of this length."""
        lead = () if first is None else ((first,),)
        return self._blocks(partial(_unboxed, self, work, len(lead)), inputs, np.dtype(dtype), lead + self.chunks)

    def for_each_image(self, work: Callable[[Array], Sequence[Any]], outcomes: Outcomes) -> Outcomes:
        """The work takes the grid of an image's outcomes, and gives new ones in its flat order."""
        gathered = outcomes
        for axis in reversed(self.stack.axes):  # row by row, so that a scheduler finishes one before the next
            gathered = gathered.rechunk({axis: -1}, method="tasks")
        solved = gathered.map_blocks(partial(_together, self, work), meta=_empty(object, gathered.ndim), name=_name())
        return solved.rechunk(1, method="tasks")

    def _blocks(
        self, task: Callable[..., Array], inputs: Sequence[Lazy | None], dtype: np.dtype[Any], chunks: Any
    ) -> Lazy:
        added = list(range(len(chunks) - len(self.chunks)))
        present = [each is not None for each in inputs]

        def with_gaps(*blocks: Array, block_id: tuple[int, ...]) -> Array:
            given = iter(blocks)
            return task(block_id[len(added) :], *(next(given) if there else None for there in present))

        arrays = [each for each in inputs if each is not None]
        meta = _empty(dtype, len(chunks))
        return da.map_blocks(with_gaps, *arrays, chunks=chunks, new_axis=added or None, meta=meta, name=_name())


def _run(tiling: Tiling, work: Callable[..., Any], block: Sequence[int], blocks: Sequence[Array | None]) -> Any:
    stacked = tiling.stack.stacked_axes
    pieces = [None if b is None else b.item() if b.dtype == object else b.squeeze(stacked) for b in blocks]
    with single_threaded_blas():
        return work(tiling.tile(block), *pieces)


def _boxed(tiling: Tiling, work: Callable[..., Any], block: Sequence[int], *blocks: Array | None) -> Array:
    box = np.empty((1,) * len(block), object)
    box.flat[0] = _run(tiling, work, block, blocks)
    return box


def _unboxed(tiling: Tiling, work: Callable[..., Any], lead: int, block: Sequence[int], *blocks: Array | None) -> Array:
    return np.expand_dims(_run(tiling, work, block, blocks), [lead + axis for axis in tiling.stack.stacked_axes])


def _together(tiling: Tiling, work: Callable[[Array], Sequence[Any]], boxes: Array) -> Array:
    solved = np.empty(boxes.shape, object)
    for place, outcome in enumerate(work(boxes.squeeze(tiling.stack.stacked_axes))):
        solved.flat[place] = outcome
    return solved


def _name() -> str:
    """Hashing a task's models would take longer than some tasks."""
    return f"markov-{uuid4().hex}"


def _empty(dtype: Any, ndim: int) -> Array:
    return np.empty((0,) * ndim, dtype)


def _multiple(length: int, step: int) -> int:
    return -(-length // step) * step


def part_of(name: str) -> Callable[[Tile, dict[str, Any]], Any]:
    """Work that takes one entry of each outcome."""
    return lambda _, outcome: outcome[name]
