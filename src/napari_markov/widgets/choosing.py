"""Which layers an argument can take, and which one the user most likely means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from napari.layers import Image, Labels, Layer

from napari_markov.core.options import Option, Painting
from napari_markov.widgets.layers import RECORD, lies_on, shape_of

Hints = Mapping[str, str]  # for each argument, a pattern for a word in the names of layers that suit it


def candidates(layers: Iterable[Layer], option: Option) -> list[Layer]:
    """From the top of the list down."""
    kinds = (Labels, Image) if isinstance(option, Painting) else Image
    return [layer for layer in layers if isinstance(layer, kinds) and not getattr(layer, "rgb", False)][::-1]


def likely_source(layers: Sequence[Layer], name: str, hints: Hints) -> Layer | None:
    """The topmost of the best kind: not a result, not named as another argument, named as this one."""

    def merit(layer: Layer) -> tuple[bool, ...]:
        companion = any(_suits(layer, hint) for other, hint in hints.items() if other != name)
        return RECORD not in layer.metadata, not companion, _suits(layer, hints[name])

    return max(layers, key=merit, default=None)


def likely_companion(layers: Sequence[Layer], option: Option, hint: str, source: Layer | None) -> Layer | None:
    """Of the layers on the source's grid that are named for the part, the one named most like the source."""
    if source is None:
        return None
    shape = shape_of(source)
    fitting = [
        layer
        for layer in layers
        if layer is not source
        and RECORD not in layer.metadata
        and (isinstance(layer, Labels) or not isinstance(option, Painting))
        and _suits(layer, hint)
        and shape_of(layer) in (shape, shape[-2:])
        and lies_on(layer, source)
    ]
    return max(fitting, key=lambda layer: SequenceMatcher(None, layer.name, source.name).ratio(), default=None)


def _suits(layer: Layer, hint: str) -> bool:
    return any(re.fullmatch(hint, word) for word in re.findall("[a-z]+", layer.name.lower()))
