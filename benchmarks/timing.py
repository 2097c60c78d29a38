"""Seconds for every function and method: on three sizes, on one core, with a mask, in the widget and as a command."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from reporting import PROGRAM, heading, quietly, row, timed

import napari_markov as nm
from napari_markov import simulation as sim
from napari_markov.widgets import classify, denoise, restore, segment, unwrap

# Tiny, usual and ten times usual.
PLANES = (61, 70), (730, 810), (2310, 2560)
SMALL_PLANES = (31, 36), (250, 280), (790, 885)  # for the methods that sweep hundreds of times
VOLUMES = (14, 26, 22), (70, 108, 94), (152, 232, 202)
ECHO_TIMES = (5, 10, 15, 20)
_PATIENCE = 2.5  # seconds for repeating each measurement
_FEWEST_RUNS, _MOST_RUNS = 2, 9  # the first also pays for memory that the process has never touched


def interferogram(rng, shape):
    scene = sim.observe(sim.terrain(shape, 140, zoom=2), sim.patchy_coherence(rng, shape, 0.6, 0.2), 5, rng)
    return {"phase": scene.phase, "coherence": scene.coherence}


def echoes(rng, shape):
    scan = sim.acquire(*sim.head_field(rng, shape), sim.gaussian_process(rng, shape, 20), np.array(ECHO_TIMES), 12, rng)
    return {"phase": scan.phase, "magnitude": scan.magnitude}


def last_echo(rng, shape):
    return {name: array[-1] for name, array in echoes(rng, shape).items()}


def brain(rng, shape):
    return {"image": sim.magnitude_noise(sim.head(rng, shape)[0], 14, rng)}


def painted_brain(rng, shape):
    clean, tissues = sim.head(rng, shape)
    return {"image": sim.magnitude_noise(clean, 14, rng), "seeds": sim.scribble_slices(tissues + 1, 0, rng)}


def speckled(rng, shape):
    return {"image": sim.speckle(sim.farmland(rng, shape), 3, rng)}


def painted_lakes(rng, shape):
    water = sim.gaussian_process(rng, shape, shape[0] / 20) < -0.7
    image = sim.speckle(np.where(water, 0.05, sim.farmland(rng, shape)), 3, rng)
    return {"image": 10 * np.log10(image), "seeds": sim.scribble(water + 1, rng)}


def photograph(rng, shape):
    return {"image": np.float32(rng.normal(np.log(sim.farmland(rng, shape)), 0.3))}


JOBS = {  # the function, the input, its shapes and the methods
    "unwrap, plane": (nm.unwrap, interferogram, PLANES, ("default", "frey", "least-squares", "branch-cut")),
    "unwrap, volume": (nm.unwrap, last_echo, VOLUMES, ("default",)),
    "fieldmap, four echoes": (nm.unwrap_echoes, echoes, VOLUMES, (None,)),
    "denoise, MRI": (nm.denoise, brain, VOLUMES, ("default", "fast", "icer")),
    "denoise, speckle": (nm.denoise, speckled, PLANES, ("default", "fast")),
    "segment, plane": (nm.segment, painted_lakes, PLANES, ("default", "dfrf", "mixture")),
    "segment, volume": (nm.segment, painted_brain, VOLUMES, ("default",)),
    "classify": (nm.classify, brain, VOLUMES, ("mean-field", "icm", "annealing")),
    "restore": (nm.restore, photograph, PLANES, ("default",)),
    "restore, by sweeps": (nm.restore, photograph, SMALL_PLANES, ("icm", "annealing")),
}


@cache
def inputs(make, shape):
    """And a mask: the ellipse or ellipsoid that fills the grid."""
    mask = sum(along**2 for along in np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij", sparse=True))
    return make(np.random.default_rng(shape), shape), mask < 1


def in_turns(measures, patience=_PATIENCE):
    """Each one's seconds in each round. They take turns, so that a slow spell of the machine falls on all."""
    rounds = []
    while len(rounds) < (_MOST_RUNS if np.sum(rounds) < patience * len(measures) else _FEWEST_RUNS):
        rounds.append([measure() for measure in measures])
    return np.transpose(rounds)


def least(*measures):
    return in_turns(measures).min(axis=1)


def stopwatch(run):
    """A measure: it makes the call and gives its seconds."""
    return lambda: timed(run)[1]


