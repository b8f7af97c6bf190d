"""Finite differences, against published weights and the derivatives of polynomials."""

import math

import numpy
import pytest
from numpy.testing import assert_allclose

import fusec
from fusec import fd

# Where the first result stands, among n points.
ORIGINS = {
    "centred": lambda n: (n - 1) / 2,
    "staggered": lambda n: (n - 1) / 2,
    "forward": lambda n: 0,
    "backward": lambda n: n - 1,
}


def test_weights_are_the_known_ones():
    assert fd.weights(1) == [-0.5, 0, 0.5]
    assert fd.weights(2) == [1, -2, 1]
    assert fd.weights(1, 2, "forward") == [-1.5, 2, -0.5]
    assert_allclose(fd.weights(1, 4, "staggered"), [1 / 24, -9 / 8, 9 / 8, -1 / 24], 1e-15)
    wide = fd.weights(2, 12)
    assert wide == wide[::-1]
    assert_allclose(wide[6:9], [-5369 / 1800, 12 / 7, -15 / 56], 1e-15)


@pytest.mark.parametrize("scheme", ORIGINS)
@pytest.mark.parametrize(("order", "accuracy"), [(1, 2), (2, 4), (3, 2)])
def test_a_derivative_is_exact_up_to_its_accuracy(scheme, order, accuracy):
    degree, step = order + accuracy - 1, 0.25
    x = fusec.asarray((numpy.arange(12) * step) ** degree)[:, None] * fusec.asarray([1.0, 2.0])
    got = fd.derivative(x, 0, order, accuracy=accuracy, scheme=scheme, spacing=step)
    points = len(fd.weights(order, accuracy, scheme))
    at = (numpy.arange(13 - points) + ORIGINS[scheme](points)) * step
    expected = math.perm(degree, order) * at ** (degree - order)
    assert_allclose(numpy.asarray(got), numpy.outer(expected, [1, 2]), 1e-10, 1e-10)


@pytest.mark.parametrize("spacing", [0.5, (0.5, 0.25)])
def test_operators_on_a_cubic(spacing):
    dx, dy = numpy.broadcast_to(spacing, 2)
    x, y = numpy.meshgrid(numpy.arange(11) * dx, numpy.arange(13) * dy, indexing="ij")
    u, inner = fusec.asarray(x**3 + x * y**2), numpy.s_[2:-2, 2:-2]
    laplacian = fusec.jit(lambda u, h: fd.laplacian(u, accuracy=4, spacing=h))(u, spacing)
    assert_allclose(numpy.asarray(laplacian), (8 * x)[inner])
    slopes = fd.gradient(u, accuracy=4, spacing=spacing)
    assert_allclose(numpy.asarray(slopes[1]), (2 * x * y)[inner])
    twice = fd.divergence(slopes, accuracy=4, spacing=spacing)
    assert_allclose(numpy.asarray(twice), (8 * x)[4:-4, 4:-4])
    across, along = fd.gradient(u, scheme="staggered", spacing=spacing)
    field = (across[:, 1:-1], along[1:-1])
    staggered = fd.divergence(field, scheme="staggered", spacing=spacing)
    assert_allclose(numpy.asarray(staggered), (8 * x)[1:-1, 1:-1])


def test_sums_are_wide_and_integers_give_floats():
    flat = fd.laplacian(fusec.full((5, 5), 60000, dtype=fusec.float16))
    assert (flat.dtype, flat.tolist()) == (fusec.float16, [[0] * 3] * 3)
    assert fd.derivative(fusec.asarray([9, 4, 0], dtype=fusec.uint8)).tolist() == [-4.5]


def test_correlate():
    rng = numpy.random.default_rng(0)
    x, mask = rng.normal(size=(7, 9)), rng.normal(size=(2, 3))
    windows = numpy.lib.stride_tricks.sliding_window_view(x, mask.shape)
    got = fd.correlate(fusec.asarray(x), mask)
    assert_allclose(numpy.asarray(got), (windows * mask).sum((2, 3)), 0, 1e-13)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: fd.derivative(x, accuracy=3), "even, not 3"),
        (lambda x: fd.derivative(x, order=0), "must be positive"),
        (lambda x: fd.derivative(x, 0, accuracy=4), "5 points, but axis 0 has only 4"),
        (lambda x: fd.derivative(x, scheme="central"), "centred, forward"),
        (lambda x: fd.laplacian(x, scheme="staggered"), "Use the centred scheme"),
        (lambda x: fd.laplacian(x, spacing=(1, 2, 3)), "each of the 2 axes, not 3"),
        (lambda x: fd.gradient(x, spacing=0), "not 0"),
        (lambda x: fd.divergence([x]), "one component for each axis"),
        (lambda x: fd.divergence([x, x], scheme="staggered"), "same points"),
        (lambda x: fd.correlate(x, fusec.ones((5, 1))), "does not fit"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(fusec.Error, match=words):
        call(fusec.zeros((4, 6)))


def test_a_mask_of_python_numbers_does_not_widen():
    x = fusec.ones((4, 4), fusec.float32)
    assert fusec.fd.correlate(x, [[0.25, 0.25], [0.25, 0.25]]).dtype == fusec.float32
    assert fusec.fd.correlate(x, [[1, 2]]).dtype == fusec.float32
