import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog, QPushButton, QWidget

import napari_markov as nm
from napari_markov.files.scan import Header
from napari_markov.widgets import segment

TRUTH = 1 + (np.hypot(*np.mgrid[-30:30, -40:40]) < 18)


@pytest.fixture
def widget(viewer, qtbot):
    widget = segment.SegmentWidget(viewer)
    qtbot.addWidget(widget)
    return widget


@pytest.fixture
def settle(widget, qtbot):
    def settle():
        qtbot.waitUntil(lambda: not widget._soon.isActive() and widget._task is None, timeout=300_000)
        return widget.status.text()

    return settle


@pytest.fixture
def image(rng):
    return rng.normal(TRUTH, 0.3)


def paint_two_classes(viewer, widget):
    widget.findChild(QPushButton, "paint seeds").click()
    seeds = viewer.layers.selection.active
    seeds.brush_size = 5
    seeds.paint((4, 10), 1)
    seeds.paint((30, 40), 2)
    return seeds


def test_one_click_on_the_sample(viewer, widget, run):
    image, seeds = viewer.open_sample("napari-markov", "scribbled-mri")
    assert "4 classes" in run(widget)
    _, result, top = viewer.layers
    np.testing.assert_array_equal(result.data, nm.segment(image.data, seeds.data).labels)
    assert top is seeds
    np.testing.assert_array_equal([result.get_color(k) for k in (1, 4)], [seeds.get_color(k) for k in (1, 4)])


def test_it_says_what_to_paint(viewer, widget, run, settle, image):
    viewer.add_image(image)
    assert "press Paint" in run(widget)
    widget.new_class_button.click()
    viewer.layers["seeds"].paint((4, 10), 1)
    assert "label 1 only" in settle()
    widget.new_class_button.click()
    assert viewer.layers["seeds"].selected_label == 2


def test_one_layer_follows_every_edit_and_equals_a_fresh_run(viewer, widget, settle, image, monkeypatch):
    built, model_of = [], segment.model_of
    monkeypatch.setattr(segment, "model_of", lambda *given: built.append(1) or model_of(*given))
    source = viewer.add_image(image, scale=(-2, 2), translate=(5, 7), rotate=30)
    seeds = paint_two_classes(viewer, widget)
    settle()
    _, result, _ = viewer.layers
    edits = [
        lambda: seeds.paint((50, 70), 5),
        lambda: seeds.fill((50, 70), 2),
        lambda: seeds.paint((50, 70), 0),
        seeds.undo,
        seeds.redo,
        lambda: [seeds.paint((10 + 9 * k, 70), 3 + k) for k in range(4)],
    ]
    for edit in edits:
        edit()
        settle()
        np.testing.assert_array_equal(result.data, nm.segment(image, seeds.data).labels)
    assert len(built) == 1
    assert (list(viewer.layers), viewer.layers.selection.active, seeds.mode) == (
        [source, result, seeds],
        seeds,
        "paint",
    )
    np.testing.assert_allclose(result.data_to_world((9, 4)), source.data_to_world((9, 4)))

    widget.form.controls["method"].widget.value = "mixture"
    settle()
    np.testing.assert_array_equal(result.data, nm.segment(image, seeds.data, method="mixture").labels)
    source.data[:20] = 9
    seeds.paint((55, 5), 1)
    settle()
    np.testing.assert_array_equal(result.data, nm.segment(source.data, seeds.data, method="mixture").labels)


def test_undoing_the_second_class_clears_the_result(viewer, widget, settle, image):
    viewer.add_image(image)
    seeds = paint_two_classes(viewer, widget)
    settle()
    seeds.undo()
    assert "label 1 only" in settle()
    assert not viewer.layers[1].data.any()


def test_a_stroke_during_a_run_wins(viewer, widget, settle, qtbot, image):
    viewer.add_image(image)
    seeds = paint_two_classes(viewer, widget)
    for label in range(3, 9):
        widget._update()
        seeds.paint((55, 10 * label - 10), label)
        qtbot.wait(1)
    settle()
    np.testing.assert_array_equal(viewer.layers[1].data, nm.segment(image, seeds.data).labels)


