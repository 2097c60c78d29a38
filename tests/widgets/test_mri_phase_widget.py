import makers
import numpy as np
import pytest

import napari_markov as nm
from napari_markov import samples
from napari_markov.simulation import wrap


def kind(widget):
    return widget.form.controls["kind"].widget


def test_the_sample_gives_a_field_map_at_the_first_click(viewer, widget, run):
    viewer.open_sample("napari-markov", "mri-phase")
    assert kind(widget).value == "echoes"
    assert "Echoes at 5, 11, 20 ms; period 8192" in run(widget)
    (magnitude, _, _), (phase, _, _) = samples.mri_phase()
    expected = nm.unwrap_echoes(phase, (5, 11, 20), magnitude=magnitude, spacing=(3, 2.5, 2.5))
    layer = viewer.layers["MRI phase fieldmap"]
    np.testing.assert_array_equal(layer.data, expected.field)
    np.testing.assert_array_equal(viewer.layers["MRI phase unwrapped"].data, expected.phase)
    np.testing.assert_array_equal(layer.scale, (3, 2.5, 2.5))
    assert widget.form.paint("mask").data.shape == expected.field.shape


def test_echoes_in_layers_of_their_own_are_found(viewer, widget, run, tmp_path):
    hertz = makers.echo_files(tmp_path)
    makers.echo_files(tmp_path, (20,), "other_e{}{}")
    for path in sorted(tmp_path.glob("*.gz"), reverse=True):
        viewer.open(path, plugin="napari-markov")
    assert "Echoes at 4, 9, 15 ms" in run(widget)
    assert [layer.name for layer in widget.arguments()["magnitude"]] == ["gre_e1", "gre_e2", "gre_e3"]
    layer = next(layer for layer in viewer.layers if layer.name.endswith("fieldmap"))
    layer.save(str(tmp_path / "b0.nii"), plugin="napari-markov")
    expected = nm.read(makers.nifti(tmp_path / "truth.nii", hertz)).data
    np.testing.assert_allclose(nm.read(tmp_path / "b0.nii").data, expected, atol=0.1)
    repeated = eval(layer.metadata["napari_markov"]["call"], {"nm": nm, "viewer": viewer})
    np.testing.assert_array_equal(repeated, layer.data)
    kind(widget).value = "3D volumes"
    assert run(widget).startswith("Done")
    assert viewer.layers[-1].data.shape == expected.shape


def test_typed_times_and_a_chosen_kind(viewer, widget, run):
    hertz = np.linspace(-150, 150, 40) + np.zeros((30, 1))
    viewer.add_image(wrap(np.multiply.outer([4, 8, 12], hertz) * 2 * np.pi / 1000), name="phase")
    kind(widget).value = "echoes"
    assert "echo times" in run(widget)
    widget.form.controls["echo_times"].widget.value = "4, 8, 12"
    run(widget)
    np.testing.assert_allclose(viewer.layers["phase fieldmap"].data, hertz, atol=0.01)
    assert kind(widget).value == "echoes"


@pytest.mark.parametrize(
    ("settings", "companion", "expected"),
    [
        ({}, None, "2D images"),
        ({"scale": (4, 1, 1)}, None, "3D volumes"),
        ({"units": "mm"}, None, "3D volumes"),
        ({"scale": (1, 30, 30), "units": ("pixel", "m", "m")}, None, "2D images"),
        ({}, "magnitude", "3D volumes"),
        ({"scale": (12, 1, 1)}, "coherence", "2D images"),
    ],
)
def test_a_volume_is_told_from_a_stack(viewer, widget, run, settings, companion, expected):
    truth = np.tensordot([2, 0.3, 0.2], np.indices((8, 20, 24)), 1)
    viewer.add_image(wrap(truth), name="phase", **settings)
    if companion:
        viewer.add_image(np.ones(truth.shape), name=companion, **settings)
    assert kind(widget).value == expected
    run(widget)
    assert (np.ptp(viewer.layers["phase unwrapped"].data - truth) < 1e-3) == (expected == "3D volumes")


def test_ticked_echoes_go_by_their_numbers(viewer, widget, run):
    hertz = np.linspace(-150, 150, 40) + np.zeros((30, 1))
    first, second, _ = (viewer.add_image(wrap(hertz * k * 0.008 * np.pi), name=f"gre_e{k}_ph") for k in (1, 2, 3))
    kind(widget).value = "echoes"
    widget.form.controls["more phase"].tick([second, first])
    widget.form.controls["echo_times"].widget.value = "4, 8, 12"
    run(widget)
    np.testing.assert_allclose(viewer.layers[-1].data, hertz, atol=0.01)


def test_typed_times_and_new_names_do_not_outlive_their_sense(viewer, widget, run, tmp_path):
    makers.echo_files(tmp_path)
    widget.form.controls["echo_times"].widget.value = "1, 2, 3"
    for path in sorted(tmp_path.glob("*.gz")):
        viewer.open(path, plugin="napari-markov")
    viewer.layers["gre_e1_ph"].name, viewer.layers["gre_e3_ph"].name = "first", "phase"
    assert "Echoes at 4, 9, 15 ms" in run(widget)
