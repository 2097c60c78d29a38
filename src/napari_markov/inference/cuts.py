"""Minimum cuts on a grid, by the two search trees of Boykov and Kolmogorov (2004), and expansion moves."""

from typing import NamedTuple

import numpy as np

from napari_markov.core.arrays import Array, Bools, Floats, Ints
from napari_markov.core.jit import bare_kernel, f32, helper, i64, routine, unsigned
from napari_markov.core.job import Job
from napari_markov.inference.cliques import Field, misfit, of_clique
from napari_markov.inference.elementary import HALF, ZERO

_SOURCE, _FREE, _SINK = 1, 0, -1
_TERMINAL, _ORPHAN = -1, -2  # in place of the arc to a parent
_NOWHERE = 2**30
_HEAD, _QUEUED, _TIME = range(3)
_VISITS_A_CALL = 200_000  # a fraction of a second, after which the job can be cancelled


class _Network(NamedTuple):
    steps: Array  # along each arc; arc ^ 1 is its reverse
    room: Floats  # (node, arc)
    supply: Floats  # room from the source, or if negative to the sink
    tree: Array
    parent: Array
    depth: Ints
    checked: Ints  # when the depth was last known to be right
    active: Ints  # a ring of the nodes that may grow
    is_active: Bools
    orphans: Ints
    counters: Array


def minimum_cut(steps: Array, costs: Floats, gains: Floats, job: Job) -> Bools:
    """The nodes to choose, so as to minimise the cost of the edges that leave the choice, less its gains.

    `costs` are for each forward step and node, and must be zero where the step leaves the array.
    """
    size, arcs = gains.size, np.stack([steps, -steps], axis=1).ravel()
    room = np.zeros((size, arcs.size), np.float32)
    for k, step in enumerate(steps):
        room[:, 2 * k], room[step:, 2 * k + 1] = costs[k], costs[k, :-step]
    tree, active = np.sign(gains).astype(np.int8), np.zeros(size, np.int32)
    roots = np.flatnonzero(tree)
    active[: roots.size] = roots
    parent, depth, checked = np.full(size, _TERMINAL, np.int8), np.ones(size, np.int32), np.zeros(size, np.int32)
    counters = np.array([0, roots.size, 0])
    network = _Network(
        arcs, room, gains.copy(), tree, parent, depth, checked, active, tree != 0, active.copy(), counters
    )
    while counters[_QUEUED]:
        push_flow(network)
        job.checkpoint()
    return np.asarray(tree == _SOURCE)


def expand(field: Field, values: Floats, state: float, job: Job) -> Floats:
    """The best move in which any pixels change to this state. It is exact if the potential is a metric."""
    costs, gains = np.zeros_like(field.weights), np.zeros_like(values)
    expansion_costs(field, values, f32(state), costs, gains)
    return np.where(minimum_cut(field.steps, costs, gains, job), np.float32(state), values)


@bare_kernel
def expansion_costs(field: Field, values: Floats, state: float, costs: Floats, gains: Floats) -> None:
    both = of_clique(field, state, state, state)
    for at in range(field.margin, field.margin + field.size):
        own, seen = values[at], field.observed[at]
        before = misfit(field.likelihood, field.variance, own, seen)
        gains[at] += before - misfit(field.likelihood, field.variance, state, seen)
        for k in range(field.steps.size):
            weight = field.weights[k, at]
            if weight:
                other = values[at + field.steps[k]]
                neither = of_clique(field, own, other, other)
                first, second = of_clique(field, state, other, other), of_clique(field, own, state, state)
                apart = HALF * (first + second - neither - both)
                costs[k, at] = weight * max(apart, ZERO)
                gains[at] -= weight * (first - neither - apart)
                gains[at + field.steps[k]] -= weight * (second - neither - apart)


@helper
def _outward(network: _Network, side: int, node: int, arc: int) -> float:
    """The room on an arc, in the direction in which a tree's flow would take it: from the source, or to the sink."""
    if side == _SOURCE:
        return f32(network.room[unsigned(node), unsigned(arc)])
    return f32(network.room[unsigned(node + network.steps[arc]), unsigned(arc ^ 1)])


@helper
def _activate(network: _Network, node: int) -> None:
    if not network.is_active[node]:
        network.is_active[node] = True
        network.active[(network.counters[_HEAD] + network.counters[_QUEUED]) % network.active.size] = node
        network.counters[_QUEUED] += 1


