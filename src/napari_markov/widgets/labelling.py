"""What the widgets that label share: channels, voxel sizes and the table of classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Labels, Layer

from napari_markov.api.method import Method
from napari_markov.core.compiling import Compilation
from napari_markov.core.stacks import axis_numbers
from napari_markov.files.scan import PixelSize
from napari_markov.widgets.choosing import Hints
from napari_markov.widgets.destination import Destination
from napari_markov.widgets.layers import pixel_size_of, shape_of, world_steps
from napari_markov.widgets.method_widget import MethodWidget
from napari_markov.widgets.preview import Region, region_on_show
from napari_markov.widgets.size_table import SizeTable
from napari_markov.widgets.work import Outcome, Style


class LabellingWidget(MethodWidget):
    def __init__(self, viewer: Any, method: Method, compilation: Compilation, hints: Hints, style: Style) -> None:
        super().__init__(viewer, method, compilation, hints, style)
        self.size_table = SizeTable()
        self._named: Any = None  # the layers whose classes the names in the table are of
        self.size_table.failed.connect(lambda message: MethodWidget._say(self, message, failed=True))
        self._add_below(self.status, self.size_table)

    def arguments(self) -> dict[str, Any]:
        """Colour, or a first axis that is a stack, holds the channels. The layer's scale is the spacing."""
        arguments, source = super().arguments(), self.form.source
        given = arguments.pop("channel_axis", None)
        if given is not None and not source.rgb and axis_numbers("channel axis", given, shape_of(source)) != (0,):
            raise ValueError(
                "A layer's channels must lie along its first axis: set the channel axis to 0, or clear it."
            )
        count = self.form.spatial_ndim()
        if source.rgb or count < source.ndim:
            arguments["channel_axis"] = -1 if source.rgb else 0
        spacing = tuple(float(f"{side:.9g}") for side in np.linalg.norm(world_steps(source, count), axis=1))
        arguments.pop("spacing", None)
        return arguments | ({"spacing": spacing} if len(set(spacing)) > 1 else {})

    def _arrays(self, arguments: Mapping[str, Any], region: Region | None) -> dict[str, Any]:
        """napari makes a new Labels layer as large as all the channels. Paint on any of them counts."""
        arrays, count = super()._arrays(arguments, region), self.form.spatial_ndim()
        for name, layer in arguments.items():
            if isinstance(layer, Labels) and layer.ndim == count + 1 == self.form.source.ndim:
                arrays[name] = np.max(arrays[name], axis=0)
        return arrays

    def _region(self, arguments: Mapping[str, Any]) -> Region:
        source = self.form.source
        return region_on_show(self._viewer, source, None, whole=source.ndim - self.form.spatial_ndim())

    def _pixel_size(self) -> PixelSize | None:
        return pixel_size_of(self.form.source, self.form.spatial_ndim())

    def _say(self, text: str, failed: bool = False) -> None:
        super()._say(text, failed)
        if failed:
            self.size_table.hide()  # its figures are of other inputs

    def _clear_report(self) -> None:
        super()._clear_report()
        self.size_table.hide()

    def _show(self, destination: Destination, outcome: Outcome) -> list[Layer]:
        layers = self._place(destination, outcome)
        (labels,) = (layer for layer in layers if isinstance(layer, Labels))
        if destination.inputs != self._named:
            self._named, self.size_table.names = destination.inputs, {}
        if outcome.sizes is None:
            self.size_table.hide()
        else:
            self.size_table.fill(
                outcome.sizes, list(labels.colormap.map(np.array(outcome.sizes.classes, labels.dtype)))
            )
        return layers

    def _place(self, destination: Destination, outcome: Outcome) -> list[Layer]:
        return super()._show(destination, outcome)