def test_a_result_that_was_edited_by_hand_is_kept(viewer, widget, settle, image):
    viewer.add_image(image)
    seeds = paint_two_classes(viewer, widget)
    settle()
    edited = viewer.layers[1]
    edited.paint((5, 70), 9)
    seeds.paint((55, 5), 1)
    settle()
    assert edited.data[5, 70] == 9
    assert len(viewer.layers) == 4


def test_new_and_renamed_layers_do_not_disturb_the_work(viewer, widget, settle, image):
    source = viewer.add_image(image)
    seeds = paint_two_classes(viewer, widget)
    settle()
    kept = viewer.layers[1]
    seeds.name, kept.name = "mine", "final"
    viewer.add_image(-image, name="other")
    seeds.paint((55, 5), 3)
    settle()
    assert 3 not in kept.data
    result = viewer.layers["image labels"]
    np.testing.assert_array_equal(result.data, nm.segment(image, seeds.data).labels)
    source.translate = seeds.translate = (3, 4)
    settle()
    result.show_selected_label = True
    assert (tuple(result.translate), seeds.colormap.use_selection) == ((3, 4), False)


def test_a_widget_closed_during_a_run_leaves_the_layers_alone(viewer, qtbot, image):
    viewer.add_image(image)
    dock = QWidget()
    qtbot.addWidget(dock)
    widget = segment.SegmentWidget(viewer)
    widget.setParent(dock)
    seeds = paint_two_classes(viewer, widget)
    widget.run_button.click()
    destroyed = []
    widget.destroyed.connect(lambda: destroyed.append(True))
    widget.setParent(None)
    qtbot.waitUntil(lambda: bool(destroyed))
    seeds.paint((55, 5), 3)
    qtbot.wait(200)
    assert len(viewer.layers) == 2


def test_without_live_only_run_adds_layers(viewer, widget, settle, run, image):
    viewer.add_image(image)
    widget.live.setChecked(False)
    widget.extras["uncertainty"].setChecked(True)
    widget.extras["probabilities"].setChecked(True)
    paint_two_classes(viewer, widget)
    settle()
    assert len(viewer.layers) == 2
    run(widget), run(widget)
    assert len(viewer.layers) == 8
    assert viewer.layers["image probabilities"].data.shape == (2, 60, 80)


@pytest.mark.parametrize("form", ["colour", "bands", "layers"])
def test_channels(viewer, widget, settle, image, rng, form):
    bands = np.array([rng.normal(0, 1, image.shape), image, -image])
    if form == "layers":
        viewer.add_image(bands[0], name="image")
        for band in bands[1:]:
            viewer.add_image(band, name="other")
        for action in widget.form.controls["channels"].menu.actions()[::-1]:
            action.trigger()
    elif form == "colour":
        viewer.add_image(np.moveaxis(bands, 0, -1), rgb=True)
    else:
        viewer.add_image(bands, metadata={"header": Header(axes=(1, 2))})
    seeds = paint_two_classes(viewer, widget)
    settle()
    np.testing.assert_array_equal(viewer.layers[-2].data, nm.segment(bands, seeds.data, channel_axis=0).labels)


@pytest.mark.parametrize(("units", "heading", "size"), [("mm", "area (mm²)", 6), (None, "pixels", 1)])
def test_the_table_is_saved_with_its_names(viewer, widget, settle, tmp_path, monkeypatch, units, heading, size):
    viewer.add_image(TRUTH, scale=(2, 1), affine=np.diag([1, 3, 1]), units=units and (units, units))
    paint_two_classes(viewer, widget)
    settle()
    widget.size_table.table.item(1, 1).setText("=lesion")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "sizes"), ""))
    widget.size_table.save_button.click()
    first, _, last = (line.split(",") for line in (tmp_path / "sizes.csv").read_text("utf-8-sig").splitlines())
    assert (first[-1], last[1], float(last[-1])) == (heading, "'=lesion", size * np.sum(TRUTH == 2))
