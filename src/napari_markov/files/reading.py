"""`read` and `read_dicom`."""

import glob
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from napari_markov.core.options import Number
from napari_markov.files.names import GEOTIFF, NIFTI, NUMPY, ZARR, extension
from napari_markov.files.scan import FileError, Scan

DICOM = (".dcm", ".ima", ".dicom")
_HEADERS = (".hdr", ".xml", ".rsc")
_SELF_DESCRIBING = (*GEOTIFF, ".vrt", ".png", ".jpg", ".jpeg")


def read(
    path: str | PathLike[str], *, width: int | None = None, dtype: DTypeLike | None = None, lazy: bool | None = False
) -> Scan:
    """Read an image with its geometry.

    Parameters
    ----------
    path : str or path
        NIfTI; GeoTIFF, TIFF or PNG; an ENVI, ISCE, ROI_PAC or VRT raster; ``.npy``; ``.zarr``; or a folder
        of one DICOM series.
    width : int, optional
        Pixels in a row of a flat binary file that has no header. A file that has one ignores it.
    dtype : data type, optional
        Of such a file, such as ``"complex64"``, or ``">f4"`` for big-endian floats.
    lazy : bool or None
        Give a Dask array, which reads on demand. None does so for a large file only. Zarr is always lazy; DICOM and
        TIFFs of several pages never are.

    Returns
    -------
    Scan
        Complex data stays complex; `Scan.parts` splits it.

    Raises
    ------
    ValueError
        With one sentence that names the file and the cause.
    """
    path = Path(path)
    if extension(path) in ZARR:
        from napari_markov.files.stores import read_store

        return read_store(path)
    if path.is_dir() or extension(path) in DICOM:
        first, *others = read_dicom(path)
        if others:
            raise FileError(path, f"holds {len(others) + 1} DICOM series: read_dicom returns them all")
        return first
    check_readable(path)
    path = _data_file(path) if extension(path) in _HEADERS else path
    if extension(path) in NIFTI:
        from napari_markov.files.nifti import read_nifti

        return read_nifti(path, lazy)
    from napari_markov.files import arrays

    if extension(path) in NUMPY:
        return arrays.read_numpy(path, lazy)
    if extension(path) in GEOTIFF and (pages := arrays.read_pages(path)):
        return pages
    from napari_markov.files.raster import UnknownFormatError, read_raster

    try:
        return read_raster(path, lazy)
    except UnknownFormatError:
        if extension(path) in _SELF_DESCRIBING:
            raise
    if width is None or dtype is None:
        raise FileError(
            path,
            "has no header that gives its width and type (.hdr, .xml, .rsc or .vrt): add one, or give them to the "
            "command as --width and --dtype, or to read as width and dtype",
        )
    return arrays.read_raw(path, *checked_layout(width, dtype), lazy)


def is_dicom_folder(path: Path) -> bool:
    return path.is_dir() and extension(path) not in ZARR


def read_dicom(path: str | PathLike[str]) -> list[Scan]:
    """Read every series in a DICOM folder and its subfolders. Echoes, magnitude and phase come apart."""
    from napari_markov.files.dicom import read_series

    if not Path(path).is_dir():
        check_readable(Path(path))
    return read_series(Path(path))


def check_readable(path: Path) -> None:
    try:
        if path.exists() and not path.is_file():  # opening a pipe would wait for ever
            raise FileError(path, "is not a regular file")
        with path.open("rb") as file:
            if not file.read(1):
                raise FileError(path, "is empty")
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error


def checked_layout(width: int, dtype: DTypeLike) -> tuple[int, np.dtype[np.generic]]:
    if not Number("", whole=True).accepts(width):
        raise ValueError(f"width must be a whole number above 0, got {width!r}.")
    try:
        if np.dtype(dtype).kind in "iufc":
            return width, np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(f"dtype must be a type of number, such as float32, complex64 or >f4, got {dtype!r}.")


def _data_file(header: Path) -> Path:
    """The file that a header describes."""
    bare = header.with_suffix("")
    beside = [bare] if bare.is_file() else sorted(header.parent.glob(f"{glob.escape(bare.name)}.*"))
    found = [path for path in beside if extension(path) not in (*_HEADERS, ".vrt")]
    if len(found) != 1:
        raise FileError(header, f"is a header, with {len(found)} data files of its name beside it: open the data file")
    return found[0]