def through_function(function, arrays, options, *variants):
    return least(*(stopwatch(partial(function, **arrays, **options, **more)) for more in variants))


def through_widget(function, arrays, options):
    """From the click until the layers are added, without drawing. Each run has a new widget, which keeps nothing."""
    kinds = {nm.denoise: denoise.DenoiseWidget, nm.segment: segment.SegmentWidget, nm.restore: restore.RestoreWidget}
    kind = (kinds | {nm.classify: classify.ClassifyWidget}).get(function, unwrap.UnwrapWidget)

    def click():
        viewer = ViewerModel()
        for name, array in arrays.items():
            viewer.add_labels(array, name=name) if name == "seeds" else viewer.add_image(array, name=name, rgb=False)
        widget = kind(viewer)
        for name, value in options.items():
            if name == "echo_times":
                widget.form.controls["kind"].widget.value, value = "echoes", ",".join(map(str, value))
            widget.form.controls[name].widget.value = value
        start = time.perf_counter()
        widget.run_button.click()
        while len(viewer.layers) == len(arrays):
            assert not widget.run_button.isEnabled(), widget.status.text()
            time.sleep(0.002)
            QApplication.processEvents()
        spent = time.perf_counter() - start
        widget.deleteLater()
        return spent

    return least(click)[0]


def through_command(name, arrays, options):
    """A new process, from GeoTIFF or uncompressed NIfTI to the same."""
    with tempfile.TemporaryDirectory() as folder:
        words, ending = [], ".nii" if any(array.ndim > 2 for array in arrays.values()) else ".tif"
        for key, array in arrays.items():
            nm.write(Path(folder, key + ending), array)
            words += [f"--{key}", key + ending] if words else [key + ending]
        for key, value in options.items():
            words += [f"--{key.replace('_', '-')}", ",".join(map(str, np.ravel(value)))] if key != "shape" else []
        words += [",".join(map(str, options["shape"]))] if "shape" in options else []
        command = [PROGRAM, name, *words, "-o", "out" + ending, "--overwrite"]
        return least(stopwatch(partial(quietly, command, cwd=folder)))[0]


def options_for(method):
    return {"method": method} if method else {"echo_times": ECHO_TIMES}


def report(title, times_by_size):
    """Each cell has the tiny, the usual and the large input."""
    routes = zip(*times_by_size, strict=True)
    row(title, *(" / ".join(f"{float(f'{each:.2g}'):g}" for each in route if each) for route in routes))


def through_all(job, method, shape):
    function, make, shapes, _ = JOBS[job]
    (arrays, mask), options = inputs(make, shape), options_for(method)
    if shape == shapes[0]:
        function(**arrays, **options, mask=mask)  # it may compile
    times = through_function(function, arrays, options, {}, {"workers": 1}, {"mask": mask})
    return *times, through_widget(function, arrays, options), through_command(job.split(",")[0], arrays, options)


def sampling(shape):
    options = {"shape": shape}
    times = through_function(nm.sample, {}, options, {}, {"workers": 1})
    return *times, None, None, through_command("sample", {}, options)


def routes():
    heading("Seconds: tiny / usual / large", "Function", "On one core", "With a mask", "Widget", "Command")
    for job, (_, _, shapes, methods) in JOBS.items():
        for method in methods:
            title = job if method in (None, "default") else f"{job}, `{method}`"
            report(title, [through_all(job, method, shape) for shape in shapes])
        inputs.cache_clear()
    report("sample", [sampling(shape) for shape in SMALL_PLANES])


def gains(call):
    """Of two threads over one; and of two separate calls at once, which shows what the machine gives."""
    alone = partial(call, workers=1)
    with ThreadPoolExecutor(2) as pool:
        runs = alone, partial(call, workers=2), lambda: list(pool.map(lambda _: alone(), range(2)))
        one, two, separate = in_turns(list(map(stopwatch, runs)), 12 * _PATIENCE)
    return np.median(one / two), np.median(2 * one / separate)


def second_core():
    heading("Default method, large input", "Gain of a second core", "Of two separate calls")
    for job, (function, make, shapes, methods) in JOBS.items():
        if shapes is not SMALL_PLANES:
            row(job, *gains(partial(function, **inputs(make, shapes[-1])[0], **options_for(methods[0]))))
            inputs.cache_clear()


if __name__ == "__main__":
    application = QApplication(["benchmark", "-platform", "offscreen"])
    routes()
    second_core()
