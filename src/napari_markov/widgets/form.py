"""A function's options as a form whose drop-downs follow the viewer's layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QPushButton, QWidget
from superqt import QCollapsible

from napari_markov.core.checks import as_marks
from napari_markov.core.options import Painting, Picture, options_of
from napari_markov.layer_io import HEADER
from napari_markov.widgets.choosing import Hints, candidates, likely_companion, likely_source
from napari_markov.widgets.controls import Control, LayerControl, control_for, rich_tooltip
from napari_markov.widgets.layers import full_data, geometry_of, header_of, lies_on, shape_of


class Form(QWidget):
    """The first option is the source layer. The advanced ones are in `folded`, for the owner to place."""

    def __init__(self, viewer: Any, function: Callable[..., Any], hints: Hints) -> None:
        super().__init__()
        self._viewer, self._hints = viewer, hints
        options = {name: entry for name, entry in options_of(function).items() if entry[0].label}
        self._defaults = {name: default for name, (_, default) in options.items()}
        self.controls = {name: control_for(name, *entry) for name, entry in options.items()}
        self._source, *self._companions = (c for c in self.controls.values() if isinstance(c, LayerControl))

        advanced = QWidget()
        layouts = {False: QFormLayout(self), True: QFormLayout(advanced)}
        for layout in layouts.values():
            layout.setContentsMargins(0, 0, 0, 0)
        for control in self.controls.values():
            self._add_row(layouts[control.option.advanced], control)
        self.folded = QCollapsible("More options")
        self.folded.addWidget(advanced)

        events, refresh = viewer.layers.events, self._refresh
        emitters = events.inserted, events.removed, events.reordered, events.renamed
        for emitter in emitters:
            emitter.connect(refresh)
        self.destroyed.connect(lambda: [emitter.disconnect(refresh) for emitter in emitters])
        self._source.widget.changed.connect(self._offer_companions)
        self._refresh()

    @property
    def source(self) -> Layer:
        if self._source.value is None:
            raise ValueError(
                f"There is no image layer, other than in colour, to take the {self._source.name} from: open one first."
            )
        return self._source.value

    def arguments(self) -> dict[str, Any]:
        """Those that differ from their defaults, the source first."""
        source = self.source
        for control in self._companions:
            layer = control.value
            if layer is not None and not lies_on(layer, source):
                raise ValueError(
                    f"The {control.name} layer {layer.name!r} does not lie on the pixels of {source.name!r}: "
                    "give it the same scale and position."
                )
        values = {name: control.value for name, control in self.controls.items()}
        return {name: value for name, value in values.items() if value != self._defaults[name]}

    def _add_row(self, layout: QFormLayout, control: Control) -> None:
        label = QLabel(control.option.label)
        label.setToolTip(control.native.toolTip())
        row = QHBoxLayout()
        row.addWidget(control.native, 1)
        if isinstance(control.option, Painting):
            button = QPushButton("Paint")
            button.setObjectName(f"paint {control.name}")
            button.setToolTip(rich_tooltip(f"Paint the {control.name}, on a new layer if none is chosen."))
            button.clicked.connect(partial(self._paint, control))
            row.addWidget(button)
        layout.addRow(label, row)

    def _paint(self, control: Control, *_: object) -> None:
        source = self._source.value
        if source is None:
            return
        chosen = control.value
        if not isinstance(chosen, Labels):
            shape = shape_of(source)
            marks = np.zeros(shape, bool) if chosen is None else as_marks(control.name, full_data(chosen))
            grid = geometry_of(source if chosen is None else chosen)
            layer = self._viewer.add_labels(marks.astype(np.uint8), name=control.name, opacity=0.4, **grid)
            if (header := header_of(source)).grid is not None:
                layer.metadata[HEADER] = header.for_result(None)
            layer.brush_size = max(10, max(shape) // 40)
            control.widget.value = layer
        self._viewer.layers.selection.active = control.value
        control.value.mode = "paint"

    def _refresh(self) -> None:
        layers = candidates(self._viewer.layers, self._source.option)
        others = (self._hints[control.name] for control in self._companions if isinstance(control.option, Picture))
        self._source.offer(layers, likely_source(layers, self._hints[self._source.name], others))
        self._offer_companions()

    def _offer_companions(self) -> None:
        for control in self._companions:
            layers, hint = candidates(self._viewer.layers, control.option), self._hints[control.name]
            control.offer(layers, likely_companion(layers, control.option, hint, self._source.value))
