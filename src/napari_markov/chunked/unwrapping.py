"""`unwrap` on Dask arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import tau
from typing import Any

import dask.array as da
import numpy as np

from napari_markov.chunked.levelling import Levels, level_tiles
from napari_markov.chunked.pieces import at_pixels
from napari_markov.chunked.reports import FLAG_BITS, RELIABLE, VALID, Packed, angles_of, report_on, unpack
from napari_markov.chunked.sampling import image_at, sample_of
from napari_markov.chunked.tiling import Outcomes, Tile, Tiling, part_of
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_floats, spans_a_cycle
from napari_markov.core.job import Job
from napari_markov.core.lazy import Lazy
from napari_markov.core.samples import thinned
from napari_markov.core.stacks import Index, Stack
from napari_markov.unwrapping.fill import SENTINEL, remove_fill
from napari_markov.unwrapping.looks import estimate_looks
from napari_markov.unwrapping.result import UnwrapResult, displacement_of
from napari_markov.unwrapping.scene import Scene
from napari_markov.unwrapping.survey import Inputs, shared_reference, survey

HALO = {2: 48, 3: 16}  # the flow near a seam needs room to find its way round noise
_IMAGES_SURVEYED = 6
_SOME, _NEARLY_ALL = 0.01, 0.95


def unwrap_lazily(
    unwrap: Callable[..., UnwrapResult], inputs: Inputs, tiling: Tiling, options: dict[str, Any], job: Job
) -> UnwrapResult:
    """`inputs` are Dask arrays, and `options` are the rest of `unwrap`'s arguments for one image."""
    stack, dtype = tiling.stack, as_floats(np.empty(0, inputs.phase.dtype)).real.dtype
    inputs = replace(inputs, reference=shared_reference(inputs.reference, stack))
    indices, sample = stack.indices(), lru_cache(_IMAGES_SURVEYED)(partial(_sample, inputs, stack))
    surveyed = indices[:: -(-len(indices) // _IMAGES_SURVEYED)]
    samples = job.part(0.5).divide(lambda index, _: sample(index), surveyed, in_turn=True)
    period, is_certain = _period(samples, options["period"], options["find_fill"])
    looks = dict.fromkeys(indices, options["looks"])
    if tiling.cuts_images and inputs.coherence is not None and options["looks"] is None:
        found = job.part(0.5).divide(lambda index, _: _looks(sample(index), period), indices, in_turn=True)
        looks = dict(zip(indices, found, strict=True))
    task = _Task(
        unwrap,
        options | {"period": period if is_certain else None},
        looks,
        stack.image_shape if tiling.cuts_images else None,
        _plateaus(samples),
    )
    outcomes = tiling.map(task, *map(tiling.windows, vars(inputs).values()))

    def of_tiles(name: str, dtype: Any) -> Lazy:
        return tiling.array(part_of(name), dtype, outcomes)

    if tiling.cuts_images:
        values, components, mean = _levelled(tiling, outcomes, inputs, period, dtype)
    else:
        values, components = of_tiles("values", dtype), of_tiles("components", np.int32)
        mean = tiling.map(part_of("mean"), outcomes)
    phase, wavelength = values if period == tau else values * (tau / period), options["wavelength"]
    displacement = None
    if wavelength is not None:
        displacement = tiling.array(lambda _, own, zero: displacement_of(own, zero, wavelength), dtype, phase, mean)
    known = [value for value in looks.values() if value is not None]
    confidence, residues = of_tiles("confidence", np.float32), of_tiles("residues", np.int8)
    return UnwrapResult(
        phase,
        values,
        confidence,
        components,
        residues,
        displacement,
        period,
        float(np.median(known)) if known else None,
    )


def _sample(inputs: Inputs, stack: Stack, index: Index) -> Inputs:
    """Its mask leaves out the seams."""
    arrays = [image_at(stack, a, index) for a in (inputs.phase, inputs.coherence, inputs.magnitude, inputs.mask)]
    present = da.isfinite(inputs.phase) & (inputs.phase != 0)  # zero is the usual fill
    sample = sample_of(arrays, image_at(stack, present if inputs.mask is None else present & inputs.mask, index))
    phase, coherence, magnitude, mask = sample.arrays
    mask = ~sample.seams & (np.ones(phase.shape, bool) if mask is None else mask)
    return Inputs(phase, coherence, magnitude, mask, None, None)


def _period(samples: list[Inputs], given: float | None, find_fill: bool) -> tuple[float, bool]:
    """And whether it is more than radians for want of wraps. The samples are checked as the whole would be."""
    largest = np.max([sample.phase.shape for sample in samples], axis=0)

    def stacked(arrays: tuple[Any, ...]) -> Any:
        padded = (np.pad(array, np.c_[0 * largest, largest - array.shape]) for array in arrays)
        return None if arrays[0] is None else np.array(list(padded))

    inputs = Inputs(*map(stacked, zip(*(vars(sample).values() for sample in samples), strict=True)))
    stack = Stack(inputs.phase.shape, tuple(range(1, inputs.phase.ndim)))
    found = survey(inputs, stack, given, inputs.phase.dtype.kind in "iu", find_fill, Job())
    wraps = any(spans_a_cycle(limits.high - limits.low) for limits in found.limits.values())
    return found.period, given is not None or found.period != tau or wraps


def _plateaus(samples: list[Inputs]) -> set[complex]:
    """The values of flat ground that rises gently into the rest, and so is no fill."""
    found = set()
    for sample in samples:
        angles = np.atleast_2d(angles_of(sample.phase))
        value, share = _commonest(sample.phase)
        if _SOME < share < 1:
            valid = np.isfinite(angles)
            remove_fill(angles, valid, False, seek_markers=True)
            if valid[np.atleast_2d(sample.phase == value)].all():
                found.add(value)
    return found


def _commonest(phase: Array) -> tuple[Any, float]:
    """A value, and its share."""
    glance = thinned(phase, 1000)
    values, counts = np.unique(glance, return_counts=True)
    return values[counts.argmax()], counts.max() / glance.size


def _looks(sample: Inputs, period: float) -> float | None:
    phase, coherence = np.nan_to_num(angles_of(sample.phase)), np.nan_to_num(np.asarray(sample.coherence))
    return estimate_looks(
        Scene(
            phase * (tau / period),
            (phase != 0) & np.isfinite(np.asarray(sample.coherence)) & np.asarray(sample.mask),
            coherence,
        )
    )


@dataclass(frozen=True)
class _Task:
    unwrap: Callable[..., UnwrapResult]
    options: dict[str, Any]
    looks: dict[Index, float | None]
    tiled_shape: tuple[int, ...] | None
    plateaus: set[complex]

    def __call__(self, tile: Tile, *windows: Any) -> dict[str, Any]:
        given, options = Inputs(*windows), self.options
        given = self._without_fill(given) if options["find_fill"] else given
        own = {"looks": self.looks[tile.index], "workers": tile.threads(options["workers"]), "wavelength": None}
        result = self.unwrap(**vars(replace(given, reference=None) if self.tiled_shape else given), **options | own)
        if options["period"] is None and result.period != tau:
            raise ValueError(f"phase wraps at {result.period:g} in places, but not where it was sampled: give period.")
        outcome: dict[str, Any] = {name: getattr(result, name)[tile.inner] for name in ("confidence", "residues")}
        if self.tiled_shape is not None:
            return outcome | report_on(tile, given, result, self.tiled_shape, options["wavelength"] is not None)
        anchor = np.isfinite(result.phase) & (True if given.reference is None else given.reference)
        mean = float(np.sum(result.phase, where=anchor, dtype=float) / max(np.count_nonzero(anchor), 1))
        return outcome | {"values": result.values, "components": result.components, "mean": mean}

    def _without_fill(self, given: Inputs) -> Inputs:
        """Fill is known by its rim, and there may be little or none in sight."""
        fill, share = _commonest(given.phase)
        if share < _NEARLY_ALL or fill in self.plateaus or not (self.tiled_shape or abs(fill) >= SENTINEL):
            return given
        return replace(given, mask=(given.phase != fill) & (True if given.mask is None else given.mask))


def _levelled(
    tiling: Tiling, outcomes: Outcomes, inputs: Inputs, period: float, dtype: Any
) -> tuple[Lazy, Lazy, Outcomes]:
    """The values, the components, and the anchor's mean for each tile."""
    solve = partial(level_tiles, has_reference=inputs.reference is not None)
    levels = tiling.for_each_image(solve, tiling.map(part_of("report"), outcomes))
    kept = tiling.map(part_of("kept"), outcomes)

    def values(tile: Tile, phase: Array, packed: tuple[Packed, Packed], own: Levels) -> Array:
        codes, blocks = map(unpack, packed)
        cycles = (codes >> FLAG_BITS) + at_pixels(own.offsets[blocks], tile.inner)
        result: Array = np.multiply(cycles, period, dtype=dtype) + angles_of(phase)
        result[(codes & VALID) == 0] = np.nan
        return result

    def components(tile: Tile, packed: tuple[Packed, Packed], own: Levels) -> Array:
        codes, blocks = map(unpack, packed)
        return np.asarray(at_pixels(own.components[blocks], tile.inner) * ((codes & RELIABLE) > 0))

    return (
        tiling.array(values, dtype, tiling.cores(inputs.phase, levels), kept, levels),
        tiling.array(components, np.int32, kept, levels),
        tiling.map(lambda _, own: own.mean, levels),
    )
