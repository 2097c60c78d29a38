"""Time and memory of `segment`, and from the end of a stroke to the new overlay in a real viewer.

It needs a display, or `xvfb-run -s '-screen 0 1600x1000x24'`.
"""

import time
from functools import partial

import napari
import numpy as np
from qtpy.QtCore import QEventLoop
from qtpy.QtTest import QTest
from reporting import best, heading, peak_bytes, row, shape_cell
from scipy import ndimage

import napari_markov as nm
from napari_markov import simulation

SHAPES = (512, 512), (2048, 2048), (180, 256, 256)


def scene(shape, rng):
    height = ndimage.zoom(simulation.gaussian_process(rng, np.floor_divide(shape, 4), max(shape) / 60), 4, order=1)
    truth = np.uint8(1 + np.digitize(height, (-0.5, 0.5)))
    seeds = simulation.scribble(truth, rng) if len(shape) == 2 else simulation.scribble_slices(truth, 0, rng)
    return np.float32(rng.normal(truth, 0.3)), seeds, truth


def milliseconds(run):
    return 1000 * best(run, 4)[1]


def latency(viewer, widget, image, seeds, truth, rng):
    """The median of nine strokes, until the result has been sliced for drawing. Drawing is the graphics card's."""
    viewer.layers.clear()
    viewer.add_image(image)
    strokes, loop, times = viewer.add_labels(seeds.copy(), name="seeds"), QEventLoop(), []
    viewer.layers.events.inserted.connect(lambda: loop.quit())
    widget.run_button.click()
    loop.exec()
    viewer.layers[1].events.set_data.connect(lambda: loop.quit())
    viewer.window._qt_viewer.canvas.native.setUpdatesEnabled(False)  # software rendering would take both cores
    for _ in range(9):
        QTest.qWait(100)  # as between strokes by hand
        at = (*viewer.dims.current_step[:-2], *rng.integers(0, image.shape[-2:]))
        strokes.paint(at, int(truth[at]))
        start = time.perf_counter()
        loop.exec()
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def main():
    rng, viewer = np.random.default_rng(0), napari.Viewer()
    _, widget = viewer.window.add_plugin_dock_widget("napari-markov", "Segment from scribbles")
    heading("Three classes", "Call (ms)", "Half painted", "Stroke to overlay", "Bytes a voxel")
    for shape in SHAPES:
        image, seeds, truth = scene(shape, rng)
        half = np.where(np.arange(shape[-2])[:, None] < shape[-2] // 2, truth, seeds)
        times = [milliseconds(partial(nm.segment, image, strokes)) for strokes in (seeds, half)]
        peak = peak_bytes(partial(nm.segment, image, seeds)) / image.size
        figures = *times, latency(viewer, widget, image, seeds, truth, rng), peak
        row(shape_cell(shape), *(f"{figure:.0f}" for figure in figures))
    image, seeds, _ = scene((200, 300), rng)
    colour = np.dstack([image, image[::-1], rng.normal(size=image.shape)])
    spent = milliseconds(lambda: nm.segment(colour, seeds, channel_axis=-1, method="dfrf"))
    print(f"\nDFRF on 300 x 200 in colour: {spent:.0f} ms")


if __name__ == "__main__":
    main()
