"""Time beside whirlwind; memory; cancelling."""

import time

import numpy as np
import whirlwind
from peers import insar_arguments
from reporting import best, heading, peak_bytes, row

import napari_markov as nm
from napari_markov import simulation


def scene_of(size):
    rng = np.random.default_rng(size)
    truth = simulation.terrain((size, size), 130, zoom=2)
    return simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.55, 0.2), 4, rng)


def longest_silence(phase, **options):
    """A cancel acts at the next report of progress."""
    times = [time.perf_counter()]
    nm.unwrap(phase, progress=lambda _: times.append(time.perf_counter()), **options)
    return np.diff(times).max()


def compare(size):
    scene = scene_of(size)
    ours = best(lambda: nm.unwrap(scene.phase, coherence=scene.coherence, looks=scene.looks), 5)[1]
    arguments = insar_arguments(scene, True)
    theirs = best(lambda: whirlwind.unwrap(*arguments), 3 if size < 2000 else 1)[1]
    noise = np.random.default_rng(0).uniform(-np.pi, np.pi, (size, size)).astype(np.float32)
    on_noise = best(lambda: nm.unwrap(noise))[1]
    row(str(size), f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.0f}", f"{on_noise:.3f}")


if __name__ == "__main__":
    heading("Side", "napari-markov", "whirlwind", "Times as fast", "napari-markov on pure noise")
    for size in (200, 700, 1500, 3000):
        compare(size)
    large = scene_of(4096)
    peak = peak_bytes(lambda: nm.unwrap(large.phase, coherence=large.coherence)) / large.phase.size
    wait = longest_silence(large.phase, coherence=large.coherence)
    print(f"\nAt a side of 4096: a peak of {peak:.0f} bytes a pixel, and at most {wait:.2f} s to cancel.")
