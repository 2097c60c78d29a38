"""`restore` beside scikit-image, `classify` beside DIPY and Atropos. Prints Markdown tables."""

from functools import partial

import ants
import numpy as np
from dipy.segment.tissue import TissueClassifierHMRF
from reporting import best, contest, heading, peak_bytes, row
from scipy import ndimage
from skimage import data
from skimage.restoration import denoise_tv_chambolle

import napari_markov as nm
from napari_markov import simulation

WEIGHT = 0.1


def total_variation(name, image, **stopping):
    """The time of a whole call that stops at the first iteration with no more energy than scikit-image's result."""
    theirs, their_time = best(lambda: denoise_tv_chambolle(image, WEIGHT, **stopping), 2)
    goal = np.sum((theirs - image) ** 2, dtype=float) / 2 + WEIGHT * nm.Prior().energy(theirs)
    problem = {"weight": WEIGHT, "noise": "gaussian"}
    energies = nm.restore(image, tolerance=1e-7, **problem).energies
    needed = int(np.argmax(energies <= goal))
    _, our_time = best(lambda: nm.restore(image, tolerance=1e-7, iterations=needed, **problem))
    result, whole_time = best(lambda: nm.restore(image, **problem))
    excess = (f"{100 * (energy / energies[-1] - 1):.2g}" for energy in (goal, result.energies[-1]))
    times = (f"{1000 * seconds:.0f}" for seconds in (their_time, our_time, whole_time))
    row(name, next(times), next(excess), next(times), f"{their_time / our_time:.1f}", next(times), next(excess))


def brain(rng, shape, sigma):
    clean, tissues = simulation.head(rng, shape)
    bias = np.exp(0.08 * ndimage.zoom(rng.normal(size=(3, 3, 3)), np.divide(shape, 3), order=2, mode="nearest"))
    return simulation.magnitude_noise(clean * bias, sigma, rng) * (tissues > 0), tissues


def dice(labels, truth):
    return np.mean(
        [2 * np.sum((labels == k) & (truth == k)) / (np.sum(labels == k) + np.sum(truth == k)) for k in (1, 2, 3)]
    )


def atropos(image):
    volume, mask = ants.from_numpy(image), ants.from_numpy(np.float32(image > 0))
    return ants.atropos(a=volume, x=mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")["segmentation"].numpy()


CLASSIFIERS = {
    "napari-markov": lambda image: nm.classify(image).labels,
    "DIPY": lambda image: TissueClassifierHMRF(verbose=False).classify(image.astype(float), 3, 0.1, max_iter=10)[1],
    "Atropos": atropos,
}


def main():
    rng = np.random.default_rng(0)
    heading(
        "Total variation",
        "scikit-image (ms)",
        "Its excess (%)",
        "Ours to there (ms)",
        "Times as fast",
        "Our default (ms)",
        "Its excess (%)",
    )
    plane = rng.normal(data.camera() / 255, 0.1)
    images = {"512 x 512": plane, "2048 x 2048": np.tile(plane, (4, 4))}
    images["128 x 128 x 128"] = rng.normal(simulation.head(rng, (128,) * 3)[0] / 255, 0.1)
    for name, image in images.items():
        total_variation(name, image)
        total_variation(f"{name}, float32", np.float32(image))
        total_variation(f"{name}, float32, eps 1e-6", np.float32(image), eps=1e-6)

    heading("Phantom of 90 x 110 x 90", *(f"{name}, {unit}" for unit in ("Dice", "s") for name in CLASSIFIERS))
    for sigma in (6, 18):
        image, tissues = brain(rng, (90, 110, 90), sigma)
        labels, seconds = zip(*(best(partial(run, image), 2) for run in CLASSIFIERS.values()), strict=True)
        row(f"Sigma {sigma}", *contest([dice(each, tissues) for each in labels], max, ".3f"), *contest(seconds, min))
    image, _ = brain(rng, (181, 217, 181), 10)
    print(f"\n`classify` peaks at {peak_bytes(lambda: nm.classify(image)) / image.size:.0f} bytes a voxel.")


if __name__ == "__main__":
    main()
