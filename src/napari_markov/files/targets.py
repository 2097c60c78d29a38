"""Where a file may be written, and writing it so that nothing is lost."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_markov.files.names import NIFTI, NUMPY, WRITABLE, ZARR, extension
from napari_markov.files.scan import FileError, Grid, is_volume

_CACHES = (".aux.xml", ".ovr")  # what GDAL keeps beside a raster, and would trust over a new one


def check_writable(path: Path, overwrite: bool) -> None:
    if extension(path) not in WRITABLE:
        raise FileError(path, f"must end in one of {', '.join(WRITABLE)}")
    check_free(path, overwrite)


def check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir() and extension(path) in ZARR:
        from napari_markov.files.stores import is_one_image

        if not is_one_image(path):
            raise FileError(path, "is a folder that may hold more than one image, and is never replaced")
    elif path.is_dir():
        raise FileError(path, "is a folder")
    if not overwrite and (path.exists() or path.is_symlink()):
        raise FileError(path, "exists already: choose another name, or allow it to be overwritten (--overwrite)")


def check_format(path: Path, grid: Grid | None) -> None:
    """Refuse a format that would drop the geometry. ``.npy`` is understood to have none."""
    if is_volume(grid) and extension(path) not in NIFTI + NUMPY + ZARR:
        raise FileError(path, "cannot keep a volume's orientation: save as .nii or .nii.gz")
    if getattr(grid, "location", None) and extension(path) in NIFTI:
        raise FileError(path, "cannot keep a raster's georeferencing: save as .tif")


@contextmanager
def whole_or_nothing(path: Path, overwrite: bool) -> Iterator[Path]:
    """A draft in a hidden folder beside the path. It and any header are renamed into place once complete."""
    try:
        with tempfile.TemporaryDirectory(prefix=".napari-markov-unfinished-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            files = sorted(Path(folder).iterdir(), key=lambda file: file == draft)  # the data last
            for file in files:
                if not overwrite and path.with_name(file.name).exists():
                    raise FileError(path.with_name(file.name), "exists already")
            if overwrite:
                for ending in _CACHES:
                    path.with_name(path.name + ending).unlink(missing_ok=True)
            if path.is_dir():  # a store, which only renaming can replace at once
                path.rename(Path(folder, "replaced"))
            for file in files:
                file.replace(path.with_name(file.name))
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
