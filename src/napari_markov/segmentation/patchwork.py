"""An image as a graph of small, even patches: all of the default method that does not depend on the strokes."""

from dataclasses import dataclass
from functools import partial, reduce
from itertools import product
from math import prod
from operator import iadd

import numpy as np
from scipy import ndimage

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.jit import f32, kernel, unsigned
from napari_markov.core.job import Job
from napari_markov.core.volumes import Band, halves
from napari_markov.inference.encoding import Lattice, encode
from napari_markov.inference.graphs import Graph
from napari_markov.inference.smoothing import shrink
from napari_markov.segmentation.colours import fine_detail
from napari_markov.segmentation.intensities import Standard

# The number of patches is (first) * (pixels / (second)) ** (third), in a plane and in a volume.
_PATCHES = (3000, 120e3, 0.4), (35000, 500e3, 0.22)
_BLOCKS_A_SIDE = 3.8, 2.6  # a large patch is fitted to means of blocks, at least this many along its side
_ROUNDS = 3
_TEXTURE_WEIGHT = 0.4
_THIN = 0.25  # a volume's faces across an axis with less than this share of the most nodes are slices, not a border

_FORWARD = np.array(list(product((-1, 0, 1), repeat=3))[14:])  # the neighbouring cells that come later


@dataclass(frozen=True)
class Patchwork:
    shape: tuple[int, ...]  # of the image
    noise_to_signal: float
    lattice: Lattice
    centres: Floats  # the colours of all the lattice's nodes
    used: Array  # those that have pixels, which are the patches
    block: Array
    owners: Ints  # the node of each block of pixels
    areas: Floats  # with a mean of one
    positions: Floats  # in steps of the lattice
    textures: Floats
    on_border: Bools
    graph: Graph
    sharpness: Floats  # for each edge, the mean change of colour between the blocks on its two sides

    @property
    def is_volume(self) -> bool:
        return self.shape[0] > 1


