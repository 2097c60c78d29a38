"""Fit the weights of the default segmenter, by gradient descent on the Dice of the cases of even number.

    python benchmarks/fit_segmentation.py DATA

It rewrites `segmentation/weights.json`, and keeps to the entries that are there: add one, at zero, to try a cue.
"""

import json
import multiprocessing
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import autograd.numpy as anp
import numpy as np
import scribbled
from autograd import grad
from autograd.extend import defvjp_argnums, primitive
from autograd.misc import flatten

from napari_markov.core.job import Job
from napari_markov.core.volumes import Layout, bands
from napari_markov.inference.encoding import decode_band
from napari_markov.inference.gaussian_field import field_mean
from napari_markov.segmentation import field
from napari_markov.segmentation.default import DefaultModel
from napari_markov.segmentation.intensities import standardise
from napari_markov.segmentation.strokes import Strokes

STEPS, BATCH, RATE = 400, 16, 0.03
PIXELS = 10_000  # drawn from each case
SHRINKAGE = 3e-4  # of every weight, towards zero
CALIBRATION = 0.25  # the weight of the log loss, without which beliefs would go to 0 and 1


@dataclass
class Example:
    """A case's cues, and for some of its pixels how they follow from the patches."""

    group: str
    held_out: bool
    graph: object
    evidence: object
    patch_shades: np.ndarray
    shades: np.ndarray
    patches: np.ndarray  # (corner, pixel)
    shares: np.ndarray
    truth: np.ndarray  # (class, pixel): how many pixels each stands for
    painted: np.ndarray
    scored: np.ndarray


def example_of(case):
    layout, job = Layout(case.seeds.shape), Job()
    channels, voxel = np.moveaxis(case.image.reshape(*case.seeds.shape, -1), -1, 0), layout.voxel(case.spacing)
    model = DefaultModel.of(standardise(layout.inward(channels), np.ones(layout.shape, bool), voxel, job), voxel, job)
    seeds, truth = layout.inward(case.seeds).ravel(), layout.inward(case.truth).ravel()
    strokes, patchwork = Strokes.find(seeds, None), model.patchwork
    evidence = model.evidence(strokes, job)
    odds = np.isin(truth, strokes.values) / np.sqrt(np.bincount(truth)[truth])
    reached = np.cumsum(odds)
    pixels = np.searchsorted(
        reached, (np.arange(PIXELS) + np.random.default_rng(0).random(PIXELS)) * reached[-1] / PIXELS
    )

    # A cell has one corner of each parity, so decoding the parities shows each corner's share, and its number too.
    parity = np.array([4, 2, 1]) @ (np.array(np.unravel_index(patchwork.used, patchwork.lattice.cells)) % 2)
    shares, patches = [], []
    for corner in np.unique(parity):
        own, decoded = np.float32(parity == corner), np.zeros((2, *layout.shape), np.float32)
        table = model.table(evidence.colours, np.array([own, own * np.arange(own.size)]))
        for band in bands(layout.shape):
            decode_band(model.colours, model.places, patchwork.lattice.cells, table, band, decoded)
        share, numbers = decoded.reshape(2, -1)[:, pixels]
        shares.append(share)
        patches.append(np.int32(np.rint(numbers / np.maximum(share, 1e-30))))
    numbering = np.arange(model.palette.counts.prod(), dtype=np.float32)[None]
    return Example(
        case.group,
        case.held_out,
        patchwork.graph,
        evidence,
        np.int32(model.palette.at(numbering, evidence.colours)[0]),
        np.int32(model.palette.at(numbering, model.colours.reshape(len(model.colours), -1)[:, pixels])[0]),
        np.array(patches),
        np.array(shares),
        np.float32((truth[pixels] == strokes.values[:, None]) / odds[pixels]),
        seeds[pixels] > 0,
        strokes.values >= case.first_scored,
    )


@primitive
def field_means(graph, couplings, precisions, forces):
    return np.array([field_mean(graph, couplings, precisions, row) for row in forces])


def _field_gradients(numbers, means, arguments, _):
    graph, couplings, precisions, _ = arguments

    def backward(slope):
        adjoint = field_means(graph, couplings, precisions, slope)
        across = [values[:, graph.lower] - values[:, graph.higher] for values in (adjoint, means)]
        gradients = None, -(across[0] * across[1]).sum(axis=0), -(adjoint * means).sum(axis=0), adjoint
        return [gradients[number] for number in numbers]

    return backward


