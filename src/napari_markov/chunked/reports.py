"""What an unwrapped tile tells the global solve, and what it keeps until the answer comes."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numcodecs import Blosc

from napari_markov.chunked.pieces import Pieces, Votes, at_pixels
from napari_markov.chunked.tiling import Tile
from napari_markov.core.arrays import Array, Bools, Box, Ints
from napari_markov.core.checks import as_floats
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.unwrapping.survey import Inputs

VALID, RELIABLE, FLAG_BITS = 1, 2, 2  # below each pixel's cycles, in what is kept
_SEAM = 6  # pixels on each side at which neighbouring tiles are compared
_MOST_SAMPLES = 2**20
_PACKING = Blosc("lz4", 1, Blosc.BITSHUFFLE)


class Pixels(NamedTuple):
    """Some of a tile's pixels."""

    pieces: Ints
    cycles: Ints
    valid: Bools
    reliable: Bools


@dataclass(frozen=True)
class Report:
    """All that the global solve needs of a tile."""

    components: Ints  # these three as in `Pieces`
    sizes: Array
    links: Votes
    seams: dict[tuple[int, int], Pixels]  # by axis, and 0 for the start or 1 for the end
    samples: Pixels  # on a lattice over the whole image
    heights: Array  # their unwrapped radians
    anchor: Array  # rows of a piece, a number of cycles, and how many pixels of the reference have both
    totals: Array  # for each piece: the reference's pixels, or else the valid ones, and their summed radians


def _seams_of(tile: Tile) -> dict[tuple[int, int], Box]:
    """Boxes of the image, each of which the tile beyond names too."""
    along = [slice(span.start, span.stop, 2) for span in tile.core]
    return {
        (axis, end): (*along[:axis], slice(at - _SEAM, at + _SEAM, 3), *along[axis + 1 :])
        for axis, (core, window) in enumerate(zip(tile.core, tile.window, strict=True))
        for end, (at, limit) in enumerate(((core.start, window.start), (core.stop, window.stop)))
        if at != limit
    }


def _lattice_in(tile: Tile, shape: tuple[int, ...]) -> Box:
    stride = max(int((prod(shape) / _MOST_SAMPLES) ** (1 / len(shape))) + 1, 4)
    return tuple(slice(span.start + -span.start % stride, span.stop, stride) for span in tile.core)


def angles_of(phase: Array) -> Array:
    return as_floats(np.angle(phase) if phase.dtype.kind == "c" else phase)


def report_on(
    tile: Tile, given: Inputs, result: UnwrapResult, shape: tuple[int, ...], with_totals: bool
) -> dict[str, Any]:
    """For the global solve; and what the tile keeps until then, which is small enough for any number to wait."""
    valid = np.isfinite(result.values)
    turns = np.subtract(result.values, angles_of(given.phase), out=np.zeros_like(result.values), where=valid)
    cycles = np.rint(turns * (1 / result.period)).astype(np.int32)
    pieces = Pieces.find(result.phase, result.components, valid, tile.inner)

    def reliable(box: Box) -> Array:
        own = result.components[box]
        return np.asarray((own > 0) & (own == at_pixels(pieces.components[pieces.blocks], box)))

    def pixels(box: Box) -> Pixels:
        box = tile.within(box)
        return Pixels(at_pixels(pieces.blocks, box), cycles[box].copy(), valid[box].copy(), reliable(box))

    anchor, totals = np.empty((0, 3), int), np.zeros((pieces.sizes.size, 2))
    if with_totals or given.reference is not None:
        chosen = (valid if given.reference is None else valid & given.reference)[tile.inner]
        owners = at_pixels(pieces.blocks, tile.inner)[chosen]
        totals = np.transpose([np.bincount(owners, w, len(totals)) for w in (None, result.phase[tile.inner][chosen])])
        if given.reference is not None:
            anchor = np.c_[np.unique(np.c_[owners, cycles[tile.inner][chosen]], axis=0, return_counts=True)]
    lattice = _lattice_in(tile, shape)
    seams = {side: pixels(box) for side, box in _seams_of(tile).items()}
    heights = result.phase[tile.within(lattice)].astype(np.float32)
    report = Report(pieces.components, pieces.sizes, pieces.links, seams, pixels(lattice), heights, anchor, totals)
    flags: Array = valid[tile.inner] * np.uint8(VALID) | reliable(tile.inner) * np.uint8(RELIABLE)
    return {"report": report, "kept": (_pack(cycles[tile.inner] << FLAG_BITS | flags), _pack(pieces.blocks))}


Packed = tuple[bytes, tuple[int, ...]]


def _pack(array: Array) -> Packed:
    return _PACKING.encode(np.ascontiguousarray(array, np.int32)), array.shape


def unpack(packed: Packed) -> Array:
    return np.frombuffer(_PACKING.decode(packed[0]), np.int32).reshape(packed[1])
