"""Redraw the manual's pictures. It needs a display, or `xvfb-run -s '-screen 0 1600x1000x24'`."""

import time
from pathlib import Path

import napari
import numpy as np
from matplotlib.figure import Figure
from qtpy.QtWidgets import QApplication
from scipy import ndimage

import napari_markov as nm
from napari_markov import simulation

FOLDER = Path(__file__).parent / "images"


def widget_screenshot(sample, title, name, prepare=lambda viewer: None):
    viewer = napari.Viewer()
    viewer.window.resize(1300, 700)
    viewer.open_sample("napari-markov", sample)
    prepare(viewer)
    inputs = list(viewer.layers)
    _, widget = viewer.window.add_plugin_dock_widget("napari-markov", title)
    for _ in range(2):  # the first run also loads the kernels
        for result in set(viewer.layers) - set(inputs):
            viewer.layers.remove(result)
        widget.run_button.click()
        while not widget.run_button.isEnabled():
            QApplication.processEvents()
            time.sleep(0.005)
    for _ in range(5):  # lets the status line take its height
        QApplication.processEvents()
    viewer.reset_view()
    viewer.screenshot(FOLDER / f"{name}-widget.png", canvas_only=False, flash=False)
    viewer.close()


def strip_skull(viewer):
    """The sample's head is a brain alone, so what stands out of the air is its mask."""
    viewer.add_labels(ndimage.binary_fill_holes(ndimage.gaussian_filter(viewer.layers[0].data, 1.5) > 32), name="mask")
    viewer.layers["mask"].visible = False


def stroke_figure():
    truth, distance = simulation.rupture(300, 8)
    phase = simulation.wrap(truth + np.random.default_rng(0).normal(0, 0.4, truth.shape))
    stroke = np.roll(distance < 7, 3, axis=0)
    figure = Figure((13, 3.4), layout="constrained")
    wrapped, *panels = figure.subplots(1, 4, subplot_kw={"xticks": [], "yticks": []})
    wrapped.imshow(phase, "twilight_shifted", interpolation="nearest")
    wrapped.contour(stroke, [0.5], colors="lime")
    wrapped.set_title("Wrapped, and the stroke")
    results = {
        "Unaided": nm.unwrap(phase).phase,
        "With the stroke": nm.unwrap(phase, cuts=stroke).phase,
        "Truth": truth,
    }
    for axes, (title, image) in zip(panels, results.items(), strict=True):
        axes.imshow(image - image[0, 0], "turbo", vmin=-30, vmax=30)
        axes.set_title(title)
    figure.savefig(FOLDER / "stroke.png", dpi=80)


if __name__ == "__main__":
    widget_screenshot("interferogram", "Unwrap phase", "unwrap")
    widget_screenshot("mri-phase", "Unwrap phase", "fieldmap")
    widget_screenshot("scribbled-mri", "Segment from scribbles", "segment")
    widget_screenshot("speckled-sar", "Denoise", "denoise")
    widget_screenshot("noisy-mri", "Classify tissue", "classify", strip_skull)
    widget_screenshot("noisy-mri", "Restore", "restore")
    stroke_figure()
