"""Map the field of each set of echoes in a surveyed series."""

from collections.abc import Sequence
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Bools, Box
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
from napari_markov.core.volumes import bands, box_of_band, by_bands
from napari_markov.unwrapping.components import number_components
from napari_markov.unwrapping.echoes.field import Space, field_of_difference, field_of_echoes
from napari_markov.unwrapping.echoes.line import FAINTEST, Echoes, weights_from_roughness
from napari_markov.unwrapping.echoes.result import EchoesResult
from napari_markov.unwrapping.scene import tissue_level
from napari_markov.unwrapping.series import BIG_IMAGE, Settings
from napari_markov.unwrapping.survey import Survey

_SIEMENS_UNSIGNED = 4096  # stands for -pi to pi, which matters only in a difference
_BRIGHTEST = 1e3  # times tissue; squared weights must stay within float32


def map_fields(survey: Survey, stack: Stack, times: Sequence[float], settings: Settings, job: Job) -> EchoesResult:
    """Echoes are on the first axis. With two times and one echo there, it is the second less the first."""
    maps = Stack(stack.shape[1:], tuple(axis - 1 for axis in stack.axes))
    phase, field, confidence = stack.zeros(survey.inputs.phase.dtype), maps.zeros(np.float32), maps.zeros(np.float32)
    components, is_difference = maps.zeros(np.int32), stack.shape[0] == 1
    order = [0] if is_difference else np.argsort(times).tolist()
    is_unsigned = survey.period == _SIEMENS_UNSIGNED and min(own.low for own in survey.limits.values()) >= 0
    zero = survey.period / 2 if is_difference and is_unsigned else 0

    with_echoes, ranked = Stack(stack.shape, (0, *stack.axes)), np.array(times) if is_difference else np.sort(times)
    voxel = np.ones(3) if settings.spacing is None else np.divide(settings.spacing, min(settings.spacing))

    def radians(given: Array, valid: Bools) -> Array:
        return np.asarray((np.where(valid, given, zero) - zero) * (tau / survey.period))

    def wrapped(given: Array, valid: Bools) -> Array:
        angles = radians(given[order], valid)
        return np.asarray(angles - tau * np.rint(angles / tau), np.float32)

    def map_one(index: Index, part: Job) -> bool:
        shape = maps.image(field, index).shape

        def echoes_of(array: Array) -> Array:
            """A view, in the order given."""
            return with_echoes.image(array, index).reshape(-1, *(1, *shape)[-3:])

        def marks(array: Bools | None) -> Bools | None:
            return None if array is None else np.asarray(echoes_of(array).any(axis=0))

        valid = by_bands(lambda own: own[order] & own[order[:2]].all(axis=0), echoes_of(survey.valid), job=part)
        given, unwrapped, magnitude = echoes_of(survey.inputs.phase), echoes_of(phase), survey.inputs.magnitude
        rates, chances = (maps.image(array, index).reshape(valid[0].shape) for array in (field, confidence))
        if not valid.any():
            rates[...] = unwrapped[...] = np.nan
            return False
        angles = by_bands(wrapped, given, valid, job=part)
        if magnitude is None:
            weights = weights_from_roughness(angles, valid, voxel, part.part(0.05))
        else:
            weights = _weights(echoes_of(magnitude), order, valid, part)
        reference = marks(survey.inputs.reference)
        if reference is not None and not (reference := reference & valid[0]).any():
            reference = None
        space = Space(valid[0], marks(survey.inputs.cuts), reference, shape, settings)
        echoes = Echoes(angles, weights, ranked, voxel, magnitude is not None)
        found = (field_of_difference if is_difference else field_of_echoes)(echoes, space, part.part(0.9))

        def report(box: Box) -> None:
            rates[box] = np.where(valid[0][box], found.rate[box] * (1000 / tau), np.nan)
            chances[box] = found.confidence[box] * valid[0][box]
            for place, echo in enumerate(order):
                present = valid[place][box]
                own = found.nearest(radians(given[echo][box], present), place, ranked[place], box)
                unwrapped[echo][box] = np.where(present, own, np.nan)

        part.part(0.03).map(report, [box_of_band(band) for band in bands(rates.shape)])
        number_components((found.reliable & valid[0]).reshape(shape), (), maps.image(components, index))
        return found.alternating is not None

    bipolar = any(job.divide(map_one, maps.indices(), in_turn=field.size // maps.count >= BIG_IMAGE))
    ambiguity = 1000 / abs(float(ranked[1 + bipolar] - ranked[0]))
    return EchoesResult(phase, field, confidence, components, survey.period, tuple(times), ambiguity, bipolar)


def _weights(magnitude: Array, order: list[int], valid: Bools, job: Job) -> Array:
    def measured(magnitude: Array, valid: Bools) -> Array:
        return np.where(valid, magnitude, 0).astype(np.promote_types(magnitude.dtype, np.float32), copy=False)

    def squared(magnitude: Array, valid: Bools) -> Array:
        relative = np.minimum(measured(magnitude[order], valid) / level, _BRIGHTEST).astype(np.float32, copy=False)
        return np.asarray((relative * relative + FAINTEST) * valid)

    level = tissue_level(by_bands(measured, magnitude[order[0]], valid[0], job=job))
    return by_bands(squared, magnitude, valid, job=job)
