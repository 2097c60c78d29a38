"""Map the field of each set of echoes in a surveyed series."""

from collections.abc import Sequence
from math import tau

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.job import Job
from napari_markov.core.stacks import Index, Stack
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

    def map_one(index: Index, part: Job) -> bool:
        shape = maps.image(field, index).shape
        volume = (1, *shape)[-3:]

        def gathered(array: Array) -> Array:
            return np.array([stack.image(array, (echo, *index)) for echo in order]).reshape(-1, *volume)

        def marks(array: Bools | None) -> Bools | None:
            return None if array is None else np.asarray(gathered(array).any(axis=0))

        valid = gathered(survey.valid)
        valid &= valid[:2].all(axis=0)
        radians = (np.where(valid, gathered(survey.inputs.phase), zero) - zero) * (tau / survey.period)
        angles = (radians - tau * np.rint(radians / tau)).astype(np.float32)
        voxel = np.ones(3) if settings.spacing is None else np.divide(settings.spacing, min(settings.spacing))
        if survey.inputs.magnitude is None:
            weights = weights_from_roughness(angles, valid, voxel, part.part(0.05))
        else:
            weights = _weights(gathered(survey.inputs.magnitude), valid)
        reference = marks(survey.inputs.reference)
        if reference is not None and not (reference := reference & valid[0]).any():
            reference = None
        space = Space(valid[0], marks(survey.inputs.cuts), reference, shape, settings)
        ranked = np.array(times) if is_difference else np.sort(times)
        echoes = Echoes(angles, weights, ranked, voxel, survey.inputs.magnitude is not None)
        found = None
        if valid.any():
            found = (field_of_difference if is_difference else field_of_echoes)(echoes, space, part.part(0.9))
            radians += tau * np.rint((found.predicted - radians) / tau)
            maps.image(field, index)[...] = (found.rate * (1000 / tau)).reshape(shape)
            maps.image(confidence, index)[...] = (found.confidence * valid[0]).reshape(shape)
            number_components((found.reliable & valid[0]).reshape(shape), (), maps.image(components, index))
        maps.image(field, index)[~valid[0].reshape(shape)] = np.nan
        for echo, unwrapped, present in zip(order, radians, valid, strict=True):
            stack.image(phase, (echo, *index))[...] = np.where(present, unwrapped, np.nan).reshape(shape)
        return found is not None and found.bipolar

    bipolar = any(job.divide(map_one, maps.indices(), in_turn=field.size // maps.count >= BIG_IMAGE))
    ranked = sorted(times)
    ambiguity = 1000 / (ranked[1 + bipolar] - ranked[0])
    return EchoesResult(phase, field, confidence, components, survey.period, tuple(times), ambiguity, bipolar)


def _weights(magnitude: Array, valid: Bools) -> Array:
    magnitude = np.where(valid, magnitude, 0).astype(np.promote_types(magnitude.dtype, np.float32), copy=False)
    relative = np.minimum(magnitude / tissue_level(magnitude[0]), _BRIGHTEST).astype(np.float32, copy=False)
    return np.asarray((relative * relative + FAINTEST) * valid)
