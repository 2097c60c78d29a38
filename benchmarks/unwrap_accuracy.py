"""Percent of pixels on the wrong cycle, beside the peers, as a Markdown table."""

import numpy as np
from peers import PEERS
from reporting import contest, heading, row
from scipy import stats

import napari_markov as nm
from napari_markov import simulation as sim

SIZE = 400
SHAPE = (SIZE, SIZE)
SEEDS = 3


def ground(truth, rng, coherence, looks):
    return sim.observe(truth, sim.patchy_coherence(rng, SHAPE, coherence, 0.2), looks, rng)


def rupture(rng):
    truth, distance = sim.rupture(SIZE, rng.uniform(6, 14))
    return sim.observe(truth, np.where(distance < 2, 0.2, 0.7), 8, rng)


def rivers():
    y, x = np.indices(SHAPE)
    return (abs(x - 150 - 20 * np.sin(y / 35)) > 6) & (abs(y - 180 - 0.2 * x) > 4)


CASES = {
    "Terrain, 10 looks": lambda rng: ground(sim.terrain(SHAPE, 150, 2), rng, 0.75, 10),
    "Terrain, 4 looks": lambda rng: ground(sim.terrain(SHAPE, 110, 2), rng, 0.5, 4),
    "Terrain, 2 looks": lambda rng: ground(sim.terrain(SHAPE, 110, 3), rng, 0.45, 2),
    "Aliased terrain": lambda rng: ground(sim.terrain(SHAPE, 65), rng, 0.75, 10),
    "Gaussian process": lambda rng: ground(12 * sim.gaussian_process(rng, SHAPE, 10), rng, 0.55, 5),
    "Split by rivers": lambda rng: ground(sim.terrain(SHAPE, 150, 6) + 0.5 * np.arange(SIZE), rng, 0.7, 6),
    "Rupture": rupture,
    "Cliff": lambda rng: sim.observe(sim.cliff(SIZE, rng.uniform(15, 50)), 0.95, 10, rng),
    "Steep-sided cells": lambda rng: sim.observe(sim.cells(rng, SIZE, 22), 0.95, 10, rng),
}


def area_under_roc(confidence, wrong):
    if not wrong.any():
        return np.nan
    return stats.mannwhitneyu(confidence[~wrong], confidence[wrong]).statistic / (wrong.sum() * (~wrong).sum())


def measure(name, seed):
    scene = CASES[name](np.random.default_rng(seed))
    mask = rivers() if name == "Split by rivers" else np.ones(SHAPE, bool)
    scored = mask & scene.signal
    ours = nm.unwrap(scene.phase, coherence=scene.coherence, looks=scene.looks, mask=mask)
    results = [ours.phase, *(peer(scene, mask) for peer in PEERS.values())]
    wrong = [sim.wrong_cycles(result, scene.phase, scene.truth, scored) for result in results]
    return [*(100 * each[scored].mean() for each in wrong), area_under_roc(ours.confidence[mask], wrong[0][mask])]


if __name__ == "__main__":
    heading("Case", "napari-markov", *PEERS, "Confidence AUC")
    for name in CASES:
        *errors, area = np.mean([measure(name, seed) for seed in range(SEEDS)], axis=0)
        row(name, *contest(errors, min, ".3f"), "" if np.isnan(area) else area)
