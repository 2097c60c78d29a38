"""The widget "Denoise"."""

from typing import Any

import napari
from napari.layers import Layer

from napari_markov.api.denoise import DENOISE
from napari_markov.api.method import Output
from napari_markov.denoising.compilation import DENOISING
from napari_markov.denoising.result import DenoiseResult
from napari_markov.layer_io import RECORD
from napari_markov.layer_io.contrast import contrast_limits
from napari_markov.widgets.method_widget import MethodWidget

NOISY_HINTS = {"image": "noisy|speckled|mag|magnitude|amp|amplitude|intensity", "mask": "mask"}


def _style(output: Output, result: DenoiseResult) -> dict[str, Any]:
    """The result is shown as its source is, so that the two compare."""
    if output.title == "removed":
        largest = max(map(abs, contrast_limits(result.removed)))
        return {"colormap": "gray", "contrast_limits": (-largest, largest)}
    return {}


class DenoiseWidget(MethodWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, DENOISE, DENOISING, NOISY_HINTS, _style, previews=True)

    def arguments(self) -> dict[str, Any]:
        return for_noisy_layer(super().arguments(), self.form.source)


def for_noisy_layer(arguments: dict[str, Any], source: Layer) -> dict[str, Any]:
    """Unless the user or the file names the axes, more than three dimensions are a stack of volumes."""
    if source.colormap.name.startswith("twilight") and not source.metadata.get(RECORD):
        raise ValueError(f"{source.name!r} is shown as wrapped phase: unwrap it first, or change its colour map.")
    if source.ndim > 3:
        arguments.setdefault("axes", tuple(range(source.ndim - 3, source.ndim)))
    return arguments
