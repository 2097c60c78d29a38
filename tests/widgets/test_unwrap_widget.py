import dask.array as da
import numpy as np
import pytest
from napari.layers import Labels
from qtpy.QtWidgets import QPushButton

import napari_markov as nm
from napari_markov.simulation import wrap


def chosen(widget, name):
    layer = widget.form.controls[name].value
    return layer and layer.name


def enter(widget, **values):
    for name, value in values.items():
        widget.form.controls[name].widget.value = value


def test_one_click_on_the_sample(viewer, widget, run):
    viewer.open_sample("napari-markov", "interferogram")
    assert run(widget).startswith("Done")
    coherence, phase, result = viewer.layers
    np.testing.assert_array_equal(result.data, nm.unwrap(phase.data, coherence=coherence.data).phase)
    assert result.contrast_limits == pytest.approx(np.percentile(result.data, (0.2, 99.8)), abs=0.5)
    run(widget)
    assert chosen(widget, "phase") == "interferogram"
    assert [layer.name for layer in viewer.layers[2:]] == ["interferogram unwrapped", "interferogram unwrapped [1]"]


def test_every_output_is_aligned_and_can_be_repeated_in_the_console(viewer, widget, run, noisy):
    geometry = {"scale": (-2, 3), "translate": (5, 7), "rotate": 20, "affine": [[1, 0.1, 4], [0, 1, 2], [0, 0, 1]]}
    name = "it's a \"phase\"'); x"
    source = viewer.add_image(noisy.phase, name=name, units="mm", axis_labels="ab", metadata={"k": 1}, **geometry)
    for box in widget.extras.values():
        box.setChecked(True)
    enter(widget, wavelength="5.55e-2", wrap_around="1")
    run(widget)
    assert len(viewer.layers) == 7
    for layer in viewer.layers[1:]:
        np.testing.assert_allclose(layer.data_to_world((11, 13)), source.data_to_world((11, 13)))
        assert (layer.units, layer.axis_labels, layer.metadata["k"]) == (source.units, source.axis_labels, 1)
        repeated = eval(layer.metadata["napari_markov"]["call"], {"nm": nm, "viewer": viewer})
        np.testing.assert_array_equal(repeated, layer.data)
    assert source.metadata == {"k": 1}
    assert sum(isinstance(layer, Labels) for layer in viewer.layers) == 2


def test_suggestions_follow_the_layers_until_the_user_chooses(viewer, widget, hill):
    for name in ("0106_cc", "0106_ifg", "0212_ifg", "0212_cc"):
        viewer.add_image(hill, name=name)
    viewer.add_image(hill[:9], name="0212_ifg_amp")
    viewer.add_image(np.zeros((70, 90, 3), np.uint8), name="phase photo")
    assert [chosen(widget, name) for name in ("phase", "coherence", "magnitude")] == ["0212_ifg", "0212_cc", None]
    enter(widget, phase=viewer.layers["0106_ifg"])
    assert chosen(widget, "coherence") == "0106_cc"
    enter(widget, coherence=None)
    viewer.add_image(hill, name="another phase")
    viewer.layers["0106_ifg"].name = "renamed"
    assert (widget.form.controls["phase"].native.currentText(), chosen(widget, "coherence")) == ("renamed", None)
    viewer.layers.remove("renamed")
    assert chosen(widget, "phase") == "another phase"


@pytest.mark.parametrize(
    ("names", "phase", "coherence"),
    [
        (["wrappedPhase", "coherenceMap"], "wrappedPhase", "coherenceMap"),
        (["fault_ifg", "dem"], "fault_ifg", None),
        (["20180106_coh", "20180106_ifg", "20190505_ifg"], "20190505_ifg", None),
    ],
)
def test_suggestions_by_name(viewer, widget, hill, names, phase, coherence):
    for name in names:
        viewer.add_image(hill, name=name)
    assert (chosen(widget, "phase"), chosen(widget, "coherence")) == (phase, coherence)


def test_a_flat_mask_across_the_plane_on_show_is_refused(viewer, widget, run):
    viewer.add_image(np.zeros((9, 9, 9)))
    viewer.add_labels(np.ones((9, 9), int), name="mask")
    viewer.dims.order = (2, 0, 1)
    assert "lies along the last 2 axes" in run(widget)


def test_painting_a_reference(viewer, widget, run, hill):
    source = viewer.add_image(wrap(hill), scale=(-1, 2), translate=(9, 9))
    widget.findChild(QPushButton, "paint reference").click()
    strokes = viewer.layers.selection.active
    assert strokes.mode == "paint"
    strokes.paint((30, 50), 1)
    run(widget)
    assert viewer.layers[-1] is strokes
    assert viewer.layers[1].data[30, 50] == source.data[30, 50]


def test_lazy_multiscale_and_stacked_layers(viewer, widget, run, hill):
    stack = wrap(np.stack([hill, -hill, hill / 2], axis=-1))
    viewer.add_image([da.from_array(stack), da.from_array(stack[::2, ::2])], multiscale=True, rgb=False)
    viewer.dims.order = (2, 0, 1)
    run(widget)
    np.testing.assert_array_equal(viewer.layers[-1].data, nm.unwrap(stack, axes=(0, 1)).phase)
    assert not viewer.layers[-1].rgb


def test_errors_are_one_sentence_and_add_nothing(viewer, widget, run, hill):
    assert run(widget).startswith("There is no image layer")
    viewer.add_image(wrap(hill), name="phase")
    coherence = viewer.add_image(hill, name="coherence")
    assert run(widget).startswith("coherence has values from")
    coherence.translate = (0, 3)
    assert "does not lie on the pixels" in run(widget)
    enter(widget, coherence=None, wavelength="0,055")
    assert "with a point for decimals" in run(widget)
    assert len(viewer.layers) == 2


def test_an_empty_mask_is_explained(viewer, widget, run, hill):
    viewer.add_image(wrap(hill))
    widget.findChild(QPushButton, "paint mask").click()
    assert "No pixel is valid" in run(widget)


def test_every_control_has_a_tooltip(widget):
    controls = [control.native for control in widget.form.controls.values()]
    assert all(len(control.toolTip()) > 20 for control in [*controls, *widget.extras.values(), widget.run_button])
