"""The reliable pieces of an unwrapped tile, and how firmly each touches the next."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools, Box, Ints
from napari_markov.inference.offsets import tallied
from napari_markov.inference.regions import facing_pairs, label_regions, nearest_inside

_BLOCK = {2: 4, 3: 2}  # pixels; pieces are made of whole blocks, which also breaks chance paths through noise
_CELL = 12  # blocks a side; no piece is larger, so that the solve can cut through a tile that is wrong inside
_ROUGH, _SURROUNDINGS = 1.05, 11  # times the usual span, and blocks a side
_CONTACT, _GUESS = 4, 1e-2  # the weights of votes, where a reliable pixel that two tiles share has one


class Votes(NamedTuple):
    claims: Array  # as `merge_groups` takes them
    weights: Array


@dataclass(frozen=True)
class Pieces:
    """Of a tile's window."""

    blocks: Ints  # each one's piece, or the nearest
    components: Ints  # of each piece, as the tile numbered them
    sizes: Array  # in blocks of the core
    links: Votes

    @classmethod
    def find(cls, phase: Array, components: Ints, valid: Bools, inner: Box) -> "Pieces":
        side = _BLOCK[valid.ndim]
        component = _of_blocks(np.maximum, components, side)
        sure = (component > 0) & ~_of_blocks(np.maximum, valid & (components == 0), side) & ~_is_rough(phase, side)
        regions, _ = label_regions(sure)
        if not sure.any():
            return cls(regions, np.zeros(1, np.int32), np.zeros(1), Votes(np.empty((0, 3), int), np.empty(0)))
        cells: tuple[Array, ...] = np.indices(sure.shape, sparse=True)
        cell = np.ravel_multi_index(tuple(along // _CELL for along in cells), sure.shape)
        codes = (regions.astype(np.int64) * sure.size + cell) * (component.max() + 1) + component
        distinct = np.unique(codes[sure & (np.diff(codes, prepend=-1) != 0)])
        nearest = nearest_inside(sure)
        blocks = np.searchsorted(distinct, codes).astype(np.int32).take(nearest)
        near, far = facing_pairs(blocks, nearest)
        spans = np.subtract(np.unravel_index(near, sure.shape), np.unravel_index(far, sure.shape))
        squares = (spans**2).sum(axis=0)
        weights = np.where(component.take(near) == component.take(far), _CONTACT / squares, _GUESS) / squares
        links = tally_of(Votes(np.c_[blocks.take(near), blocks.take(far), 0 * near], weights), distinct.size)
        core = tuple(slice(span.start // side, -(-span.stop // side)) for span in inner)
        sizes = np.bincount(blocks[core][sure[core]], minlength=distinct.size)
        return cls(blocks, (distinct % (component.max() + 1)).astype(np.int32), sizes, links)


def _is_rough(phase: Array, side: int) -> Bools:
    """Blocks that span more phase than those around. A fault shows so even where it slips by whole cycles."""
    spans = np.nan_to_num(_of_blocks(np.fmax, phase, side) - _of_blocks(np.fmin, phase, side))
    return np.asarray(spans > _ROUGH * ndimage.uniform_filter(spans, _SURROUNDINGS))


def tally_of(votes: Votes, count: int) -> Votes:
    return Votes(*tallied(count, votes.claims.astype(np.int32), votes.weights.astype(np.float32)))


def at_pixels(blocks: Array, box: Box) -> Array:
    """From a value for each block of a window, those of the pixels in a box of it."""
    for axis, span in reversed(list(enumerate(box))):
        blocks = blocks.take(np.arange(span.start, span.stop, span.step or 1) // _BLOCK[blocks.ndim], axis)
    return blocks


def _of_blocks(combine: np.ufunc, image: Array, side: int) -> Array:
    if any(length % side for length in image.shape):
        image = np.pad(image, [(0, -length % side) for length in image.shape], "edge")
    for axis in range(image.ndim):
        image = reduce(combine, (image[(*[slice(None)] * axis, slice(k, None, side))] for k in range(side)))
    return image
