"""Work in the background of a widget."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from qtpy.QtCore import QCoreApplication, QEvent, QObject, QTimer
from qtpy.QtWidgets import QWidget

Report = Callable[[float], None]

_POLL_MILLISECONDS = 3


class _Shared:
    """All that the thread holds. It touches no Qt object, so the widget may be deleted at any time."""

    def __init__(self) -> None:
        self.outcome: Future[Any] = Future()
        self.fraction = 0.0
        self.cancelled = False

    def run(self, work: Callable[[Report], Any]) -> None:
        try:
            self.outcome.set_result(work(self._report))
        except Exception as error:
            self.outcome.set_exception(error)

    def cancel(self) -> None:
        self.cancelled = True

    def _report(self, fraction: float) -> None:
        if self.cancelled:
            raise CancelledError
        self.fraction = fraction


class Task(QObject):
    """Runs ``work(report)`` on a thread, and calls back on the GUI thread until it ends or is cancelled."""

    def __init__(
        self, owner: QWidget, work: Callable[[Report], Any], on_progress: Report, on_end: Callable[[Future[Any]], None]
    ) -> None:
        super().__init__(owner)
        self._shared = shared = _Shared()
        self._owner, self._closing = owner, False
        self._on_progress, self._on_end = on_progress, on_end
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(_POLL_MILLISECONDS)
        self.destroyed.connect(lambda: shared.cancel())
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self.cancel)
        window = owner
        while (parent := window.parentWidget()) is not None:
            window = parent
        window.installEventFilter(self)
        threading.Thread(target=shared.run, args=(work,), name="napari-markov task", daemon=True).start()

    def cancel(self) -> None:
        """End at once for the widget. The thread stops at its next report, and its result is dropped."""
        self._shared.cancel()
        cancelled: Future[Any] = Future()
        cancelled.cancel()
        self._end(cancelled)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is not None and event.type() == QEvent.Type.Close:
            self._closing = True  # the user may yet be asked, and decline
        return False

    def _poll(self) -> None:
        if self._closing and not self._owner.isVisible():  # a closed viewer must get no layers
            self.cancel()
        elif self._shared.outcome.done():
            self._end(self._shared.outcome)
        else:
            self._on_progress(self._shared.fraction)

    def _end(self, outcome: Future[Any]) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.deleteLater()
            self._on_end(outcome)
