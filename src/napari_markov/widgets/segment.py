"""The widget "Segment from scribbles"."""

import threading
from concurrent.futures import CancelledError, Future
from typing import Any

import napari
import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import label_colormap
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QWidget

from napari_markov.api.channels import scene_of
from napari_markov.api.method import Output
from napari_markov.api.segment import SEGMENT, WORKING_BYTES, apply_strokes, model_of, segment, strokes_on
from napari_markov.core.describing import options_of
from napari_markov.core.job import start_job
from napari_markov.segmentation.compilation import SEGMENTING
from napari_markov.segmentation.result import SegmentResult
from napari_markov.widgets.controls import rich_tooltip
from napari_markov.widgets.destination import Destination
from napari_markov.widgets.labelling import LabellingWidget
from napari_markov.widgets.layers import is_large, layers_in
from napari_markov.widgets.live import Memo, OwnLayers, Watch, fingerprint
from napari_markov.widgets.task import Report
from napari_markov.widgets.work import Compute, Outcome

_HINTS = {"image": "image", "seeds": "seeds?|scribbles?|strokes?", "mask": "mask"}
_DEFAULTS = {name: default for name, (_, default) in options_of(segment).items()}
_LIVE = "Follow every stroke and setting, in one result layer. Without it, each Run adds new layers."
_LABEL_COLOURS = label_colormap()
_GLOW = {"colors": [(1, 0.9, 0, 0), (1, 0.9, 0, 0.85)], "name": "uncertainty"}  # clear where the label is certain


def _style(output: Output, _: SegmentResult) -> dict[str, Any]:
    if output.labels:
        return {"opacity": 0.4}
    return {"colormap": _GLOW if output.title == "uncertainty" else "gray", "contrast_limits": (0, 1)}


class SegmentWidget(LabellingWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, SEGMENT, SEGMENTING, _HINTS, _style)
        self.live, self.new_class_button = QCheckBox("live"), QPushButton("New class")
        self._model, self._own, self._superseded = Memo(), OwnLayers(napari_viewer), threading.Event()
        self._requested: Any = None
        self._soon = QTimer(self)  # one stroke raises several events
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._update)
        self._watch = watch = Watch(self._layer_changed)
        self.destroyed.connect(lambda: watch.follow([]))

        row = QHBoxLayout(tools := QWidget())
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.live)
        row.addWidget(self.new_class_button)
        self._add_below(self.form, tools)
        self.live.setChecked(True)
        self.live.setToolTip(rich_tooltip(_LIVE))
        self.new_class_button.setToolTip(
            rich_tooltip("Paint with a new label. Click a row of the table for an old one.")
        )
        self.new_class_button.clicked.connect(lambda: self._paint(None))
        self.size_table.picked.connect(self._paint)
        self.live.toggled.connect(self._toggle_live)
        for signal in (self.form.changed, *(box.toggled for box in self.extras.values())):
            signal.connect(self._changed)
        self.form.offered.connect(self._follow)
        self._follow()
        self._requested = self._request()

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        if arguments["seeds"] is None:
            raise ValueError("There are no seeds: choose a layer, or press Paint and make a stroke on each class.")
        return arguments

    def _paint(self, label: int | None) -> None:
        if (seeds := self.form.paint("seeds")) is not None:
            seeds.selected_label = label or min(int(np.max(seeds.data)) + 1, np.iinfo(seeds.dtype).max)

    def _follow(self) -> None:
        layers = self.form.layers()
        self._watch.follow(layers)
        self.live.setEnabled(not layers or not is_large(layers[0]))

    def _toggle_live(self) -> None:
        self._own.forget()
        self._requested = None
        self._changed()

    def _layer_changed(self, certainly: bool) -> None:
        if certainly:
            self._requested = None
        self._changed()

    def _changed(self) -> None:
        if self.live.isChecked() and self.live.isEnabled():
            self._soon.start(0)

    def _request(self) -> Any:
        """The settings and the paint, to tell a change from a mere redraw."""
        try:
            arguments = self.arguments()
        except ValueError as error:
            return str(error)
        contents = [fingerprint(layer.data) for layer in layers_in(arguments) if isinstance(layer, Labels)]
        return arguments, contents, self._wanted_extras()

    def _update(self) -> None:
        if self.live.isChecked() and self.live.isEnabled() and self._request() != self._requested:
            self.form.keep_choices()
            self._run(quietly=True)

    def _run(self, preview: bool = False, quietly: bool = False) -> None:
        """One at a time, so that the model that a superseded run was making is not lost."""
        if self._task is None:
            self._requested, self._superseded = self._request(), threading.Event()
            super()._run(preview, quietly)
        else:
            self._superseded.set()
            if not quietly:
                self._look_busy()

    def _computation(self) -> Compute:
        memo, superseded = self._model, self._superseded

        def compute(arrays: dict[str, Any], report: Report) -> SegmentResult:
            given = _DEFAULTS | arrays
            seeds, workers = given.pop("seeds"), given.pop("workers")

            def unless_superseded(fraction: float) -> None:
                if superseded.is_set():
                    raise CancelledError
                report((1 + fraction) / 2)

            of_scene = {name: given[name] for name in ("image", "channels", "channel_axis", "mask", "spacing")}
            scene = scene_of(**of_scene, bytes_a_voxel=WORKING_BYTES)
            strokes = strokes_on(scene, seeds)
            with start_job(workers, lambda fraction: report(fraction / 2)) as job:
                key = fingerprint(list(given.values()))
                model = memo.get(key, lambda: model_of(scene, given["method"], given["layers"], given["nodes"], job))
            with start_job(workers, unless_superseded) as job:
                return apply_strokes(scene, model, strokes, job)

        return compute

    def _finish(self, destination: Destination, outcome: Future[Outcome]) -> None:
        if self._superseded.is_set() and not outcome.cancelled():
            self._task = None
            self._run(quietly=True)
            if self._task is None:
                self._look_idle()
        else:
            if not outcome.cancelled() and outcome.exception() is not None:
                self._own.blank(destination)
            super()._finish(destination, outcome)

    def _place(self, destination: Destination, outcome: Outcome) -> list[Layer]:
        """Under the strokes and in their colours, with the brush left in the user's hand."""
        layers, seeds = self._viewer.layers, self.form.controls["seeds"].value
        active = layers.selection.active
        if not self.live.isChecked():
            self._own.forget()
        colours = seeds.colormap if isinstance(seeds, Labels) else _LABEL_COLOURS
        own = {"colormap": colours.model_copy(update={"use_selection": False})}
        styled = [(output, style | own if output.labels else style) for output, style in outcome.layers]
        if self.live.isEnabled():
            placed = [self._own.put(destination, outcome.result, output, style) for output, style in styled]
            self._own.drop_all_but(placed)
        else:
            placed = super()._place(destination, outcome._replace(layers=styled))
        if active is not None and layers.selection.active is not active:
            layers.selection.active = active
        return placed
