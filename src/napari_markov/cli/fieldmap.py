"""`napari-markov fieldmap`, whose inputs are not a batch but the echoes of one scan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_markov.api.saving import Progress
from napari_markov.cli import plan
from napari_markov.cli.inputs import companion
from napari_markov.cli.outputs import save, spare, targets_for
from napari_markov.cli.request import Request
from napari_markov.cli.running import run_each
from napari_markov.core.describing import options_of
from napari_markov.core.options import Painting
from napari_markov.files.matching import check_same_grid
from napari_markov.files.names import echo_order, has_word
from napari_markov.files.reading import is_dicom_folder, read, read_dicom
from napari_markov.files.scan import FileError, Scan
from napari_markov.files.sidecar import field_map_fields, sidecar_beside
from napari_markov.files.stacking import stack_scans
from napari_markov.files.targets import check_format, check_free

Found = tuple[Path, Scan]


def run_fieldmap(request: Request, inputs: list[Path], output: str) -> int:
    """Returns one if it failed. A fault in the request itself raises before any work."""
    (target,) = plan.output_paths(inputs[:1], output, request.method.main.title)
    magnitudes = [
        path for given in request.options.get("magnitude", []) for path in plan.matches("magnitude", given, inputs)
    ]
    described = options_of(request.method.function)
    paintings = {
        name: plan.companions(name, given, inputs[:1])[0] or Path(given[0])
        for name, given in request.options.items()
        if isinstance(described[name][0], Painting)
    }
    return run_each(
        lambda _, progress: _map_field(request, inputs, magnitudes, paintings, target, progress), inputs[:1], [target]
    )


def _map_field(
    request: Request,
    inputs: list[Path],
    magnitude_files: list[Path],
    paintings: dict[str, Path],
    target: Path,
    progress: Progress,
) -> str:
    protected = {path.resolve() for path in (*inputs, *magnitude_files, *paintings.values())}
    targets, sidecar = targets_for(request, target, protected), sidecar_beside(target)
    spare(sidecar, {sidecar_beside(path) for path in protected})
    check_free(sidecar, request.overwrite)
    found = _read_all(request, inputs)
    phases = [each for each in found if each[1].header.role != "magnitude"]
    if any(map(is_dicom_folder, inputs)):
        phases = [each for each in phases if each[1].header.role == "phase"]
    if not phases:
        raise FileError(inputs[0], "holds no phase: give the phase of each echo, or a phase difference")
    magnitudes = [each for each in found if each[1].header.role == "magnitude"]
    if magnitude_files:
        magnitudes = [each for each in _read_all(request, magnitude_files) if each[1].header.role != "phase"]
        if not magnitudes:
            raise FileError(magnitude_files[0], "holds phase, and no magnitude")
    times = request.options.get("echo_times")
    phases, magnitudes = (
        [each[k] for k in echo_order([s.name for _, s in each], times)] for each in (phases, magnitudes)
    )
    source, scan = phases[0][0], _together(phases)
    if len(phases) > 1 and any(own.header.is_difference for _, own in phases):
        raise FileError(source, "is among several phase differences or maps: give one at a time")
    check_format(target, scan.header.grid)
    given: dict[str, Any] = dict(request.options)
    given |= {name: companion(request, name, path, source, phases[0][1]).data for name, path in paintings.items()}
    if magnitudes:
        for path, magnitude in magnitudes:
            check_same_grid(path, magnitude, source, phases[0][1])
        given["magnitude"] = _together(_paired(magnitudes, phases)).data
    arguments = request.method.arguments(given, scan.header, request.extras)
    result = request.method.function(scan.data, **arguments, progress=progress)
    save(
        request, result, scan.header, targets, sidecar=field_map_fields(scan.header) | {"Description": result.summary()}
    )
    return str(result.summary())


def _read_all(request: Request, paths: Sequence[Path]) -> list[Found]:
    """A pattern in the shell may well have matched sidecars too."""
    images = [path for path in paths if path.suffix.lower() != ".json"] or paths
    for path in images:
        if has_word(path.name, "real|imag|imaginary"):
            raise FileError(path, "is a real or imaginary part: give the phase and the magnitude")
    return [
        (path, scan)
        for path in images
        for scan in (
            read_dicom(path) if is_dicom_folder(path) else [read(path, width=request.width, dtype=request.dtype)]
        )
    ]


def _together(found: Sequence[Found]) -> Scan:
    return found[0][1] if len(found) == 1 else stack_scans(*zip(*found, strict=True))


def _paired(magnitudes: Sequence[Found], phases: Sequence[Found]) -> Sequence[Found]:
    """One for each phase: by echo time where the files have it, and otherwise in order. Or one for all."""
    by_time = {scan.header.echo_times: (path, scan) for path, scan in magnitudes}
    wanted = [scan.header.echo_times[-1:] for _, scan in phases]
    if len(by_time) == len(magnitudes) > 1 and all(time and time in by_time for time in wanted):
        return [by_time[time] for time in wanted]
    if len(magnitudes) not in (1, len(phases)) and len(phases) > 1:
        raise ValueError(f"There are {len(magnitudes)} magnitudes for {len(phases)} echoes: give one, or one for each.")
    is_one_file_of_echoes = len(phases) == 1 and phases[0][1].data.ndim > magnitudes[0][1].data.ndim
    return magnitudes if is_one_file_of_echoes else magnitudes[: len(phases)]
