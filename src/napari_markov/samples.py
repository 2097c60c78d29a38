"""The samples, as napari layer data. `sample_data/make_samples.py` makes their files."""

from importlib import resources
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array

LayerData = tuple[Array, dict[str, Any], str]


def _load(name: str) -> dict[str, Array]:
    with (resources.files("napari_markov_data") / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def interferogram() -> list[LayerData]:
    """Coherence, and wrapped phase in radians."""
    arrays = _load("interferogram")
    phase_style = {"colormap": "twilight_shifted", "contrast_limits": (-np.pi, np.pi)}
    return [
        (arrays["coherence"].astype(np.float32), {"name": "coherence", "contrast_limits": (0, 1)}, "image"),
        (arrays["phase"], {"name": "interferogram", **phase_style}, "image"),
    ]
