"""What a widget does off the GUI thread. It touches no widget or layer."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_markov.api.method import Output
from napari_markov.api.saving import save_outputs, split_progress
from napari_markov.core.lazy import is_lazy
from napari_markov.files.scan import Header, PixelSize
from napari_markov.files.sizes import Sizes
from napari_markov.widgets import storing
from napari_markov.widgets.task import Report

Style = Callable[[Output, Any], dict[str, Any]]  # the settings of an output's layer, given the whole result


class Outcome(NamedTuple):
    result: Any
    summary: str
    layers: list[tuple[Output, dict[str, Any]]]  # to add, with their styles
    sizes: Sizes | None = None


Compute = Callable[[dict[str, Any], Report], Any]  # from the arguments to the result
Work = Callable[[Report], Outcome]


def _beneath_first(outputs: Iterable[Output]) -> list[Output]:
    return sorted(outputs, key=lambda output: not output.beneath)


def in_memory(
    compute: Compute, arrays: dict[str, Any], outputs: Iterable[Output], style: Style, size: PixelSize | None
) -> Work:
    outputs = _beneath_first(outputs)

    def work(report: Report) -> Outcome:
        result = compute(arrays, report)
        has_table = any(output.table for output in outputs)
        sizes = Sizes.measure(result.classes, result.memberships(), size) if has_table else None
        layers = [(output, style(output, result)) for output in outputs if not output.table]
        return Outcome(result, result.summary(), layers, sizes)

    return work


def loading(compute: Compute) -> Compute:
    """For a source that may be lazy, but fits in memory."""

    def loaded(arrays: dict[str, Any], report: Report) -> Any:
        name, source = next(iter(arrays.items()))
        return compute(arrays | {name: np.asarray(source)} if is_lazy(source) else arrays, report)

    return loaded


def into_stores(
    function: Callable[..., Any],
    arrays: dict[str, Any],
    stores: dict[Output, Path],
    header: Header,
    style: Style,
    size: PixelSize | None,
) -> Work:
    def work(report: Report) -> Outcome:
        calling, streaming = split_progress(report)
        result = function(**arrays, progress=calling)
        sizes = save_outputs(result, stores, header, size, False, arrays.get("workers"), streaming)
        shown = [(out, *storing.reopened(out, stores[out])) for out in _beneath_first(stores) if not out.table]
        summary = f"{result.summary()} Saved as {next(iter(stores.values()))}."
        return Outcome(result, summary, [(output, style(output, small) | data) for output, data, small in shown], sizes)

    return work
