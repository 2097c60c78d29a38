"""Integer offsets that make regions agree, from weighted votes."""

import numpy as np

from napari_markov.core.arrays import Array, Floats, Ints
from napari_markov.core.jit import helper, kernel, routine, unsigned

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def agree_on_offsets(count: int, near: Array, far: Array, gaps: Array, weights: Array) -> Ints:
    """An offset for each of `count` regions, from votes that ``offset[far] - offset[near] == gap``."""
    votes = np.empty((len(near), 3), np.int32)
    votes[:, 0], votes[:, 1], votes[:, 2] = near, far, gaps
    return merge_groups(count, *tallied(count, votes, np.array(weights, np.float32)))[0]


def leaders_of(count: int, near: Array, far: Array) -> Ints:
    """For each of `count` regions, one that stands for all that these pairs connect it with."""
    votes = np.zeros((len(near), 3), np.int32)
    votes[:, 0], votes[:, 1] = near, far
    return merge_groups(count, *tallied(count, votes, np.ones(len(votes), np.float32)))[1]


@helper
def find_leader(leaders: Ints, offsets: Ints, member: int) -> int:
    """Also makes the member's offset relative to that leader's."""
    leader, total = member, 0
    while leaders[unsigned(leader)] != leader:
        total += offsets[unsigned(leader)]
        leader = leaders[unsigned(leader)]
    while member != leader:
        above, own = leaders[unsigned(member)], offsets[unsigned(member)]
        leaders[unsigned(member)], offsets[unsigned(member)] = leader, total
        member, total = above, total - own
    return leader


@kernel
def tallied(regions: int, votes: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Each claim once. The votes are used up."""
    count = tally(votes, weights, len(votes), np.arange(regions, dtype=np.int32), np.zeros(regions, np.int32))
    return votes[:count].copy(), weights[:count].copy()


@routine
def tally(votes: Ints, weights: Floats, count: int, leaders: Ints, offsets: Ints) -> int:
    """Restate the first `count` votes between leaders, each claim once, in place. Returns how many are left."""
    bits = 1
    while 1 << bits < 2 * count:
        bits += 1
    table, kept = np.zeros(1 << bits, np.int32), 0
    for vote in range(count):
        near, far = votes[vote, 0], votes[vote, 1]
        a, b = find_leader(leaders, offsets, near), find_leader(leaders, offsets, far)
        if a == b:
            continue
        gap = votes[vote, 2] + offsets[unsigned(near)] - offsets[unsigned(far)]
        if a > b:
            a, b, gap = b, a, -gap
        # Votes come in order of place, so a first slot that follows the regions' numbers is in the cache.
        stride = unsigned((a << 32) + (gap << 24) + b) * _SCRAMBLE >> unsigned(64 - bits)
        slot = (unsigned(a + b << 2) + (stride & unsigned(15))) & unsigned(table.size - 1)
        while table[slot]:
            same = unsigned(table[slot] - 1)
            if votes[same, 0] == a and votes[same, 1] == b and votes[same, 2] == gap:
                weights[same] += weights[vote]
                break
            slot = (slot + (stride | unsigned(1))) & unsigned(table.size - 1)
        else:
            votes[kept, 0], votes[kept, 1], votes[kept, 2], weights[kept] = a, b, gap, weights[vote]
            kept += 1
            table[slot] = kept
    return kept


@kernel
def merge_groups(regions: int, votes: Ints, weights: Floats) -> tuple[Ints, Ints]:
    """Each region's offset, and the leader of all that votes connect it with. The votes, tallied, are used up.

    In each round, every group of regions takes its best supported claim, if that joins it to a weightier group. Votes
    add up as groups grow, so two large ones are joined by their whole border and not by its best pair of pixels.
    """
    leaders, offsets = np.arange(regions, dtype=np.int32), np.zeros(regions, np.int32)
    masses, count = np.zeros(regions, np.float32), len(votes)
    for vote in range(count):
        for end in range(2):
            masses[unsigned(votes[vote, end])] += weights[vote]
    # A rank is a weight's bits, which order as it does, above the vote's number from one. A maximum needs no branch.
    best_ranks, weight_bits = np.zeros(regions, np.int64), weights.view(np.int32)
    groups, unsettled = leaders.copy(), regions
    while count:
        for vote in range(count):
            rank = (weight_bits[vote] << 32) + vote + 1
            for end in range(2):
                group = unsigned(votes[vote, end])
                best_ranks[group] = max(best_ranks[group], rank)
        for group in groups[:unsettled]:
            if best_ranks[group]:
                vote = (best_ranks[group] & 0xFFFFFFFF) - 1
                light, heavy, gap = votes[vote, 0], votes[vote, 1], votes[vote, 2]
                if masses[unsigned(light)] > masses[unsigned(heavy)]:
                    light, heavy, gap = heavy, light, -gap
                if light == group:
                    leaders[group], offsets[group] = heavy, -gap
        before, unsettled = groups[:unsettled], 0
        for group in before:
            if leaders[group] != group:
                masses[unsigned(find_leader(leaders, offsets, group))] += masses[group]
            elif best_ranks[group]:
                groups[unsettled], best_ranks[group] = group, 0
                unsettled += 1
        count = tally(votes, weights, count, leaders, offsets)
    for region in range(regions):
        find_leader(leaders, offsets, region)
    return offsets, leaders