@helper
def _send(network: _Network, side: int, node: int, arc: int, amount: float) -> None:
    network.room[node, arc] -= f32(side) * amount
    network.room[node + network.steps[arc], arc ^ 1] += f32(side) * amount


@routine
def _augment(network: _Network, node: int, arc: int) -> int:
    """Fill the path through an arc from the source's tree to the sink's. Returns the number of orphans that it made."""
    steps, parent, amount, orphans = network.steps, network.parent, network.room[node, arc], 0
    for side, start in ((_SOURCE, node), (_SINK, node + steps[arc])):
        at = start
        while parent[at] != _TERMINAL:
            up = parent[at]
            at += steps[up]
            amount = min(amount, _outward(network, side, at, up ^ 1))
        amount = min(amount, abs(network.supply[at]))
    _send(network, _SOURCE, node, arc, amount)
    for side, start in ((_SOURCE, node), (_SINK, node + steps[arc])):
        at, is_root = start, False
        while not is_root:
            child, up = at, parent[at]
            is_root = up == _TERMINAL
            if is_root:
                network.supply[at] -= f32(side) * amount
            else:
                at += steps[up]
                _send(network, side, at, up ^ 1, amount)
            if not (network.supply[at] if is_root else _outward(network, side, at, up ^ 1)):
                parent[child], network.orphans[orphans] = _ORPHAN, child
                orphans += 1
    return orphans


@helper
def _depth_of(network: _Network, node: int) -> int:
    """From the terminal, or `_NOWHERE` if an orphan is on the way. What it finds holds until the next path."""
    now, at, depth = network.counters[_TIME], node, 0
    while network.checked[at] != now:
        if network.parent[at] == _ORPHAN:
            return _NOWHERE
        if network.parent[at] == _TERMINAL:
            network.checked[at], network.depth[at] = now, 1
        else:
            at, depth = at + network.steps[network.parent[at]], depth + 1
    at, depth = node, depth + network.depth[at]
    for remaining in range(depth, 0, -1):
        if network.checked[at] == now:
            break
        network.checked[at], network.depth[at] = now, remaining
        at += network.steps[network.parent[at]]
    return i64(depth)


@routine
def _adopt(network: _Network, orphans: int) -> None:
    steps, tree, parent = network.steps, network.tree, network.parent
    while orphans:
        orphans -= 1
        node = network.orphans[orphans]
        side, best, least = tree[node], _ORPHAN, _NOWHERE
        for arc in range(steps.size):
            other = node + steps[arc]
            if 0 <= other < tree.size and tree[other] == side and _outward(network, side, other, arc ^ 1):
                depth = _depth_of(network, other)
                if depth < least:
                    best, least = arc, depth
        parent[node] = best
        if best != _ORPHAN:
            network.checked[node], network.depth[node] = network.counters[_TIME], least + 1
            continue
        tree[node] = _FREE
        for arc in range(steps.size):
            other = node + steps[arc]
            if 0 <= other < tree.size and tree[other] == side:
                if _outward(network, side, other, arc ^ 1):
                    _activate(network, other)
                if parent[other] == arc ^ 1:
                    parent[other], network.orphans[orphans] = _ORPHAN, other
                    orphans += 1


@bare_kernel
def push_flow(network: _Network) -> None:
    steps, tree, counters = network.steps, network.tree, network.counters
    for _ in range(_VISITS_A_CALL):
        if not counters[_QUEUED]:
            return
        node = i64(network.active[counters[_HEAD]])
        side, bridge = tree[node], -1
        for arc in range(steps.size if side else 0):
            other = node + steps[arc]
            if 0 <= other < tree.size and tree[other] != side and _outward(network, side, node, arc):
                if tree[other]:
                    bridge = arc
                    break
                tree[other], network.parent[other] = side, arc ^ 1
                network.checked[other], network.depth[other] = network.checked[node], network.depth[node] + 1
                _activate(network, other)
        if bridge < 0:
            network.is_active[node] = False
            counters[_HEAD], counters[_QUEUED] = (counters[_HEAD] + 1) % network.active.size, counters[_QUEUED] - 1
        else:
            counters[_TIME] += 1
            start, arc = (node, bridge) if side == _SOURCE else (node + steps[bridge], bridge ^ 1)
            _adopt(network, _augment(network, start, arc))
