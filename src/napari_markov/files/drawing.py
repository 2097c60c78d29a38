"""Strokes that were drawn in a paint program."""

from pathlib import Path

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.files.scan import FileError, Scan

_MOST_COLOURS = 16


def is_drawing(path: Path, scan: Scan) -> bool:
    """A PNG, or a colour TIFF with no geometry."""
    if path.suffix.lower() == ".png":
        return True
    if scan.header.axes != (1, 2):
        return False
    from napari_markov.files.raster import is_ordinary_picture  # rasterio is slow to import

    return is_ordinary_picture(path)


def read_drawing(path: Path) -> Array:
    """Strokes from a paint program, on a canvas that is transparent, or else black or white. Colours are numbered, but
    a label map keeps its values: greys on black, or the indices of a palette that starts with black."""
    from PIL import Image

    with Image.open(path) as picture:
        red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA"), np.int32), -1, 0)
        stored = np.asarray(picture)
    if stored.itemsize > 1:  # no paint program's
        return stored
    codes, white = red << 16 | green << 8 | blue, 2**24 - 1
    canvas = alpha == 0 if (alpha == 0).any() else max(codes == 0, codes == white, key=np.count_nonzero)
    if stored.ndim == 2 and np.array_equal(stored == 0, canvas):
        return stored
    values = np.unique(codes[~canvas])
    if values.size > _MOST_COLOURS:
        raise FileError(path, f"has {values.size} colours: draw the strokes with a hard brush, on a plain canvas")
    is_grey = (values % 0x010101 == 0).all() and 0 not in values and not codes[canvas].any()
    return np.where(canvas, 0, red if is_grey else np.searchsorted(values, codes) + 1).astype(np.int32)
