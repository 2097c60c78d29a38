"""`unwrap` on Dask arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import tau
from typing import Any

import dask.array as da
import numpy as np
from numcodecs import Blosc

from napari_markov.chunked.levelling import Levels, Pieces, Pixels, Report, at_pixels, lattice_in, level_tiles, seams_of
from napari_markov.chunked.sampling import image_at, sample_of
from napari_markov.chunked.tiling import Box, Outcomes, Tile, Tiling, part_of
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_floats
from napari_markov.core.job import Job
from napari_markov.core.lazy import Lazy
from napari_markov.core.stacks import Index, Stack
from napari_markov.unwrapping.fill import SENTINEL, remove_fill
from napari_markov.unwrapping.looks import estimate_looks
from napari_markov.unwrapping.result import UnwrapResult
from napari_markov.unwrapping.scene import Scene
from napari_markov.unwrapping.survey import Inputs, survey

HALO = {2: 48, 3: 16}  # the flow near a seam needs room to find its way round noise
_IMAGES_SURVEYED = 6
_SOME, _NEARLY_ALL = 0.01, 0.95
_PACKING = Blosc("lz4", 1, Blosc.BITSHUFFLE)
_VALID, _RELIABLE, _FLAG_BITS = 1, 2, 2


def unwrap_lazily(
    unwrap: Callable[..., UnwrapResult], inputs: Inputs, tiling: Tiling, options: dict[str, Any], job: Job
) -> UnwrapResult:
    """`inputs` are Dask arrays, and `options` are the rest of `unwrap`'s arguments for one image."""
    stack, dtype = tiling.stack, as_floats(np.empty(0, inputs.phase.dtype)).real.dtype
    inputs = replace(inputs, reference=_shared_reference(inputs.reference, stack))
    indices, sample = stack.indices(), lru_cache(_IMAGES_SURVEYED)(partial(_sample, inputs, stack))
    surveyed = indices[:: -(-len(indices) // _IMAGES_SURVEYED)]
    samples = job.part(0.5).divide(lambda index, _: sample(index), surveyed, in_turn=True)
    period, looks = _period(samples, options["period"], options["find_fill"]), dict.fromkeys(indices, options["looks"])
    if tiling.cuts_images and inputs.coherence is not None and options["looks"] is None:
        found = job.part(0.5).divide(lambda index, _: _looks(sample(index), period), indices, in_turn=True)
        looks = dict(zip(indices, found, strict=True))
    task = _Task(
        unwrap,
        options | {"period": period},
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
        displacement = tiling.array(lambda _, own, zero: (zero - own) * (wavelength / (2 * tau)), dtype, phase, mean)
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


def _period(samples: list[Inputs], given: float | None, find_fill: bool) -> float:
    """The samples are checked as the whole would be."""
    largest = np.max([sample.phase.shape for sample in samples], axis=0)

    def stacked(arrays: tuple[Any, ...]) -> Any:
        padded = (np.pad(array, np.c_[0 * largest, largest - array.shape]) for array in arrays)
        return None if arrays[0] is None else np.array(list(padded))

    inputs = Inputs(*map(stacked, zip(*(vars(sample).values() for sample in samples), strict=True)))
    stack = Stack(inputs.phase.shape, tuple(range(1, inputs.phase.ndim)))
    return survey(inputs, stack, given, inputs.phase.dtype.kind in "iu", find_fill, Job()).period


def _plateaus(samples: list[Inputs]) -> set[complex]:
    """The values of flat ground that rises gently into the rest, and so is no fill."""
    found = set()
    for sample in samples:
        angles = np.atleast_2d(_angles(sample.phase))
        value, share = _commonest(sample.phase)
        if _SOME < share < 1:
            valid = np.isfinite(angles)
            remove_fill(angles, valid, False, seek_markers=True)
            if valid[np.atleast_2d(sample.phase == value)].all():
                found.add(value)
    return found


def _commonest(phase: Array) -> tuple[Any, float]:
    """A value, and its share."""
    glance = phase.ravel()[:: phase.size // 1000 | 1]
    values, counts = np.unique(glance, return_counts=True)
    return values[counts.argmax()], counts.max() / glance.size


def _looks(sample: Inputs, period: float) -> float | None:
    phase, coherence = np.nan_to_num(_angles(sample.phase)), np.nan_to_num(np.asarray(sample.coherence))
    return estimate_looks(
        Scene(
            phase * (tau / period),
            (phase != 0) & np.isfinite(np.asarray(sample.coherence)) & np.asarray(sample.mask),
            coherence,
        )
    )


def _shared_reference(reference: Lazy | None, stack: Stack) -> Lazy | None:
    """An area painted on some images of a stack serves those on which none is painted."""
    if reference is None or not (painted := reference.any(stack.axes, keepdims=True).compute()).any():
        return None
    return (
        reference if painted.all() else da.where(painted, reference, reference.any(stack.stacked_axes, keepdims=True))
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
        outcome: dict[str, Any] = {name: getattr(result, name)[tile.inner] for name in ("confidence", "residues")}
        if self.tiled_shape is not None:
            return outcome | _report(tile, given, result, self.tiled_shape, options["wavelength"] is not None)
        anchor = np.isfinite(result.phase) & (True if given.reference is None else given.reference)
        mean = float(np.sum(result.phase, where=anchor, dtype=float) / max(np.count_nonzero(anchor), 1))
        return outcome | {"values": result.values, "components": result.components, "mean": mean}

    def _without_fill(self, given: Inputs) -> Inputs:
        """Fill is known by its rim, and there may be little or none in sight."""
        fill, share = _commonest(given.phase)
        if share < _NEARLY_ALL or fill in self.plateaus or not (self.tiled_shape or abs(fill) >= SENTINEL):
            return given
        return replace(given, mask=(given.phase != fill) & (True if given.mask is None else given.mask))


def _angles(phase: Array) -> Array:
    return as_floats(np.angle(phase) if phase.dtype.kind == "c" else phase)


def _report(
    tile: Tile, given: Inputs, result: UnwrapResult, shape: tuple[int, ...], with_totals: bool
) -> dict[str, Any]:
    """For the global solve; and what the tile keeps until then, which is small enough for any number to wait."""
    valid = np.isfinite(result.values)
    turns = np.subtract(result.values, _angles(given.phase), out=np.zeros_like(result.values), where=valid)
    cycles = np.rint(turns * (1 / result.period)).astype(np.int32)
    pieces = Pieces.find(result.phase, result.components, valid, tile.inner)

    def reliable(box: Box) -> Array:
        own = result.components[box]
        return np.asarray((own > 0) & (own == at_pixels(pieces.components[pieces.blocks], box)))

    def pixels(box: Box) -> Pixels:
        box = tile.within(box)
        return Pixels(at_pixels(pieces.blocks, box), cycles[box].copy(), valid[box].copy(), reliable(box))

    anchor, totals = np.empty((0, 3), int), np.zeros((pieces.sizes.size, 2))
    if with_totals or given.reference is not None:
        chosen = (valid if given.reference is None else valid & given.reference)[tile.inner]
        owners = at_pixels(pieces.blocks, tile.inner)[chosen]
        totals = np.transpose([np.bincount(owners, w, len(totals)) for w in (None, result.phase[tile.inner][chosen])])
        if given.reference is not None:
            anchor = np.c_[np.unique(np.c_[owners, cycles[tile.inner][chosen]], axis=0, return_counts=True)]
    lattice = lattice_in(tile, shape)
    seams = {side: pixels(box) for side, box in seams_of(tile).items()}
    heights = result.phase[tile.within(lattice)].astype(np.float32)
    report = Report((pieces.components, pieces.sizes, pieces.links), seams, pixels(lattice), heights, anchor, totals)
    flags: Array = valid[tile.inner] * np.uint8(_VALID) | reliable(tile.inner) * np.uint8(_RELIABLE)
    return {"report": report, "kept": (_pack(cycles[tile.inner] << _FLAG_BITS | flags), _pack(pieces.blocks))}


Packed = tuple[bytes, tuple[int, ...]]


def _pack(array: Array) -> Packed:
    return _PACKING.encode(np.ascontiguousarray(array, np.int32)), array.shape


def _unpack(packed: Packed) -> Array:
    return np.frombuffer(_PACKING.decode(packed[0]), np.int32).reshape(packed[1])


def _levelled(
    tiling: Tiling, outcomes: Outcomes, inputs: Inputs, period: float, dtype: Any
) -> tuple[Lazy, Lazy, Outcomes]:
    """The values, the components, and the anchor's mean for each tile."""
    solve = partial(level_tiles, has_reference=inputs.reference is not None)
    levels = tiling.for_each_image(solve, tiling.map(part_of("report"), outcomes))
    kept = tiling.map(part_of("kept"), outcomes)

    def values(tile: Tile, phase: Array, packed: tuple[Packed, Packed], own: Levels) -> Array:
        codes, blocks = map(_unpack, packed)
        cycles = (codes >> _FLAG_BITS) + at_pixels(own.offsets[blocks], tile.inner)
        result: Array = np.multiply(cycles, period, dtype=dtype) + _angles(phase)
        result[(codes & _VALID) == 0] = np.nan
        return result

    def components(tile: Tile, packed: tuple[Packed, Packed], own: Levels) -> Array:
        codes, blocks = map(_unpack, packed)
        return np.asarray(at_pixels(own.components[blocks], tile.inner) * ((codes & _RELIABLE) > 0))

    return (
        tiling.array(values, dtype, tiling.cores(inputs.phase, levels), kept, levels),
        tiling.array(components, np.int32, kept, levels),
        tiling.map(lambda _, own: own.mean, levels),
    )
