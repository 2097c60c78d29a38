"""A control for each kind of option."""

import html
from collections.abc import Sequence
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, LineEdit
from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QWidget

from napari_markov.core.options import AxisNumbers, Choice, Number, Option, Painting, Picture, Switch


def rich_tooltip(text: str) -> str:
    """Qt wraps the lines of rich text only."""
    return f"<p>{html.escape(text)}</p>"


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
        self.widget.native.setPlaceholderText(option.unset if default is None else str(default))

    @property
    def value(self) -> Any:
        text = self.widget.value.strip()
        return self.option.parse(self.name, text) if text else self._default


class LayerControl(Control):
    """A drop-down that follows suggestions until the user chooses."""

    def __init__(self, name: str, option: Option, optional: bool) -> None:
        super().__init__(name, option, ComboBox(choices=()))
        self._optional, self._chosen = optional, False
        self.widget.native.currentIndexChanged.connect(self._keep_choice)  # magicgui is silent on a change to None
        self.widget.native.activated.connect(self._keep_choice)  # also when the choice is what was showing
        self.widget.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def offer(self, layers: Sequence[Layer], suggestion: Layer | None) -> None:
        current = self.value
        self._chosen &= current in layers or (current is None and self._optional)
        choices = [("(none)", None)] * self._optional + [(layer.name, layer) for layer in layers]
        with QSignalBlocker(self.native), self.widget.changed.blocked():
            self.widget.choices = ()  # magicgui matches old choices by their text, which renaming confuses
            self.widget.choices = choices
            if choices:
                self.widget.value = current if self._chosen else suggestion

    def _keep_choice(self) -> None:
        self._chosen = True


def control_for(name: str, option: Option, default: Any) -> Control:
    if isinstance(option, Picture | Painting):
        return LayerControl(name, option, optional=default is None)
    if isinstance(option, Number) and option.slider:
        return Control(name, option, FloatSlider(value=default, min=option.minimum, max=option.maximum, step=0.05))
    if isinstance(option, Number | AxisNumbers):
        return TypedControl(name, option, default)
    if isinstance(option, Choice):
        choices = [(option.unset, None)] * (default is None) + [(choice, choice) for choice in option.choices]
        return Control(name, option, ComboBox(choices=choices, value=default))
    if isinstance(option, Switch):
        return Control(name, option, CheckBox(value=default, text=""))
    raise TypeError(f"{name} has a label, but there is no control for {type(option).__name__}.")
