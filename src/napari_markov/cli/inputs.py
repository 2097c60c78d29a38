"""Reading an input's series, and the files that go beside it."""

from pathlib import Path

import numpy as np

from napari_markov.cli.request import Request
from napari_markov.core.describing import options_of
from napari_markov.core.lazy import is_lazy
from napari_markov.core.options import Scribbles
from napari_markov.files.drawing import is_drawing, read_drawing
from napari_markov.files.matching import check_same_grid
from napari_markov.files.reading import is_dicom_folder, read, read_dicom
from napari_markov.files.scan import FileError, Scan


def series(folder: Path, role: str) -> Scan:
    """The series of a DICOM folder that plays this part."""
    scans = read_dicom(folder)
    role = "magnitude" if role == "image" else role
    fitting = scans if len(scans) == 1 else [scan for scan in scans if scan.header.role == role]
    if len(fitting) != 1:
        names = ", ".join(scan.name for scan in scans)
        raise FileError(folder, f"holds {len(fitting)} {role} series among {names}: give a folder with one")
    return fitting[0]


def companion(request: Request, name: str, path: Path, source: Path, scan: Scan) -> Scan:
    if is_dicom_folder(path):
        found = series(path, name)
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
