"""Write the samples beside this script. Reinstall the package afterwards: it holds a copy."""

from pathlib import Path

import numpy as np

from napari_markov import simulation

FOLDER = Path(__file__).parent


def make_interferogram():
    rng = np.random.default_rng(2027)
    truth = simulation.terrain((448, 560), metres_per_cycle=160, zoom=2)
    scene = simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.68, 0.17), 6, rng)
    np.savez_compressed(FOLDER / "interferogram.npz", phase=scene.phase, coherence=scene.coherence.astype(np.float16))


def make_mri_phase():
    rng, times, shape = np.random.default_rng(2027), np.array([5.0, 11, 20]), (48, 80, 68)
    offset = 4 * simulation.gaussian_process(rng, shape, 14)
    echoes = simulation.acquire(*simulation.head_field(rng, shape), offset, times, 6, rng, decay=45)
    phase = 2 * np.floor(echoes.phase * (2048 / np.pi)).clip(-2048, 2047).astype(np.int16)
    np.savez_compressed(
        FOLDER / "mri-phase.npz", phase=phase, magnitude=echoes.magnitude.round().astype(np.uint8), times=times
    )


def make_noisy_mri():
    rng = np.random.default_rng(2027)
    truth, _ = simulation.head(rng, (72, 120, 100))
    bias = np.exp(0.1 * simulation.gaussian_process(rng, truth.shape, 30))
    np.savez_compressed(
        FOLDER / "noisy-mri.npz", image=simulation.magnitude_noise(truth * bias, 14, rng).round().astype(np.int16)
    )


def make_speckled_sar():
    rng = np.random.default_rng(2027)
    image = simulation.speckle(simulation.farmland(rng, (400, 512)), 2, rng, blur=0.5)
    np.savez_compressed(FOLDER / "speckled-sar.npz", image=image.astype(np.float16))


def make_scribbled_mri():
    rng = np.random.default_rng(2028)
    truth, tissues = simulation.head(rng, (61, 140, 120))
    seeds = simulation.scribble_slices(tissues + 1, 0, rng)
    np.savez_compressed(
        FOLDER / "scribbled-mri.npz",
        image=simulation.magnitude_noise(truth, 7, rng).round().astype(np.uint8),
        seeds=seeds,
    )


if __name__ == "__main__":
    make_interferogram()
    make_mri_phase()
    make_noisy_mri()
    make_speckled_sar()
    make_scribbled_mri()
