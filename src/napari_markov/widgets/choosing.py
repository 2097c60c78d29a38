"""Which layers an argument can take, and which one the user most likely means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from napari.layers import Image, Labels, Layer

from napari_markov.core.options import Option, Painting, Picture, Scribbles
from napari_markov.files.names import has_word, numbers
from napari_markov.layer_io import RECORD
from napari_markov.widgets.layers import header_of, lies_on, shape_of

Hints = Mapping[str, str]  # for each argument, a pattern for a word in the names of layers that suit it
PHASE, COHERENCE = "pha|phase|ph|wrapped|interferogram|ifg|int|diff", "coh|coherence|corr?|correlation|cc"
_CLEANING = re.compile(r"nm\.(denoise|restore)\(.*\)\.image", re.S)
_NEW_LABELS = re.compile(r"Labels( \[\d+\])?")  # what napari calls a new layer


def candidates(layers: Iterable[Layer], option: Option) -> list[Layer]:
    """From the top of the list down."""
    kinds = (Labels, Image) if isinstance(option, Painting) else Image
    colour = isinstance(option, Picture) and option.colour
    return [layer for layer in layers if isinstance(layer, kinds) and (colour or not getattr(layer, "rgb", False))][
        ::-1
    ]


def likely_source(layers: Sequence[Layer], hint: str, others: Sequence[str], takes_cleaned: bool) -> Layer | None:
    """The topmost of the best kind: not a result, not named as another measurement, named as this one.

    A method that `takes_cleaned` images does not count a denoised or restored one as a result.
    """

    def merit(layer: Layer) -> tuple[bool, ...]:
        call = layer.metadata.get(RECORD, {}).get("call", "")
        is_input = RECORD not in layer.metadata or (takes_cleaned and bool(_CLEANING.fullmatch(call)))
        return is_input, not any(_suits(layer, other) for other in others), _suits(layer, hint)

    return max(layers, key=merit, default=None)


def likely_companion(layers: Sequence[Layer], option: Option, hint: str, source: Layer | None) -> Layer | None:
    """Of the layers of the source's shape that are named for the part, the one named most like the source."""
    if source is None:
        return None
    shape = shape_of(source)
    fitting = [
        layer
        for layer in layers
        if layer is not source
        and RECORD not in layer.metadata
        and (not isinstance(option, Painting) or isinstance(layer, Labels) or layer.dtype == bool)
        and (_suits(layer, hint) or (isinstance(option, Scribbles) and _NEW_LABELS.fullmatch(layer.name)))
        and shape_of(layer) in (shape, shape[-2:], shape[-3:])
        and _belongs_with(layer, source)
    ]
    return max(fitting, key=lambda layer: SequenceMatcher(None, layer.name, source.name).ratio(), default=None)


def _suits(layer: Layer, hint: str) -> bool:
    """A file that tells what it holds overrules its name."""
    role = header_of(layer).role
    return has_word(layer.name if role in ("image", "labels") else role, hint)


def _belongs_with(layer: Layer, source: Layer) -> bool:
    """A number in a name, such as a date, must be in the source's too. Scanners number the magnitude apart, though."""
    if header_of(layer).role == "magnitude" and header_of(source).spacing:
        return lies_on(layer, source)
    return numbers(re.sub(r" \[\d+\]$", "", layer.name)) <= numbers(source.name)  # napari numbers a repeated name
