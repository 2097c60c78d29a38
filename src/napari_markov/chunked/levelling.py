"""Bringing unwrapped tiles onto one cycle, piece by piece.

A lake or a band of noise may leave the two halves of a tile on different cycles, with nothing in the tile to tell. So
its reliable pieces move independently. Each is held to its neighbours in the tile, as firmly as they touch, and to the
pieces of other tiles that share its pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod, tau
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from napari_markov.chunked.tiling import Box, Tile
from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.job import Job
from napari_markov.inference.offset_cuts import least_dissent
from napari_markov.inference.offsets import merge_groups, tallied
from napari_markov.inference.regions import facing_pairs, label_regions, nearest_inside
from napari_markov.unwrapping.levelling import level_groups

_BLOCK = {2: 4, 3: 2}  # pixels; pieces are made of whole blocks, which also breaks chance paths through noise
_SEAM = 6  # pixels on each side at which neighbouring tiles are compared
_CELL = 12  # blocks a side; no piece is larger, so that the solve can cut through a tile that is wrong inside
_ROUGH, _SURROUNDINGS = 1.05, 11  # times the usual span, and blocks a side
# The weights of votes, where a reliable pixel that two tiles share has one.
_UNSURE, _CONTACT, _GUESS = 1e-3, 4, 1e-2
_CONFLICT = 8  # overruled on one claim; less is not worth the exact solve
_MOST_SAMPLES = 2**20

Grid = Any  # an array of objects, laid out as the tiles are


class Pixels(NamedTuple):
    """Some of a tile's pixels."""

    pieces: Ints
    cycles: Ints
    valid: Bools
    reliable: Bools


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
        links = _tallied(Votes(np.c_[blocks.take(near), blocks.take(far), 0 * near], weights), distinct.size)
        core = tuple(slice(span.start // side, -(-span.stop // side)) for span in inner)
        sizes = np.bincount(blocks[core][sure[core]], minlength=distinct.size)
        return cls(blocks, (distinct % (component.max() + 1)).astype(np.int32), sizes, links)


def _is_rough(phase: Array, side: int) -> Bools:
    """Blocks that span more phase than those around. A fault shows so even where it slips by whole cycles."""
    spans = np.nan_to_num(_of_blocks(np.fmax, phase, side) - _of_blocks(np.fmin, phase, side))
    return np.asarray(spans > _ROUGH * ndimage.uniform_filter(spans, _SURROUNDINGS))


def _tallied(votes: Votes, count: int) -> Votes:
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


@dataclass(frozen=True)
class Report:
    """All that the global solve needs of a tile."""

    pieces: tuple[Ints, Array, Votes]  # components, sizes and links
    seams: dict[tuple[int, int], Pixels]  # by axis, and 0 for the start or 1 for the end
    samples: Pixels  # on a lattice over the whole image
    heights: Array  # their unwrapped radians
    anchor: Array  # rows of a piece, a number of cycles, and how many pixels of the reference have both
    totals: Array  # for each piece: the reference's pixels, or else the valid ones, and their summed radians


def seams_of(tile: Tile) -> dict[tuple[int, int], Box]:
    """Boxes of the image, each of which the tile beyond names too."""
    along = [slice(span.start, span.stop, 2) for span in tile.core]
    return {
        (axis, end): (*along[:axis], slice(at - _SEAM, at + _SEAM, 3), *along[axis + 1 :])
        for axis, (core, window) in enumerate(zip(tile.core, tile.window, strict=True))
        for end, (at, limit) in enumerate(((core.start, window.start), (core.stop, window.stop)))
        if at != limit
    }


def lattice_in(tile: Tile, shape: tuple[int, ...]) -> Box:
    stride = max(int((prod(shape) / _MOST_SAMPLES) ** (1 / len(shape))) + 1, 4)
    return tuple(slice(span.start + -span.start % stride, span.stop, stride) for span in tile.core)


@dataclass(frozen=True)
class Levels:
    """For each of a tile's pieces."""

    offsets: Ints
    components: Ints
    mean: float  # of the anchor, in radians


def level_tiles(reports: Grid, has_reference: bool) -> list[Levels]:
    """From the grid of an image's reports."""
    flat: Sequence[Report] = reports.ravel().tolist()
    bases = np.cumsum([0, *(len(report.pieces[0]) for report in flat)])
    count, first = int(bases[-1]), bases[:-1].reshape(reports.shape)
    across, firm = _across_seams(reports, first)
    within = [
        Votes(r.pieces[2].claims + np.array([b, b, 0]), r.pieces[2].weights) for r, b in zip(flat, bases, strict=False)
    ]
    claims, weights = _tallied(Votes(*map(np.concatenate, zip(across, *within, strict=True))), count)
    offsets, leaders = merge_groups(count, claims.copy(), weights.copy())
    if np.max(weights, where=offsets[claims[:, 1]] - offsets[claims[:, 0]] != claims[:, 2], initial=0) > _CONFLICT:
        offsets = least_dissent(offsets, claims, weights)

    def everywhere(pick: str) -> Array:
        grid = np.empty(reports.shape, object)
        for place in np.ndindex(reports.shape):
            own = reports[place].heights if pick == "heights" else getattr(reports[place].samples, pick)
            grid[place] = own + first[place] if pick == "pieces" else own
        return np.block(grid.tolist())

    pieces, valid, reliable = everywhere("pieces"), everywhere("valid"), everywhere("reliable")
    heights = np.nan_to_num(everywhere("heights")) + tau * offsets[pieces]
    offsets += level_groups(np.where(reliable, leaders[pieces], -1), heights, count, Job())[0][leaders]
    if has_reference:
        rows = np.concatenate(
            [report.anchor + np.array([base, 0, 0]) for report, base in zip(flat, bases, strict=False)]
        )
        if valid.any() and not rows.size:
            raise ValueError("reference covers only no-data: mark an area that has valid phase.")
        cycles, counts = rows[:, 1] + offsets[rows[:, 0]], rows[:, 2]
    else:
        cycles, counts = (everywhere("cycles") + offsets[pieces])[valid], np.ones(np.count_nonzero(valid))
    offsets -= int(np.quantile(cycles, 0.5, weights=counts, method="inverted_cdf")) if cycles.size else 0
    pixels, sums = np.concatenate([report.totals for report in flat]).T
    mean = float((sums.sum() + tau * pixels @ offsets) / max(pixels.sum(), 1))
    numbers = _number_components(flat, bases, across.claims[firm], offsets)
    return [
        Levels(*own, mean) for own in zip(np.split(offsets, bases[1:-1]), np.split(numbers, bases[1:-1]), strict=True)
    ]


def _across_seams(reports: Grid, first: Array) -> tuple[Votes, Bools]:
    """The votes of the pixels that neighbouring tiles share, and which are reliable in both."""
    claims, firm = [], []
    for place in np.ndindex(reports.shape):
        for axis in (axis for axis, end in reports[place].seams if end):
            beyond = (*place[:axis], place[axis] + 1, *place[axis + 1 :])
            near, far = reports[place].seams[axis, 1], reports[beyond].seams[axis, 0]
            both = near.valid & far.valid
            rows = np.stack([near.pieces + first[place], far.pieces + first[beyond], near.cycles - far.cycles], axis=-1)
            claims.append(rows[both])
            firm.append((near.reliable & far.reliable)[both])
    is_firm = np.concatenate(firm)
    return Votes(np.concatenate(claims), np.where(is_firm, 1, _UNSURE)), is_firm


def _number_components(reports: Sequence[Report], bases: Array, firm: Array, offsets: Ints) -> Ints:
    """Pieces belong together where a tile or a seam joined them, and the solve agreed."""
    own, sizes = (np.concatenate([report.pieces[k] for report in reports]) for k in (0, 1))
    tile = np.repeat(np.arange(len(reports)), np.diff(bases))
    _, first, same = np.unique(np.c_[tile, own, offsets], axis=0, return_index=True, return_inverse=True)
    agreed = firm[offsets[firm[:, 1]] - offsets[firm[:, 0]] == firm[:, 2], :2]
    links = np.pad(np.r_[agreed, np.c_[np.arange(own.size), first[same.ravel()]]], [(0, 0), (0, 1)]).astype(np.int32)
    leaders = merge_groups(own.size, links, np.ones(len(links), np.float32))[1]
    totals = np.bincount(leaders, sizes, own.size)
    numbers = np.empty(own.size, np.int32)
    numbers[np.argsort(-totals, kind="stable")] = np.arange(1, own.size + 1)
    return np.asarray((numbers * (totals > 0))[leaders])
