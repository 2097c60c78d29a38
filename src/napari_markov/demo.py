"""Every job on its sample: in a viewer, or saved to a folder."""

import os
import sys
from itertools import count
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.figure import Figure

from napari_markov import samples
from napari_markov.api.unwrap import unwrap

_PLUGIN = "napari-markov"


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
    coherence, phase = (data for data, _, _ in samples.interferogram())
    result = unwrap(phase, coherence=coherence)
    stems = (f"unwrap{number if number > 1 else ''}" for number in count(1))
    stem = next(stem for stem in stems if not any(folder.glob(f"{stem}-*")))
    paths = [folder / f"{stem}-{name}.tif" for name in ("phase", "confidence", "components")]
    for path, image in zip(paths, (result.phase, result.confidence, result.components), strict=True):
        tifffile.imwrite(path, image)

    figure = Figure((15, 4), layout="constrained")
    panels = (
        ("Before: wrapped phase (rad)", phase, "twilight_shifted", (-np.pi, np.pi)),
        ("After: unwrapped phase (rad)", result.phase, "turbo", (None, None)),
        ("Confidence", result.confidence, "gray", (0, 1)),
    )
    for number, (title, image, colours, (low, high)) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number, title=title, xticks=[], yticks=[])
        figure.colorbar(axes.imshow(image, colours, vmin=low, vmax=high, interpolation="nearest"))
    paths.append(folder / f"{stem}-before-after.png")
    figure.savefig(paths[-1], dpi=110)
    return paths
