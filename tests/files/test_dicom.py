import makers
import nibabel
import numpy as np
import pytest
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app


@pytest.fixture
def volumes(rng):
    return rng.integers(0, 4096, (2, 6, 20, 24))


@pytest.fixture
def folder(tmp_path, volumes):
    makers.dicom_series(tmp_path / "-Étude 1", volumes[0], 9, "M")
    return makers.dicom_series(tmp_path / "-Étude 1", volumes[1], 10, "P")


def test_each_series_is_read_and_saved_in_place(folder, volumes, tmp_path):
    scans = nm.read_dicom(folder)
    assert [(scan.name, scan.header.role) for scan in scans] == [
        ("9_field magnitude", "magnitude"),
        ("10_field phase", "phase"),
    ]
    for scan, volume in zip(scans, volumes, strict=True):
        np.testing.assert_array_equal(scan.data, volume[..., ::-1])  # DICOM's columns run to the left
        assert (scan.header.spacing, scan.header.echo_times) == ((5, 2, 1.5), (7.5,))
        assert "Doe" not in str(scan.header.tags)
    nm.write(tmp_path / "out.nii", scans[0].data, scans[0])
    saved = nibabel.load(tmp_path / "out.nii")
    voxel = nibabel.affines.apply_affine(np.linalg.inv(saved.affine), (40 - 1.5 * 7, 50 - 2 * 3, 5 * 2))
    assert saved.dataobj[tuple(np.rint(voxel).astype(int))] == volumes[0, 2, 3, 7]


def test_a_command_for_images_takes_the_magnitude(folder, tmp_path):
    assert CliRunner().invoke(app, ["restore", str(folder), "-o", str(tmp_path / "out.nii")]).exit_code == 0
    magnitude = next(scan for scan in nm.read_dicom(folder) if scan.header.role == "magnitude")
    expected = nm.restore(magnitude.data, **magnitude.header.arguments()).image
    np.testing.assert_array_equal(nm.read(tmp_path / "out.nii").data, expected)


def test_read_asks_which_series(folder):
    with pytest.raises(ValueError, match="holds 2 DICOM series"):
        nm.read(folder)


@pytest.mark.parametrize("keep", [0, 0.8])
def test_a_lost_or_truncated_slice_is_reported(folder, keep):
    content = (folder / "9_3").read_bytes()
    (folder / "9_3").write_bytes(content[: int(keep * len(content))])
    with pytest.raises(ValueError, match="Étude 1 has missing or damaged DICOM files"):
        nm.read_dicom(folder)


def test_a_folder_of_something_else(tmp_path):
    (tmp_path / "notes.txt").write_text("nothing")
    with pytest.raises(ValueError, match="holds no DICOM images"):
        nm.read_dicom(tmp_path)
