"""DICOM, converted by dcm2niix and then read as NIfTI."""

import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import dcm2niix

from napari_markov.files.nifti import read_nifti
from napari_markov.files.scan import FileError, Scan

_NO_DICOM = 2  # dcm2niix's exit status
# It converts what it can and exits with success, though the volume then lacks slices.
_INCOMPLETE = re.compile("missing images|Interslice distance varies|File not large enough|FileSize <|corrupt", re.I)


class NoDicomError(FileError):
    """The folder holds none."""


def read_series(path: Path) -> list[Scan]:
    with tempfile.TemporaryDirectory() as folder:
        # No defaults from the user's settings file, no cropping or turning, and no patient's name in the sidecars.
        options = ["-g", "i", "-x", "i", "-z", "n", "-b", "y", "-ba", "y", "-f", "%s_%p", "-o", folder]
        command = [dcm2niix.bin, *options, "-s", "y" if path.is_file() else "n", str(path.resolve())]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        lines = run.stdout.splitlines()
        if run.returncode == _NO_DICOM:
            raise NoDicomError(path, "holds no DICOM images")
        problems = list(filter(_INCOMPLETE.search, lines)) or [line for line in lines if line.startswith("Error")]
        if run.returncode or any(map(_INCOMPLETE.search, lines)):
            raise FileError(path, f"has missing or damaged DICOM files: dcm2niix says {(problems or lines)[0]!r}")
        scans = [read_nifti(volume) for volume in sorted(Path(folder).glob("*.nii"))]
    if not scans:
        raise NoDicomError(path, "holds no DICOM images")
    scans.sort(key=lambda scan: scan.header.tags.get("SeriesNumber", 0))
    return [replace(scan, name=_name(scan)) for scan in scans]


def _name(scan: Scan) -> str:
    role = scan.header.role
    return f"{scan.name.removesuffix('_ph')} {role}" if role in ("phase", "magnitude") else scan.name
