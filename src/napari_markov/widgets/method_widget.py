"""What every method's widget shares: its form, running, progress, cancelling, errors and adding layers."""

import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Layer
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import (
    QCheckBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from napari_markov.api.method import SIZES, Method, Output
from napari_markov.core.compiling import Compilation
from napari_markov.core.describing import options_of
from napari_markov.core.job import Job
from napari_markov.core.options import Option
from napari_markov.files.scan import PixelSize
from napari_markov.widgets import storing
from napari_markov.widgets.choosing import Hints
from napari_markov.widgets.controls import rich_tooltip
from napari_markov.widgets.destination import Destination, console_call
from napari_markov.widgets.form import Form
from napari_markov.widgets.layers import full_data, header_of, is_large
from napari_markov.widgets.preview import Region, region_on_show
from napari_markov.widgets.task import Task
from napari_markov.widgets.work import Compute, Outcome, Style, Work, in_memory, into_stores, loading

_COMPILING = "Compiling in the background. This happens once after an install, and takes some seconds."
_PATIENCE = 0.2  # seconds; a bar for a shorter run would only flicker
_MIN_WIDTH, _EXTRAS_IN_A_ROW = 360, 3

# A widget with no parent would be left to Python's garbage collector. That may run on a worker thread,
# and taking a widget apart there crashes Qt. So each is held until Qt itself destroys it.
_living: set["MethodWidget"] = set()


class MethodWidget(QWidget):
    def __init__(
        self,
        viewer: Any,
        method: Method,
        compilation: Compilation,
        hints: Hints,
        style: Style,
        previews: bool = False,
        options: Mapping[str, tuple[Option, Any]] | None = None,
    ) -> None:
        super().__init__()
        _living.add(self)
        self.destroyed.connect(lambda: _living.discard(self))
        self._viewer, self._method, self._style = viewer, method, style
        self._task: Task | None = None
        self._started = 0.0
        self._disposal = QTimer(self)
        self._disposal.timeout.connect(self.deleteLater)
        self._optional = [extra for extra in method.extras if not extra.table]
        self.form = Form(viewer, options or options_of(method.function), hints)
        self.extras = {extra.title: QCheckBox(extra.title) for extra in self._optional}
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.preview_button = QPushButton("Preview")
        self._previews: list[Layer] = []
        self._results: list[Layer] = []  # of the run that the status is of
        self.progress_bar, self.status = QProgressBar(), QLabel()
        self._lay_out()
        self._always_previews = previews
        self.form.offered.connect(self._offer_preview)
        self.form.offered.connect(self._check_results)
        self._offer_preview()
        self.preview_button.clicked.connect(lambda: self._run(preview=True))
        self.run_button.clicked.connect(lambda: self._run(preview=False))
        self.cancel_button.clicked.connect(self._cancel)
        self._look_idle()
        self._compile(compilation)

    def arguments(self) -> dict[str, Any]:
        """The function's arguments, with layers in place of arrays."""
        return self._method.arguments(self.form.arguments(), header_of(self.form.source), self._wanted_extras())

    def changeEvent(self, event: QEvent | None) -> None:
        """napari closes a widget by leaving it without a parent. Unless it gets another at once, it ends here."""
        if event is not None and event.type() == QEvent.Type.ParentChange:
            if self.parentWidget() is None:
                self._cancel()
                self._disposal.start(0)
            else:
                self._disposal.stop()
        super().changeEvent(event)

    def _compile(self, compilation: Compilation) -> None:
        """In the background, while the user looks at the form."""
        self._compilation = compilation
        if not compilation.is_done():
            self._say(_COMPILING)
            Task(
                self,
                lambda report: compilation.finish(Job(None, report)),
                lambda _: None,
                partial(self._compiled, compilation),
            )

    def _lay_out(self) -> None:
        self._boxes, buttons, content = QGridLayout(), QHBoxLayout(), QWidget()
        for extra in self._optional:
            self.extras[extra.title].setToolTip(rich_tooltip(f"Also add this layer. {extra.help}"))
        self.run_button.setToolTip("Add the result as new layers.")
        self.cancel_button.setToolTip("Stop, and add nothing.")
        self.preview_button.setToolTip("Try the settings on the middle of what is on show. The next run replaces it.")
        buttons.addWidget(self.preview_button, 1)
        buttons.addWidget(self.run_button, 2)
        buttons.addWidget(self.cancel_button, 1)
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)  # it quotes the names of layers
        self._column = column = QVBoxLayout(content)
        column.addWidget(self.form)
        column.addLayout(self._boxes)
        column.addLayout(buttons)
        for widget in (self.progress_bar, self.status, self.form.folded):
            column.addWidget(widget)
        column.addStretch()
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QScrollArea.Shape.NoFrame)
        scroll.setWidget(content)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scroll)
        self.setMinimumWidth(_MIN_WIDTH)
        self._offer_extras()

    def _offer_extras(self) -> None:
        """Those of the present method, with no gaps."""
        offered = [extra.title for extra in self._method.extras if extra.title in self.extras]
        for title, box in self.extras.items():
            self._boxes.addWidget(box, *divmod(offered.index(title) if title in offered else 0, _EXTRAS_IN_A_ROW))
            box.setVisible(title in offered)

    def _offer_preview(self) -> None:
        source = next(iter(self.form.layers()), None)
        self.preview_button.setVisible(self._always_previews or (source is not None and is_large(source)))

    def _check_results(self) -> None:
        if self._results and not any(layer in self._viewer.layers for layer in self._results):
            self._results = []
            if self._task is None:
                self._clear_report()

    def _clear_report(self) -> None:
        """What it says is of layers that have gone."""
        self._say("")

    def _add_below(self, above: QWidget, widget: QWidget) -> None:
        self._column.insertWidget(self._column.indexOf(above) + 1, widget)

    def _run(self, preview: bool = False, quietly: bool = False) -> None:
        """A quiet run looks busy only if it takes long."""
        try:
            arguments, source = self.arguments(), self.form.source
            region = self._region(arguments) if preview else None
            stores = self._stores() if not preview and self._method.takes_chunks and is_large(source) else None
        except ValueError as error:
            self._say(str(error), failed=True)
            return
        if stores == {}:
            return
        arrays = self._arrays(arguments, region)
        work = self._work(arrays, preview, stores)
        call = console_call(self._method.function.__name__, arguments)
        finish = partial(self._finish, Destination(source, call, region, arguments.get("seeds")))
        self._task, self._started = Task(self, work, self._show_progress, finish), time.perf_counter()
        if not quietly:
            self._look_busy()

    def _region(self, arguments: Mapping[str, Any]) -> Region:
        return region_on_show(self._viewer, self.form.source, arguments.get("axes"))

    def _stores(self) -> dict[Output, Path]:
        """Empty if the user declines."""
        outputs = self._method.outputs([*self._wanted_extras(), SIZES.title])
        chosen = storing.ask_for_store(self, f"{self.form.source.name} {outputs[0].title}.zarr")
        return storing.stores_for(chosen, outputs) if chosen else {}

    def _arrays(self, arguments: Mapping[str, Any], region: Region | None) -> dict[str, Any]:
        def data(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(data, value))
            return full_data(value) if isinstance(value, Layer) else value

        return {name: data(value) if region is None else region.cut(value) for name, value in arguments.items()}

    def _pixel_size(self) -> PixelSize | None:
        return None

    def _computation(self) -> Compute:
        function = self._method.function
        return lambda arrays, report: function(**arrays, progress=report)

    def _work(self, arrays: dict[str, Any], preview: bool, stores: dict[Output, Path] | None) -> Work:
        source, size = self.form.source, self._pixel_size()
        if stores is not None:
            return into_stores(self._method.function, arrays, stores, header_of(source), self._style, size)
        compute = loading(self._computation()) if preview or not is_large(source) else self._computation()
        outputs = self._method.outputs([*self._wanted_extras(), *[SIZES.title] * (not preview)])
        return in_memory(compute, arrays, outputs, self._style, size)

    def _show(self, destination: Destination, outcome: Outcome) -> list[Layer]:
        for stale in self._previews:
            if stale in self._viewer.layers:
                self._viewer.layers.remove(stale)
        added = [destination.add(self._viewer, outcome.result, output, style) for output, style in outcome.layers]
        self._previews = added if destination.is_preview else []
        # So that saving the selection saves the main result.
        outputs = [output for output, _ in outcome.layers]
        self._viewer.layers.selection.active = dict(zip(outputs, added, strict=True)).get(self._method.main, added[-1])
        return added

    def _wanted_extras(self) -> list[str]:
        """Those that are ticked, and those for whose sake an option was filled in."""
        given = self.form.arguments() if any(extra.needs for extra in self._optional) else {}
        return [extra.title for extra in self._optional if self.extras[extra.title].isChecked() or extra.needs in given]

    def _cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()

    def _finish(self, destination: Destination, outcome: Future[Outcome]) -> None:
        self._task = None
        self._look_idle()
        if outcome.cancelled():
            self._say("Cancelled.")
        elif (error := outcome.exception()) is not None:
            self._say(str(error) or type(error).__name__, failed=True)
            if not isinstance(error, ValueError | TypeError | MemoryError):  # our fault, so the traceback is of use
                notification_manager.receive_error(type(error), error, error.__traceback__)
        else:
            self._results = []
            self._say(f"Done in {time.perf_counter() - self._started:.2f} s. {outcome.result().summary}")
            self._results = self._show(destination, outcome.result())

    def _compiled(self, compilation: Compilation, _: Future[None]) -> None:
        if self.status.text() == _COMPILING and compilation is self._compilation:
            self._say("Running." if self._task else "Ready.")

    def _look_busy(self) -> None:
        self._say("Running." if self._compilation.is_done() else _COMPILING)
        self._enable_buttons(idle=False)

    def _look_idle(self) -> None:
        self.progress_bar.hide()
        self._enable_buttons(idle=True)

    def _enable_buttons(self, idle: bool) -> None:
        self.run_button.setEnabled(idle)
        self.preview_button.setEnabled(idle)
        self.cancel_button.setEnabled(not idle)

    def _show_progress(self, fraction: float) -> None:
        self.progress_bar.setValue(round(100 * fraction))
        if self.progress_bar.isHidden() and time.perf_counter() - self._started > _PATIENCE:
            self._look_busy()
            self.progress_bar.show()

    def _say(self, text: str, failed: bool = False) -> None:
        self.status.setText(text)
        self.status.setStyleSheet("color: #e5533d" if failed else "")
