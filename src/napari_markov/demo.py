"""Every job on its sample: in a viewer, or saved to a folder."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from matplotlib.figure import Figure

from napari_markov import samples
from napari_markov.api.classify import classify
from napari_markov.api.denoise import denoise
from napari_markov.api.echoes import unwrap_echoes
from napari_markov.api.restore import restore
from napari_markov.api.segment import segment
from napari_markov.api.unwrap import unwrap
from napari_markov.core.arrays import Array
from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.denoising.compilation import DENOISING
from napari_markov.gibbs.compilation import GIBBS
from napari_markov.layer_io import HEADER
from napari_markov.segmentation.compilation import SEGMENTING
from napari_markov.unwrapping.compilation import UNWRAPPING
from napari_markov.unwrapping.volumes.compilation import VOLUMES

_PLUGIN = "napari-markov"


class Panel(NamedTuple):
    title: str
    image: Array
    colours: str
    limits: tuple[float, float]


Outcome = tuple[dict[str, Array], list[Panel]]  # the images to save, and the picture


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def open_viewer() -> None:
    import napari

    viewer = napari.Viewer()
    viewer.open_sample(_PLUGIN, "interferogram")
    viewer.window.add_plugin_dock_widget(_PLUGIN, "Unwrap phase")
    napari.run()


def save_results(folder: Path) -> list[Path]:
    """Returns the files written. Their names are numbered where earlier ones are in the way."""
    folder.mkdir(parents=True, exist_ok=True)
    Compilation.together(UNWRAPPING, VOLUMES, SEGMENTING, DENOISING, GIBBS).finish(Job())  # the longest first
    with ThreadPoolExecutor(1) as artist:  # draws while the next job runs
        saved = [artist.submit(_save, folder, name, *job()) for name, job in _JOBS.items()]
        return [path for paths in saved for path in paths.result()]


def _unwrap() -> Outcome:
    coherence, phase = (data for data, _, _ in samples.interferogram())
    result = unwrap(phase, coherence=coherence)
    panels = [
        Panel("Before: wrapped phase (rad)", phase, "twilight_shifted", (-np.pi, np.pi)),
        Panel("After: unwrapped phase (rad)", result.phase, "turbo", (result.phase.min(), result.phase.max())),
        Panel("Confidence", result.confidence, "gray", (0, 1)),
    ]
    return {"phase": result.phase, "confidence": result.confidence, "components": result.components}, panels


def _fieldmap() -> Outcome:
    (magnitude, _, _), (phase, settings, _) = samples.mri_phase()
    result = unwrap_echoes(phase, settings["metadata"][HEADER].echo_times, magnitude=magnitude)
    low, tissue = phase.shape[1] // 3, np.where(result.components > 0, 1, np.nan)
    panels = [
        Panel("Before: last echo (scanner units)", phase[-1, low], "twilight_shifted", (-4096, 4096)),
        Panel("After: last echo (rad)", (result.phase[-1] * tissue)[low], "turbo", (-20, 20)),
        Panel("Field (Hz)", (result.field * tissue)[low], "coolwarm", (-120, 120)),
    ]
    return {"field": result.field}, panels


def _denoise(sample: Callable[[], list[samples.LayerData]]) -> Outcome:
    ((image, style, _),) = sample()
    result, middle = denoise(image), (len(image) // 2,) * (image.ndim - 2)
    limits = style["contrast_limits"]
    panels = [
        Panel("Before", image[middle], "gray", limits),
        Panel(f"After. {result.summary()}", result.image[middle], "gray", limits),
        Panel("Removed", result.removed[middle], "gray", (-limits[1] / 4, limits[1] / 4)),
    ]
    return {"image": result.image}, panels


def _segment() -> Outcome:
    (image, style, _), (seeds, _, _) = samples.scribbled_mri()
    result, middle = segment(image, seeds), len(image) // 2
    panels = [
        Panel("Image", image[middle], "gray", style["contrast_limits"]),
        Panel("Strokes", seeds[middle], "turbo", (0, 4)),
        Panel("Labels", result.labels[middle], "turbo", (0, 4)),
    ]
    return {"labels": result.labels, "confidence": result.confidence}, panels


def _classify() -> Outcome:
    ((image, style, _),) = samples.noisy_mri()
    result, middle = classify(image, 4), len(image) // 2
    panels = [
        Panel("Image", image[middle], "gray", style["contrast_limits"]),
        Panel("Classes", result.labels[middle], "turbo", (0, 4)),
        Panel("Bias", result.bias[middle], "coolwarm", (0.7, 1.3)),
    ]
    return {"labels": result.labels, "bias": result.bias}, panels


def _restore() -> Outcome:
    ((volume, style, _),) = samples.noisy_mri()
    image, limits = volume[len(volume) // 2].astype(np.float32), style["contrast_limits"]
    image[::12] = image[:, 5::20] = np.nan
    result = restore(image)
    return {"image": result.image}, [
        Panel("Before", image, "gray", limits),
        Panel("After", result.image, "gray", limits),
    ]


_JOBS: dict[str, Callable[[], Outcome]] = {
    "unwrap": _unwrap,
    "fieldmap": _fieldmap,
    "denoise": partial(_denoise, samples.noisy_mri),
    "despeckle": partial(_denoise, samples.speckled_sar),
    "segment": _segment,
    "classify": _classify,
    "restore": _restore,
}


def _save(folder: Path, name: str, images: dict[str, Array], panels: list[Panel]) -> list[Path]:
    stems = (f"{name}{number if number > 1 else ''}" for number in count(1))
    stem = next(stem for stem in stems if not any(folder.glob(f"{stem}-*")))
    paths = [folder / f"{stem}-{title}.tif" for title in images]
    for path, image in zip(paths, images.values(), strict=True):
        tifffile.imwrite(path, image)
    figure = Figure((15, 4))
    figure.subplots_adjust(0.01, 0.04, 0.98, 0.92, wspace=0.1)  # an automatic layout would draw it all twice
    for number, (title, image, colours, (low, high)) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number, title=title, xticks=[], yticks=[])
        figure.colorbar(axes.imshow(image, colours, vmin=low, vmax=high, interpolation="nearest"))
    paths.append(folder / f"{stem}-before-after.png")
    figure.savefig(paths[-1], dpi=110)
    return paths
