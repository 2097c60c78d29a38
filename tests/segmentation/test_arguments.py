"""Forms of input, and refusals."""

import numpy as np
import pytest

import napari_markov as nm

METHODS = pytest.mark.parametrize("method", ["default", "dfrf", "mixture"])


@METHODS
def test_strokes_are_hard_and_keep_their_values(scene, method):
    image, seeds, truth = scene
    values = np.array([0, 2**40, 7, 300])
    seeds[80:83, 10] = 2  # against all the evidence
    result = nm.segment(image, values[seeds], method=method)
    assert result.classes == (7, 300, 2**40)
    np.testing.assert_array_equal(result.labels[seeds > 0], values[seeds[seeds > 0]])
    np.testing.assert_array_equal(result.confidence[seeds > 0], 1)
    np.testing.assert_array_equal(np.take(result.classes, result.probabilities.argmax(axis=0)), result.labels)
    assert np.mean(result.labels == values[truth]) > 0.75


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.float16),
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: a.tolist(),
    ],
)
def test_layout_and_type_do_not_matter(scene, form):
    image, seeds = np.rint(scene[0] * 50), scene[1]
    given = form(image)
    np.testing.assert_array_equal(nm.segment(given, form(seeds)).labels, nm.segment(image, seeds).labels)
    np.testing.assert_array_equal(given, np.rint(scene[0] * 50))


@METHODS
@pytest.mark.parametrize(("gain", "offset"), [(1e-30, 0), (1e30, 0), (1, -1e9)])
def test_units_do_not_matter(scene, method, gain, offset):
    image, seeds, _ = scene
    plain, scaled = (nm.segment(values, seeds, method=method) for values in (image, image * gain + offset))
    assert np.mean(plain.labels == scaled.labels) > 0.999


@METHODS
def test_threads_do_not_matter_and_progress_ends_at_one(scene, method):
    image, seeds, _ = scene
    fractions = []
    one, three = (nm.segment(image, seeds, method=method, workers=n, progress=fractions.append) for n in (1, 3))
    np.testing.assert_array_equal(one.probabilities, three.probabilities)
    assert fractions[-1] == 1


def test_grey_stored_as_colour_is_grey(scene):
    image, seeds, _ = scene
    colour = np.stack([image, image, image, np.ones_like(image)], -1)
    assert np.mean(nm.segment(colour, seeds, channel_axis=-1).labels == nm.segment(image, seeds).labels) > 0.998


@METHODS
def test_no_data_is_unlabelled_and_drags_nothing(scene, method):
    image, seeds, truth = scene
    valid = np.ones(image.shape, bool)
    valid[:, 60:66] = valid[30:36, 30:36] = valid[::7, ::9] = False
    masked = nm.segment(np.where(valid, image, 1e30), seeds, mask=valid, method=method)
    for form in (np.where(valid, image, np.inf), np.ma.array(image, mask=~valid)):
        np.testing.assert_array_equal(nm.segment(form, seeds, method=method).probabilities, masked.probabilities)
    np.testing.assert_array_equal(masked.labels == 0, ~valid)
    np.testing.assert_array_equal(np.isnan(masked.confidence), ~valid)
    assert np.mean((masked.labels == truth)[valid]) > (0.85 if method == "mixture" else 0.98)


@METHODS
@pytest.mark.parametrize(
    "shape", [(2,), (40,), (1, 40), (40, 1), (2, 2), (1, 30, 30), (30, 30, 1), (2, 2, 2), (40, 40, 3)]
)
def test_thin_and_tiny_shapes(shape, method):
    truth = 1 + (np.arange(np.prod(shape)) >= np.prod(shape) // 2).reshape(shape)
    seeds = np.zeros_like(truth)
    seeds.flat[[0, -1]] = 1, 2
    np.testing.assert_array_equal(nm.segment(truth, seeds, method=method).labels, truth)


def test_many_classes():
    truth = np.kron(np.arange(1, 301).reshape(15, 20), np.ones((8, 8), int))
    seeds = np.zeros_like(truth)
    seeds[4::8, 4::8] = truth[4::8, 4::8]
    assert np.mean(nm.segment(truth * 37 % 301, seeds).labels == truth) > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image, seeds: {"seeds": 0 * seeds}, "no strokes: paint at least two"),
        (lambda image, seeds: {"seeds": seeds > 0}, "label 1 only: paint at least two"),
        (lambda image, seeds: {"mask": seeds == 0}, "no strokes on valid pixels"),
        (lambda image, seeds: {"seeds": seeds / 2}, "seeds must hold whole numbers"),
        (lambda image, seeds: {"seeds": seeds - 1.0}, "seeds must hold whole numbers"),
        (lambda image, seeds: {"seeds": np.arange(seeds.size).reshape(seeds.shape)}, "is it an image"),
        (lambda image, seeds: {"seeds": seeds.T}, r"seeds has shape \(120, 90\).*\(90, 120\)"),
        (lambda image, seeds: {"image": np.dstack([image] * 3)}, "give channel_axis"),
        (lambda image, seeds: {"image": image[None, None]}, "two or three spatial axes"),
        (lambda image, seeds: {"image": image + 0j}, "image must be real"),
        (lambda image, seeds: {"image": np.broadcast_to(0.0, (10**5, 10**6))}, "GB of memory"),
        (lambda image, seeds: {"channel_axis": 4}, "channel_axis"),
        (lambda image, seeds: {"channels": [image[1:]]}, "channels has shape"),
        (lambda image, seeds: {"mask": seeds[1:]}, "mask has shape"),
        (lambda image, seeds: {"spacing": (1, 2, 3)}, "spacing"),
        (lambda image, seeds: {"method": "grabcut"}, "method must be one of"),
        (lambda image, seeds: {"nodes": (1, 2, 3)}, "nodes must be one or two"),
        (lambda image, seeds: {"layers": 0}, "layers must be"),
    ],
)
def test_bad_input_is_named(scene, change, message):
    image, seeds, _ = scene
    with pytest.raises((ValueError, TypeError), match=message):
        nm.segment(**{"image": image, "seeds": seeds} | change(image, seeds))
