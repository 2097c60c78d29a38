"""PSNR and time beside the peers, which are told the noise level that we must estimate. Prints Markdown tables."""

import bm3d
import bm4d
import numpy as np
from dipy.denoise.nlmeans import nlmeans
from reporting import best, contest, heading, peak_bytes, row, shape_cell, timed
from scipy import special
from skimage import data

import napari_markov as nm
from napari_markov import simulation
from napari_markov.denoising.magnitude import magnitude_of

METHODS = ("default", "fast", "icer")


def psnr(estimate, truth, where=...):
    return 10 * np.log10(255**2 / np.mean((estimate - truth)[where] ** 2))


def block_matching(noisy, sigma):
    return (bm3d.bm3d if noisy.ndim == 2 else bm4d.bm4d)(noisy.astype(float), sigma)


def rician(name, truth, sigma, rng):
    noisy = simulation.magnitude_noise(truth, sigma, rng)
    results = [nm.denoise(noisy, noise="rician", method=method).image for method in METHODS]
    results.append(sigma * magnitude_of(1).signal(block_matching(noisy, sigma) / sigma))
    scores = [psnr(result, truth, truth > 10) for result in results]
    scores.append(psnr(nlmeans(noisy, sigma, rician=True), truth, truth > 10) if truth.ndim == 3 else None)
    row(f"{name}, sigma {sigma}", *contest(scores, max))


def speckled(name, amplitude, looks, rng):
    noisy = simulation.speckle(amplitude**2, looks, rng)
    results = [nm.denoise(noisy, noise="speckle", method=method).image for method in METHODS[:2]]
    logarithm = np.log(noisy) - special.digamma(looks) + np.log(looks)
    results.append(np.exp(block_matching(logarithm, float(special.polygamma(1, looks)) ** 0.5)))
    row(f"{name}, looks {looks}", *contest([psnr(np.sqrt(result), amplitude) for result in results], max))


def race(shape, rng):
    noisy = simulation.magnitude_noise(simulation.head(rng, shape)[0], 20, rng)
    seconds = [best(lambda m=method: nm.denoise(noisy, noise="rician", method=m), 2)[1] for method in METHODS]
    seconds.append(best(lambda: nlmeans(noisy, 20, rician=True, num_threads=-1), 2)[1])
    row(shape_cell(shape), *seconds, timed(lambda: block_matching(noisy, 20))[1] if noisy.size < 3e5 else "")


def peak_bytes_a_voxel(image):
    return peak_bytes(lambda: nm.denoise(image)) / image.size


def memory(rng):
    volume = simulation.magnitude_noise(simulation.head(rng, (160, 160, 160))[0], 20, rng)
    plane = simulation.speckle(simulation.farmland(rng, (1200, 1200)), 2, rng)
    nm.denoise(plane[:50, :50])
    print(f"\nPeak bytes a voxel: {peak_bytes_a_voxel(volume):.0f} Rician, {peak_bytes_a_voxel(plane):.0f} speckle")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    head = simulation.head(rng, (110, 130, 110))[0]
    heading("Rician noise", *METHODS, "BM3D or BM4D", "DIPY")
    for sigma in (10, 30):
        rician("Phantom volume", head[30:78, 10:58, 30:78], sigma, rng)
        rician("Phantom slice", head[55], sigma, rng)
    heading("Speckle", *METHODS[:2], "BM3D of the logarithm")
    for name, looks in (("grass", 4), ("text", 1), ("cell", 2)):
        speckled(f"scikit-image's {name}", getattr(data, name)()[:256, :256].clip(1).astype(float), looks, rng)
    heading("Seconds", *METHODS, "DIPY", "BM4D")
    for shape in ((50, 60, 70), (181, 217, 181)):
        race(shape, rng)
    memory(rng)
