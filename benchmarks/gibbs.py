"""`restore` beside scikit-image, `classify` beside DIPY, and the speed of `sample`. Prints Markdown tables."""

import tracemalloc

import numpy as np
from dipy.segment.tissue import TissueClassifierHMRF
from reporting import best, heading, row, timed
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

    heading("Phantom of 90 x 110 x 90", "Dice", "Seconds", "DIPY's Dice", "DIPY's seconds")
    for sigma in (6, 18):
        image, tissues = brain(rng, (90, 110, 90), sigma)
        result, seconds = best(lambda image=image: nm.classify(image))
        theirs, their_seconds = timed(
            lambda image=image: TissueClassifierHMRF(verbose=False).classify(image.astype(float), 3, 0.1, max_iter=10)[
                1
            ]
        )
        row(
            f"Sigma {sigma}",
            f"{dice(result.labels, tissues):.3f}",
            seconds,
            f"{dice(theirs, tissues):.3f}",
            their_seconds,
        )
    image, _ = brain(rng, (181, 217, 181), 10)
    _, seconds = best(lambda: nm.classify(image), 2)
    tracemalloc.start()
    nm.classify(image)
    peak = tracemalloc.get_traced_memory()[1] / image.size
    tracemalloc.stop()
    inside = f"{np.count_nonzero(image) / 1e6:.1f} million inside"
    print(f"\nclassify, 181 x 217 x 181 with {inside}: {seconds:.1f} s, {peak:.0f} bytes a voxel")
    _, seconds = best(lambda: nm.sample((1000, 1000), sweeps=100))
    print(f"sample, 1000 x 1000: {10 * seconds:.0f} ns a pixel a sweep")


if __name__ == "__main__":
    main()
