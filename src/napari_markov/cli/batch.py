"""Running a method on files."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from napari_markov.api.method import Output
from napari_markov.api.saving import Progress, split_progress
from napari_markov.cli import plan
from napari_markov.cli.inputs import companion, series
from napari_markov.cli.outputs import save, spare, targets_for
from napari_markov.cli.request import Request
from napari_markov.cli.running import run_each
from napari_markov.core.describing import options_of
from napari_markov.core.lazy import is_lazy
from napari_markov.core.options import Painting, Picture, Pictures
from napari_markov.files.reading import is_dicom_folder, read
from napari_markov.files.scan import FileError
from napari_markov.files.targets import check_format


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

    def run(number: int, progress: Progress) -> str:
        targets = targets_for(request, outputs[number], protected)
        return _run_one(
            request, inputs[number], {name: paths[number] for name, paths in paired.items()}, targets, progress
        )

    return run_each(run, inputs, outputs)


def _run_one(
    request: Request,
    source: Path,
    companions: Mapping[tuple[str, int], Path | None],
    targets: Mapping[Output, Path],
    progress: Progress,
) -> str:
    method, described = request.method, options_of(request.method.function)
    role = next(iter(described))
    layout: dict[str, Any] = {"width": request.width, "dtype": request.dtype, "lazy": request.lazy}
    scan = series(source, role) if is_dicom_folder(source) else read(source, **layout)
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
    calling, saving = split_progress(progress, is_lazy(scan.data))
    result = method.function(scan.data, **method.arguments(given, scan.header, request.extras), progress=calling)
    save(request, result, scan.header, targets, saving)
    return str(result.summary())
