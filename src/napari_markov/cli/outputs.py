"""Choosing and saving one run's files."""

from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any

from napari_markov.api.method import Output
from napari_markov.api.saving import save_outputs
from napari_markov.cli.request import Request
from napari_markov.files.names import beside
from napari_markov.files.scan import FileError, Header
from napari_markov.files.sizes import write_sizes
from napari_markov.files.targets import check_free


def targets_for(request: Request, target: Path, protected: set[Path]) -> dict[Output, Path]:
    """The file for each output, checked before the work that it would waste."""
    main, *extras = request.method.outputs(request.extras)
    targets = {main: target} | {extra: beside(target, extra.title, ".csv" if extra.table else None) for extra in extras}
    for path in targets.values():
        spare(path, protected)
        check_free(path, request.overwrite)
    return targets


def spare(path: Path, inputs: Container[Path]) -> None:
    if path.resolve() in inputs:
        raise FileError(path, "is one of the inputs: choose another name for the output")


def save(
    request: Request,
    result: Any,
    source: Header,
    targets: Mapping[Output, Path],
    progress: Callable[[float], object] = lambda _: None,
    sidecar: Mapping[str, Any] | None = None,
) -> None:
    next(iter(targets.values())).parent.mkdir(parents=True, exist_ok=True)
    size, workers = None if source.grid is None else source.grid.pixel_size, request.options.get("workers")
    sizes = save_outputs(result, targets, source, size, request.overwrite, workers, progress, sidecar)
    for output, path in targets.items():
        if output.table and sizes is not None:
            write_sizes(path, sizes, {}, request.overwrite)
