"""The widget "Unwrap phase"."""

from math import tau
from typing import Any

import napari
import numpy as np

from napari_markov.api.unwrap import unwrap
from napari_markov.unwrapping.compilation import UNWRAPPING
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.widgets.layers import Output, contrast_limits
from napari_markov.widgets.method import Method, MethodWidget, Presentation

_HINTS = {
    "phase": "phase?|ph|wrapped|interferogram|ifg|int|diff",
    "coherence": "coh|coherence|corr?|correlation|cc",
    "magnitude": "mag|magnitude|amp|amplitude",
    "mask": "mask",
    "cuts": "cuts?|faults?",
    "reference": "ref|reference",
}
_EXTRAS = {
    "confidence": "Also add the chance, from 0 to 1, that each pixel is on the right cycle.",
    "components": "Also add the regions that are each unwrapped consistently. Unreliable pixels have no label.",
    "residues": "Also add the input's residues: red is positive, blue negative.",
}


def _present(result: UnwrapResult, extras: set[str]) -> Presentation:
    outputs = []
    if "confidence" in extras:
        style: dict[str, Any] = {"colormap": "gray", "contrast_limits": (0, 1)}
        outputs.append(Output("confidence", "confidence", result.confidence, style=style))
    style = {"colormap": "turbo", "contrast_limits": contrast_limits(result.values)}
    outputs.append(Output("values", "unwrapped", result.values, style=style))
    if result.displacement is not None:
        largest = max(map(abs, contrast_limits(result.displacement)))
        style = {"colormap": "coolwarm", "contrast_limits": (-largest, largest)}
        outputs.append(Output("displacement", "displacement (m, toward sensor)", result.displacement, style=style))
    if "components" in extras:
        outputs.append(Output("components", "components", result.components, "labels", {"opacity": 0.35}))
    if "residues" in extras:
        style = {"colormap": {1: "red", -1: "blue", None: "transparent"}, "opacity": 1}
        outputs.append(Output("residues", "residues", result.residues, "labels", style))
    return Presentation(outputs, {"period": result.period, "looks": result.looks}, _summarise(result))


def _summarise(result: UnwrapResult) -> str:
    valid = np.count_nonzero(np.isfinite(result.values))
    if not valid:
        return "No pixel is valid: check the mask, which must be painted over the data to keep."
    facts = ["Radians" if result.period == tau else f"Period {result.period:g}"]
    if result.looks is not None:
        facts.append(f"{result.looks:g} looks")
    if valid < result.values.size:
        facts.append(f"{100 - 100 * valid / result.values.size:.1f} % no-data")
    return ", ".join([*facts, f"{100 * np.count_nonzero(result.components) / valid:.1f} % reliable."])


class UnwrapWidget(MethodWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, Method(unwrap, UNWRAPPING, _HINTS, _EXTRAS, _present))

    def arguments(self) -> dict[str, Any]:
        """A stack is unwrapped in the plane that is on show, unless the user names the axes."""
        arguments, dims, ndim = super().arguments(), self._viewer.dims, self.form.source.ndim
        if ndim > 2:
            shown = [axis - (dims.ndim - ndim) for axis in dims.order if axis >= dims.ndim - ndim][-2:]
            arguments.setdefault("axes", tuple(sorted(shown)))
            flat = [name for name, value in arguments.items() if getattr(value, "ndim", ndim) < ndim]
            if flat and sorted(axis % ndim for axis in arguments["axes"]) != [ndim - 2, ndim - 1]:
                raise ValueError(
                    f"The {flat[0]} layer lies along the last two axes: unwrap in that plane, or use a stack."
                )
        return arguments
