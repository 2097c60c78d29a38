"""A volume encoded by a few nodes: a mixture whose components have fixed places on a lattice, and fitted colours.

A pixel belongs among the nodes at the corners of its lattice cell, so the cost does not grow with their number.
Colours have their channels first, and NaN at no-data.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import f32, helper, kernel, routine, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, Shape, bands, halves, span
from napari_markov.inference.elementary import ONE

_COLOUR_WEIGHT = 4.0  # a colour difference of half a unit counts as one step of the lattice
_UNUSED = 1e4  # the colour of a node without pixels, which none is near
_ALIKE = f32(0.03)  # squared colour differences below this hardly matter when decoding
_FARTHEST = f32(0.01)  # the spatial weight at the far side of a cell, where a pixel may yet match no nearer node


@dataclass(frozen=True)
class Lattice:
    cells: Ints  # the number of nodes along each axis
    step: float  # between nodes, in units of the voxel's shortest side; a thicker voxel has a node of its own

    @classmethod
    def over(cls, shape: Shape, voxel: Array, nodes: float) -> "Lattice":
        """About this many nodes, as evenly spaced as whole pixels allow."""
        extent = voxel * shape
        steps = np.geomspace(1, extent.max(), 512)
        counts = np.clip(np.rint(extent / steps[:, None]), 1, shape)
        best = np.argmin(abs(counts.prod(axis=1) - nodes))
        return cls(counts[best].astype(np.int32), float(steps[best]))

    @property
    def size(self) -> int:
        return prod(self.cells.tolist())

    @property
    def nodes(self) -> Ints:
        """Their coordinates, axis first."""
        return np.indices(self.cells.tolist(), np.int32).reshape(3, -1)

    def places(self, shape: Shape, block: Array | int = 1) -> tuple[Floats, ...]:
        """Along each axis, where the pixels of a shape, or its blocks, lie among the nodes."""
        return tuple(
            np.clip((np.arange(0, length, side) + side / 2) * (count / length) - 0.5, 0, count - 1).astype(np.float32)
            for length, count, side in zip(shape, self.cells, np.broadcast_to(block, 3), strict=True)
        )


def encode(colours: Floats, places: tuple[Floats, ...], lattice: Lattice, rounds: int, job: Job) -> tuple[Floats, Ints]:
    """The nodes' colours, and each pixel's node or -1, by hard EM."""
    centres, owners = np.zeros((len(colours), lattice.size), np.float32), np.empty(colours.shape[1:], np.int32)

    def add_up(band: Band) -> Floats:
        return node_totals(owners.ravel(), colours.reshape(len(colours), -1), *span(band, owners.shape), lattice.size)

    for weight in map(f32, [0, *[_COLOUR_WEIGHT] * rounds]):
        job.part(1 / (rounds + 1)).map(
            lambda band: assign_band(colours, places, lattice.cells, centres, weight, band, owners),  # noqa: B023
            bands(owners.shape),
        )
        totals = np.sum(job.part(0).map(add_up, halves(owners.shape)), axis=0).T
        np.divide(totals[:-1], totals[-1], out=centres, where=totals[-1] > 0)
    centres[:, totals[-1] == 0] = _UNUSED
    return centres, owners


@kernel
def node_totals(owners: Ints, values: Floats, first: int, end: int, nodes: int) -> Floats:
    """For each node, the sum of each row of values over its pixels, and then their number."""
    totals = np.zeros((nodes, len(values) + 1), np.float32)
    for pixel in range(unsigned(first), unsigned(end)):
        if owners[pixel] >= 0:
            node = unsigned(owners[pixel])
            for row in range(len(values)):
                totals[node, row] += values[row, pixel]
            totals[node, len(values)] += ONE
    return totals


@helper
def _end_of_cell(places: Floats, first: int, end: int) -> int:
    last = first
    while last < end and int(places[last]) == int(places[first]):
        last += 1
    return last


@routine
def _rows_of_cells(places: tuple[Floats, ...], band: Band) -> list[Band]:
    """The band, in parts whose rows all lie among the same nodes."""
    parts, plane = [], band[0]
    while plane < band[1]:
        end_plane, row = _end_of_cell(places[0], plane, band[1]), band[2]
        while row < band[3]:
            parts.append((plane, end_plane, row, _end_of_cell(places[1], row, band[3])))
            row = parts[-1][3]
        plane = end_plane
    return parts


@routine
def _lay_out(
    table: Floats, cells: Ints, places: Floats, corner: int, z: int, y: int, rows: Floats, nodes: Ints
) -> None:
    """For every pixel of a row, its node at one corner of the cell and that node's entries, so that loops vectorise."""
    first = (min(z + (corner >> 2), cells[0] - 1) * cells[1] + min(y + (corner >> 1 & 1), cells[1] - 1)) * cells[2]
    for x in range(places.size):
        nodes[x] = first + min(np.int32(places[x]) + (corner & 1), cells[2] - 1)
    for entry in range(len(table)):
        for x in range(places.size):
            rows[entry, x] = table[entry, unsigned(nodes[x])]


