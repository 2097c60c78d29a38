"""The samples, as napari layer data. `sample_data/make_samples.py` makes their files."""

from dataclasses import replace
from importlib import resources
from typing import Any

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.files.scan import Header, Role
from napari_markov.layer_io import HEADER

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


def mri_phase() -> list[LayerData]:
    """Three echoes of a head at 3 T: magnitude, and phase in a scanner's integers."""
    arrays = _load("mri-phase")
    header = Header(axes=(1, 2, 3), spacing=(3, 2.5, 2.5), echo_times=tuple(arrays["times"].tolist()))
    place = {"scale": (1, 3, 2.5, 2.5), "units": ("pixel", "mm", "mm", "mm"), "axis_labels": ("echo", "S", "P", "R")}

    def layer(role: Role, **style: Any) -> LayerData:
        metadata = {HEADER: replace(header, role=role)}
        return arrays[role], {"name": f"MRI {role}", "metadata": metadata, **place, **style}, "image"

    return [layer("magnitude"), layer("phase", colormap="twilight_shifted", contrast_limits=(-4096, 4096))]


def noisy_mri() -> list[LayerData]:
    """A magnitude volume with Rician noise and a bias field."""
    return [(_load("noisy-mri")["image"], {"name": "noisy MRI", "contrast_limits": (0, 260)}, "image")]


def speckled_sar() -> list[LayerData]:
    """Intensity of two looks, with correlated speckle."""
    image = _load("speckled-sar")["image"].astype(np.float32)
    return [(image, {"name": "speckled SAR", "contrast_limits": (0, 5), "gamma": 0.6}, "image")]


def scribbled_mri() -> list[LayerData]:
    """A magnitude volume, with strokes on three slices: 1 air, 2 fluid, 3 grey matter, 4 white matter."""
    arrays = _load("scribbled-mri")
    return [
        (arrays["image"], {"name": "MRI", "contrast_limits": (0, 260)}, "image"),
        (arrays["seeds"], {"name": "seeds", "opacity": 1}, "labels"),
    ]
