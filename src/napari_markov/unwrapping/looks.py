"""The effective number of looks, from how the noise of the phase grows as coherence falls."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_markov.unwrapping.scene import Scene

_BLOCK, _BLOCKS_A_SIDE, _MIN_BLOCKS = 9, 24, 8
_MIN_AGREEMENT = 0.15  # below it a block's noise cannot be told from uniform
_SPREAD = 1.3  # coherence must vary this much before roughness can be told from noise
_MOST_LOOKS = 1000.0


def estimate_looks(scene: Scene) -> float | None:
    """None without coherence, or with too little signal.

    With L looks, the variance is near (1 - γ²) / (2 γ² (L - 1)). Rough ground adds a constant, so L comes from the
    slope between the cleaner and the noisier half of some small blocks.
    """
    if scene.coherence is None or min(scene.phase.shape) < _BLOCK:
        return None
    lattice = tuple(slice(None, None, max(_BLOCK, length // _BLOCKS_A_SIDE)) for length in scene.phase.shape)
    phase, coherence, valid = (
        sliding_window_view(image, (_BLOCK, _BLOCK))[lattice].reshape(-1, _BLOCK, _BLOCK)
        for image in (scene.phase, scene.coherence, scene.valid)
    )
    agreement = np.cos(np.diff(np.diff(phase, axis=1), axis=2)).mean(axis=(1, 2))
    squared = np.square(coherence).mean(axis=(1, 2))
    usable = valid.all(axis=(1, 2)) & (agreement > _MIN_AGREEMENT) & (squared > 0) & (squared < 1)
    if usable.sum() < _MIN_BLOCKS:
        return None
    one_look, variance = (1 - squared[usable]) / (2 * squared[usable]), -np.log(agreement[usable]) / 2
    (x0, y0), (x1, y1) = (
        (np.median(one_look[half]), np.median(variance[half])) for half in np.array_split(np.argsort(one_look), 2)
    )
    slope = (y1 - y0) / (x1 - x0) if x1 > _SPREAD * x0 and y1 > y0 else (y0 + y1) / (x0 + x1)
    return float(1 + 1 / max(slope, 1 / (_MOST_LOOKS - 1)))