@helper
def _off_centre(place: float, side: int) -> float:
    """The distance from the node on the lower or the upper side."""
    return abs(place - f32(np.int32(place)) - f32(side))


@helper
def _colour_distances(colours: Floats, z: int, y: int, centres: Floats, squares: Floats) -> None:
    squares.fill(0)
    for channel in range(len(colours)):
        for x in range(squares.size):
            difference = colours[channel, z, y, x] - centres[channel, x]
            squares[x] += difference * difference


@kernel
def assign_band(
    colours: Floats, places: tuple[Floats, ...], cells: Ints, centres: Floats, weight: float, band: Band, owners: Ints
) -> None:
    along, columns, corners = places[2], colours.shape[3], 8 if cells[0] > 1 else 4
    rows, nodes = np.empty((corners, len(centres), columns), np.float32), np.empty((corners, columns), np.int32)
    squares, nearest = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for plane, end_plane, row, end_row in _rows_of_cells(places, band):
        for k in range(corners):
            _lay_out(centres, cells, along, k, int(places[0][plane]), int(places[1][row]), rows[k], nodes[k])
        for z in range(plane, end_plane):
            for y in range(row, end_row):
                best = owners[z, y]
                best.fill(-1)
                nearest.fill(np.inf)
                for k in range(corners):
                    _colour_distances(colours, z, y, rows[k], squares)
                    dz, dy = _off_centre(places[0][z], k >> 2), _off_centre(places[1][y], k >> 1 & 1)
                    for x in range(columns):
                        dx, node, held, least = _off_centre(along[x], k & 1), nodes[k, x], best[x], nearest[x]
                        cost = weight * squares[x] + dx * dx + dy * dy + dz * dz
                        best[x] = node if cost < least else held
                        nearest[x] = cost if cost < least else least


@kernel
def decode_band(
    colours: Floats, places: tuple[Floats, ...], cells: Ints, table: Floats, band: Band, scores: Floats
) -> None:
    """Add the nodes' scores to each pixel's, shared by nearness in place and colour.

    The table's rows are the nodes' colours, and then their scores.
    """
    along, columns, corners = places[2], colours.shape[3], 8 if cells[0] > 1 else 4
    rows, nodes = np.empty((corners, len(table), columns), np.float32), np.empty(columns, np.int32)
    shares, scale = np.empty((corners, columns), np.float32), np.empty(columns, np.float32)
    for plane, end_plane, row, end_row in _rows_of_cells(places, band):
        for k in range(corners):
            _lay_out(table, cells, along, k, int(places[0][plane]), int(places[1][row]), rows[k], nodes)
        for z in range(plane, end_plane):
            for y in range(row, end_row):
                scale.fill(0)
                for k in range(corners):
                    share = shares[k]
                    _colour_distances(colours, z, y, rows[k], share)
                    near = (ONE - _off_centre(places[0][z], k >> 2)) * (ONE - _off_centre(places[1][y], k >> 1 & 1))
                    for x in range(columns):
                        unlike = share[x] + _ALIKE
                        share[x] = (near * (ONE - _off_centre(along[x], k & 1)) + _FARTHEST) / (unlike * unlike)
                        scale[x] += share[x]
                for x in range(columns):
                    scale[x] = ONE / scale[x]
                for label in range(len(scores)):
                    score = scores[label, z, y]
                    for k in range(corners):
                        share, theirs = shares[k], rows[k, len(colours) + label]
                        for x in range(columns):
                            score[x] += share[x] * scale[x] * theirs[x]
