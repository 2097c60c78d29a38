"""The random field of the default method: from cues to each patch's score for each class.

The beliefs u in a class are the mean of a Gaussian field, whose energy is

    sum over edges of coupling * (u_i - u_j)**2 + sum over patches of trust * (u_i - guess_i)**2,

with the painted patches held at their class. Couplings, trust and guesses are log-linear in the cues. The formulas take
their array module as an argument, so that `benchmarks/fit_segmentation.py` can differentiate them.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.inference.graphs import Graph
from napari_markov.inference.mixtures import softmax
from napari_markov.segmentation.evidence import Evidence

Weights = Mapping[str, Mapping[str, Array]]  # by term and cue, a weight for each gate
Solver = Callable[[Graph, Array, Array, Array], Array]  # the field's mean for each row of forces

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
GATES = (
    "always",
    "confusion",
    "separation",
    "novelty",
    "scatter",
    "few channels",
    "grain",
    "mosaic",
    "noise",
    "volume",
    "blank",
)

_STIFFEST, _SLACKEST = 33.0, 1e-4  # couplings; a wider range would slow the solver
_HOLD = 10.0  # the trust in paint
_DOUBT = 1e-3  # no patch is surer than this, so that a pixel unlike it can differ
_PAINTED_LEAD = 4.0  # the least by which a painted patch's score leads


def read_weights(listed: Mapping[str, Mapping[str, Mapping[str, float]]]) -> Weights:
    return {
        term: {cue: np.array([by_gate.get(gate, 0.0) for gate in GATES]) for cue, by_gate in by_cue.items()}
        for term, by_cue in listed.items()
    }


WEIGHTS = read_weights(json.loads(WEIGHTS_FILE.read_bytes()))


def infer(weights: Weights, graph: Graph, evidence: Evidence, solve: Solver, xp: Any = np) -> tuple[Array, Array]:
    """Each class's score at each patch, and at each colour of the palette."""

    gates = np.array([evidence.gates[gate] for gate in GATES])

    def weighted(term: str, cues: Mapping[str, Array]) -> Any:
        return sum(cues[cue] * xp.dot(by_gate, gates).astype(np.float32) for cue, by_gate in weights[term].items())

    resistance = xp.exp(-xp.clip(weighted("coupling", evidence.edges), -12, 12))
    couplings = graph.contact / (resistance + 1 / _STIFFEST) + _SLACKEST
    trust = xp.exp(xp.clip(weighted("trust", evidence.patches), -9, 5)) / evidence.reach**2
    guesses = softmax(weighted("guess", evidence.classes), xp)
    paint, is_painted = evidence.paint, evidence.paint.any(axis=0)
    beliefs = solve(graph, couplings, trust + _HOLD * is_painted, (trust * guesses + _HOLD * paint)[:-1])
    beliefs = xp.clip(xp.concatenate([beliefs, 1 - xp.sum(beliefs, axis=0, keepdims=True)]), 0, 1)  # they sum to one
    scores = weighted("score", evidence.classes | {"belief": 3 * beliefs, "log belief": xp.log(beliefs + 0.02)})
    scores = xp.log(softmax(scores, xp) + _DOUBT)
    told = xp.maximum(np.log(paint + 1e-9), xp.minimum(scores, -_PAINTED_LEAD))
    return told * is_painted + scores * ~is_painted, weighted("pixel", evidence.shades)
