"""Branch cuts (Goldstein, Zebker and Werner, 1988), the second baseline of Frey, Koetter and Petrovic.

Residues are joined into trees by a growing box search, until each tree is neutral or reaches the border. Moving the
charges along those cuts gives the same result as integrating round them.
"""

import numpy as np

from napari_markov.core.arrays import Array, Bools, Ints
from napari_markov.core.jit import helper, i64, kernel
from napari_markov.core.job import Job
from napari_markov.inference.edges import integrate, joined, whole_loops
from napari_markov.inference.flow import remove_curl
from napari_markov.unwrapping.least_squares import judge
from napari_markov.unwrapping.residues import find_residues, wrapping_shifts
from napari_markov.unwrapping.scene import Scene, Solution

_LOOKS_PER_CALL = 5_000_000  # some milliseconds between chances to cancel
_Y, _X, _PARENT, _CHARGE, _SEARCHED = range(5)  # the columns of a tree


def unwrap_branch_cut(scene: Scene, job: Job) -> Solution:
    wrapping = wrapping_shifts(scene)
    shifts, charges = wrapping.copy(), np.zeros(scene.phase.shape, np.int8)
    find_residues(scene, (0, 1), charges)
    inside, starts = whole_loops(scene.valid), np.ascontiguousarray(np.argwhere(charges))
    tree_numbers = np.zeros(charges.shape, np.int32)
    tree = np.empty((len(starts) + 1, 5), np.int32)
    done = 0
    while done < len(starts):
        before, done = done, _grow_trees(starts, done, charges, inside, tree_numbers, tree, shifts)
        job.advance(0.8 * (done - before) / len(starts))
    # No-data counts as border. A hole that is left with a net charge gets the shortest cut out.
    lengths = np.stack([joined(scene.valid)] * 2).astype(np.int32)
    shifts += remove_curl(shifts, lengths, job.part(0.2))
    return judge(scene, integrate(shifts), wrapping)


@helper
def _carry(shifts: Array, y: int, x: int, to_y: int, to_x: int, charge: int) -> None:
    """Move a charge between two loops along the straightest staircase."""
    down, across = abs(to_y - y), abs(to_x - x)
    while y != to_y or x != to_x:
        if x == to_x or (y != to_y and abs(to_y - y) * across >= abs(to_x - x) * down):
            step = 1 if to_y > y else -1
            shifts[1, max(y, y + step), x] += step * charge
            y += step
        else:
            step = 1 if to_x > x else -1
            shifts[0, y, max(x, x + step)] -= step * charge
            x += step


@helper
def _join(tree: Ints, count: int, y: int, x: int, parent: int, charge: int) -> int:
    tree[count, _Y], tree[count, _X], tree[count, _PARENT] = y, x, parent
    tree[count, _CHARGE], tree[count, _SEARCHED] = charge, 0
    return count + 1


@helper
def _ring(radius: int, place: int) -> tuple[int, int]:
    """The offsets round a box, starting from the middles of its sides so that the border is met squarely."""
    along = (place // 4 + 1) // 2 * (1 if place // 4 % 2 else -1)
    return ((-radius, along), (radius, -along), (-along, -radius), (along, radius))[place % 4]


@kernel
def _grow_trees(
    starts: Array, done: int, charges: Array, inside: Bools, tree_numbers: Ints, tree: Ints, shifts: Array
) -> int:
    """Balance the residues from number `done` on, for a while, and return the number reached."""
    looks = 0
    while done < len(starts) and looks < _LOOKS_PER_CALL:
        y, x = starts[done, 0], starts[done, 1]
        done += 1
        if tree_numbers[y, x]:
            continue
        tree_numbers[y, x], total = done, int(charges[y, x])
        count = _join(tree, 0, y, x, 0, total)
        radius, member = 1, 0
        while total != 0:
            if tree[member, _SEARCHED] == radius:
                member = (member + 1) % count
                radius += member == 0
                continue
            tree[member, _SEARCHED] += 1
            for place in range(8 * tree[member, _SEARCHED]):
                dy, dx = _ring(i64(tree[member, _SEARCHED]), place)
                y, x = tree[member, _Y] + dy, tree[member, _X] + dx
                looks += 1
                if y < 0 or x < 0 or not inside[y, x]:
                    count, total = _join(tree, count, y, x, member, -total), 0
                elif charges[y, x] != 0 and tree_numbers[y, x] != done:
                    charge = 0 if tree_numbers[y, x] else int(charges[y, x])  # an earlier tree has balanced it
                    tree_numbers[y, x] = done
                    count, total = _join(tree, count, y, x, member, charge), total + charge
                if total == 0:
                    break
        for member in range(count - 1, 0, -1):
            parent, charge = tree[member, _PARENT], tree[member, _CHARGE]
            _carry(shifts, tree[member, _Y], tree[member, _X], tree[parent, _Y], tree[parent, _X], charge)
            tree[parent, _CHARGE] += charge
    return done