@primitive
def gather(values, indices, shares):
    return np.array([(row[indices] * shares).sum(axis=0) for row in values])


def _gather_gradients(_, __, arguments, ___):
    values, indices, shares = arguments
    return lambda slope: [
        np.array([np.bincount(indices.ravel(), (shares * row).ravel(), values.shape[1]) for row in slope])
    ]


defvjp_argnums(field_means, _field_gradients)
defvjp_argnums(gather, _gather_gradients)


def pixel_scores(weights, example):
    scores, shades = field.infer(weights, example.graph, example.evidence, field_means, anp)
    scores = scores - gather(shades, example.patch_shades[None], 1.0)
    return gather(scores, example.patches, example.shares) + gather(shades, example.shades[None], 1.0)


def dice(example, beliefs):
    truth = example.truth
    beliefs = beliefs * ~example.painted + (truth > 0) * example.painted
    each = 2 * anp.sum(beliefs * truth, axis=1) / (anp.dot(beliefs, truth.sum(axis=0)) + truth.sum(axis=1) + 1e-9)
    return anp.mean(each[example.scored])


def loss(weights, example):
    scores = pixel_scores(weights, example)
    surprise = -anp.log(field.softmax(scores, anp) + 1e-3) * (example.truth > 0) * ~example.painted
    return 1 - dice(example, field.softmax(2 * scores, anp)) + CALIBRATION * anp.sum(surprise) / PIXELS


def _gradient(task):
    weights, numbers = task
    return sum(flatten(grad(loss)(weights, examples[number]))[0] for number in numbers)


def _score(task):
    weights, number = task
    scores = pixel_scores(weights, examples[number])
    return dice(examples[number], np.arange(len(scores))[:, None] == scores.argmax(axis=0))


def importance():
    """Each real set counts once, and each other group half; a group of very few cases counts less."""
    counts = Counter(example.group for example in examples if not example.held_out)
    is_real = {
        group: group.startswith(
            (*scribbled.PHOTOGRAPHS, "mri_", "sar_", "simulated flood", "simulated regions", "noisy")
        )
        for group in counts
    }
    odds = np.array([0 if e.held_out else (0.5 + 0.5 * is_real[e.group]) / max(counts[e.group], 4) for e in examples])
    return odds / odds.sum()


def descend(listed, pool, steps=STEPS, rate=RATE, shrinkage=SHRINKAGE):
    """Adam, with the weights shrunk after each step."""
    vector, unflatten = flatten(field.read_weights(listed))
    free = flatten(field.read_weights(_each(listed, lambda _, __, gate: float(gate != "blank"))))[0]
    rng, odds, mean, square = np.random.default_rng(0), importance(), 0, 0
    for step in range(1, steps + 1):
        batch = sorted(rng.choice(len(examples), BATCH, p=odds), key=lambda number: -examples[number].graph.size)
        slope = free * sum(pool.map(_gradient, [(unflatten(vector), batch[k::4]) for k in range(4)], 1)) / BATCH
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        pace = rate * min(1, 2 * (1.02 - step / steps)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-3)
        vector = vector - pace * mean / (1 - 0.9**step)
        vector = np.sign(vector) * np.maximum(abs(vector) - pace * shrinkage * free, 0)
    fitted = unflatten(vector)
    return _each(listed, lambda term, cue, gate: round(float(fitted[term][cue][field.GATES.index(gate)]), 2))


def _each(listed, value):
    return {t: {c: {g: value(t, c, g) for g in gates} for c, gates in cues.items()} for t, cues in listed.items()}


def scores_by_group(listed, pool):
    weights = field.read_weights(listed)
    groups = defaultdict(lambda: ([], []))
    for example, score in zip(examples, pool.map(_score, [(weights, n) for n in range(len(examples))]), strict=True):
        groups[example.group][example.held_out].append(score)
    return groups


examples = []

if __name__ == "__main__":
    real = list(scribbled.read_sets(Path(sys.argv[1])))
    examples += map(example_of, [*real, *scribbled.repainted(real), *scribbled.simulated()])
    with multiprocessing.get_context("fork").Pool() as workers:
        fitted = descend(json.loads(field.WEIGHTS_FILE.read_bytes()), workers)
        for name, parts in scores_by_group(fitted, workers).items():
            print(f"{name:28}", *(f"{np.mean(part):.3f}" if part else "  -  " for part in parts))
    field.WEIGHTS_FILE.write_text(json.dumps(fitted, indent=1) + "\n")
