"""Bringing unwrapped tiles onto one cycle, piece by piece.

A lake or a band of noise may leave the two halves of a tile on different cycles, with nothing in the tile to tell. So
its reliable pieces move independently. Each is held to its neighbours in the tile, as firmly as they touch, and to the
pieces of other tiles that share its pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import tau
from typing import Any

import numpy as np

from napari_markov.chunked.pieces import Votes, tally_of
from napari_markov.chunked.reports import Report
from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.job import Job
from napari_markov.inference.offset_cuts import least_dissent
from napari_markov.inference.offsets import leaders_of, merge_groups
from napari_markov.unwrapping.levelling import level_groups

_UNSURE = 1e-3  # the weight of a vote, where a reliable pixel that two tiles share has one
_CONFLICT = 8  # overruled on one claim; less is not worth the exact solve

Grid = Any  # an array of objects, laid out as the tiles are


@dataclass(frozen=True)
class Levels:
    """For each of a tile's pieces."""

    offsets: Ints
    components: Ints
    mean: float  # of the anchor, in radians


def level_tiles(reports: Grid, has_reference: bool) -> list[Levels]:
    """From the grid of an image's reports."""
    flat: Sequence[Report] = reports.ravel().tolist()
    bases = np.cumsum([0, *(report.sizes.size for report in flat)])
    count, first = int(bases[-1]), bases[:-1].reshape(reports.shape)
    across, firm = _across_seams(reports, first)
    within = [Votes(r.links.claims + np.array([b, b, 0]), r.links.weights) for r, b in zip(flat, bases, strict=False)]
    claims, weights = tally_of(Votes(*map(np.concatenate, zip(across, *within, strict=True))), count)
    offsets, leaders = merge_groups(count, claims.copy(), weights.copy())
    if np.max(weights, where=offsets[claims[:, 1]] - offsets[claims[:, 0]] != claims[:, 2], initial=0) > _CONFLICT:
        offsets = least_dissent(offsets, claims, weights)

    def everywhere(pick: Callable[[Report, int], Array]) -> Array:
        """The tiles' samples as one image. `pick` is also told the number of the tile's first piece."""
        return np.block(np.frompyfunc(pick, 2, 1)(reports, first).tolist())

    pieces, valid = (
        everywhere(lambda own, base: own.samples.pieces + base),
        everywhere(lambda own, _: own.samples.valid),
    )
    reliable = everywhere(lambda own, _: own.samples.reliable)
    heights = np.nan_to_num(everywhere(lambda own, _: own.heights)) + tau * offsets[pieces]
    offsets += level_groups(np.where(reliable, leaders[pieces], -1), heights, count, Job())[0][leaders]
    if has_reference:
        rows = np.concatenate(
            [report.anchor + np.array([base, 0, 0]) for report, base in zip(flat, bases, strict=False)]
        )
        if valid.any() and not rows.size:
            raise ValueError("reference covers only no-data: mark an area that has valid phase.")
        cycles, counts = rows[:, 1] + offsets[rows[:, 0]], rows[:, 2]
    else:
        cycles, counts = (
            (everywhere(lambda own, _: own.samples.cycles) + offsets[pieces])[valid],
            np.ones(np.count_nonzero(valid)),
        )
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
    own, sizes = np.concatenate([r.components for r in reports]), np.concatenate([r.sizes for r in reports])
    tile = np.repeat(np.arange(len(reports)), np.diff(bases))
    _, first, same = np.unique(np.c_[tile, own, offsets], axis=0, return_index=True, return_inverse=True)
    agreed = firm[offsets[firm[:, 1]] - offsets[firm[:, 0]] == firm[:, 2], :2]
    leaders = leaders_of(own.size, *np.r_[agreed, np.c_[np.arange(own.size), first[same.ravel()]]].T)
    totals = np.bincount(leaders, sizes, own.size)
    numbers = np.empty(own.size, np.int32)
    numbers[np.argsort(-totals, kind="stable")] = np.arange(1, own.size + 1)
    return np.asarray((numbers * (totals > 0))[leaders])
