"""The table of each class's area or volume."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QFileDialog, QHeaderView, QPushButton, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from napari_markov.core.arrays import Array
from napari_markov.files.sizes import Sizes, write_sizes

_LABEL, _NAME, _SIZE = range(3)
_MOST_ROWS_SHOWN = 6
_LARGER_UNITS = {"m²": ("km²", 1e6), "mm³": ("mL", 1e3)}  # for reading; the file keeps the basic ones


class SizeTable(QWidget):
    """Hidden until it has sizes. The names are the user's to edit, and stay with their labels."""

    picked, failed = Signal(object), Signal(str)  # a class's label; a message

    def __init__(self) -> None:
        super().__init__()
        self.sizes: Sizes | None = None
        self.names: dict[int, str] = {}
        self.table, self.save_button = QTableWidget(0, 3), QPushButton("Save as CSV")
        self.table.setToolTip("Double-click a name to change it.")
        self.table.setVerticalHeader(rows := QHeaderView(Qt.Orientation.Vertical))
        rows.hide()
        self.table.setHorizontalHeader(columns := QHeaderView(Qt.Orientation.Horizontal))
        columns.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._frame = columns.sizeHint().height() + 12
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table)
        layout.addWidget(self.save_button)
        self.table.itemChanged.connect(self._rename)
        self.table.cellClicked.connect(lambda row, _: self.sizes and self.picked.emit(self.sizes.classes[row]))
        self.save_button.clicked.connect(self._save)
        self.hide()

    def fill(self, sizes: Sizes, colours: Sequence[Array]) -> None:
        self.sizes, heading, amounts = sizes, sizes.heading, np.array(sizes.physical)
        if sizes.unit in _LARGER_UNITS and amounts.max() > 10 * _LARGER_UNITS[sizes.unit][1]:
            unit, factor = _LARGER_UNITS[sizes.unit]
            heading, amounts = heading.replace(sizes.unit, unit), amounts / factor
        with QSignalBlocker(self.table):
            self.table.setHorizontalHeaderLabels(["label", "name", heading])
            self.table.setRowCount(len(amounts))
            for row, (label, amount, colour) in enumerate(zip(sizes.classes, amounts, colours, strict=True)):
                figure = (
                    f"{amount:,.0f}".replace(",", "\N{THIN SPACE}")
                    if amount >= 1000 or sizes.unit is None
                    else f"{amount:.4g}"
                )
                items = [
                    QTableWidgetItem(text) for text in (str(label), self.names.get(label, f"class {label}"), figure)
                ]
                items[_LABEL].setData(Qt.ItemDataRole.DecorationRole, QColor.fromRgbF(*map(float, colour[:3])))
                items[_SIZE].setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                for column, item in enumerate(items):
                    if column != _NAME:
                        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                    self.table.setItem(row, column, item)
        self.table.setFixedHeight(self._frame + self.table.rowHeight(0) * min(len(amounts), _MOST_ROWS_SHOWN))
        self.show()

    def _rename(self, item: QTableWidgetItem) -> None:
        if self.sizes is not None:
            self.names[self.sizes.classes[item.row()]] = item.text()

    def _save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Save the sizes", "sizes.csv", "CSV (*.csv)")
        if name and self.sizes is not None:
            path = Path(name if name.lower().endswith(".csv") else f"{name}.csv")
            try:
                write_sizes(path, self.sizes, self.names, overwrite=path == Path(name))  # the dialog asked of that name
            except ValueError as error:
                self.failed.emit(str(error))
