"""Redraw Figure 3b of Frey, Koetter and Petrovic: gradient error against the wavelength at which a surface wraps."""

from math import tau
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import napari_markov as nm
from napari_markov import simulation
from napari_markov.inference.edges import differences

METHODS = {
    "least-squares": {"method": "least-squares"},
    "branch-cut": {"method": "branch-cut"},
    "frey, parallel": {"method": "frey", "schedule": "parallel"},
    "frey, sweeps": {"method": "frey"},
    "default": {},
}
EXACT = 1e-4  # drawn in place of zero, as a share of the surface's mean squared gradient


def gradient_error(surface, wavelength, options):
    result = nm.unwrap(surface % wavelength, period=wavelength, find_fill=False, **options)
    return np.mean(differences(result.values - surface) ** 2) / np.mean(differences(surface) ** 2)


def one_cycle_limit(surface):
    """The longest wavelength at which some edge needs a shift of more than one cycle."""
    wavelengths = abs(differences(surface)).max() * np.geomspace(1, 0.4, 200)
    return next(length for length in wavelengths if abs(differences(surface // length)).max() > 1)


def draw(axes, title, surface):
    wavelengths = abs(differences(surface)).max() * np.geomspace(0.3, 2.2, 24)
    for name, options in METHODS.items():
        errors = [max(gradient_error(surface, wavelength, options), EXACT) for wavelength in wavelengths]
        axes.loglog(wavelengths, errors, ".-", label=name)
    axes.axvline(one_cycle_limit(surface), color="gray", linestyle="--", label="limit for shifts of one cycle")
    axes.set(title=title, xlabel="wavelength")
    axes.xaxis.set_major_formatter("{x:.3g}")
    axes.xaxis.set_minor_formatter(lambda x, _: f"{x:.3g}" if f"{x:e}"[0] in "2346" else "")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    surfaces = {"Jacksboro terrain (m)": simulation.elevation()}
    for length in (1.5, 5):
        surfaces[f"Gaussian process, length {length}"] = tau * simulation.gaussian_process(rng, (128, 128), length)
    figure = Figure((13, 4), layout="constrained")
    panels = figure.subplots(1, len(surfaces), sharey=True)
    for axes, (title, surface) in zip(panels, surfaces.items(), strict=True):
        draw(axes, title, surface)
    panels[0].set_ylabel("relative mean squared gradient error")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
    figure.savefig(Path(__file__).parents[1] / "docs/images/frey-figure.png", dpi=90)
