"""The widget "Unwrap phase"."""

from collections.abc import Mapping
from typing import Any, cast

import napari
import numpy as np
from napari.layers import Layer

from napari_markov.api.echoes import FIELDMAP
from napari_markov.api.method import Output
from napari_markov.api.unwrap import UNWRAP
from napari_markov.core.describing import options_of
from napari_markov.core.options import Choice, Option, Pictures
from napari_markov.files.names import echo_order
from napari_markov.layer_io.contrast import contrast_limits
from napari_markov.unwrapping.compilation import UNWRAPPING
from napari_markov.unwrapping.volumes.compilation import VOLUMES as VOLUMES_COMPILATION
from napari_markov.widgets.choosing import COHERENCE, PHASE
from napari_markov.widgets.controls import LayersControl
from napari_markov.widgets.layers import header_of, layers_in, shape_of
from napari_markov.widgets.method_widget import MethodWidget
from napari_markov.widgets.phase_kinds import (
    DIFFERENCE,
    ECHOES,
    IMAGES,
    KINDS,
    VOLUMES,
    kind_of,
    other_echoes,
    spacing_of,
)
from napari_markov.widgets.preview import Region, region_on_show

_HINTS = {
    "phase": PHASE,
    "coherence": COHERENCE,
    "magnitude": "mag|magnitude|amp|amplitude",
    "mask": "mask",
    "cuts": "cuts?|faults?",
    "reference": "ref|reference",
}
_SHADE = {"colors": [(0, 0, 0, 1), (0, 0, 0, 0)], "name": "confidence"}  # clear where the result is certain
_KIND = Choice(
    "Set from what the layer says of itself. Images are unwrapped one by one, as interferograms must be. Echoes and a "
    "phase difference also give a field map in Hz.",
    "treat as",
    choices=KINDS,
)
_MORE = {
    "phase": Pictures(
        "Echoes that are layers of their own. Without times in their files or numbers in their names, the phase "
        "is the first, and these follow as ticked.",
        "other echoes",
    ),
    "magnitude": Pictures(
        "One for each of the other echoes. With none, the first serves them all.", "their magnitudes"
    ),
}


def _options() -> dict[str, tuple[Option, Any]]:
    """Those of `unwrap`, with the rows for echoes among them."""
    own = options_of(UNWRAP.function)
    first = {
        "phase": own["phase"],
        "kind": (_KIND, IMAGES),
        "more phase": (_MORE["phase"], None),
        "echo_times": (options_of(FIELDMAP.function)["echo_times"][0], None),
        "coherence": own["coherence"],
        "magnitude": own["magnitude"],
        "more magnitude": (_MORE["magnitude"], None),
    }
    return first | own


def _style(output: Output, result: Any) -> dict[str, Any]:
    match output.title:
        case "confidence":
            return {"colormap": _SHADE, "contrast_limits": (0, 1)}
        case "components":
            return {"opacity": 0.35}
        case "residues":
            return {"colormap": {1: "red", -1: "blue", None: "transparent"}, "opacity": 1}
        case "displacement" | "fieldmap":
            largest = max(map(abs, _reliable_range(output, result)))
            return {"colormap": "coolwarm", "contrast_limits": (-largest, largest)}
    return {"colormap": "turbo", "contrast_limits": _reliable_range(output, result)}


def _reliable_range(output: Output, result: Any) -> tuple[float, float]:
    """Air and water wander over many cycles, and would leave no contrast for the rest."""
    data, components = getattr(result, output.attribute), getattr(result, "components", np.zeros(1))
    return contrast_limits(data[..., components > 0] if components.any() else data)


