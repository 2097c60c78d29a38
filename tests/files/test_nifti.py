import gzip
import json
from math import tau

import makers
import nibabel
import numpy as np
import pytest

import napari_markov as nm


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 7), (5, 6, 1), (5, 6, 7, 1), (5, 6, 7, 3), (5, 6, 7, 1, 2)])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 1, 0)])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_saving_restores_order_affine_and_units(tmp_path, rng, shape, order, kind):
    data = rng.random(shape, np.float32)
    source = makers.nifti(tmp_path / "in.nii.gz", data, makers.affine((12, -20, 7), order), kind)
    scan = nm.read(source)
    nm.write(tmp_path / "out.nii", 2 * scan.data, scan)
    before, after = nibabel.load(source), nibabel.load(tmp_path / "out.nii")
    assert type(after) is kind
    np.testing.assert_array_equal(after.get_fdata(), 2 * data)
    for field in ("srow_x", "srow_z", "quatern_b", "qoffset_y", "qform_code", "sform_code", "pixdim", "xyzt_units"):
        np.testing.assert_array_equal(after.header[field], before.header[field])
    nm.write(tmp_path / "out.npy", scan.data, scan)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), data)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (2, 0, 1)])
def test_a_voxel_is_shown_at_its_place_in_the_scanner(tmp_path, rng, order):
    data, matrix = rng.random((5, 6, 7)), makers.affine(order=order)
    scan = nm.read(makers.nifti(tmp_path / "in.nii", data, matrix))
    right, anterior, superior = nibabel.affines.apply_affine(matrix, (1, 2, 3))
    placement = scan.header.grid.placement
    shown = np.argwhere(scan.data == data[1, 2, 3])[0] * placement.scale + placement.translate
    np.testing.assert_allclose(shown, (superior, -anterior, right))
    assert scan.header.spacing == placement.scale


def test_header_scaling_is_applied_once(tmp_path):
    stored = np.arange(210, dtype=">i2").reshape(5, 6, 7)
    image = nibabel.Nifti1Image(stored, np.eye(4), nibabel.Nifti1Header(endianness=">"), dtype=stored.dtype)
    image.header.set_slope_inter(0.5, -40)
    image.to_filename(tmp_path / "in.nii")
    scan = nm.read(tmp_path / "in.nii")
    nm.write(tmp_path / "out.nii", scan.data, scan)
    np.testing.assert_array_equal(nibabel.load(tmp_path / "out.nii").get_fdata(), stored * 0.5 - 40)


def test_complex_data_has_two_parts(tmp_path, rng):
    data = (rng.standard_normal((5, 6, 7, 2)) @ [1, 1j]).astype(np.complex64)
    scan = nm.read(makers.nifti(tmp_path / "in.nii", data))
    magnitude, phase = scan.parts()
    assert (magnitude.header.role, phase.header.role, phase.header.period) == ("magnitude", "phase", tau)
    nm.write(tmp_path / "out.nii", magnitude.data * np.exp(1j * phase.data), scan)
    np.testing.assert_allclose(nibabel.load(tmp_path / "out.nii").dataobj, data, atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"EchoTime": 0.0075, "ImageType": ["ORIGINAL", "P"], "Units": "rad"}, ("phase", (7.5,), tau)),
        ({"EchoTime": [0.004, 0.008], "ImageType": ["M"], "Note": "é"}, ("magnitude", (4, 8), None)),
        ({"EchoTime": 0.1, "EchoTime1": 0.005, "EchoTime2": 0.0075, "Units": "Hz"}, ("image", (5, 7.5), 400)),
    ],
)
def test_sidecars(tmp_path, rng, encoding, fields, expected):
    (tmp_path / "a.b.json").write_text(json.dumps(fields, ensure_ascii=False), encoding)
    header = nm.read(makers.nifti(tmp_path / "a.b.nii.gz", rng.random((3, 4, 5)))).header
    assert (header.role, header.echo_times, header.period) == expected


def test_scanner_units_overrule_a_sidecar_that_says_radians(tmp_path, rng):
    (tmp_path / "a.json").write_text('{"Units": "rad"}')
    assert nm.read(makers.nifti(tmp_path / "a.nii", rng.integers(-4096, 4096, (9, 9, 9), "i2"))).header.period is None


def test_label_maps_are_told_from_images(tmp_path, rng):
    atlas = np.arange(64).reshape(4, 4, 4).repeat(6, 0).repeat(6, 1).repeat(6, 2)
    noise = rng.integers(0, 150, atlas.shape)
    cases = {"a": atlas.astype("i2"), "b": (atlas > 9).astype("f4"), "c_dseg": noise.astype("i2")}
    cases |= {"d": noise.astype("u1"), "e_mask": atlas / 64}
    roles = [nm.read(makers.nifti(tmp_path / f"{name}.nii", data)).header.role for name, data in cases.items()]
    assert roles == ["labels"] * 3 + ["image"] * 2
    nm.write(tmp_path / "f.nii", noise, labels=True)
    assert nm.read(tmp_path / "f.nii").header.role == "labels"


def flip_a_byte(content):
    return content[:-40] + bytes([content[-40] ^ 1]) + content[-39:]


def claim_more(content):
    return content[:42] + np.int16([30000] * 3).tobytes() + content[48:]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("a.nii", lambda content: b"", "is empty"),
        ("a.nii", lambda content: content[:-1], "is truncated"),
        ("a.nii", lambda content: content[:100], "is not a NIfTI file"),
        ("a.nii", lambda content: b"<html>" * 200, "is not a NIfTI file"),
        ("a.nii", gzip.compress, "is not a NIfTI file"),
        ("a.nii", claim_more, "header claims 216,000,000,000,352 bytes"),
        ("a.nii.gz", lambda content: content, "is not a NIfTI file"),
        ("a.nii.gz", lambda content: gzip.compress(content)[:-50], "is truncated"),
        ("a.nii.gz", lambda content: flip_a_byte(gzip.compress(content, 0)), "damaged"),
        ("a.nii.gz", lambda content: gzip.compress(claim_more(content)), "header claims"),
    ],
)
def test_damaged_files(tmp_path, rng, name, damage, cause):
    (tmp_path / name).write_bytes(damage(makers.nifti(tmp_path / "good.nii", rng.random((9, 9, 9))).read_bytes()))
    with pytest.raises(ValueError, match=rf"{name} .*{cause}[^\n]*\.$"):
        nm.read(tmp_path / name)


@pytest.mark.parametrize("text", ["{", "[]", '{"EchoTime": "7,5"}'])
def test_a_bad_sidecar_is_named(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=r"a\.json "):
        nm.read(makers.nifti(tmp_path / "a.nii", np.ones((2, 2, 2))))
