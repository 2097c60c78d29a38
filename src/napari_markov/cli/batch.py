"""Running a method on files."""

import sys
import time
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from napari_markov.api.method import Method, Output
from napari_markov.api.saving import BEFORE_STREAMING, save_outputs
from napari_markov.cli import plan
from napari_markov.core.lazy import is_lazy
from napari_markov.core.options import Painting, Picture, Pictures, Scribbles, options_of
from napari_markov.files.drawing import is_drawing, read_drawing
from napari_markov.files.matching import check_same_grid
from napari_markov.files.names import beside
from napari_markov.files.reading import checked_layout, is_dicom_folder, read, read_dicom
from napari_markov.files.scan import FileError, Header, Scan
from napari_markov.files.sizes import write_sizes
from napari_markov.files.writing import check_format, check_free


@dataclass(frozen=True)
class Request:
    method: Method
    options: Mapping[str, Any]  # those given; for an array, a list of files or one pattern
    extras: list[str]
    overwrite: bool
    width: int | None
    dtype: str | None
    on_cluster: bool = False

    @property
    def lazy(self) -> bool | None:
        """As `read` takes it."""
        return (self.on_cluster or None) if self.method.takes_chunks else False

    def __post_init__(self) -> None:
        if (self.width is None) != (self.dtype is None):
            raise ValueError("--width and --dtype go together: give both for a file with no header.")
        if self.width is not None and self.dtype is not None:
            checked_layout(self.width, self.dtype)


def run_batch(request: Request, inputs: list[Path], output: str) -> int:
    """Returns the number of inputs that failed. A fault in the request itself raises before any work."""
    described = options_of(request.method.function)
    paired: dict[tuple[str, int], list[Path | None]] = {}  # by option, and place in it
    for name, given in request.options.items():
        if isinstance(described[name][0], Pictures):
            paired |= {(name, place): plan.companions(name, [each], inputs) for place, each in enumerate(given)}
        elif isinstance(described[name][0], Picture | Painting):
            paired[name, 0] = plan.companions(name, given, inputs)
    outputs = plan.output_paths(inputs, output, request.method.main.title)
    protected = {path.resolve() for path in chain(inputs, *paired.values()) if path is not None}
    failures = 0
    with progress_bar(len(inputs)) as bar:
        for number, (source, target) in enumerate(zip(inputs, outputs, strict=True)):
            companions = {name: paths[number] for name, paths in paired.items()}
            try:
                started = time.perf_counter()
                targets = targets_for(request, target, protected)
                summary = _run_one(request, source, companions, targets, partial(_show, bar, number))
                bar.write(f"{source} -> {target} in {time.perf_counter() - started:.1f} s. {summary}")
            except Exception as error:  # whatever is wrong with one input, the rest go on
                failures += 1
                cause = str(error) or type(error).__name__
                named = cause.startswith(str(source)) or (isinstance(error, FileError) and len(inputs) == 1)
                bar.write(f"Error: {cause}" if named else f"Error: {source}: {cause}", sys.stderr)
    return failures


def progress_bar(total: int) -> "tqdm[Any]":
    return tqdm(total=total, disable=None, leave=False, bar_format="{percentage:3.0f}% |{bar}| {remaining}")


def _show(bar: "tqdm[Any]", finished: int, fraction: float) -> None:
    bar.update(finished + fraction - bar.n)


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


def _run_one(
    request: Request,
    source: Path,
    companions: Mapping[tuple[str, int], Path | None],
    targets: Mapping[Output, Path],
    progress: Callable[[float], object],
) -> str:
    method, described = request.method, options_of(request.method.function)
    role = next(iter(described))
    layout: dict[str, Any] = {"width": request.width, "dtype": request.dtype, "lazy": request.lazy}
    scan = _series(source, role) if is_dicom_folder(source) else read(source, **layout)
    check_format(targets[method.main], scan.header.grid)
    for path in targets.values():
        spare(path, scan.header.sources)
    given = dict(request.options)
    for (name, place), partner in companions.items():
        if partner is None:
            raise FileError(source, f"has no single partner among the files that --{name} matches")
        partner_scan = companion(request, name, partner, source, scan)
        for path in targets.values():
            spare(path, partner_scan.header.sources)
        is_list = isinstance(described[name][0], Pictures)
        given[name] = [*given[name][:place], partner_scan.data] if is_list else partner_scan.data
    arguments, first = (
        method.arguments(given, scan.header, request.extras),
        BEFORE_STREAMING if is_lazy(scan.data) else 1,
    )
    result = method.function(scan.data, **arguments, progress=lambda done: progress(first * done))
    save(request, result, scan.header, targets, lambda done: progress(first + (1 - first) * done))
    return str(result.summary())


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


def _series(folder: Path, role: str) -> Scan:
    """The series of a DICOM folder that plays this part."""
    scans = read_dicom(folder)
    fitting = scans if len(scans) == 1 else [scan for scan in scans if scan.header.role == role]
    if len(fitting) != 1:
        names = ", ".join(scan.name for scan in scans)
        raise FileError(folder, f"holds {len(fitting)} {role} series among {names}: give a folder with one")
    return fitting[0]


def companion(request: Request, name: str, path: Path, source: Path, scan: Scan) -> Scan:
    if is_dicom_folder(path):
        found = _series(path, name)
    else:
        found = read(path, width=scan.data.shape[-1], dtype=_raw_type(request, path, scan), lazy=is_lazy(scan.data))
    parts = found.parts()
    found = next((part for part in parts if part.header.role == name), parts[0])
    if isinstance(options_of(request.method.function)[name][0], Scribbles) and is_drawing(path, found):
        found = Scan(read_drawing(path), found.name, found.header)
    elif path.suffix.lower() == ".png" and found.data.ndim == 3:  # drawn in colour, and perhaps with an alpha band
        colours = np.nan_to_num(found.data[: 3 if len(found.data) > 2 else 1])
        found = Scan(colours.max(axis=0), found.name, found.header)
    check_same_grid(path, found, source, scan)
    return found


def _raw_type(request: Request, path: Path, scan: Scan) -> str | None:
    """Beside an input with no header, a file with none holds bytes or floats in the same byte order, by its size."""
    if request.dtype is None or not path.is_file():
        return None
    return "u1" if path.stat().st_size == scan.data.size else np.dtype(request.dtype).str[0].replace("|", "=") + "f4"
