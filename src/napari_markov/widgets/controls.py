"""A control for each kind of option."""

import html
from collections.abc import Sequence
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, LineEdit, PushButton
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QComboBox, QMenu, QSizePolicy, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from napari_markov.core.options import (
    AxisNumbers,
    Choice,
    Lengths,
    Number,
    Numbers,
    Option,
    Painting,
    Picture,
    Pictures,
    Switch,
)

_NONE = "(none)"


def rich_tooltip(text: str) -> str:
    """Qt wraps the lines of rich text only."""
    return f"<p>{html.escape(text)}</p>"


class _Eliding(QObject):
    """Draws a drop-down's text without its middle. Layers' names often differ only at the end, which Qt cuts off."""

    def eventFilter(self, box: Any, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Paint:
            return False
        painter, option = QStylePainter(box), QStyleOptionComboBox()
        option.initFrom(box)
        kind = QStyle.ComplexControl.CC_ComboBox
        room = box.style().subControlRect(kind, option, QStyle.SubControl.SC_ComboBoxEditField, box).width()
        option.currentText = box.fontMetrics().elidedText(box.currentText(), Qt.TextElideMode.ElideMiddle, room - 2)
        painter.drawComplexControl(kind, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
        painter.end()
        return True


class Control:
    """Shows one option. `value` is what the function takes, except that a layer stands for its data."""

    def __init__(self, name: str, option: Option, widget: Any) -> None:
        self.name, self.option, self.widget = name, option, widget
        self.native: QWidget = widget.native
        self.native.setObjectName(name)
        self.native.setToolTip(rich_tooltip(option.help))

    @property
    def value(self) -> Any:
        return self.widget.value


class TypedControl(Control):
    """Numbers as text, which unlike a spin box can be left empty and rounds nothing."""

    def __init__(self, name: str, option: Option, default: Any) -> None:
        super().__init__(name, option, LineEdit())
        self._default = default
        self.widget.native.setPlaceholderText(option.unset if default is None else str(default).strip("()"))

    @property
    def value(self) -> Any:
        text = self.widget.value.strip()
        return self.option.parse(self.name, text) if text else self._default


class LayerControl(Control):
    """A drop-down that follows suggestions until the user chooses."""

    def __init__(self, name: str, option: Option, optional: bool) -> None:
        super().__init__(name, option, ComboBox(choices=()))
        self._optional, self._chosen = optional, False
        self.widget.native.currentIndexChanged.connect(self.keep_choice)  # magicgui is silent on a change to None
        self.widget.native.activated.connect(self.keep_choice)  # also when the choice is what was showing
        self.widget.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.native.installEventFilter(_Eliding(self.native))

    def offer(self, layers: Sequence[Layer], suggestion: Layer | None) -> None:
        current = self.value
        self._chosen &= current in layers or (current is None and self._optional)
        choices = [(_NONE, None)] * self._optional + [(layer.name, layer) for layer in layers]
        with QSignalBlocker(self.native), self.widget.changed.blocked():
            self.widget.choices = ()  # magicgui matches old choices by their text, which renaming confuses
            self.widget.choices = choices
            if choices:
                self.widget.value = current if self._chosen else suggestion

    def keep_choice(self) -> None:
        self._chosen = True


class LayersControl(Control):
    """A button whose menu ticks any number of layers."""

    def __init__(self, name: str, option: Option) -> None:
        super().__init__(name, option, PushButton(text=_NONE))
        self._ticked: list[Layer] = []
        self._offered: Sequence[Layer] = ()
        self.menu = QMenu(self.native)
        self.widget.native.setMenu(self.menu)
        self.native.setStyleSheet("QPushButton { text-align: left; padding-left: 10px }")
        self.widget.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    @property
    def value(self) -> list[Layer] | None:
        return list(self._ticked) or None

    def offer(self, layers: Sequence[Layer]) -> None:
        self._ticked, self._offered = [layer for layer in self._ticked if layer in layers], layers
        self.menu.clear()
        for layer in layers:
            action = QAction(layer.name.replace("&", "&&"), self.menu)
            action.setCheckable(True)
            action.setChecked(layer in self._ticked)
            action.toggled.connect(partial(self._tick, layer))
            self.menu.addAction(action)
        self._show()

    def tick(self, layers: Sequence[Layer]) -> None:
        """These, and no others."""
        self._ticked = list(layers)
        self.offer(self._offered)

    def _tick(self, layer: Layer, ticked: bool) -> None:
        self._ticked = [other for other in self._ticked if other is not layer] + [layer] * ticked
        self._show()
        self.widget.changed.emit(ticked)

    def _show(self) -> None:
        self.widget.text = ", ".join(layer.name for layer in self._ticked) or _NONE


def control_for(name: str, option: Option, default: Any) -> Control:
    if isinstance(option, Picture | Painting):
        return LayerControl(name, option, optional=default is None or isinstance(option, Painting))
    if isinstance(option, Pictures):
        return LayersControl(name, option)
    if isinstance(option, Number) and option.slider:
        return Control(name, option, FloatSlider(value=default, min=option.minimum, max=option.maximum, step=0.05))
    if isinstance(option, Number | AxisNumbers | Lengths | Numbers):
        return TypedControl(name, option, default)
    if isinstance(option, Choice):
        choices = [(option.unset, None)] * (default is None) + [(choice, choice) for choice in option.choices]
        return Control(name, option, ComboBox(choices=choices, value=default))
    if isinstance(option, Switch):
        return Control(name, option, CheckBox(value=default, text=""))
    raise TypeError(f"{name} has a label, but there is no control for {type(option).__name__}.")
