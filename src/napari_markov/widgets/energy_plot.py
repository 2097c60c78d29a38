"""A small plot of energy against iteration."""

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_HEIGHT, _LINE = 130, QColor("#3d9be9")
_TOP_LEFT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
_TOP_RIGHT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight


class EnergyPlot(QWidget):
    """Another thread may append to `energies`; `update` draws them."""

    def __init__(self) -> None:
        super().__init__()
        self.energies: list[float] = []
        self.setFixedHeight(_HEIGHT)

    def paintEvent(self, _: QPaintEvent | None) -> None:
        energies = np.array(self.energies[:])
        energies = energies[np.isfinite(energies)]
        if not energies.size:
            return
        low, high, line = energies.min(), energies.max(), self.fontMetrics().height()
        labels = f"{high:.5g}", f"{low:.5g}"
        left = max(map(self.fontMetrics().horizontalAdvance, labels)) + 6
        box = QRectF(left, 2, self.width() - left - 2, self.height() - line - 4)
        across = box.left() + box.width() * np.linspace(0, 1, energies.size)
        down = box.bottom() - box.height() * (energies - low) / ((high - low) or 1)
        painter = QPainter(self)
        painter.setPen(self.palette().color(self.foregroundRole()))
        painter.drawPolyline(QPolygonF([box.topLeft(), box.bottomLeft(), box.bottomRight()]))
        for label, top in zip(labels, (box.top(), box.bottom() - line), strict=True):
            painter.drawText(QRectF(0, top, left - 4, line), _TOP_RIGHT, label)
        under = QRectF(left, box.bottom() + 2, box.width(), line)
        painter.drawText(under, _TOP_LEFT, "energy against iteration")
        painter.drawText(under, _TOP_RIGHT, str(energies.size - 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(_LINE, 2))
        every = np.unique(np.linspace(0, energies.size - 1, self.width()).astype(int))
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(across[every], down[every], strict=True)]))
        painter.end()
