"""The effective number of looks, from how the noise of the phase grows as coherence falls."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import i0e, i1e

from napari_markov.core.arrays import Array
from napari_markov.unwrapping.scene import Scene

_BLOCK, _BLOCKS_A_SIDE, _GROUPS = 9, 20, 6
_MIN_AGREEMENT = 0.05  # below it a group's noise cannot be told from uniform
_CANDIDATES = np.geomspace(1.2, 500, 120)[:, None]
_ROUGHNESS_PENALTY = 0.01  # where coherence is the same everywhere, this settles the tie in favour of noise


def estimate_looks(scene: Scene) -> float | None:
    """None without coherence, for a volume, or with too little signal.

    Small blocks are grouped by coherence. The answer is the number of looks that best predicts each group's noise,
    allowing for a constant that rough ground adds to all of them.
    """
    if scene.coherence is None or scene.phase.ndim > 2 or min(scene.phase.shape) < _BLOCK:
        return None
    lattice = tuple(slice(None, None, max(_BLOCK, length // _BLOCKS_A_SIDE)) for length in scene.phase.shape)
    phase, coherence, valid = (
        sliding_window_view(image, (_BLOCK, _BLOCK))[lattice].reshape(-1, _BLOCK, _BLOCK)
        for image in (scene.phase, scene.coherence, scene.valid)
    )
    squared = np.square(coherence).mean(axis=(1, 2))
    usable = np.flatnonzero(valid.all(axis=(1, 2)) & (squared > 0) & (squared < 0.9999))
    if usable.size < _GROUPS:
        return None
    groups = usable[np.argsort(squared[usable])][usable.size % _GROUPS :].reshape(_GROUPS, -1)
    agreement = np.cos(np.diff(np.diff(phase, axis=1), axis=2)).mean(axis=(1, 2))[groups].mean(axis=1)
    clear = agreement > _MIN_AGREEMENT
    if not clear.any():
        return None
    measured = 1e-6 - np.log(agreement[clear]) / 4  # a mixed difference holds the noise of four pixels
    excess = measured + np.log(_mean_cosine(squared[groups].mean(axis=1)[clear], _CANDIDATES))
    weights = measured**-2
    roughness = np.maximum(np.average(excess, axis=1, weights=weights, keepdims=True), 0)
    misfit = ((excess - roughness) ** 2 + _ROUGHNESS_PENALTY * roughness**2) * weights
    return float(f"{_CANDIDATES[misfit.sum(axis=1).argmin(), 0]:.2g}")


def _mean_cosine(squared_coherence: Array, looks: Array) -> Array:
    """Of the phase noise, taken as that of a steady signal in Gaussian noise."""
    # A sample coherence is too high: its mean square is near γ² + (1 - γ²)² / looks.
    lost = looks / 2 * (1 - np.sqrt(np.maximum(1 - 4 * (1 - squared_coherence) / looks, 0)))
    lost = np.minimum(lost, 0.99)  # 1 - γ²
    ratio = (looks - 0.5) * (1 - lost) / lost
    return np.asarray(np.sqrt(np.pi * ratio) / 2 * (i0e(ratio / 2) + i1e(ratio / 2)))
