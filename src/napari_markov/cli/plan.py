"""Which files go in and come out of a batch. Nothing is read or written here."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from napari_markov.files.matching import partner_of
from napari_markov.files.names import GEOTIFF, NIFTI, NUMPY, WRITABLE, ZARR, extension, numbers, stem
from napari_markov.files.reading import DICOM
from napari_markov.files.scan import FileError

_DATE_DIGITS = 6
_SIDECARS = (".json", ".hdr", ".xml", ".rsc", ".ovr")


def output_paths(inputs: Sequence[Path], output: str, ending: str) -> list[Path]:
    """The file given, or for a folder a name for each input."""
    target = Path(output)
    is_folder = extension(target) not in ZARR and (target.is_dir() or output.endswith(("/", os.sep)))
    if extension(target) in WRITABLE and not is_folder:
        if len(inputs) > 1:
            raise ValueError(f"--output must be a folder for {len(inputs)} inputs, got {output}.")
        return [target]
    if target.is_file() or (len(inputs) == 1 and target.suffix and not is_folder):
        raise FileError(target, f"must be a folder, or end in one of {', '.join(WRITABLE)}")
    names = _distinct_names([Path(os.path.abspath(path)) for path in inputs])  # noqa: PTH100
    return [target / f"{name}_{ending}{_format_for(path)}" for name, path in zip(names, inputs, strict=True)]


def _distinct_names(inputs: Sequence[Path]) -> list[str]:
    """Processors give one name to the file in each pair's folder, so clashing names take on their folders' names."""
    for depth in range(max(len(path.parts) for path in inputs)):
        for own in (stem, lambda path: path.name.replace(".", "_")):
            names = ["_".join([*path.parts[1:-1][::-1][:depth][::-1], own(path)]) for path in inputs]
            if len({name.lower() for name in names}) == len(names):
                return names
    raise FileError(Counter(inputs).most_common(1)[0][0], "is given twice")


def _format_for(source: Path) -> str:
    if extension(source) in ZARR:
        return ZARR[0]
    if source.is_dir() or extension(source) in DICOM:
        return NIFTI[0]
    return extension(source) if extension(source) in NIFTI + NUMPY else GEOTIFF[0]


def companions(option: str, given: Sequence[str], inputs: Sequence[Path]) -> list[Path | None]:
    """A file for each input: the one given, one each in order, or its partner among those that a pattern matches."""
    if len(given) > 1:
        if len(given) != len(inputs):
            raise ValueError(
                f"--{option} is given {len(given)} times for {len(inputs)} inputs: give it once, or once for each."
            )
        return list(map(Path, given))
    files = matches(option, given[0], inputs)
    if not Path(given[0]).exists():
        return [_own_partner(source, files, inputs) for source in inputs]
    dates = _dates(files[0])
    if len({dates <= _dates(source) for source in inputs}) > 1 and option == "coherence":
        raise ValueError(
            f"--{option} {files[0]} has the dates of only some inputs: to pair each with its own, quote a pattern."
        )
    return [files[0]] * len(inputs)


def matches(option: str, given: str, inputs: Sequence[Path]) -> list[Path]:
    """The file of that name, or else the images that match it as a pattern."""
    if Path(given).exists():
        return [Path(given)]
    found = map(Path, sorted(glob.glob(given)))  # noqa: PTH207
    if files := [path for path in found if extension(path) not in _SIDECARS and path not in inputs]:
        return files
    raise ValueError(f"--{option} {given} matches no file.")


def _own_partner(source: Path, files: Sequence[Path], inputs: Sequence[Path]) -> Path | None:
    if len(files) > 1:
        return partner_of(source, files)
    # A lone match has no telling words, so it goes to the input that it is the partner of, and no other.
    return files[0] if partner_of(files[0], inputs) == source and _dates(files[0]) <= _dates(source) else None


def _dates(path: Path) -> set[str]:
    return {number for number in numbers(str(path.absolute())) if len(number) >= _DATE_DIGITS}
