import numpy as np
from qtpy.QtWidgets import QPushButton

import napari_markov as nm
from napari_markov.widgets.classify import ClassifyWidget
from napari_markov.widgets.restore import RestoreWidget

TRUTH = np.kron([[1, 2], [3, 1]], np.ones((30, 40)))


def test_restore_fills_painted_holes_and_plots_its_energies(viewer, qtbot, run, rng):
    qtbot.addWidget(widget := RestoreWidget(viewer))
    image = viewer.add_image(rng.normal(TRUTH, 0.2))
    image.data[10:14, 10:14] = 50
    widget.findChild(QPushButton, "paint holes").click()
    holes = viewer.layers["holes"]
    holes.paint((12, 12), 1)
    assert "Energy" in run(widget)
    expected = nm.restore(image.data, holes=holes.data)
    np.testing.assert_array_equal(viewer.layers[1].data, expected.image)
    assert abs(expected.image[10:14, 10:14] - 1).max() < 0.2
    np.testing.assert_array_equal(widget.plot.energies, expected.energies)
    assert not widget.plot.grab().isNull()


def test_classify_adds_its_layers_and_measures_fractions(viewer, qtbot, run, rng):
    qtbot.addWidget(widget := ClassifyWidget(viewer))
    image = viewer.add_image(rng.normal(100 * TRUTH, 20), scale=(2, 3), units=("mm", "mm"))
    viewer.add_labels(np.uint8(np.indices(TRUTH.shape)[1] > 5), name="brain mask", scale=(2, 3), units=("mm", "mm"))
    for box in widget.extras.values():
        box.setChecked(True)
    assert "Means" in run(widget)
    expected = nm.classify(image.data, mask=viewer.layers["brain mask"].data, spacing=(2, 3))
    np.testing.assert_array_equal(viewer.layers[-1].data, expected.labels)
    np.testing.assert_allclose(widget.size_table.sizes.physical, 6 * expected.volumes)
    assert len(viewer.layers) == 6
