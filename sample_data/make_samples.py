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


if __name__ == "__main__":
    make_interferogram()
