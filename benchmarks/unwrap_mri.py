"""Volumes and echoes beside ROMEO. With a data folder, also the jumps left in real tissue."""

import numpy as np
from reporting import DATA, best, contest, heading, peak_bytes, row, shape_cell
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
        row(name, *contest([100 * each.mean() for each in wrong], min, ".3f"))


def speed(shape):
    echoes, body = scan(shape, 3, [20], 12)
    phase, magnitude, mask = echoes.phase[-1], echoes.magnitude[-1], body > 0
    runs = (
        lambda: nm.unwrap(phase, magnitude=magnitude, mask=mask),
        lambda: romeo(phase, magnitude, mask),
        lambda: nm.unwrap(phase, magnitude=magnitude),
        lambda: romeo(phase, magnitude, np.ones_like(mask)),
    )
    seconds = [best(run, 7)[1] for run in runs]
    cells = *contest(seconds[:2], min, ".3f"), *contest(seconds[2:], min, ".3f")
    row(shape_cell(shape), *cells, f"{peak_bytes(runs[2]) / phase.size:.0f}")


def jumps(unwrapped, tissue):
    inside = np.where(tissue, unwrapped, np.nan)
    return sum(np.count_nonzero(abs(np.diff(inside, axis=axis)) > np.pi + 1e-3) for axis in range(3))


def real_pairs():
    """Each phase, with a magnitude on its grid: that of the same echo, if there is one."""
    for folder in sorted(DATA.glob("phase/*/")):
        scans = [nm.read(file) for file in sorted(folder.glob("*.nii*"))]
        for phase in (scan for scan in scans if scan.header.role == "phase"):
            fitting = [
                scan
                for scan in scans
                if scan.header.role == "magnitude"
                and scan.data.shape == phase.data.shape
                and not scan.header.grid.difference(phase.header.grid)
            ]
            if fitting:
                same_echo = max(fitting, key=lambda scan: scan.header.echo_times == phase.header.echo_times[-1:])
                yield f"{folder.name}, {phase.name[-12:]}", phase, same_echo


def real_scan(name, phases, magnitudes):
    """Tissue is what exceeds half of Otsu's threshold. ROMEO is given the phase in radians."""
    phase, magnitude = (each.data.reshape(-1, *each.data.shape[-3:])[-1].astype("f4") for each in (phases, magnitudes))
    result = nm.unwrap(phase, magnitude=magnitude, spacing=phases.header.spacing, period=phases.header.period)
    valid = np.isfinite(result.phase)
    tissue, radians = valid & (magnitude > threshold_otsu(magnitude) / 2), simulation.wrap(np.nan_to_num(result.phase))
    row(name, *contest([jumps(each, tissue) for each in (result.phase, romeo(radians, magnitude, valid))], min, "d"))


if __name__ == "__main__":
    accuracy()
    heading("Shape", "Masked", "ROMEO", "No mask", "ROMEO", "Bytes a voxel")
    for shape in ((36, 64, 64), (80, 120, 110), (176, 240, 224)):
        speed(shape)
    if DATA:
        heading("Jumps in a real scan", "napari-markov", "ROMEO")
        for pair in real_pairs():
            real_scan(*pair)
