"""The widget "Unwrap phase"."""

from typing import Any

import napari

from napari_markov.api.method import Output
from napari_markov.api.unwrap import UNWRAP
from napari_markov.layer_io.contrast import contrast_limits
from napari_markov.unwrapping.compilation import UNWRAPPING
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.widgets.method_widget import MethodWidget

_HINTS = {
    "phase": "pha|phase|ph|wrapped|interferogram|ifg|int|diff",
    "coherence": "coh|coherence|corr?|correlation|cc",
    "magnitude": "mag|magnitude|amp|amplitude",
    "mask": "mask",
    "cuts": "cuts?|faults?",
    "reference": "ref|reference",
}


def _style(output: Output, result: UnwrapResult) -> dict[str, Any]:
    match output.title:
        case "confidence":
            return {"colormap": "gray", "contrast_limits": (0, 1)}
        case "components":
            return {"opacity": 0.35}
        case "residues":
            return {"colormap": {1: "red", -1: "blue", None: "transparent"}, "opacity": 1}
        case "displacement":
            largest = max(map(abs, _reliable_range(output, result)))
            return {"colormap": "coolwarm", "contrast_limits": (-largest, largest)}
    return {"colormap": "turbo", "contrast_limits": _reliable_range(output, result)}


def _reliable_range(output: Output, result: UnwrapResult) -> tuple[float, float]:
    """Air and water wander over many cycles, and would leave no contrast for the rest."""
    data, reliable = getattr(result, output.attribute), result.components > 0
    return contrast_limits(data[reliable] if reliable.any() else data)


class UnwrapWidget(MethodWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, UNWRAP, UNWRAPPING, _HINTS, _style)

    def arguments(self) -> dict[str, Any]:
        """Unless the user or the file names the axes, a stack is unwrapped in the plane that is on show."""
        arguments, dims, ndim = super().arguments(), self._viewer.dims, self.form.source.ndim
        if ndim > 2:
            shown = [axis - (dims.ndim - ndim) for axis in dims.order if axis >= dims.ndim - ndim][-2:]
            axes = sorted(axis % ndim for axis in arguments.setdefault("axes", tuple(sorted(shown))))
            for name, layer in arguments.items():
                if getattr(layer, "ndim", ndim) < ndim and axes != list(range(ndim - layer.ndim, ndim)):
                    raise ValueError(
                        f"The {name} layer lies along the last {layer.ndim} axes, not the image axes {axes}."
                    )
        return arguments
