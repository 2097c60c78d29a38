"""The one description of each option.

A public function annotates its parameters with these. Its checks, docstring, widget and command all come from them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.core.lazy import is_lazy


@dataclass(frozen=True)
class Option:
    """What all kinds of parameter have. One without a label has no control in a widget."""

    help: str
    label: str = ""
    advanced: bool = False  # folded away in a widget
    unset: str = "auto"  # what None means
    metavar: ClassVar[str] = "TEXT"  # stands for the value in the command's help

    def kind(self) -> str:
        raise NotImplementedError

    def accepts(self, value: Any) -> bool:
        return True

    def parse(self, name: str, text: str) -> Any:
        """The value that a user typed."""
        with suppress(ValueError):
            if self.accepts(value := self._from_text(text)):
                return value
        advice = ", with a point for decimals" * (isinstance(self, Number) and "," in text)
        raise ValueError(f"{name} must be {self.kind()}{advice}, got {text!r}.")

    def _from_text(self, text: str) -> Any:
        return text


@dataclass(frozen=True)
class Picture(Option):
    """An array of measurements."""

    colour: bool = False  # whether it may be a colour layer

    def kind(self) -> str:
        return "array"


@dataclass(frozen=True)
class Pictures(Option):
    def kind(self) -> str:
        return "a list of arrays"

    def accepts(self, value: Any) -> bool:
        return isinstance(value, list | tuple)


@dataclass(frozen=True)
class Painting(Option):
    """An array that marks pixels by being non-zero."""

    def kind(self) -> str:
        return "array of bool or int"


@dataclass(frozen=True)
class Scribbles(Painting):
    """A painting whose values are classes."""

    def kind(self) -> str:
        return "array of int"


@dataclass(frozen=True)
class Switch(Option):
    def kind(self) -> str:
        return "True or False"

    def accepts(self, value: Any) -> bool:
        return isinstance(value, bool | np.bool_)


@dataclass(frozen=True)
class Choice(Option):
    choices: tuple[str, ...] = ()

    def kind(self) -> str:
        return "one of " + ", ".join(map(repr, self.choices))

    def accepts(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.choices


@dataclass(frozen=True)
class Number(Option):
    """A finite number above zero, and within any further limits."""

    minimum: float = 0
    maximum: float = math.inf
    whole: bool = False
    unit: str = ""
    slider: bool = False
    metavar = "NUMBER"

    def _from_text(self, text: str) -> Any:
        return int(text) if self.whole else float(text)

    def kind(self) -> str:
        lower = f"of at least {self.minimum:g}" if self.minimum else "above 0"
        upper = f" and at most {self.maximum:g}" if self.maximum < math.inf else ""
        return f"a {'whole ' * self.whole}number {lower}{upper}" + f" ({self.unit})" * bool(self.unit)

    def accepts(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            return False
        return 0 < float(value) < math.inf and self.minimum <= float(value) <= self.maximum


@dataclass(frozen=True)
class Levels(Number):
    """A number or an array of them. Zero is allowed, because an estimate may be zero and must be accepted back."""

    def kind(self) -> str:
        return f"a number of at least {self.minimum:g}, or an array of them"

    def accepts(self, value: Any) -> bool:
        if is_lazy(value):
            return True
        array = np.asarray(value)
        return array.dtype.kind in "iuf" and bool(array.size and ((array >= self.minimum) & (array < math.inf)).all())


@dataclass(frozen=True)
class Counts(Number):
    """A first and a last count, or one for both."""

    metavar = "N,N"

    def _from_text(self, text: str) -> Any:
        return tuple(map(int, _items(text)))

    def kind(self) -> str:
        return f"one or two whole numbers from 1 to {self.maximum:g}"

    def accepts(self, value: Any) -> bool:
        counts = list(value) if np.iterable(value) else [value]
        return len(counts) in (1, 2) and all(map(Number("", maximum=self.maximum, whole=True).accepts, counts))


@dataclass(frozen=True)
class AxisNumbers(Option):
    metavar = "N,N"

    def _from_text(self, text: str) -> Any:
        return tuple(map(int, _items(text)))

    def kind(self) -> str:
        return "an axis number or a sequence of them"

    def accepts(self, value: Any) -> bool:
        try:
            for axis in np.atleast_1d(value).tolist():
                operator.index(axis)
        except (TypeError, ValueError):
            return False
        return True


@dataclass(frozen=True)
class OneAxis(Option):
    metavar = "N"

    def _from_text(self, text: str) -> Any:
        return int(text)

    def kind(self) -> str:
        return "an axis number or None"

    def accepts(self, value: Any) -> bool:
        return value is None or isinstance(value, Integral)


@dataclass(frozen=True)
class Lengths(Option):
    metavar = "N,N,N"

    def _from_text(self, text: str) -> Any:
        return tuple(map(float, _items(text)))

    def kind(self) -> str:
        return "a sequence of numbers above 0"

    def accepts(self, value: Any) -> bool:
        return np.iterable(value) and all(map(Number("").accepts, value))


@dataclass(frozen=True)
class Numbers(Option):
    metavar = "N,N"

    def _from_text(self, text: str) -> Any:
        return int(text) if text.isdigit() else tuple(map(float, _items(text)))

    def kind(self) -> str:
        return "a whole number, or a sequence of numbers"


@dataclass(frozen=True)
class Callback(Option):
    def kind(self) -> str:
        return "a function"

    def accepts(self, value: Any) -> bool:
        return callable(value)


def _items(text: str) -> list[str]:
    return text.strip("()[]").replace(",", " ").split()


Mask = Annotated[
    ArrayLike | None, Painting("Non-zero where the data is valid. NaN and infinity are no-data too.", "mask")
]
Spacing = Annotated[Sequence[float] | None, Lengths("Voxel size along each spatial axis.")]
Workers = Annotated[
    int | None,
    Number("Number of threads. It never changes the result.", "threads", advanced=True, unset="all cores", whole=True),
]
Progress = Annotated[
    Callable[[float], object] | None,
    Callback("Called on the calling thread with the fraction done, from 0 to 1. An exception in it cancels the call."),
]
