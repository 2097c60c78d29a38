"""Options that stay out of sight until they are asked for."""

from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget


class Fold(QWidget):
    """The arrow is text, so it takes the theme's colour."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self._content, self.button = content, QPushButton()
        self.button.setCheckable(True)
        self.button.setStyleSheet("text-align: left; background: none")
        self.button.toggled.connect(self._show)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.button)
        layout.addWidget(content)
        self._show(False)

    def _show(self, is_open: bool) -> None:
        self.button.setText(f"{'▼' if is_open else '►'} More options")
        self._content.setVisible(is_open)
