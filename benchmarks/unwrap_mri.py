"""Volumes and echoes beside ROMEO. Given pairs of phase and magnitude files: the jumps left in their tissue."""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
from reporting import best, heading, row
from skimage.filters import threshold_otsu
from skimage.restoration import unwrap_phase
from warpkit.warpkit_cpp import romeo_unwrap3d

import napari_markov as nm
from napari_markov import simulation

HEADS = {  # shape, tesla, echo time, noise against a tissue signal of about 170
    "3 T, 20 ms, SNR 20": ((72, 100, 90), 3, 20, 4),
    "3 T, 25 ms, SNR 3": ((72, 100, 90), 3, 25, 25),
    "3 T, 15 ms, SNR 1.5": ((72, 100, 90), 3, 15, 70),
    "7 T, 20 ms, SNR 8": ((100, 130, 120), 7, 20, 10),
    "3 T, 20 ms, thick slices": ((24, 130, 120), 3, 20, 10),
}


def romeo(phase, magnitude, mask):
    return romeo_unwrap3d(phase, "romeo", magnitude, mask, correct_global=False)


def scan(shape, tesla, times, sigma):
    rng = np.random.default_rng(shape[0] + sigma)
    magnitude, hertz = simulation.head_field(rng, shape, tesla)
    offset = 3 * simulation.gaussian_process(rng, shape, shape[1] / 6)
    return simulation.acquire(magnitude, hertz, offset, np.array(times), sigma, rng), magnitude


def accuracy():
    heading("Head", "napari-markov", "with no mask", "ROMEO", "scikit-image")
    for name, (shape, tesla, time, sigma) in HEADS.items():
        echo, body = scan(shape, tesla, [time], sigma)
        phase, magnitude, mask, spacing = echo.phase[0], echo.magnitude[0], body > 0, 1 / np.array(shape)
        scored = mask & (echo.signal[0] > 0.3 * body * np.exp(-time / 30))
        results = (
            nm.unwrap(phase, magnitude=magnitude, mask=mask, spacing=spacing).phase,
            nm.unwrap(phase, magnitude=magnitude, spacing=spacing).phase,
            romeo(phase, magnitude, mask),
            unwrap_phase(np.ma.array(phase, mask=~mask), rng=0).data,
        )
        wrong = (simulation.wrong_cycles(result, phase, echo.truth[0], scored)[scored] for result in results)
        row(name, *(f"{100 * each.mean():.3f}" for each in wrong))


def speed(shape):
    echoes, body = scan(shape, 3, [5, 10, 15, 20], 12)
    phase, magnitude, mask = echoes.phase[-1], echoes.magnitude[-1], body > 0
    runs = (
        lambda: nm.unwrap(phase, magnitude=magnitude, mask=mask),
        lambda: romeo(phase, magnitude, mask),
        lambda: nm.unwrap(phase, magnitude=magnitude),
        lambda: romeo(phase, magnitude, np.ones_like(mask)),
        lambda: nm.unwrap_echoes(echoes.phase, [5, 10, 15, 20], magnitude=echoes.magnitude),
    )
    seconds = [f"{best(run, 5)[1]:.3f}" for run in runs]
    tracemalloc.start()
    runs[2]()
    row(" x ".join(map(str, shape)), *seconds, f"{tracemalloc.get_traced_memory()[1] / phase.size:.0f}")
    tracemalloc.stop()


def jumps(unwrapped, tissue):
    inside = np.where(tissue, unwrapped, np.nan)
    return sum(np.count_nonzero(abs(np.diff(inside, axis=axis)) > np.pi + 1e-3) for axis in range(3))


def real_scan(phase_file, magnitude_file):
    """Tissue is what exceeds half of Otsu's threshold. ROMEO is given the phase in radians."""
    phases, magnitudes = nm.read(phase_file), nm.read(magnitude_file)
    phase, magnitude = (each.data.reshape(-1, *each.data.shape[-3:])[-1].astype("f4") for each in (phases, magnitudes))
    result = nm.unwrap(phase, magnitude=magnitude, spacing=phases.header.spacing, period=phases.header.period)
    valid = np.isfinite(result.phase)
    tissue, radians = valid & (magnitude > threshold_otsu(magnitude) / 2), simulation.wrap(np.nan_to_num(result.phase))
    row(Path(phase_file).name, str(jumps(result.phase, tissue)), str(jumps(romeo(radians, magnitude, valid), tissue)))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        heading("Scan", "napari-markov", "ROMEO")
        for files in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            real_scan(*files)
        sys.exit()
    accuracy()
    heading("Shape", "Masked", "ROMEO", "No mask", "ROMEO", "Four echoes, no mask", "Bytes a voxel")
    for shape in ((36, 64, 64), (80, 120, 110), (176, 240, 224)):
        speed(shape)
