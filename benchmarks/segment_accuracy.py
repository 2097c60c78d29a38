"""Dice on the cases that no constant was fitted to, and the three tables of the DFRF paper."""

from collections import defaultdict
from functools import partial

import cv2
import maxflow
import numpy as np
import pydensecrf.densecrf as dense
import scribbled
from reporting import DATA, contest, heading, row, timed
from scipy import ndimage

import napari_markov as nm

PAPER = {"weizmann1": "Weizmann, one object", "weizmann2": "Weizmann, two objects", "ecssd": "ECSSD"}


def ours(case, method):
    return nm.segment(case.image, case.seeds, method=method, **case.options).labels


def mixture_costs(case, image):
    result = nm.segment(image, case.seeds, method="mixture", **case.options)
    return -np.log(result.probabilities + np.float32(1e-12)), np.array(result.classes)


def fcrf(case):
    """Krähenbühl and Koltun's dense CRF on the same mixtures, with the constants of pydensecrf's example."""
    costs, classes = mixture_costs(case, case.image)
    crf = dense.DenseCRF2D(*case.seeds.shape[::-1], len(classes))
    crf.setUnaryEnergy(costs.reshape(len(classes), -1).copy())
    crf.addPairwiseGaussian(sxy=3, compat=3)
    crf.addPairwiseBilateral(sxy=80, srgb=13, rgbim=np.ascontiguousarray(255 * case.image, np.uint8), compat=10)
    return classes[np.argmax(crf.inference(5), axis=0)].reshape(case.seeds.shape)


def graph_cut(case, blur, weight):
    """The mixtures of a blurred image under a Potts prior, by PyMaxflow's alpha expansion."""
    sides = np.divide(case.spacing, min(case.spacing)) if case.spacing else np.ones(case.seeds.ndim)
    image = ndimage.gaussian_filter(np.float32(case.image), blur / sides, axes=range(case.seeds.ndim))
    costs, classes = mixture_costs(case, image)
    unary = np.ascontiguousarray(np.moveaxis(costs, 0, -1), float)
    return classes[maxflow.fastmin.aexpansion_grid(unary, weight * (1 - np.eye(len(classes))), max_cycles=1)]


def grab_cut(case):
    """OpenCV's, for five iterations. The strokes are certain, and the rest starts as the class of the nearest."""
    nearest = ndimage.distance_transform_edt(case.seeds == 0, return_distances=False, return_indices=True)
    guess = np.where(case.seeds[tuple(nearest)] > 1, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    marks = np.uint8(np.select([case.seeds == 1, case.seeds > 1], [cv2.GC_BGD, cv2.GC_FGD], guess))
    cv2.setRNGSeed(0)
    cv2.grabCut(np.uint8(255 * case.image), marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return 1 + np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD))


def photographs(groups):
    heading("Held-out photographs", "napari-markov, Dice", "GrabCut, Dice", "napari-markov, ms", "GrabCut, ms")
    for name in (name for name in scribbled.PHOTOGRAPHS if name in groups):
        cases = [case for case in groups[name] if case.held_out]
        ours(cases[0], "default")
        runs = (timed(partial(mean_dice, cases, run)) for run in (partial(ours, method="default"), grab_cut))
        scores, seconds = zip(*runs, strict=True)
        row(name, *contest(scores, max, ".3f"), *contest([1000 * each / len(cases) for each in seconds], min, ".0f"))


def mean_dice(cases, segmenter):
    return float(np.mean([case.dice(segmenter(case)) for case in cases]))


def main():
    real = list(scribbled.read_sets(DATA)) if DATA else []
    groups = defaultdict(list)
    for case in (*real, *scribbled.repainted(real), *scribbled.simulated()):
        groups[case.group].append(case)
    photographs(groups)
    heading("Held-out cases", "Number", "Default", "DFRF", "Potts cut", "Default, on the fitted cases")
    for name, cases in groups.items():
        held_out, fitted = ([case for case in cases if case.held_out == side] for side in (True, False))
        scores = [mean_dice(held_out, partial(ours, method=method)) for method in ("default", "dfrf")]
        scores.append(
            max(mean_dice(held_out, partial(graph_cut, blur=b, weight=w)) for b, w in ((0, 2), (1, 2), (2, 8)))
        )
        last = f"{mean_dice(fitted, partial(ours, method='default')):.3f}" if fitted else ""
        row(name, str(len(held_out)), *contest(scores, max, ".3f"), last)
    heading("F1 of FCRF / DFRF", "No noise", "25 %", "50 %")
    for name in (name for name in PAPER if name in groups):
        conditions = (groups[name + noise] for noise in ("", ", noise 25%", ", noise 50%"))
        row(
            PAPER[name],
            *(f"{mean_dice(c, fcrf):.3f} / {mean_dice(c, partial(ours, method='dfrf')):.3f}" for c in conditions),
        )


if __name__ == "__main__":
    main()
