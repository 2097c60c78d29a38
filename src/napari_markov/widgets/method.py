"""What every method's widget shares: its form, running, progress, cancelling, errors and adding layers."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from napari.layers import Layer
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QProgressBar, QPushButton, QScrollArea, QVBoxLayout, QWidget

from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.widgets.choosing import Hints
from napari_markov.widgets.controls import rich_tooltip
from napari_markov.widgets.form import Form
from napari_markov.widgets.layers import Destination, Output, console_call, full_data
from napari_markov.widgets.task import Report, Task

_COMPILING = "Compiling in the background. This happens once after an install, and takes some seconds."
_MIN_WIDTH = 360

# A widget with no parent would be left to Python's garbage collector. That may run on a worker thread,
# and taking a widget apart there crashes Qt. So each is held until Qt itself destroys it.
_living: set["MethodWidget"] = set()


@dataclass(frozen=True)
class Presentation:
    outputs: list[Output]  # from the bottom layer up
    found: dict[str, Any]  # what the method estimated, for the layers' metadata
    summary: str


@dataclass(frozen=True)
class Method:
    function: Callable[..., Any]
    compilation: Compilation
    hints: Hints
    extras: Mapping[str, str]  # optional outputs, and their tooltips
    present: Callable[[Any, set[str]], Presentation]  # from a result and the extras wanted; runs off the GUI thread


class MethodWidget(QWidget):
    def __init__(self, viewer: Any, method: Method) -> None:
        super().__init__()
        _living.add(self)
        self.destroyed.connect(lambda: _living.discard(self))
        self._viewer, self._method = viewer, method
        self._task: Task | None = None
        self._disposal = QTimer(self)
        self._disposal.timeout.connect(self.deleteLater)
        self.form = Form(viewer, method.function, method.hints)
        self.extras = {name: QCheckBox(name) for name in method.extras}
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.progress_bar, self.status = QProgressBar(), QLabel()
        self._lay_out()
        self.run_button.clicked.connect(self._run)
        self.cancel_button.clicked.connect(self._cancel)
        self._set_task(None)
        if not method.compilation.is_done():
            self._say(_COMPILING)
            Task(self, lambda report: method.compilation.finish(Job(None, report)), lambda _: None, self._compiled)

    def arguments(self) -> dict[str, Any]:
        """The function's arguments, with layers in place of arrays."""
        return self.form.arguments()

    def changeEvent(self, event: QEvent | None) -> None:
        """napari closes a widget by leaving it without a parent. Unless it gets another at once, it ends here."""
        if event is not None and event.type() == QEvent.Type.ParentChange:
            if self.parentWidget() is None:
                self._cancel()
                self._disposal.start(0)
            else:
                self._disposal.stop()
        super().changeEvent(event)

    def _lay_out(self) -> None:
        extras, buttons, content = QHBoxLayout(), QHBoxLayout(), QWidget()
        for name, box in self.extras.items():
            box.setToolTip(rich_tooltip(self._method.extras[name]))
            extras.addWidget(box)
        self.run_button.setToolTip("Add the result as new layers.")
        self.cancel_button.setToolTip("Stop, and add nothing.")
        buttons.addWidget(self.run_button, 2)
        buttons.addWidget(self.cancel_button, 1)
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)  # it quotes the names of layers
        column = QVBoxLayout(content)
        column.addWidget(self.form)
        column.addLayout(extras)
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

    def _run(self) -> None:
        try:
            arguments = self.arguments()
        except ValueError as error:
            self._say(str(error), failed=True)
            return
        method, extras = self._method, {name for name, box in self.extras.items() if box.isChecked()}
        destination = Destination(self.form.source, console_call(method.function.__name__, arguments))
        values = {name: full_data(value) if isinstance(value, Layer) else value for name, value in arguments.items()}

        def work(report: Report) -> Presentation:
            return method.present(method.function(**values, progress=report), extras)

        self._say("Running." if method.compilation.is_done() else _COMPILING)
        self._set_task(Task(self, work, self._show_progress, partial(self._finish, destination, time.perf_counter())))

    def _cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()

    def _finish(self, destination: Destination, started: float, outcome: Future[Presentation]) -> None:
        self._set_task(None)
        if outcome.cancelled():
            self._say("Cancelled.")
        elif (error := outcome.exception()) is not None:
            self._say(str(error) or type(error).__name__, failed=True)
            if not isinstance(error, ValueError | TypeError | MemoryError):  # our fault, so the traceback is of use
                notification_manager.receive_error(type(error), error, error.__traceback__)
        else:
            shown = outcome.result()
            self._say(f"Done in {time.perf_counter() - started:.2f} s. {shown.summary}")
            for output in shown.outputs:
                destination.add(self._viewer, output, shown.found)

    def _compiled(self, _: Future[None]) -> None:
        if self.status.text() == _COMPILING:
            self._say("Running." if self._task else "Ready.")

    def _set_task(self, task: Task | None) -> None:
        self._task = task
        self.run_button.setEnabled(task is None)
        self.cancel_button.setEnabled(task is not None)
        self.progress_bar.setVisible(task is not None)
        self._show_progress(0)

    def _show_progress(self, fraction: float) -> None:
        self.progress_bar.setValue(round(100 * fraction))

    def _say(self, text: str, failed: bool = False) -> None:
        self.status.setText(text)
        self.status.setStyleSheet("color: #e8684a" if failed else "")
