"""Images with strokes and a truth: simulated ones, and those in a data folder.

In that folder, `sar/s1_grd` holds Sen1Floods11 chips, and `scribbles` holds sets. A set is a folder with `images`,
`scribbles` and `truth`, whose files match by name: PNG, JPEG or NIfTI. In the truth 0 is not scored, and 1 is
background unless the set's name starts with "sar". Cases of even number are for fitting constants, and those of odd
number are held out.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import nibabel
import numpy as np
from PIL import Image
from scipy import ndimage

import napari_markov as nm
from napari_markov import simulation as sim

PHOTOGRAPHS = ("weizmann1", "weizmann2", "ecssd", "grabcut")


@dataclass(frozen=True)
class Case:
    group: str
    number: int
    image: np.ndarray  # any channels come last
    seeds: np.ndarray
    truth: np.ndarray
    spacing: tuple | None = None
    first_scored: int = 2

    @property
    def held_out(self):
        return self.number % 2 == 1

    @property
    def options(self):
        return {"channel_axis": -1 if self.image.ndim > self.seeds.ndim else None, "spacing": self.spacing}

    def dice(self, labels):
        scores = []
        for label in np.unique(self.truth[self.truth >= self.first_scored]):
            found, true = (labels == label) & (self.truth > 0), self.truth == label
            scores.append(2 * np.sum(found & true) / (found.sum() + true.sum()))
        return float(np.mean(scores))


def read_set(folder: Path, noise=0.0):
    """Gaussian noise is a share of the range, and is clipped to it."""
    for number, truth_file in enumerate(sorted((folder / "truth").iterdir())):
        name = truth_file.name.removesuffix(".png").removesuffix(".nii.gz")
        image_file = next(file for file in (folder / "images").iterdir() if file.name.startswith(name + "."))
        files = image_file, folder / "scribbles" / truth_file.name, truth_file
        if truth_file.suffix == ".gz":
            image, seeds, truth = (np.asarray(nibabel.load(file).dataobj) for file in files)
            spacing = tuple(map(float, nibabel.load(image_file).header.get_zooms()))
        else:
            image, spacing = np.array(Image.open(image_file).convert("RGB")) / np.float32(255), None
            seeds, truth = (np.array(Image.open(file)) for file in files[1:])
        if folder.name == "weizmann2":  # both objects are one class, as in the DFRF paper
            seeds, truth = np.minimum(seeds, 2), np.minimum(truth, 2)
        if folder.name == "mri_brain":  # its background covers the fluid inside the skull
            truth = np.where((truth == 1) & (image > 0), 0, truth)
        if noise:
            image = np.float32(np.clip(image + np.random.default_rng(number).normal(0, noise, image.shape), 0, 1))
        group = folder.name + f", noise {noise:.0%}" * bool(noise)
        first = 1 if folder.name.startswith("sar") else 2
        yield Case(group, number + (folder.name == "sar_sf"), image, seeds, truth, spacing, first)


def read_flood(folder: Path):
    """Sen1Floods11 chips. The left half is for fitting and the right is held out, each with several sets of strokes."""
    rng = np.random.default_rng(2)
    for file in sorted(folder.glob("*_S1Hand.tif")):
        bands = np.nan_to_num(np.moveaxis(nm.read(file).data, 0, -1))
        truth = np.uint8(np.nan_to_num(nm.read(str(file).replace("S1Hand", "LabelHand")).data, nan=-1) + 1)
        for number in range(16):
            image, half = (np.array_split(part, 2, axis=1)[number % 2] for part in (bands, truth))
            image = image if number < 10 else image[..., number // 2 % 2]
            yield Case("sar_flood", number, image, sim.scribble(half, rng, 1 + number // 2 % 3, 0.15), half)


def read_sets(data: Path):
    yield from read_flood(data / "sar" / "s1_grd")
    for folder in sorted(data.glob("scribbles/*/")):
        for noise in (0, 0.25, 0.5) if folder.name in PHOTOGRAPHS else (0,):
            yield from read_set(folder, noise)


def repainted(cases):
    """The same images with other strokes: fewer, single clicks, or in another orientation."""
    rng = np.random.default_rng(1)
    for case in cases:
        if case.group in ("weizmann1", "ecssd") and case.number < 24:
            yield replace(case, group="short strokes", seeds=sim.scribble(case.truth, rng, 2, 0.1))
            if case.number < 12:
                yield replace(case, group="clicks", seeds=sim.scribble(case.truth, rng, 1 + case.number // 2 % 3, 0))
        elif case.group.startswith(PHOTOGRAPHS) and case.group.endswith("25%"):
            yield replace(
                case, group="noisy, other strokes", seeds=sim.scribble(case.truth, rng, 2 + case.number % 3, 0.3)
            )
        elif case.group in ("mri_heart", "mri_hippocampus"):
            axis = 2 * (case.group == "mri_heart")
            for index in np.argsort(np.count_nonzero(np.moveaxis(case.seeds, axis, 0) > 1, axis=(1, 2)))[-2:]:
                yield Case(
                    "MRI slices",
                    case.number,
                    *(part.take(index, axis) for part in (case.image, case.seeds, case.truth)),
                )
        elif case.group in ("weizmann2", "grabcut"):
            yield replace(case, group="grey photographs", image=case.image.mean(axis=-1))
        elif case.group == "sar_tiles":
            yield replace(case, group="SAR, other strokes", seeds=sim.scribble(case.truth, rng))
        elif case.group == "mri_brain":
            for axis in (0, 2):
                yield replace(case, group="brain, other strokes", seeds=sim.scribble_slices(case.truth, axis, rng, 2))


def simulated():
    for make, count in ((tissues, 6), (tissue_slice, 10), (flood, 24), (regions, 48), (shapes, 56), (threads, 6)):
        for number in range(count):
            rng = np.random.default_rng([number, count])
            image, truth, seeds, spacing = make(rng, number // 2)
            yield Case(f"simulated {make.__name__}", number, np.float32(image), seeds, truth, spacing)


def tissues(rng, variant):
    image, truth = sim.head(rng, (72, 120, 100))
    image = sim.magnitude_noise(image * np.exp(0.06 * sim.gaussian_process(rng, image.shape, 30)), 4 + 6 * variant, rng)
    return image, truth + 1, sim.scribble_slices(truth + 1, variant % 3, rng), None


def tissue_slice(rng, variant):
    image, truth = (volume[12] for volume in sim.head(rng, (24, 256, 220)))
    return sim.magnitude_noise(image, 4 + 4 * variant, rng), truth + 1, sim.scribble(truth + 1, rng), None


def flood(rng, variant):
    """Water in pools of every size, over farmland, in speckled intensity or in decibels."""
    shape = (400, 480)
    height = sum(length**0.7 * sim.gaussian_process(rng, shape, length) for length in (2, 6, rng.uniform(12, 40)))
    if variant % 3:  # whole fields are flooded
        height += 0.6 * height.std() * np.log(ndimage.zoom(sim.farmland(rng, (1200, 1440)), 1 / 3, order=0)) / 0.6
    water = height < np.quantile(height, rng.uniform(0.08, 0.45))
    land = np.clip(sim.farmland(rng, shape), 0.3, 20) * np.exp(
        rng.uniform(0, 0.5) * sim.gaussian_process(rng, shape, 3)
    )
    wet = rng.uniform(0.05, 0.3) * np.exp(rng.uniform(0, 0.5) * sim.gaussian_process(rng, shape, 5))  # wind and reeds
    mean = np.exp(ndimage.gaussian_filter(np.log(np.where(water, wet, land)), rng.uniform(0.3, 1.5)))
    image = sim.speckle(mean, 1 + variant % 5, rng, 0.4)
    return 10 * np.log10(image) if variant % 2 else image, water + 1, sim.scribble(water + 1, rng, 3, 0.15), None


def regions(rng, variant):
    """Classes in many separate pieces, which differ in level or, for some, only in roughness."""
    shape, classes = (rng.integers(100, 300), rng.integers(100, 400)), 2 + variant % 3
    height = sim.gaussian_process(rng, shape, rng.uniform(7, 22))
    truth = 1 + np.digitize(height, np.quantile(height, np.arange(1, classes) / classes) + rng.uniform(0, 0.5))
    if variant % 12 == 3:
        image = rng.normal(0, np.array([1, 3.0])[truth - 1])
    else:
        image = rng.permutation(classes)[truth - 1] + 0.1 * sim.gaussian_process(rng, shape, 40)
        image += rng.normal(0, rng.uniform(0.05, 0.8), shape)
    return image, truth, sim.scribble(truth, rng, 1 + variant % 3, 0.15), None


def shapes(rng, variant):
    """Ellipses or ellipsoids of distinct levels anywhere in the frame, from tiny to large, clicked or stroked."""
    is_volume = variant % 4 == 3
    spacing = (rng.choice([1, 4]), 1, 1) if is_volume else (1, 1)
    shape = tuple(rng.integers(40, 90 if is_volume else 300, len(spacing)) // spacing)
    truth, places = np.ones(shape, np.uint8), np.stack(np.indices(shape), -1) / shape
    for label in range(2, 3 + variant % 3):
        centre, radii = (
            rng.uniform(0.1, 0.9, len(shape)),
            rng.uniform(0.7, 1.3, len(shape)) * np.exp(rng.uniform(np.log(0.04), np.log(0.4))),
        )
        truth[((((places - centre) / radii) ** 2).sum(axis=-1) < 1) & (truth == 1)] = label
    image = rng.permutation(5)[truth] + rng.normal(0, rng.choice([0, 0.1, 0.3, 0.6]), shape)
    seeds, length = np.zeros(shape, np.uint8), rng.choice([0, 0.2])
    for label in np.unique(truth):
        plane = np.argmax((truth == label).sum(axis=(1, 2))) if is_volume else ...
        seeds[plane] += sim.scribble(label * (truth[plane] == label), rng, 1, length)
    return image, truth, seeds, spacing


def threads(rng, variant):
    """Lines far thinner than a patch, such as rivers or vessels."""
    shape = (500 + 300 * variant,) * 2
    height = sim.gaussian_process(rng, shape, shape[0] / 14)
    truth = 1 + (abs(height) < rng.uniform(1.5, 3) * np.hypot(*np.gradient(height)))
    return truth + rng.normal(0, rng.uniform(0.05, 0.3), shape), truth, sim.scribble(truth, rng), None
