"""Solve each brick, let the pieces vote on their cycles, and level what gaps and air leave apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.bricks import BRICK_BITS, bricks
from napari_markov.core.jit import helper, kernel, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, bands
from napari_markov.inference.elementary import CYCLE, whole_cycles
from napari_markov.inference.offsets import merge_groups, tally
from napari_markov.unwrapping.levelling import level_groups
from napari_markov.unwrapping.scene import Scene, Solution, tissue_level
from napari_markov.unwrapping.volumes.brick import Edges, Volume, solve_brick
from napari_markov.unwrapping.volumes.surface import settle_voxels

_HALO = 2  # filters reach further, but a wider one changed no score
_STRIDE, _LEAST_SAMPLES = 4, 12  # of the coarse grid along each axis


class AllPieces(NamedTuple):
    codes: Ints  # for each voxel: its brick's number and, from one, its piece's in that brick; zero for none
    bases: Array  # for each brick: what turns the second into a number in the volume
    firsts: Ints  # for each piece: a voxel of it


def unwrap_volume(scene: Scene, job: Job) -> Solution:
    shape, volume = scene.phase.shape, volume_of(scene)
    blanks: list[Array] = job.part(0).map(lambda kind: np.zeros(shape, kind), ("int32", "int32", "float32", "bool"))
    codes, solution, parts = blanks[0], Solution(*blanks[1:]), bricks(shape, _HALO)
    found = job.part(0.8).map(lambda k: solve_brick(volume, parts[k], k, codes, solution), range(len(parts)))
    firsts, edges = zip(*found, strict=True)
    join_bricks(scene, solution, codes, firsts, edges, job.part(0.2))
    settle_voxels(scene, codes != 0, solution, job.part(0))
    return solution


def join_bricks(
    scene: Scene, solution: Solution, codes: Ints, firsts: Sequence[Ints], edges: Sequence[Edges], job: Job
) -> None:
    """Make the solution's cycles, which are each relative to a piece, relative to the volume."""
    shape = scene.phase.shape
    pieces = AllPieces(codes, np.cumsum([-1, *map(len, firsts)]), np.concatenate(firsts))
    offsets, leaders = _vote(pieces, edges, solution.cycles, job.part(0.5))
    strides = np.clip(np.array(shape) // _LEAST_SAMPLES, 1, _STRIDE)
    surface = _level_apart(scene, solution, pieces, offsets, leaders, strides, job.part(0.1))
    arguments = scene.phase, scene.valid, pieces, offsets, surface, strides, solution.cycles
    job.part(0.4).map(lambda band: finish_band(*arguments, band), bands(shape))
    job.part(0).map(lambda half: [doubt_overruled(own, solution) for own in edges[half::2]], range(2))


def _vote(pieces: AllPieces, edges: Sequence[Edges], cycles: Ints, job: Job) -> tuple[Ints, Ints]:
    """Each piece's offset, and the leader of its group."""
    count = pieces.firsts.size
    alone = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
    halves = job.map(lambda half: [cast_votes(own, pieces, cycles, *alone) for own in edges[half::2]], range(2))
    # No two bricks vote on one pair of pieces, so their tallies together are a tally too.
    return merge_groups(count, *map(np.concatenate, zip(*halves[0], *halves[1], strict=True)))


def volume_of(scene: Scene) -> Volume:
    weights = scene.magnitude if scene.coherence is None else scene.coherence
    spacing = np.array(scene.spacing or (1, 1, 1))
    return Volume(
        scene.phase,
        scene.valid,
        np.empty((0, 0, 0), np.float32) if weights is None else weights,
        1.0 if weights is None else 1 / tissue_level(weights),
        np.empty((0, 0, 0), bool) if scene.cuts is None else np.array(scene.cuts, order="C"),
        np.sqrt(spacing / spacing.min()).astype(np.float32),
    )


@helper
def _numbered(code: int, bases: Array) -> int:
    return unsigned(bases[unsigned(code >> BRICK_BITS)] + (code & ((1 << BRICK_BITS) - 1)))


@kernel
def cast_votes(edges: Edges, pieces: AllPieces, all_cycles: Ints, selves: Ints, zeros: Ints) -> tuple[Ints, Floats]:
    """Claims on voxels become claims on pieces."""
    votes, weights, count = np.empty_like(edges.claims), np.empty_like(edges.weights), 0
    codes, bases, cycles = pieces.codes.ravel(), pieces.bases, all_cycles.ravel()
    for edge in range(len(votes)):
        near, far = unsigned(edges.claims[edge, 0]), unsigned(edges.claims[edge, 1])
        if codes[far]:  # its own brick may have taken it for air
            votes[count, 0], votes[count, 1] = _numbered(codes[near], bases), _numbered(codes[far], bases)
            votes[count, 2], weights[count] = edges.claims[edge, 2] + cycles[near] - cycles[far], edges.weights[edge]
            count += 1
    count = tally(votes, weights, count, selves, zeros)
    return votes[:count], weights[:count]


def _level_apart(
    scene: Scene,
    solution: Solution,
    pieces: AllPieces,
    offsets: Ints,
    leaders: Ints,
    strides: Array,
    job: Job,
) -> Floats:
    """Add to the offsets of groups that no edge connects. Returns the nearest tissue's phase, on a coarse grid."""
    grid = tuple(slice(None, None, stride) for stride in strides)
    coded, bases, firsts = pieces.codes[grid], pieces.bases, pieces.firsts
    known = solution.reliable[grid] if solution.reliable[grid].any() else coded > 0
    sampled = bases[coded[known] >> BRICK_BITS] + (coded[known] & ((1 << BRICK_BITS) - 1))
    groups, heights = np.full(coded.shape, -1), np.zeros(coded.shape, np.float32)
    groups[known] = leaders[sampled]
    heights[known] = scene.phase[grid][known] + CYCLE * (solution.cycles[grid][known] + offsets[sampled])
    lifts, is_level, surface = level_groups(groups, heights, firsts.size, job)
    specks = np.flatnonzero(~is_level & (leaders == np.arange(firsts.size)))
    voxels = firsts[specks]
    around = surface[tuple(np.array(np.unravel_index(voxels, pieces.codes.shape)) // strides[:, None])]
    lifts[specks] = np.rint((around - scene.phase.take(voxels)) / CYCLE) - solution.cycles.take(voxels)
    offsets += lifts[leaders]
    return surface


@kernel
def finish_band(
    phase: Floats,
    valid: Bools,
    pieces: AllPieces,
    offsets: Ints,
    surface: Floats,
    strides: Array,
    cycles: Ints,
    band: Band,
) -> None:
    """Give each voxel its piece's offset, and air the cycle of the nearest tissue."""
    columns = np.arange(phase.shape[2]) // strides[2]
    for z in range(band[0], band[1]):
        for y in range(band[2], band[3]):
            around, row, own = surface[z // strides[0], y // strides[1]], cycles[z, y], pieces.codes[z, y]
            angles, present = phase[z, y], valid[z, y]
            for x in range(row.size):
                if own[x]:
                    row[x] += offsets[_numbered(own[x], pieces.bases)]
                elif present[x]:
                    row[x] = whole_cycles(around[unsigned(columns[x])] - angles[x])


@kernel
def doubt_overruled(edges: Edges, solution: Solution) -> None:
    """Where the vote went against an edge, one of its ends may be wrong."""
    cycles, reliable = solution.cycles.ravel(), solution.reliable.ravel()
    for edge in range(len(edges.claims)):
        near, far = unsigned(edges.claims[edge, 0]), unsigned(edges.claims[edge, 1])
        if cycles[far] - cycles[near] != edges.claims[edge, 2]:
            reliable[near] = reliable[far] = False
