"""A file's pixels as a Dask array, of which each chunk opens the file for itself. So any worker can read it."""

from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array, Box
from napari_markov.core.lazy import CHUNK_PIXELS, Lazy, is_large
from napari_markov.files.scan import FileError

Sink = Callable[[Box, Array], None]  # writes a block
_OBLONG = 4  # wide chunks waste less when a row of tiles is read
SMALLEST_LEVEL = 1024  # pixels a side, to which coarser levels go down


def wants_chunks(lazy: bool | None, shape: tuple[int, ...]) -> bool:
    return is_large(shape) if lazy is None else lazy


def in_chunks(read: Callable[[Path, Box], Array], path: Path, shape: tuple[int, ...], dtype: Any, unit: Any) -> Lazy:
    """Chunks are made of whole `unit`s, which are what the file reads best."""
    import dask.array as da

    chunks = list(unit)
    for axes in (range(len(shape))[-2:], range(len(shape))[::-1]):
        while prod(chunks) < CHUNK_PIXELS and (short := [axis for axis in axes if chunks[axis] < shape[axis]]):
            if len(axes) > 2 and prod(shape[-2:]) > CHUNK_PIXELS // 64:
                break  # an image of a stack is worth a task of its own
            chunks[min(short, key=lambda axis: chunks[axis] * (1 if axis == len(shape) - 1 else _OBLONG))] *= 2
    task = partial(_read_chunk, read, path.resolve(), np.dtype(dtype), path.stat().st_mtime_ns)
    return da.map_blocks(
        task, chunks=da.core.normalize_chunks(tuple(chunks), shape), meta=np.empty((0,) * len(shape), dtype)
    )


def _read_chunk(
    read: Callable[[Path, Box], Array], path: Path, dtype: Any, stamp: int, block_info: Any = None
) -> Array:
    if not path.exists():
        raise FileError(path, "is not there: it has been moved, or this worker does not share its disk")
    if path.stat().st_mtime_ns != stamp:
        raise FileError(path, "has changed since it was opened: open it again")
    return np.asarray(read(path, tuple(slice(*ends) for ends in block_info[None]["array-location"])), dtype)


def halvings(shape: tuple[int, ...], first: int = 2) -> list[int]:
    """The factors of the coarser levels of a plane."""
    return [first, *halvings(shape, 2 * first)] if 2 * max(shape) > first * SMALLEST_LEVEL else []


def glance(data: Lazy) -> Array:
    """The chunk in the middle."""
    return np.asarray(data.blocks[tuple(count // 2 for count in data.numblocks)])
