from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import COMPLEX, LAYOUTS, REALS, examples, generators, intensities, layouts, one_of, regions, shapes

import napari_markov as nm

# No format is promised more than double precision.
DTYPES = [dtype for dtype in REALS + COMPLEX if dtype != "longdouble"]
FORMATS = pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".tif", ".img", ".npy", ".zarr"])


@st.composite
def images(draw):
    """With the extremes of their type."""
    image = draw(intensities(draw(shapes(draw(one_of(2, 3)), 33 * 33)), DTYPES, signed=True))
    odd = ~draw(regions(image.shape))
    if image.dtype.kind in "iu":
        extremes = [np.iinfo(image.dtype).min, np.iinfo(image.dtype).max]
    else:
        extremes = [0, 1] if image.dtype == bool else [np.nan, np.inf, -np.inf, np.finfo(image.dtype).max]
    image[odd] = draw(generators).choice(np.array(extremes, image.dtype), odd.sum())
    return image


def written_and_read(image, ending, lazy=False):
    """Also the value of no-data: a file of a few whole numbers is read as labels, in which it is 0."""
    with TemporaryDirectory() as folder:
        nm.write(path := Path(folder, f"image{ending}"), image)
        scan = nm.read(path, lazy=lazy)
        return np.array(scan.data), 0 if scan.header.role == "labels" else np.nan


@FORMATS
@examples(12)
@given(images(), layouts, st.booleans())
def test_what_is_written_is_read_back_and_left_alone(ending, image, layout, lazy):
    other = LAYOUTS[layout](image)
    read, blank = written_and_read(other, ending, lazy)
    expected = np.where(np.isnan(image), blank, image) if image.dtype.kind == "f" else image
    # NIfTI holds a plane as one slice, and a raster one slice as a plane.
    np.testing.assert_array_equal(read.squeeze(), expected.squeeze())
    np.testing.assert_array_equal(np.asarray(other), image)


@FORMATS
@examples(6)
@given(st.data(), shapes(2))
def test_what_a_masked_array_hides_is_read_as_no_data(ending, data, shape):
    image, valid = data.draw(intensities(shape, DTYPES)), data.draw(regions(shape))
    read, blank = written_and_read(np.ma.array(image, mask=~valid), ending)
    np.testing.assert_array_equal(read.reshape(shape), np.where(valid, image, blank))