class UnwrapWidget(MethodWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, UNWRAP, UNWRAPPING, _HINTS, _style, options=_options())
        self._kind = self.form.controls["kind"].widget
        self._guessed: tuple[Layer, str] | None = None
        self._suggested: dict[str, list[Layer]] = {}
        self._seen: dict[str, tuple[Layer | None, set[Layer]]] = {}
        self._kind.changed.connect(self._show_rows)
        self.form.offered.connect(self._follow_layers)
        self._follow_layers()
        self._show_rows()

    def arguments(self) -> dict[str, Any]:
        given, kind, source = self.form.arguments(), self._kind.value, self.form.source
        given.pop("kind", None)
        others = {name: given.pop(f"more {name}", []) for name in _MORE}
        layers = {name: list(dict.fromkeys([given[name], *others[name]])) for name in _MORE if name in given}
        if len(layers["phase"]) > 1:
            return self._separate_echoes(given, layers)
        if kind in (ECHOES, DIFFERENCE):
            given["echo_axis"] = 0 if kind == ECHOES else None
        if kind == ECHOES and len(layers.get("magnitude", ())) > 1:
            given["magnitude"] = layers["magnitude"]
        axes = self._spatial_axes(given, source.ndim - (kind == ECHOES))
        return self._completed(given, axes)

    def _separate_echoes(self, given: dict[str, Any], layers: Mapping[str, list[Layer]]) -> dict[str, Any]:
        """In order of time, where their files or their names give it."""
        source = self.form.source
        for layer in layers_in(layers):
            if shape_of(layer) != shape_of(source):
                raise ValueError(f"{layer.name!r} has shape {shape_of(layer)}, unlike the phase's {shape_of(source)}.")
        for name, several in layers.items():
            if all(len(header_of(layer).echo_times) == 1 for layer in several):
                several.sort(key=lambda layer: header_of(layer).echo_times)
                if name == "phase":
                    given.setdefault("echo_times", tuple(header_of(layer).echo_times[0] for layer in several))
            else:
                order = echo_order([layer.name for layer in several], given.get("echo_times"))
                several[:] = [several[place] for place in order]
            given[name] = several if len(several) > 1 else several[0]
        if len(layers.get("magnitude", [source])) not in (1, len(layers["phase"])):
            raise ValueError("Tick a magnitude for each of the other echoes, or for none of them.")
        arguments = self._completed(given | {"echo_axis": 0}, self._spatial_axes(given, source.ndim))
        return arguments | {"axes": tuple(axis + 1 for axis in arguments["axes"])}

    def _spatial_axes(self, given: Mapping[str, Any], available: int) -> tuple[int, ...]:
        """Unless the user or the file names them, a stack of images is unwrapped in the plane that is on show."""
        source, dims, kind = self.form.source, self._viewer.dims, self._kind.value
        own, extra = header_of(source).axes, dims.ndim - source.ndim
        if "axes" in given:
            return tuple(sorted(axis % source.ndim for axis in given["axes"]))
        if kind == IMAGES and len(own or ()) != 2:
            return tuple(sorted([axis - extra for axis in dims.order if axis >= extra][-2:]))
        if kind == VOLUMES and source.ndim < 3:
            raise ValueError(f"{source.name!r} is one image, not a volume: treat it as {IMAGES}.")
        count = 3 if kind == VOLUMES else min(len(own or range(3)), available)
        if count < 2:
            raise ValueError(f"{source.name!r} is one echo: tick the other echoes, or treat it as a {DIFFERENCE}.")
        return tuple(range(source.ndim - count, source.ndim))

    def _completed(self, given: dict[str, Any], axes: tuple[int, ...]) -> dict[str, Any]:
        source = self.form.source
        for name, layer in given.items():
            ndim = getattr(layer, "ndim", source.ndim)
            if ndim < source.ndim and not set(axes) <= set(range(source.ndim - ndim, source.ndim)):
                raise ValueError(f"The {name} layer lies along the last {ndim} axes, not the image axes {list(axes)}.")
        if source.ndim > 2 or self._method is FIELDMAP:
            given.setdefault("axes", axes)
        if len(axes) == 3 and (spacing := spacing_of(source, axes)) is not None:
            given.setdefault("spacing", spacing)
        return self._method.arguments(given, header_of(source), self._wanted_extras())

    def _region(self, arguments: Mapping[str, Any]) -> Region:
        axes, is_list = arguments.get("axes"), isinstance(arguments["phase"], list)
        whole = int(self._kind.value == ECHOES and not is_list)
        return region_on_show(self._viewer, self.form.source, axes and tuple(axis - is_list for axis in axes), whole)

    def _wanted_extras(self) -> list[str]:
        return super()._wanted_extras() + ["unwrapped"] * (self._method is FIELDMAP)

    def _follow_layers(self) -> None:
        """What the user chose stands until the layers say something new."""
        controls, source = self.form.controls, self.form.controls["phase"].value
        if source is None:
            return
        for name in _MORE:
            # A new name says nothing new of a layer.
            seen = controls[name].value, set(self._viewer.layers)
            if seen == self._seen.get(name):
                continue
            kept = self._suggested.get(name, []) if seen[0] is self._seen.get(name, (None,))[0] else []
            self._seen[name] = seen
            found = other_echoes(controls[name].value, self._viewer.layers)
            others = list(dict.fromkeys([*(layer for layer in kept if layer in seen[1]), *found]))
            if others != self._suggested.get(name, []):
                self._suggested[name] = others
                cast(LayersControl, controls[f"more {name}"]).tick(others)
        guess = kind_of(
            source, bool(self._suggested.get("phase")), controls["coherence"].value, controls["magnitude"].value
        )
        if (source, guess) != self._guessed:
            if header_of(source).echo_times and (self._guessed is None or source is not self._guessed[0]):
                controls["echo_times"].widget.value = ""  # they were typed for another scan
            self._guessed = source, guess
            self._kind.value = guess

    def _show_rows(self) -> None:
        kind = self._kind.value
        self._method = FIELDMAP if kind in (ECHOES, DIFFERENCE) else UNWRAP
        shown = {*options_of(self._method.function), "kind", *[f"more {name}" for name in _MORE if kind == ECHOES]}
        self.form.show_only(shown)
        self._offer_extras()
        if kind != IMAGES and self._compilation is not VOLUMES_COMPILATION:
            self._compile(VOLUMES_COMPILATION)