def lattice_of(shape: tuple[int, ...], voxel: Array) -> tuple[Lattice, Array]:
    """And the sides of a block."""
    is_volume = shape[0] > 1
    typical, pixels, power = _PATCHES[is_volume]
    lattice = Lattice.over(shape, voxel, typical * (prod(shape) / pixels) ** power)
    return lattice, np.maximum(shape / lattice.cells // _BLOCKS_A_SIDE[is_volume], 1).astype(np.int64)


def patchwork_of(standard: Standard, colours: Floats, voxel: Array, job: Job) -> Patchwork:
    shape = colours.shape[1:]
    _, block = lattice_of(shape, voxel)
    blocks = shrink(colours, block, job.part(0.15))
    detail = shrink(fine_detail(standard.values, job.part(0.1)), block, job.part(0.05))
    return patchwork_from(blocks, detail, shape, standard.noise_to_signal, voxel, job.part(0.7))


def patchwork_from(
    blocks: Floats, detail: Floats, shape: tuple[int, ...], noise_to_signal: float, voxel: Array, job: Job
) -> Patchwork:
    """From the mean colour and the mean detail of each block of an image of this shape."""
    is_volume, (lattice, block) = shape[0] > 1, lattice_of(shape, voxel)
    centres, owners = encode(blocks, lattice.places(shape, block), lattice, _ROUNDS, job.part(0.8))

    side = (voxel * block / lattice.step).astype(np.float32)
    cell_of = lattice.nodes.T.copy()
    faces = side[not is_volume :].prod() / side
    survey = partial(survey_patches, blocks, detail[0], owners, centres.T.copy(), cell_of, side, faces)
    sums, contacts = (reduce(iadd, parts) for parts in zip(*job.part(0).map(survey, halves(owners.shape)), strict=True))
    used = np.flatnonzero(sums[:, 0])
    areas, *means = sums[used].T
    positions, textures = np.split(np.array(means) / areas, [3])
    textures[2] **= 0.5
    textures = np.log(textures + 0.25 * textures.mean(axis=1, keepdims=True) + 1e-3)

    lower, direction = np.nonzero(contacts[..., 0])
    higher = lower + (_FORWARD @ [lattice.cells[1] * lattice.cells[2], lattice.cells[2], 1])[direction]
    contact, change = contacts[lower, direction].T.copy()
    number = np.cumsum(sums[:, 0] > 0, dtype=np.int32) - 1
    job.advance(0.2)
    return Patchwork(
        shape=shape,
        noise_to_signal=noise_to_signal,
        lattice=lattice,
        centres=centres,
        used=used,
        block=block,
        owners=owners,
        areas=areas / areas.mean(),
        positions=positions,
        textures=_TEXTURE_WEIGHT * textures,
        on_border=_border(sums[:, 0].reshape(lattice.cells) > 0).ravel()[used],
        graph=Graph(used.size, number[lower], number[higher], contact),
        sharpness=change / contact,
    )


def _border(used: Bools) -> Bools:
    """The cells beside the image's edge, or beside no-data that reaches it."""
    axes = [axis for axis, length in enumerate(used.shape) if length > (_THIN * max(used.shape)) * (len(used) > 1) + 1]
    cross = np.zeros((3, 3, 3), bool)
    cross[1, 1, 1] = True
    for axis in axes:
        np.moveaxis(cross, axis, 0)[:, 1, 1] = True
    solid = used if used.all() else ndimage.binary_fill_holes(used, cross)
    return np.asarray(~ndimage.binary_erosion(solid, cross))


@kernel
def survey_patches(
    colours: Floats,
    detail: Floats,
    owners: Ints,
    centres: Floats,
    cell_of: Ints,
    side: Floats,
    faces: Floats,
    band: Band,
) -> tuple[Floats, Floats]:
    """Sums for each node: of its blocks, their three coordinates, detail, slope and squared departure from its colour.

    And towards each of the `_FORWARD` nodes: the area of contact, and that times the change of colour.
    """
    channels, planes, rows, columns = colours.shape
    sums = np.zeros((len(centres), 7), np.float32)
    contacts = np.zeros((len(centres), len(_FORWARD), 2), np.float32)
    changes = np.empty((3, columns), np.float32)  # squared, to the next block along each axis
    for z in range(band[0], band[1]):
        for y in range(band[2], band[3]):
            next_z, next_y = min(z + 1, planes - 1), min(y + 1, rows - 1)
            changes.fill(0)
            for channel in range(channels):
                row, behind, below = colours[channel, z, y], colours[channel, next_z, y], colours[channel, z, next_y]
                for x in range(columns):
                    changes[0, x] += (behind[x] - row[x]) * (behind[x] - row[x])
                    changes[1, x] += (below[x] - row[x]) * (below[x] - row[x])
                for x in range(columns - 1):
                    changes[2, x] += (row[x + 1] - row[x]) * (row[x + 1] - row[x])
            for x in range(columns):
                node = owners[z, y, x]
                if node < 0:
                    continue
                others, slope = (
                    (owners[next_z, y, x], owners[z, next_y, x], owners[z, y, min(x + 1, columns - 1)]),
                    f32(0),
                )
                for axis in range(3):
                    other = others[axis]
                    if other >= 0:
                        slope += changes[axis, x] / (side[axis] * side[axis])
                    if other >= 0 and other != node:
                        a, b = unsigned(min(node, other)), unsigned(max(node, other))
                        dz, dy, dx = (
                            cell_of[b, 0] - cell_of[a, 0],
                            cell_of[b, 1] - cell_of[a, 1],
                            cell_of[b, 2] - cell_of[a, 2],
                        )
                        if max(dz, abs(dy), abs(dx)) == 1:
                            direction = unsigned(9 * dz + 3 * dy + dx - 1)
                            contacts[a, direction, 0] += faces[axis]
                            contacts[a, direction, 1] += faces[axis] * np.sqrt(changes[axis, x])
                at, departure = unsigned(node), f32(0)
                for channel in range(channels):
                    difference = colours[channel, z, y, x] - centres[at, channel]
                    departure += difference * difference
                sums[at, 0] += f32(1)
                sums[at, 1] += f32(z) * side[0]
                sums[at, 2] += f32(y) * side[1]
                sums[at, 3] += f32(x) * side[2]
                sums[at, 4] += detail[z, y, x]
                sums[at, 5] += np.sqrt(slope)
                sums[at, 6] += departure
    return sums, contacts
