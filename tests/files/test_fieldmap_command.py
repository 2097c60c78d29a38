import json
from pathlib import Path

import makers
import nibabel
import numpy as np
import pytest
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app


@pytest.fixture(autouse=True)
def hertz(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return makers.echo_files(tmp_path)


def fieldmap(*arguments, status=0):
    outcome = CliRunner().invoke(app, ["fieldmap", *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def stored(path):
    return nibabel.load(path).get_fdata()


@pytest.mark.parametrize(
    "inputs",
    [
        ["gre_e3_ph.nii.gz", "gre_e1_ph.nii.gz", "gre_e2_ph.nii.gz", "--magnitude", "gre_e?.nii.gz"],
        [f"gre_e{echo}{ending}" for echo in "123" for ending in ("_ph.nii.gz", ".nii.gz", ".json")],
        ["gre_e1_ph.nii.gz", "gre_e2_ph.nii.gz", "--magnitude", "gre_e1.nii.gz"],
    ],
)
def test_a_file_for_each_echo(hertz, inputs):
    assert "median nearest zero" in fieldmap(*inputs, "-o", "b0.nii.gz", "--also", "unwrapped")
    np.testing.assert_allclose(stored("b0.nii.gz"), hertz, atol=0.1)
    np.testing.assert_allclose(nibabel.load("b0.nii.gz").affine, makers.affine())
    assert stored("b0_unwrapped.nii.gz").shape[:3] == hertz.shape
    sidecar = json.loads(Path("b0.json").read_text())
    assert (sidecar["Units"], sidecar["IntendedFor"]) == ("Hz", "bold.nii.gz")


def test_one_file_of_all_the_echoes(hertz):
    makers.nifti("all.nii", np.stack([stored(f"gre_e{echo}_ph.nii.gz") for echo in "123"], axis=-1))
    assert "echo times" in fieldmap("all.nii", "-o", "b0.nii", status=1)
    assert "look like seconds" in fieldmap("all.nii", "--echo-times", ".004,.009,.015", "-o", "b0.nii", status=1)
    fieldmap("all.nii", "--echo-times", "4,9,15", "--magnitude", "gre_e?.nii.gz", "-o", "b0.nii")
    np.testing.assert_allclose(stored("b0.nii"), hertz, atol=0.1)


def test_a_phase_difference_uses_its_two_times_and_not_echo_time(hertz):
    makers.nifti("phasediff.nii", (stored("gre_e2_ph.nii.gz") - stored("gre_e1_ph.nii.gz") + 4096) % 8192 - 4096)
    Path("phasediff.json").write_text('{"EchoTime": 0.009, "EchoTime1": 0.004, "EchoTime2": 0.009}')
    fieldmap("phasediff.nii", "--magnitude", "gre_e[12].nii.gz", "-o", "b0.nii")
    np.testing.assert_allclose(stored("b0.nii"), hertz, atol=0.1)


def test_no_sidecar_is_lost():
    echoes, before = ["gre_e1_ph.nii.gz", "gre_e2_ph.nii.gz"], Path("gre_e1_ph.json").read_text()
    assert "one of the inputs" in fieldmap(*echoes, "-o", "gre_e1_ph.nii", "--overwrite", status=1)
    assert "exists already" in fieldmap(*echoes, "-o", "gre_e3.nii", status=1)
    assert Path("gre_e1_ph.json").read_text() == before
    assert not list(Path().glob("*.nii"))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["gre_e1_ph.nii.gz"], "only 4 ms"),
        (["gre_e1.nii.gz", "gre_e2.nii.gz"], "holds no phase"),
        (["gre_e1_ph.nii.gz", "gre_e1_ph.nii.gz"], "echo times"),
        (
            ["gre_e1_ph.nii.gz", "gre_e2_ph.nii.gz", "gre_e3_ph.nii.gz", "--magnitude", "gre_e[12].nii.gz"],
            "2 magnitudes",
        ),
    ],
)
def test_wrong_files_are_explained(inputs, message):
    assert message in fieldmap(*inputs, "-o", "b0.nii", status=1)


def test_echoes_without_sidecars_go_by_their_numbers(tmp_path):
    times = range(2, 24, 2)
    (folder := tmp_path / "many").mkdir()
    hertz = makers.echo_files(folder, times)
    for sidecar in folder.glob("*.json"):
        sidecar.unlink()
    fieldmap(*sorted(folder.glob("*_ph.nii.gz")), "--echo-times", ",".join(map(str, times)), "-o", "b0.nii")
    np.testing.assert_allclose(stored("b0.nii"), hertz, atol=0.1)


def test_real_parts_are_not_taken_for_phase():
    Path("gre_e1_ph.nii.gz").rename("echo-1_part-real.nii.gz")
    assert "real or imaginary" in fieldmap("echo-1_part-real.nii.gz", "gre_e2_ph.nii.gz", "-o", "b0.nii", status=1)


@pytest.mark.parametrize("echoes", [1, 3])
def test_a_header_gives_only_arguments_that_unwrap_takes(echoes):
    makers.nifti("all.nii", np.stack([stored(f"gre_e{k + 1}_ph.nii.gz") for k in range(echoes)], axis=-1))
    Path("all.json").write_text('{"EchoTime": [0.004, 0.009, 0.015]}')
    scan = nm.read("all.nii")
    assert nm.unwrap(scan.data, **scan.header.arguments()).period == 8192
