"""A function's options as a form whose drop-downs follow the viewer's layers."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from napari_markov.core.checks import as_marks
from napari_markov.core.lazy import is_lazy
from napari_markov.core.options import Option, Painting, Picture, Scribbles
from napari_markov.layer_io import HEADER
from napari_markov.widgets.choosing import COHERENCE, PHASE, Hints, candidates, likely_companion, likely_source
from napari_markov.widgets.controls import Control, LayerControl, LayersControl, control_for, rich_tooltip
from napari_markov.widgets.fold import Fold
from napari_markov.widgets.layers import full_data, geometry_of, header_of, layers_in, lies_on, shape_of, with_axes

_PAINTS = {"cuts": "magenta", "reference": "white", "holes": "red"}  # none is in the results' colour maps


class Form(QWidget):
    """The first option is the source layer. The advanced ones are in `folded`, for the owner to place."""

    changed = Signal()  # by the user
    offered = Signal()  # the chosen layers may be others

    def __init__(self, viewer: Any, options: Mapping[str, tuple[Option, Any]], hints: Hints) -> None:
        super().__init__()
        self._viewer, self._hints = viewer, hints
        options = {name: entry for name, entry in options.items() if entry[0].label}
        self._defaults = {name: default for name, (_, default) in options.items()}
        self.controls = {name: control_for(name, *entry) for name, entry in options.items()}
        self._source, *self._companions = (c for c in self.controls.values() if isinstance(c, LayerControl))
        self._lists = [control for control in self.controls.values() if isinstance(control, LayersControl)]

        self._rows: dict[str, tuple[QFormLayout, QLabel]] = {}
        self._hidden: set[str] = set()
        advanced = QWidget()
        layouts = {False: QFormLayout(self), True: QFormLayout(advanced)}
        for layout in layouts.values():
            layout.setContentsMargins(0, 0, 0, 0)
        for control in self.controls.values():
            self._add_row(layouts[control.option.advanced], control)
        self.folded = Fold(advanced)

        events, refresh = viewer.layers.events, self._refresh
        emitters = events.inserted, events.removed, events.reordered, events.renamed
        for emitter in emitters:
            emitter.connect(refresh)
        self.destroyed.connect(lambda: [emitter.disconnect(refresh) for emitter in emitters])
        self._source.widget.changed.connect(self._offer_companions)
        for control in self.controls.values():
            if isinstance(control, LayerControl):
                control.widget.native.currentIndexChanged.connect(self._announce)
            else:
                control.widget.changed.connect(self._announce)
        self._refresh()

    @property
    def source(self) -> Layer:
        if self._source.value is None:
            grey = "" if getattr(self._source.option, "colour", False) else ", other than in colour,"
            raise ValueError(f"There is no image layer{grey} to take the {self._source.name} from: open one first.")
        return self._source.value

    def arguments(self) -> dict[str, Any]:
        """Those that differ from their defaults, the source first."""
        source = self.source
        values = {name: control.value for name, control in self.controls.items() if name not in self._hidden}
        for name, value in values.items():
            for layer in layers_in({name: value}):
                if not lies_on(layer, source):
                    raise ValueError(
                        f"The {name} layer {layer.name!r} does not lie on the pixels of {source.name!r}: "
                        "give it the same scale and position."
                    )
        return {name: value for name, value in values.items() if value != self._defaults[name]}

    def show_only(self, names: Collection[str]) -> None:
        """The other options are left out of the arguments too."""
        self._hidden = set(self.controls) - set(names)
        for name, (layout, label) in self._rows.items():
            layout.setRowVisible(label, name in names)

    def layers(self) -> list[Layer]:
        return layers_in({control.name: control.value for control in (self._source, *self._companions, *self._lists)})

    def keep_choices(self) -> None:
        """Work has begun on these layers, so new or renamed ones no longer take their place."""
        for control in (self._source, *self._companions):
            if control.value is not None:
                control.keep_choice()

    def spatial_ndim(self) -> int:
        """Of the source. For a method that takes channels or echoes, a first axis that is a stack is not counted."""
        source = self.source
        if "echo_times" in self.controls.keys() - self._hidden:
            return min(int(source.ndim), len(header_of(source).axes or range(3)))
        if "channel_axis" not in self.controls or source.rgb:
            return int(source.ndim)
        named = bool(self.controls["channel_axis"].widget.value.strip())
        return int(source.ndim) - (named or source.ndim > len(header_of(source).axes or range(3)))

    def paint(self, name: str) -> Labels | None:
        """Pick up the brush on this option's layer. One is made unless Labels on the source's grid are chosen."""
        control, source = self.controls[name], self._source.value
        if source is None:
            return None
        chosen, shape = control.value, shape_of(source)[-self.spatial_ndim() :]
        if chosen is not None and not (lies_on(chosen, source) and shape_of(chosen)[-2:] == shape[-2:]):
            chosen = None
        if not isinstance(chosen, Labels) or is_lazy(full_data(chosen)):
            has_classes = isinstance(control.option, Scribbles)
            marks = np.zeros(shape, np.uint8)
            if chosen is not None:
                data = np.asarray(full_data(chosen))
                marks = np.nan_to_num(data).astype(np.int32) if has_classes else as_marks(name, data).astype(np.uint8)
            grid = with_axes(geometry_of(source if chosen is None else chosen), marks.ndim)
            look = {"opacity": 0.5, "colormap": {0: "transparent", None: _PAINTS.get(name, "lime")}}
            chosen = self._viewer.add_labels(marks, name=name, **({"opacity": 1} if has_classes else look), **grid)
            if (header := header_of(source)).grid is not None:
                chosen.metadata[HEADER] = header.for_result(None)
            chosen.brush_size = max(2, max(shape) // 100) if has_classes else max(10, max(shape) // 40)
            control.widget.value = chosen
        self.keep_choices()
        self._viewer.layers.selection.active = chosen
        chosen.mode = "paint"
        return chosen

    def _add_row(self, layout: QFormLayout, control: Control) -> None:
        label = QLabel(control.option.label)
        label.setToolTip(control.native.toolTip())
        row = QHBoxLayout()
        row.addWidget(control.native, 1)
        if isinstance(control.option, Painting):
            button = QPushButton("Paint")
            button.setObjectName(f"paint {control.name}")
            button.setToolTip(rich_tooltip(f"Paint the {control.name}, on a new layer if none is chosen."))
            button.clicked.connect(lambda: self.paint(control.name))
            row.addWidget(button)
        layout.addRow(label, row)
        self._rows[control.name] = layout, label

    def _refresh(self) -> None:
        layers = candidates(self._viewer.layers, self._source.option)
        others = [self._hints[control.name] for control in self._companions if isinstance(control.option, Picture)]
        name, labels = self._source.name, "channel_axis" in self.controls
        others += [f"{PHASE}|{COHERENCE}"] * (name != "phase")
        self._source.offer(layers, likely_source(layers, self._hints[name], others, takes_cleaned=labels))
        self._offer_companions()

    def _offer_companions(self) -> None:
        for control in self._companions:
            layers, hint = candidates(self._viewer.layers, control.option), self._hints[control.name]
            control.offer(layers, likely_companion(layers, control.option, hint, self._source.value))
        for several in self._lists:
            layers = candidates(self._viewer.layers, several.option)
            several.offer([layer for layer in layers if layer is not self._source.value])
        self.offered.emit()

    def _announce(self, *_: object) -> None:
        self.offered.emit()
        self.changed.emit()
